package dev.tenon.client.internal;

import dev.tenon.proto.internal.ScopedLock;
import dev.tenon.proto.internal.Wire;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;

/** The coordinator's leave to hold commits that change one table, which no transaction queries. Thread-safe. */
final class HoldPermit {
    /** How long a recall waits for holds that wait for global locks, which the querying transaction may have. */
    private static final long BLOCKED_WAIT_NANOS = TimeUnit.SECONDS.toNanos(1);

    private static final long LONGEST_WAIT_NANOS = TimeUnit.SECONDS.toNanos(20);

    private enum State {
        VALID,
        /** No hold may begin, and those under way may still commit. */
        RECALLED,
        /** A query may have missed the holds under way, so they must not commit. */
        VOID
    }

    final long id;
    final Wire.TableName table;

    private final ScopedLock lock = new ScopedLock();
    private final Condition changed = lock.newCondition();
    private volatile State state = State.VALID;
    private int holds;
    private int blocked;
    private int committing;
    private boolean used;
    private long lastUseNanos;

    HoldPermit(long id, Wire.TableName table) {
        this.id = id;
        this.table = table;
    }

    boolean isValid() {
        return state == State.VALID;
    }

    /** Follow a true with {@link #endHold}. */
    boolean beginHold() {
        try (ScopedLock locked = lock.acquire()) {
            holds += isValid() ? 1 : 0;
            return isValid();
        }
    }

    /** Whether a hold may go on to its commit in the database. */
    boolean beginCommit() {
        try (ScopedLock locked = lock.acquire()) {
            committing += state == State.VOID ? 0 : 1;
            return state != State.VOID;
        }
    }

    /** One of its holds has to wait for a global lock. */
    void noteBlocked() {
        try (ScopedLock locked = lock.acquire()) {
            blocked++;
            changed.signalAll();
        }
    }

    void endHold(boolean wasBlocked, boolean beganCommit) {
        try (ScopedLock locked = lock.acquire()) {
            holds--;
            blocked -= wasBlocked ? 1 : 0;
            if (beganCommit) {
                committing--;
                used = true;
                lastUseNanos = System.nanoTime();
            }
            changed.signalAll();
        }
    }

    void makeVoid() {
        try (ScopedLock locked = lock.acquire()) {
            state = State.VOID;
        }
    }

    /** Waits until no commit that was held under it can take effect. */
    Wire.PermitReturn giveBack() throws InterruptedException {
        try (ScopedLock locked = lock.acquire()) {
            state = isValid() ? State.RECALLED : state;
            for (long left = LONGEST_WAIT_NANOS; holds > blocked && left > 0; ) {
                left = changed.awaitNanos(left);
            }
            for (long left = BLOCKED_WAIT_NANOS; holds > 0 && left > 0; ) {
                left = changed.awaitNanos(left);
            }
            state = State.VOID;
            while (committing > 0) {
                changed.await();
            }
            Wire.PermitReturn.Builder back = Wire.PermitReturn.newBuilder().setId(id);
            if (used) {
                back.setUnusedFor(TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - lastUseNanos));
            }
            return back.build();
        }
    }
}
