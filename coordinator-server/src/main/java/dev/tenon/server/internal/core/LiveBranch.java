package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.Stored;
import java.util.Comparator;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One local transaction or message of a global transaction. */
final class LiveBranch {
    /** For decided transactions: the order of the decisions, then of registration. */
    static final Comparator<LiveBranch> COMMIT_ORDER = Comparator.<LiveBranch>comparingLong(
                    branch -> branch.transaction.header.getDecisionSequence())
            .thenComparingLong(branch -> branch.sequence);

    /** Covers an item's ids and framing in a lease. */
    private static final int ITEM_BYTES = 80;

    final LiveTransaction transaction;
    final RegisteredResource resource;
    final long sequence;
    Stored.Branch stored;

    private @Nullable PhaseTwoTask task;

    LiveBranch(LiveTransaction transaction, RegisteredResource resource, long sequence, Stored.Branch stored) {
        this.transaction = transaction;
        this.resource = resource;
        this.sequence = sequence;
        this.stored = stored;
    }

    /** Every unfinished branch of a decided transaction has one. */
    PhaseTwoTask task() {
        return Objects.requireNonNull(task);
    }

    void assignTo(PhaseTwoTask task) {
        this.task = task;
    }

    boolean commits() {
        return !transaction.isRolledBack() && !stored.getWithdrawn();
    }

    boolean isUnfinished() {
        return !stored.getDone() && !stored.getParked();
    }

    boolean isDelayed() {
        return stored.getDelayedUntil() != 0;
    }

    /** Whether it is a message that a consumer could get before the rows that it announces. */
    boolean awaitsHiddenWork() {
        return stored.getMessage() && transaction.hiddenBranches > 0;
    }

    boolean hidesWork() {
        return stored.getHiddenUntilCommitted() && commits();
    }

    /** What it takes in a lease's own frame. A client that marks its messages as such can fetch their payloads. */
    static int frameBytes(boolean message, int payloadSize, String lane) {
        return leasedBytes(message ? 0 : payloadSize, lane);
    }

    int leasedBytes() {
        return leasedBytes(stored.getPayloadSize(), stored.getLane())
                + stored.getResolution().getSerializedSize();
    }

    static int leasedBytes(int payloadSize, String lane) {
        return ITEM_BYTES + payloadSize + 3 * lane.length();
    }
}
