package dev.tenon.jdbc.internal.undo.branch;

import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.LockConflictException;
import dev.tenon.client.internal.LockRequest;
import dev.tenon.client.internal.LockWait;
import dev.tenon.proto.internal.ScopedLock;
import dev.tenon.proto.internal.Wire;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/**
 * Keeps threads that wait for global locks, each holding a connection, from starving the pool. A queue is stalled when
 * none of its locks has been granted for a while. If others need connections then, its newest waiters fail, and it is
 * kept short until one of its locks is granted again. Thread-safe.
 */
final class LockWaiters {
    private static final long MIN_STALL_NANOS = TimeUnit.SECONDS.toNanos(1);
    private static final int STALLS_PER_LOCK_WAIT = 10;
    private static final String CUT_SHORT =
            "The wait was cut short: the queue for this lock stands still, and other work needs the pool's connections.";

    private final Client client;
    private final PoolLoans loans;
    private final long lockWaitNanos;
    private final long stallNanos;
    private final ScopedLock lock = new ScopedLock();

    /** Oldest first. */
    private final List<Waiter> waiters = new ArrayList<>();

    /** At most {@link #allowed} threads wait for any of these, until {@link #stalledUntil}. */
    private LockRequest stalled = new LockRequest();

    private int allowed;
    private long stalledUntil;

    /** Spares uncontended writes the lock. */
    private volatile boolean idle = true;

    LockWaiters(Client client, PoolLoans loans, Duration lockWait) {
        this.client = client;
        this.loans = loans;
        lockWaitNanos = lockWait.toNanos();
        stallNanos = Math.max(MIN_STALL_NANOS, lockWaitNanos / STALLS_PER_LOCK_WAIT);
    }

    /** Makes a request for locks, with a wait that may end before the given one would. */
    void request(LockRequest locks, LockWait wait, Consumer<LockWait> request) {
        if (wait.manner() == Wire.Claim.Manner.NO_WAIT) {
            request.accept(wait);
        } else {
            Waiter waiter = new Waiter(locks);
            locked(() -> enqueue(waiter));
            try {
                request.accept(waiter.cut ? wait.atMost(Duration.ZERO) : wait.unless(waiter::mustStop));
            } catch (LockConflictException conflict) {
                throw waiter.cut && conflict.code() == Wire.Failure.Code.LOCK_TIMEOUT
                        ? conflict.adding(CUT_SHORT)
                        : conflict;
            } finally {
                locked(() -> waiters.remove(waiter));
            }
        }
        if (!idle) {
            locked(() -> granted(locks));
        }
    }

    private void enqueue(Waiter waiter) {
        loans.contended();
        waiter.cut = stalled.overlaps(waiter.locks) && waitersFor(stalled).size() >= allowed;
        waiters.add(waiter);
    }

    private void granted(LockRequest locks) {
        stalled.removeAll(locks);
        waitersFor(locks).forEach(Waiter::moved);
    }

    /** Shortens the stalled queues. Call it only if a thread has been waiting for the pool throughout the stall. */
    private void cutBack(boolean noneCameBack) {
        LockRequest still = new LockRequest();
        waiters.stream().filter(Waiter::isStalled).forEach(waiter -> still.addAll(waiter.locks));
        List<Waiter> queue = waitersFor(still);
        int half = loans.borrowed() / 2;
        // A few waiters can stop the whole pool, if the others wait inside the database for rows that those hold.
        int kept = queue.size() > half ? half : noneCameBack ? 0 : queue.size();
        if (kept < queue.size()) {
            loans.starved();
            stalled = still;
            allowed = kept;
            stalledUntil = System.nanoTime() + lockWaitNanos;
            queue.subList(kept, queue.size()).forEach(waiter -> waiter.cut = true);
            waiters.forEach(Waiter::watchPoolAnew);
        }
    }

    private List<Waiter> waitersFor(LockRequest locks) {
        return waiters.stream()
                .filter(waiter -> !waiter.cut && waiter.locks.overlaps(locks))
                .toList();
    }

    private void locked(Runnable change) {
        try (ScopedLock locked = lock.acquire()) {
            // The rows may be moving again among other instances, where this one sees no grant.
            if (!stalled.isEmpty() && System.nanoTime() - stalledUntil > 0) {
                stalled = new LockRequest();
            }
            change.run();
            idle = waiters.isEmpty() && stalled.isEmpty();
        }
    }

    private final class Waiter {
        final LockRequest locks;
        volatile boolean cut;

        private volatile long stillSince = System.nanoTime();
        private volatile long askedForSince = stillSince;
        private long lookedAt = stillSince;
        private long noneBackSince = stillSince;
        private int endedCount = loans.endedCount();

        Waiter(LockRequest locks) {
            this.locks = locks;
        }

        /** The waiting thread calls it at short intervals. */
        boolean mustStop() {
            locked(this::watchPool);
            long start = System.nanoTime();
            long quarter = stallNanos / 4;
            if (!cut
                    && start - stillSince >= 2 * quarter
                    && start - askedForSince >= quarter
                    && start - lookedAt >= quarter) {
                lookedAt = start;
                // Every queue stands still during a failover, and moves again after it.
                Wire.Census unused = client.census();
                boolean coordinatorWasAway = System.nanoTime() - start >= quarter;
                locked(() -> {
                    if (coordinatorWasAway) {
                        waiters.forEach(Waiter::moved);
                    } else if (!cut && isStalled()) {
                        cutBack(start - noneBackSince >= stallNanos);
                    }
                });
            }
            return cut;
        }

        boolean isStalled() {
            return System.nanoTime() - stillSince >= stallNanos;
        }

        void moved() {
            stillSince = System.nanoTime();
        }

        void watchPoolAnew() {
            askedForSince = System.nanoTime();
            noneBackSince = askedForSince;
        }

        private void watchPool() {
            if (!loans.isAnyoneAsking()) {
                askedForSince = System.nanoTime();
            }
            if (endedCount != loans.endedCount()) {
                endedCount = loans.endedCount();
                noneBackSince = System.nanoTime();
            }
        }
    }
}
