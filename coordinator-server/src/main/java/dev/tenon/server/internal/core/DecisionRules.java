package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.Wire;
import dev.tenon.proto.internal.Wire.Failure.Code;
import java.util.Comparator;
import java.util.List;
import java.util.NavigableSet;
import java.util.TreeSet;

/** Makes each transaction's one decision: when asked, at a timeout, or to break a deadlock. */
final class DecisionRules {
    private final CoordinatorState state;
    private final LockRules locking;
    private final PhaseTwoRules phaseTwo;

    /** Commits that wait for open joins. */
    private final NavigableSet<LiveTransaction> committing =
            new TreeSet<>(Comparator.comparingLong(LiveTransaction::commitBy).thenComparing(LiveTransaction::xid));

    DecisionRules(CoordinatorState state, LockRules locking, PhaseTwoRules phaseTwo) {
        this.state = state;
        this.locking = locking;
        this.phaseTwo = phaseTwo;
        state.transactions().stream()
                .filter(transaction -> !transaction.isDecided() && transaction.commitBy() != 0)
                .forEach(committing::add);
    }

    long nextTimer() {
        return Math.min(locking.nextTimer(), Math.min(state.nextDeadline(), nextCommitBy()));
    }

    /** Commits now or, if joins are open, when the last has closed. */
    void commit(LiveTransaction transaction, long joinWait) {
        if (transaction.openJoins() == 0) {
            decide(transaction, Wire.Decision.COMMITTED, Wire.Cause.REQUESTED, "");
        } else if (transaction.commitBy() == 0) {
            transaction.setCommitBy(state.now() + Math.max(1, joinWait));
            committing.add(transaction);
        }
    }

    void joinClosed(LiveTransaction transaction) {
        if (transaction.commitBy() != 0) {
            commit(transaction, 0);
        }
    }

    void rollBack(LiveTransaction transaction, Wire.Cause cause, String reason) {
        decide(transaction, Wire.Decision.ROLLED_BACK, cause, Formats.clip(reason));
    }

    /** Runs before an entry's commands, so that none of them finds an undecided transaction past its deadline. */
    void expire() {
        while (state.nextDeadline() <= state.now()) {
            rollBack(state.nextToTimeOut(), Wire.Cause.TIMED_OUT, CoordinatorState.TIMEOUT_REASON);
        }
        while (nextCommitBy() <= state.now()) {
            String why = "a participant had registered work but had not finished when the commit stopped waiting.";
            rollBack(committing.first(), Wire.Cause.JOIN_LEFT_OPEN, why);
        }
        do {
            settleLocks();
        } while (locking.expireOne());
    }

    /** Runs after each command: passes freed locks on, and breaks any cycle of waits. */
    void settleLocks() {
        for (LiveTransaction victim = locking.settle(); victim != null; victim = locking.settle()) {
            String wait = locking.describeWait(victim.waitingClaims().get(0));
            rollBack(victim, Wire.Cause.DEADLOCKED, "it was the youngest in a deadlock, waiting for " + wait + ".");
        }
    }

    private void decide(LiveTransaction transaction, Wire.Decision decision, Wire.Cause cause, String reason) {
        committing.remove(transaction);
        state.decide(transaction, decision, cause, reason);
        for (LockClaim wait : List.copyOf(transaction.waitingClaims())) {
            Wire.Failure why = cause == Wire.Cause.DEADLOCKED
                    ? WireFailures.of(Code.DEADLOCK, "Deadlock: " + transaction + " rolled back, as " + reason)
                    : WireFailures.of(Code.ALREADY_DECIDED, "A lock wait ended: " + transaction + " is decided.");
            locking.drop(wait, why);
        }
        phaseTwo.begin(transaction);
        if (transaction.isRolledBack()) {
            transaction.claims().forEach(locking::alertWaiters);
        }
    }

    private long nextCommitBy() {
        return committing.isEmpty() ? Long.MAX_VALUE : committing.first().commitBy();
    }
}
