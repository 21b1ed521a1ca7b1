package dev.tenon.system.faults;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.summingLong;

import dev.tenon.system.faults.ClusterHistory.Answer;
import dev.tenon.system.faults.ClusterHistory.Reading;
import dev.tenon.system.faults.Evidence.Delivery;
import dev.tenon.system.faults.bank.Account;
import dev.tenon.system.faults.bank.AccountEntry;
import dev.tenon.system.faults.bank.Journal;
import dev.tenon.system.faults.bank.Journal.Event;
import dev.tenon.system.faults.bank.Transfer;
import dev.tenon.system.faults.bank.TransferFeed;
import dev.tenon.system.faults.bank.TransferMessage;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/**
 * Judges the evidence. A transfer counts as committed if its debit is in the database; its credit, its messages, the
 * coordinator's decision and what the application was told must all agree with that.
 */
final class BankAudit {
    private final Evidence evidence;
    private final Map<Long, Set<Event>> events;
    private final Map<Long, List<AccountEntry>> entries;
    private final Map<TransferFeed, Map<Long, List<Delivery>>> delivered = new EnumMap<>(TransferFeed.class);
    private final List<Violation> violations = new ArrayList<>();

    private BankAudit(Evidence evidence) {
        this.evidence = evidence;
        events = Journal.eventsByTransfer(evidence.journal());
        entries = evidence.entries().stream().collect(groupingBy(AccountEntry::transfer));
        for (TransferFeed feed : TransferFeed.values()) {
            delivered.put(feed, byTransfer(evidence.deliveries().get(feed)));
        }
    }

    static List<Violation> of(Evidence evidence) {
        BankAudit audit = new BankAudit(evidence);
        audit.checkMoney();
        audit.checkTurnover();
        audit.checkPlainReads();
        audit.violations.addAll(ClusterAudit.of(evidence.cluster(), evidence.journal()));
        Set<Long> ids = new TreeSet<>(audit.events.keySet());
        ids.addAll(audit.entries.keySet());
        audit.delivered.values().forEach(seen -> ids.addAll(seen.keySet()));
        ids.forEach(id -> audit.check(Transfer.of(evidence.seed(), id)));
        audit.delivered.keySet().forEach(audit::checkOrder);
        evidence.leftovers()
                .forEach(
                        (what, count) -> audit.require(count == 0, Invariant.NOTHING_LEFT_BEHIND, what + ": " + count));
        return audit.violations;
    }

    private void checkMoney() {
        Map<Account, Long> moved = evidence.entries().stream()
                .collect(groupingBy(AccountEntry::account, summingLong(AccountEntry::amount)));
        long gained = 0;
        for (int database = 0; database < Account.DATABASES; database++) {
            for (Account account : Account.allIn(database)) {
                long deposited = evidence.deposits().getOrDefault(account, 0L);
                long change = evidence.balances().getOrDefault(account, 0L) - Account.OPENING_BALANCE - deposited;
                long lostDeposits = Math.round((double) -change / Depositor.AMOUNT);
                require(lostDeposits == 0, Invariant.OUTSIDE_WRITE_KEPT, account + " lacks deposits: " + lostDeposits);
                long entered = moved.getOrDefault(account, 0L);
                require(
                        change == entered,
                        Invariant.BALANCES_MATCH_ENTRIES,
                        account + " changed by " + change + ", but its entries come to " + entered);
                gained += change;
            }
        }
        require(gained == 0, Invariant.MONEY_CONSERVED, "the total changed by " + gained);
    }

    private void checkTurnover() {
        Map<Integer, Long> counted = entries.keySet().stream()
                .filter(this::isCommitted)
                .map(id -> Transfer.of(evidence.seed(), id))
                .filter(Transfer::countsTurnover)
                .collect(groupingBy(Transfer::turnoverRow, summingLong(Transfer::amount)));
        evidence.turnovers().forEach((row, amount) -> {
            long due = counted.getOrDefault(row.id(), 0L);
            require(amount == due, Invariant.ALL_OR_NOTHING, "the turnover " + row + " is " + amount + ", not " + due);
        });
    }

    private void checkPlainReads() {
        for (Journal.Line line : evidence.journal()) {
            if (line.event() == Event.SAW && isCommitted(line.transfer())) {
                require(
                        isCommitted(Long.parseLong(line.detail())),
                        Invariant.NO_UNDONE_READ,
                        "transfer " + line.transfer() + " committed after it read the write of " + line.detail());
            }
        }
    }

