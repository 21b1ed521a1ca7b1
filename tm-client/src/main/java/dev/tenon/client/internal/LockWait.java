package dev.tenon.client.internal;

import dev.tenon.proto.internal.Wire;
import java.time.Duration;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** What to do when another transaction holds a lock. No wait outlasts the transaction. */
public record LockWait(
        Wire.Claim.Manner manner, Duration limit, @Nullable BooleanSupplier mustStop) {
    /** Fail at once, also for another's reservation: for a caller that can roll back locally and then reserve. */
    public static LockWait none() {
        return new LockWait(Wire.Claim.Manner.NO_WAIT, Duration.ZERO, null);
    }

    /**
     * For a caller that holds the database's row locks. It goes ahead of the queue, takes over reservations, and fails
     * at once if a holder rolls back, because it would block that undo.
     */
    public static LockWait holdingRows(Duration limit) {
        return new LockWait(Wire.Claim.Manner.HOLDING_ROWS, limit, null);
    }

    /**
     * Queue, holding no rows, for locks that a write is about to need. The grant keeps others out, but may be lost
     * without notice to a caller that holds rows, so the write must still register. It ends with the decision.
     */
    public static LockWait reserving(Duration limit) {
        return new LockWait(Wire.Claim.Manner.RESERVE, limit, null);
    }

    /** Queue, holding no rows, for locks that nobody can take away. */
    public static LockWait queued(Duration limit) {
        return new LockWait(Wire.Claim.Manner.QUEUE, limit, null);
    }

    public LockWait atMost(Duration shorter) {
        return new LockWait(manner, shorter, mustStop);
    }

    /** Runs out as soon as the condition holds. The waiting thread tests it at short intervals. */
    public LockWait unless(BooleanSupplier condition) {
        return new LockWait(manner, limit, condition);
    }
}
