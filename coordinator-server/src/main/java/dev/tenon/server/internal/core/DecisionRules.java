package dev.tenon.server.internal.core;

import com.google.protobuf.ByteString;
import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import dev.tenon.proto.internal.Wire.Failure.Code;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;

/**
 * Makes each transaction's one decision, or delegates it: when asked, at a timeout, after a read conflict, or to break a
 * deadlock. A delegated transaction has no deadline, lock wait or writer left, so none of the last three can reach it.
 */
final class DecisionRules {
    private record Loser(LiveTransaction reader, Wire.ReadConflict conflict) {}

    private final CoordinatorState state;
    private final LockRules locking;
    private final ReadRules reading;
    private final PhaseTwoRules phaseTwo;

    /** Commits that wait for open joins, or for writers. */
    private final NavigableSet<LiveTransaction> committing =
            new TreeSet<>(Comparator.comparingLong(LiveTransaction::commitBy).thenComparing(LiveTransaction::xid));

    // Readers whose writer has just been decided. A chain of them can be too long for the stack. Empty between
    // commands.
    private final Deque<Loser> losers = new ArrayDeque<>();
    private final Set<LiveTransaction> released = new LinkedHashSet<>();

    DecisionRules(CoordinatorState state, LockRules locking, ReadRules reading, PhaseTwoRules phaseTwo) {
        this.state = state;
        this.locking = locking;
        this.reading = reading;
        this.phaseTwo = phaseTwo;
        state.transactions().stream().filter(LiveTransaction::isCommitting).forEach(committing::add);
    }

    long nextTimer() {
        return Math.min(locking.nextTimer(), Math.min(state.nextDeadline(), nextCommitBy()));
    }

    /** Commits now or, if joins are open or writers undecided, when that is over. */
    void commit(LiveTransaction transaction, Wire.Commit commit) {
        for (ByteString xid : commit.getSuspendedList()) {
            LiveTransaction outer = state.transaction(RawXid.from(xid));
            if (outer != null && transaction.writers().containsKey(outer)) {
                giveUpOn(
                        transaction,
                        outer,
                        "cannot be decided until this one has ended. Read it in that transaction, or ask for dirty reads.");
                return;
            }
        }
        if (!transaction.isCommitting()
                && (transaction.openJoins() > 0 || !transaction.writers().isEmpty())) {
            long joinWait = Math.max(1, commit.getJoinWait());
            boolean awaitsOnlyWriters = transaction.openJoins() == 0;
            long wait = awaitsOnlyWriters && commit.getReadWait() > 0 ? commit.getReadWait() : joinWait;
            waitUntil(transaction, state.now() + wait, awaitsOnlyWriters ? 0 : commit.getReadWait());
        }
        commitIfFree(transaction);
        settleReaders();
    }

    /** A join has closed, or reads have come. */
    void reconsider(LiveTransaction transaction) {
        if (transaction.isCommitting()) {
            commitIfFree(transaction);
            settleReaders();
        }
    }

    /** Validates reads, and rolls back on a conflict. Returns whether the transaction can go on. */
    boolean validate(LiveTransaction transaction, List<Wire.Read> reads) {
        Wire.ReadConflict conflict = reading.validate(transaction, reads);
        if (conflict != null) {
            lose(
                    transaction,
                    conflict,
                    "is undecided, while too many transactions wait for others already. Run it again.");
            settleReaders();
        }
        return conflict == null;
    }

    void rollBack(LiveTransaction transaction, Wire.Cause cause, String reason) {
        decide(transaction, Wire.Decision.ROLLED_BACK, cause, Formats.clip(reason));
        settleReaders();
    }

    /** For a transaction that waits for no join and no writer, and has the marker's branch. */
    void delegate(LiveTransaction transaction, long marker) {
        committing.remove(transaction);
        state.delegate(transaction, marker);
        for (LockClaim claim : List.copyOf(transaction.claims())) {
            if (!claim.isGranted()) {
                locking.drop(
                        claim,
                        WireFailures.of(Code.ALREADY_DECIDED, "A lock wait ended: " + transaction + " is committing."));
            } else if (claim.isReservation()) {
                locking.drop(claim);
            }
        }
        phaseTwo.enterLanes(transaction);
    }

    void commitDelegated(LiveTransaction transaction) {
        decide(transaction, Wire.Decision.COMMITTED, Wire.Cause.REQUESTED, "");
        settleReaders();
    }