    private boolean isCommitted(long id) {
        return entries.getOrDefault(id, List.of())
                .contains(Transfer.of(evidence.seed(), id).debit());
    }

    private void check(Transfer transfer) {
        List<AccountEntry> found = entries.getOrDefault(transfer.id(), List.of());
        Set<Event> told = events.getOrDefault(transfer.id(), Set.of());
        boolean committed = isCommitted(transfer.id());
        require(
                found.isEmpty() || (found.size() == 2 && found.containsAll(transfer.entries())),
                Invariant.ALL_OR_NOTHING,
                transfer);
        require(
                committed || !(told.contains(Event.COMMITTED) || told.contains(Event.DECIDER_COMMITTED)),
                Invariant.ACKNOWLEDGED_COMMIT_PRESENT,
                transfer);
        require(Journal.mayHaveCommitted(told) || found.isEmpty(), Invariant.ROLLBACK_ABSENT, transfer);
        require(committed || !told.contains(Event.READ), Invariant.NO_DIRTY_READ, transfer);
        checkDecision(transfer, committed, told.contains(Event.NAMED));
        delivered
                .keySet()
                .forEach(feed -> checkDelivery(
                        transfer, feed, committed && transfer.feeds().contains(feed)));
    }

    /** Only a transfer that left no trace, not even its xid, may be without a decision. */
    private void checkDecision(Transfer transfer, boolean committed, boolean named) {
        List<Answer> answers = evidence.cluster().readings().getOrDefault(transfer.id(), List.of()).stream()
                .map(Reading::answer)
                .toList();
        require(
                answers.isEmpty()
                        ? !committed && !named
                        : !answers.get(answers.size() - 1).isOpen(),
                Invariant.DECISION_KEPT,
                transfer);
        require(
                !answers.contains(committed ? Answer.ROLLED_BACK : Answer.COMMITTED),
                Invariant.COORDINATOR_AGREES,
                transfer);
    }

    private void checkDelivery(Transfer transfer, TransferFeed feed, boolean due) {
        List<Delivery> copies = delivered.get(feed).getOrDefault(transfer.id(), List.of());
        require(
                due != copies.isEmpty(),
                due ? Invariant.COMMITTED_MESSAGE_DELIVERED : Invariant.NO_OTHER_MESSAGE,
                transfer);
        if (feed.isExactlyOnce()) {
            require(copies.size() <= 1, Invariant.NO_KAFKA_DUPLICATE, transfer);
        } else {
            require(
                    copies.stream().map(Delivery::messageId).distinct().count() <= 1,
                    Invariant.STABLE_MESSAGE_ID,
                    transfer);
        }
    }

    /** Goes by first copies, as a message may be repeated at any later time. */
    private void checkOrder(TransferFeed feed) {
        Set<Long> seen = new HashSet<>();
        Map<Account, TransferMessage> latest = new HashMap<>();
        for (Delivery delivery : evidence.deliveries().get(feed)) {
            TransferMessage notice = delivery.notice();
            Transfer transfer = Transfer.of(evidence.seed(), notice.transfer());
            if (transfer.isOrderedOn(feed) && seen.add(transfer.id())) {
                TransferMessage previous = latest.put(transfer.from(), notice);
                if (previous != null && previous.turn() >= notice.turn()) {
                    violations.add(new Violation(
                            Invariant.MESSAGES_IN_ORDER,
                            feed + " has " + notice + " after " + previous + " for " + transfer.from()));
                }
            }
        }
    }

    private void require(boolean holds, Invariant rule, Transfer transfer) {
        if (!holds) {
            long id = transfer.id();
            violations.add(new Violation(
                    rule,
                    transfer + "; journal " + new TreeSet<>(events.getOrDefault(id, Set.of())) + "; answers "
                            + evidence.cluster().readings().get(id) + "; entries " + entries.get(id) + "; messages "
                            + delivered.keySet().stream()
                                    .map(feed ->
                                            feed + " " + delivered.get(feed).get(id))
                                    .toList()));
        }
    }

    private void require(boolean holds, Invariant rule, String detail) {
        if (!holds) {
            violations.add(new Violation(rule, detail));
        }
    }

    private static Map<Long, List<Delivery>> byTransfer(List<Delivery> deliveries) {
        return deliveries.stream()
                .collect(groupingBy(delivery -> delivery.notice().transfer()));
    }
}
