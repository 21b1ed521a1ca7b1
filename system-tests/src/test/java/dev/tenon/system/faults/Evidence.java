package dev.tenon.system.faults;

import dev.tenon.system.faults.bank.Account;
import dev.tenon.system.faults.bank.Entry;
import dev.tenon.system.faults.bank.Feed;
import dev.tenon.system.faults.bank.Journal;
import dev.tenon.system.faults.bank.Notice;
import java.util.List;
import java.util.Map;

/**
 * All that the audit goes by.
 *
 * @param deposits what was paid into each account from outside Tenon
 * @param deliveries every copy that a consumer gets (on Kafka, a {@code read_committed} one), in each queue's order
 * @param leftovers how many there are of each thing that should be gone
 */
record Evidence(
        long seed,
        List<Journal.Line> journal,
        ClusterHistory cluster,
        Map<Account, Long> balances,
        List<Entry> entries,
        Map<Account, Long> deposits,
        Map<Feed, List<Delivery>> deliveries,
        Map<String, Long> leftovers) {
    record Delivery(Notice notice, String messageId) {}
}
