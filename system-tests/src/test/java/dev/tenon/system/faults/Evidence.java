package dev.tenon.system.faults;

import dev.tenon.system.faults.bank.Account;
import dev.tenon.system.faults.bank.AccountEntry;
import dev.tenon.system.faults.bank.Journal;
import dev.tenon.system.faults.bank.TransferFeed;
import dev.tenon.system.faults.bank.TransferMessage;
import java.util.List;
import java.util.Map;

/**
 * All that the audit goes by.
 *
 * @param deposits what was paid into each account from outside Tenon
 * @param turnovers each database's rows of the turnover, named as if they were accounts
 * @param deliveries every copy that a consumer gets (on Kafka, a {@code read_committed} one), in each queue's order
 * @param leftovers how many there are of each thing that should be gone
 */
record Evidence(
        long seed,
        List<Journal.Line> journal,
        ClusterHistory cluster,
        Map<Account, Long> balances,
        List<AccountEntry> entries,
        Map<Account, Long> deposits,
        Map<Account, Long> turnovers,
        Map<TransferFeed, List<Delivery>> deliveries,
        Map<String, Long> leftovers) {
    record Delivery(TransferMessage notice, String messageId) {}
}
