package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.Wire;
import dev.tenon.proto.internal.Wire.Failure.Code;
import dev.tenon.server.internal.core.LockTable.Obstacle;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Who gets a lock, who waits and who fails.
 *
 * <p>Freed keys go to waiters in the order of arrival, after those that hold database rows. A transaction that holds
 * nothing also stays behind earlier waiters for keys that are free, so that a claim of many keys is not starved. One
 * that holds locks need not, and so every cycle of waits runs through holders alone.
 */
final class Locking {
    private final Ledger ledger;
    private final LockTable table = new LockTable();
    private final NavigableSet<Claim> byWaitUntil = new TreeSet<>(
            Comparator.<Claim>comparingLong(claim -> claim.waitUntil).thenComparing(Comparator.naturalOrder()));

    // Both are empty between commands.
    private final NavigableSet<Claim> toExamine = new TreeSet<>(
            Comparator.<Claim, Boolean>comparing(claim -> !claim.holdsRows()).thenComparing(Comparator.naturalOrder()));
    private final Deque<Transaction> suspects = new ArrayDeque<>();

    private long lockCount;

    Locking(Ledger ledger) {
        this.ledger = ledger;
    }

    /** Keys held or waited for, once for each claim. */
    long lockCount() {
        return lockCount;
    }

    int waitCount() {
        return byWaitUntil.size();
    }

    long nextTimer() {
        return byWaitUntil.isEmpty() ? Long.MAX_VALUE : byWaitUntil.first().waitUntil;
    }

    void restore(Claim claim, boolean granted) {
        if (granted) {
            markGranted(claim);
        }
        attach(claim);
    }

    /** Grants the claim, queues it, or returns why neither. */
    Wire.@Nullable Failure request(Claim claim) {
        Obstacle obstacle = obstacle(claim);
        if (obstacle == null) {
            grant(claim);
            return null;
        }
        if (!claim.mayWait()) {
            return Failures.of(Code.LOCK_BUSY, "Cannot lock " + describe(obstacle) + ".");
        }
        Wire.Failure hopeless = blocksAnUndo(claim);
        if (hopeless == null) {
            attach(claim);
            ledger.records.add(claim);
            suspects.add(claim.transaction);
        }
        return hopeless;
    }

    /** Drops a claim. If it was waiting, its caller hears {@code why}. */
    void drop(Claim claim, Wire.Failure why) {
        if (!claim.granted) {
            ledger.emit(new Event.WaitEnded(claim.transaction.xid, claim.id(), why));
        }
        drop(claim);
    }

    void drop(Claim claim) {
        table.collectWaiters(claim, toExamine);
        detach(claim);
        ledger.records.delete(claim);
        ledger.forgetIfBlank(claim.transaction);
    }

    /** Has the waiters for this claim's keys look at its transaction again. */
    void alertWaiters(Claim claim) {
        table.collectWaiters(claim, toExamine);
    }

    void collectWaiters(Claim claim, Collection<Claim> into) {
        table.collectWaiters(claim, into);
    }

    /** The first granted claim that keeps this one waiting and passes the test. */
    @Nullable
    Obstacle findHolder(Claim claim, Predicate<Claim> test) {
        return table.findHolder(claim, holder -> blocks(holder, claim) && test.test(holder));
    }

    /** Ends the wait that is most overdue, if there is one. */
    boolean expireOne() {
        if (nextTimer() > ledger.now()) {
            return false;
        }
        Claim claim = byWaitUntil.first();
        Obstacle obstacle = obstacle(claim);
        String what = obstacle == null ? "a lock" : describe(obstacle);
        drop(claim, Failures.of(Code.LOCK_TIMEOUT, "Gave up after " + claim.waitMillis() + " ms on " + what + "."));
        return true;
    }

    /** Grants or fails every waiter that the changes so far have affected. */
    void examineWaiters() {
        for (Claim claim = toExamine.pollFirst(); claim != null; claim = toExamine.pollFirst()) {
            if (obstacle(claim) == null) {
                table.collectWaiters(claim, toExamine);
                detach(claim);
                ledger.records.delete(claim);
                grant(claim);
                ledger.emit(new Event.WaitEnded(claim.transaction.xid, claim.id(), null));
                ledger.forgetIfBlank(claim.transaction);
            } else {
                Wire.Failure hopeless = blocksAnUndo(claim);
                if (hopeless != null) {
                    drop(claim, hopeless);
                }
            }
        }
    }