    /** Runs before an entry's commands, so that none of them finds an undecided transaction past its deadline. */
    void expire() {
        while (state.nextDeadline() <= state.now()) {
            rollBack(state.nextToTimeOut(), Wire.Cause.TIMED_OUT, CoordinatorState.TIMEOUT_REASON);
        }
        while (nextCommitBy() <= state.now()) {
            LiveTransaction overdue = committing.first();
            if (overdue.openJoins() > 0) {
                String why = "a participant had registered work but had not finished when the commit stopped waiting.";
                rollBack(overdue, Wire.Cause.JOIN_LEFT_OPEN, why);
            } else {
                giveUpOn(
                        overdue,
                        overdue.writers().keySet().iterator().next(),
                        "was still undecided when the commit stopped waiting (readWait). Run it again.");
            }
        }
        do {
            settleLocks();
        } while (locking.expireOne());
    }

    /** Runs after each command: passes freed locks on, and breaks any cycle of waits. */
    void settleLocks() {
        for (LockRules.Deadlock cycle = locking.settle(); cycle != null; cycle = locking.settle()) {
            LiveTransaction victim = cycle.victim();
            LiveTransaction writer = cycle.awaitedWriter();
            if (writer != null) {
                giveUpOn(victim, writer, "could not go on until this one had given up its locks. Run it again.");
            } else {
                String wait = locking.describeWait(victim.waitingClaims().get(0));
                rollBack(victim, Wire.Cause.DEADLOCKED, "it was the youngest in a deadlock, waiting for " + wait + ".");
            }
        }
    }

    private void commitIfFree(LiveTransaction transaction) {
        if (transaction.openJoins() > 0) {
            return;
        }
        boolean hasDecider = transaction.header().hasDelegation();
        if (hasDecider && transaction.writers().isEmpty()) {
            delegate(transaction, transaction.header().getDelegation().getMarker());
            return;
        }
        List<LiveTransaction> group = hasDecider ? List.of() : reading.committableWith(transaction);
        group.forEach(member -> decide(member, Wire.Decision.COMMITTED, Wire.Cause.REQUESTED, ""));
        if (group.isEmpty() && !rollBackDeciderInCycle(transaction)) {
            if (transaction.header().getReadWait() > 0) {
                waitUntil(transaction, state.now() + transaction.header().getReadWait(), 0);
            }
            locking.checkForDeadlockBehind(transaction);
        }
    }

    /** A decider waits for its writers' decisions, and they for its own. The rest of the cycle follows its rollback. */
    private boolean rollBackDeciderInCycle(LiveTransaction transaction) {
        Set<LiveTransaction> cycle = ReadRules.cycleThrough(transaction);
        for (LiveTransaction member : cycle) {
            if (member.header().hasDelegation()) {
                LiveTransaction writer = member.writers().keySet().stream()
                        .filter(cycle::contains)
                        .findFirst()
                        .orElseThrow();
                loseTo(
                        member,
                        writer,
                        "has read this one's writes in turn, so neither could commit first. Run it again.");
                return true;
            }
        }
        return false;
    }

    private void waitUntil(LiveTransaction transaction, long time, long readWait) {
        committing.remove(transaction);
        transaction.setCommitBy(time, readWait);
        committing.add(transaction);
    }

    private void giveUpOn(LiveTransaction reader, LiveTransaction writer, String fate) {
        loseTo(reader, writer, fate);
        settleReaders();
    }

    private void loseTo(LiveTransaction reader, LiveTransaction writer, String fate) {
        lose(
                reader,
                ReadRules.conflict(
                        writer, Objects.requireNonNull(reader.writers().get(writer))),
                fate);
    }

    private void lose(LiveTransaction reader, Wire.ReadConflict conflict, String fate) {
        reader.setConflict(conflict);
        decide(
                reader,
                Wire.Decision.ROLLED_BACK,
                Wire.Cause.READ_CONFLICT,
                Formats.clip(reading.explain(conflict, fate)));
    }

    /** A reader follows its writer's rollback at once, which frees its locks and keeps its own writes from being read. */
    private void settleReaders() {
        while (!losers.isEmpty() || !released.isEmpty()) {
            Loser loser = losers.poll();
            if (loser != null) {
                if (!loser.reader.isDecided()) {
                    lose(loser.reader, loser.conflict, "");
                }
                continue;
            }
            LiveTransaction reader = released.iterator().next();
            released.remove(reader);
            if (reader.isCommitting()) {
                commitIfFree(reader);
            } else {
                state.forgetIfBlank(reader);
            }
        }
    }

    private void decide(LiveTransaction transaction, Wire.Decision decision, Wire.Cause cause, String reason) {
        committing.remove(transaction);
        state.decide(transaction, decision, cause, reason);
        reading.decided(transaction).forEach((reader, table) -> {
            if (transaction.isRolledBack()) {
                losers.add(new Loser(reader, ReadRules.conflict(transaction, table)));
            } else {
                released.add(reader);
            }
        });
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
