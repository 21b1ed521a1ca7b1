package dev.tenon.system.faults;

import dev.tenon.system.faults.bank.Account;
import dev.tenon.system.faults.bank.Entry;
import dev.tenon.system.faults.bank.Journal;
import dev.tenon.system.faults.bank.Notice;
import java.util.List;
import java.util.Map;

/**
 * All that the audit goes by.
 *
 * @param deposits what was paid into each account from outside Tenon
 * @param rocketMq every copy, in the order stored
 * @param kafka what a {@code read_committed} consumer gets, in the order of each partition
 * @param leftovers how many there are of each thing that should be gone
 */
record Evidence(
        long seed,
        List<Journal.Line> journal,
        ClusterHistory cluster,
        Map<Account, Long> balances,
        List<Entry> entries,
        Map<Account, Long> deposits,
        List<Delivery> rocketMq,
        List<Delivery> kafka,
        Map<String, Long> leftovers) {
    record Delivery(Notice notice, String messageId) {}
}
