package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.Wire;
import dev.tenon.proto.internal.Wire.Failure.Code;
import java.util.Comparator;
import java.util.List;
import java.util.NavigableSet;
import java.util.TreeSet;

/** Makes each transaction's one decision: when asked, at a timeout, or to break a deadlock. */
final class Decisions {
    private final Ledger ledger;
    private final Locking locking;
    private final PhaseTwo phaseTwo;

    /** Commits that wait for open joins. */
    private final NavigableSet<Transaction> committing =
            new TreeSet<>(Comparator.<Transaction>comparingLong(transaction -> transaction.header.getCommitBy())
                    .thenComparing(transaction -> transaction.xid));

    Decisions(Ledger ledger, Locking locking, PhaseTwo phaseTwo) {
        this.ledger = ledger;
        this.locking = locking;
        this.phaseTwo = phaseTwo;
    }

    void restore(Transaction transaction) {
        if (transaction.isDecided()) {
            phaseTwo.queue(transaction);
        } else if (transaction.header.getCommitBy() != 0) {
            committing.add(transaction);
        }
    }

    long nextTimer() {
        return Math.min(locking.nextTimer(), Math.min(nextDeadline(), nextCommitBy()));
    }

    /** Commits now or, if joins are open, when the last has closed. */
    void commit(Transaction transaction, long joinWait) {
        if (transaction.openJoins == 0) {
            decide(transaction, Wire.Decision.COMMITTED, Wire.Cause.REQUESTED, "");
        } else if (transaction.header.getCommitBy() == 0) {
            transaction.header = transaction.header.toBuilder()
                    .setCommitBy(ledger.now() + Math.max(1, joinWait))
                    .build();
            ledger.records.save(transaction);
            committing.add(transaction);
        }
    }

    void joinClosed(Transaction transaction) {
        if (transaction.header.getCommitBy() != 0) {
            commit(transaction, 0);
        }
    }

    void rollBack(Transaction transaction, Wire.Cause cause, String reason) {
        decide(transaction, Wire.Decision.ROLLED_BACK, cause, Formats.clip(reason));
    }

    /** Runs before an entry's commands, so that none of them finds an undecided transaction past its deadline. */
    void expire() {
        while (nextDeadline() <= ledger.now()) {
            rollBack(ledger.transaction(ledger.undecided.first()), Wire.Cause.TIMED_OUT, Ledger.TIMEOUT_REASON);
        }
        while (nextCommitBy() <= ledger.now()) {
            rollBack(
                    committing.first(),
                    Wire.Cause.JOIN_LEFT_OPEN,
                    "a participant had registered work but had not finished when the commit stopped waiting.");
        }
        do {
            settleLocks();
        } while (locking.expireOne());
    }

    /** Runs after each command: passes freed locks on, and breaks any cycle of waits. */
    void settleLocks() {
        locking.examineWaiters();
        for (Transaction victim = locking.findDeadlockVictim(); victim != null; victim = locking.findDeadlockVictim()) {
            rollBack(
                    victim,
                    Wire.Cause.DEADLOCKED,
                    "it was the youngest in a deadlock, waiting for " + locking.describeWait(victim) + ".");
            locking.examineWaiters();
        }
    }

    private void decide(Transaction transaction, Wire.Decision decision, Wire.Cause cause, String reason) {
        committing.remove(transaction);
        ledger.undecided.remove(transaction.xid);
        transaction.header = transaction.header.toBuilder()
                .setDecision(decision)
                .setDecisionSequence(ledger.nextSequence())
                .setDecidedAt(ledger.wallClock())
                .setCause(cause)
                .setReason(reason)
                .build();
        ledger.records.save(transaction);
        ledger.recharge(transaction);
        ledger.emit(new Event.Decided(transaction.header));
        for (Claim wait : List.copyOf(transaction.waiting)) {
            locking.drop(
                    wait,
                    cause == Wire.Cause.DEADLOCKED
                            ? Failures.of(Code.DEADLOCK, "Deadlock: " + transaction + " rolled back, as " + reason)
                            : Failures.of(Code.ALREADY_DECIDED, "A lock wait ended: " + transaction + " is decided."));
        }
        phaseTwo.begin(transaction);
        if (transaction.isRolledBack()) {
            transaction.claims.values().forEach(locking::alertWaiters);
        }
    }

    private long nextDeadline() {
        return ledger.undecided.isEmpty()
                ? Long.MAX_VALUE
                : ledger.undecided.first().deadline();
    }

    private long nextCommitBy() {
        return committing.isEmpty() ? Long.MAX_VALUE : committing.first().header.getCommitBy();
    }
}