    /** The youngest member of a cycle of waits, or null if there is none. Call it until there is none. */
    @Nullable
    Transaction findDeadlockVictim() {
        while (!suspects.isEmpty()) {
            List<Transaction> cycle = cycleThrough(suspects.element());
            if (!cycle.isEmpty()) {
                cycle.sort(Comparator.comparingLong(member -> member.header.getSequence()));
                return cycle.get(cycle.size() - 1);
            }
            suspects.remove();
        }
        return null;
    }

    /** What a waiting transaction waits for, in words. */
    String describeWait(Transaction transaction) {
        Obstacle obstacle = obstacle(transaction.waiting.get(0));
        return obstacle == null ? "a lock" : describe(obstacle);
    }

    private List<Transaction> cycleThrough(Transaction start) {
        Map<Transaction, Transaction> reachedFrom = new HashMap<>();
        Deque<Transaction> frontier = new ArrayDeque<>(List.of(start));
        while (!frontier.isEmpty()) {
            Transaction waiter = frontier.remove();
            for (Claim wait : waiter.waiting) {
                for (Claim holder : table.holders(wait)) {
                    if (!blocks(holder, wait) || reachedFrom.putIfAbsent(holder.transaction, waiter) != null) {
                        continue;
                    }
                    if (holder.transaction.equals(start)) {
                        List<Transaction> cycle = new ArrayList<>(List.of(start));
                        for (Transaction at = waiter; at != null && !at.equals(start); at = reachedFrom.get(at)) {
                            cycle.add(at);
                        }
                        return cycle;
                    }
                    frontier.add(holder.transaction);
                }
            }
        }
        return List.of();
    }

    private @Nullable Obstacle obstacle(Claim claim) {
        Obstacle holder = table.findHolder(claim, other -> blocks(other, claim));
        boolean skipsQueue = claim.holdsRows() || claim.transaction.holdsLocks();
        return holder != null || skipsQueue ? holder : table.findAhead(claim);
    }

    /** A reservation's owner would wait for the row in the database, where no deadlock could be seen. */
    private static boolean blocks(Claim holder, Claim waiter) {
        return !(holder.isReservation() && waiter.holdsRows());
    }

    private Wire.@Nullable Failure blocksAnUndo(Claim claim) {
        Obstacle undoing =
                claim.holdsRows() ? table.findHolder(claim, holder -> holder.transaction.isRolledBack()) : null;
        return undoing == null
                ? null
                : Failures.of(
                        Code.HOLDER_ROLLING_BACK,
                        "Cannot lock " + describe(undoing) + " and is rolling back. Run the work again.");
    }

    private void grant(Claim claim) {
        if (claim.holdsRows()) {
            table.holders(claim).forEach(this::drop);
        }
        markGranted(claim);
        if (!claim.locks.isEmpty()) {
            attach(claim);
            ledger.records.add(claim);
            if (!claim.transaction.waiting.isEmpty()) {
                toExamine.addAll(claim.transaction.waiting);
                suspects.add(claim.transaction);
            }
        }
    }

    private static void markGranted(Claim claim) {
        claim.granted = true;
        claim.locks.values().removeIf(mode -> mode == Wire.LockMode.CHECK);
    }

    private void attach(Claim claim) {
        table.add(claim);
        claim.transaction.claims.put(claim.id(), claim);
        if (!claim.granted) {
            claim.transaction.waiting.add(claim);
            byWaitUntil.add(claim);
        }
        count(claim, 1);
    }

    private void detach(Claim claim) {
        table.remove(claim);
        claim.transaction.claims.remove(claim.id());
        claim.transaction.waiting.remove(claim);
        byWaitUntil.remove(claim);
        toExamine.remove(claim);
        count(claim, -1);
    }

    private void count(Claim claim, int sign) {
        lockCount += (long) sign * claim.locks.size();
        claim.transaction.lockCount += sign * claim.locks.size();
        claim.resource.uses += sign;
        ledger.charge(sign * claim.heapBytes());
    }

    private static String describe(Obstacle obstacle) {
        return obstacle.key() + ": " + obstacle.claim().transaction
                + (obstacle.claim().granted ? " holds it" : " is ahead in the queue");
    }
}
