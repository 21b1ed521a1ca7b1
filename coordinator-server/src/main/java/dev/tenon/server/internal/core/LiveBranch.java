package dev.tenon.server.internal.core;

import com.google.protobuf.ByteString;
import dev.tenon.proto.internal.Stored;
import dev.tenon.proto.internal.Wire;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One local transaction or message of a live transaction. It stores its changes, and keeps the counts that include it. */
public final class LiveBranch {
    /** For decided or delegated transactions: their order, then that of registration. */
    static final Comparator<LiveBranch> COMMIT_ORDER = Comparator.<LiveBranch>comparingLong(
                    branch -> branch.transaction.phaseTwoOrder())
            .thenComparingLong(LiveBranch::sequence);

    /** Covers an item's ids and framing in a lease. */
    private static final int ITEM_BYTES = 80;

    private final LiveTransaction transaction;
    private final RegisteredResource resource;
    private final long sequence;
    private final StateStore store;
    private Stored.Branch stored;
    private List<Wire.TableChanges> changes = List.of();
    private @Nullable PhaseTwoTask task;

    LiveBranch(
            LiveTransaction transaction,
            RegisteredResource resource,
            long sequence,
            Stored.Branch stored,
            StateStore store) {
        this.transaction = transaction;
        this.resource = resource;
        this.sequence = sequence;
        this.stored = stored;
        this.store = store;
    }

    public LiveTransaction transaction() {
        return transaction;
    }

    public RegisteredResource resource() {
        return resource;
    }

    public Stored.Branch stored() {
        return stored;
    }

    /** Every unfinished branch of a decided transaction has one. */
    public PhaseTwoTask task() {
        return Objects.requireNonNull(task);
    }

    public boolean isParked() {
        return stored.getParked();
    }

    public String lane() {
        return stored.getLane();
    }

    /** Neither done nor parked. */
    public boolean isPending() {
        return !stored.getDone() && !stored.getParked();
    }

    /** Whether it is a message that a consumer could get before the rows that it announces. */
    public boolean awaitsHiddenWork() {
        return stored.getMessage() && transaction.hasHiddenWork();
    }

    /** The branch that this one's lane is waiting for, or null if this is the first. */
    public @Nullable LiveBranch firstAheadInLane() {
        return resource.backlogFor(this).firstAhead(this);
    }

    /** Null unless it is parked. It is read from the store, and may hold megabytes. */
    public Wire.@Nullable Parking parking() {
        return stored.getParked() ? store.parking(this) : null;
    }

    /** What others may read of it, until it commits or is undone. */
    List<Wire.TableChanges> changes() {
        return changes;
    }

    void setChanges(List<Wire.TableChanges> tables) {
        if (!changes.isEmpty() || !tables.isEmpty()) {
            transaction.countChangeBytes(HeapCost.changes(tables) - HeapCost.changes(changes));
            changes = tables;
            store.saveChanges(this);
        }
    }

    ByteString payload() {
        return store.payload(this);
    }

    long sequence() {
        return sequence;
    }

    boolean commits() {
        return !transaction.isRolledBack() && !stored.getWithdrawn();
    }

    boolean isDone() {
        return stored.getDone();
    }

    boolean isDelayed() {
        return stored.getDelayedUntil() != 0;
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

    void assignTo(PhaseTwoTask task) {
        this.task = task;
        task.add(this);
        countInBacklog(1);
        if (stored.getBatch() != 0) {
            resource.restoreToBatch(this);
        }
    }

    /** Has its backlog look at it again. Before the decision there is nothing to look at. */
    void wake() {
        if (task != null) {
            task.wake();
        }
    }

    /** Has it rolled back even if its transaction commits. */
    void withdraw() {
        update(stored.toBuilder().setWithdrawn(true));
    }

    void setBatch(long number) {
        update(stored.toBuilder().setBatch(number));
    }

    /** For {@link DelayedBranches} alone, which sorts branches by this time. */
    void setDelay(int count, long until) {
        update(stored.toBuilder().setDelays(count).setDelayedUntil(until));
    }

    void park(Wire.Parking parking) {
        update(stored.toBuilder().setParked(true));
        store.saveParking(this, parking);
        task().countParked(1);
    }

    void unpark() {
        update(stored.toBuilder().setParked(false));
        store.deleteParking(this);
        task().countParked(-1);
    }

    void resolve(Wire.Resolution.Builder resolution) {
        update(stored.toBuilder().setResolution(resolution).setRevision(stored.getRevision() + 1));
    }

    void markDone(long wallClock) {
        update(stored.toBuilder().setDone(true).setDoneAt(wallClock));
        store.deletePayload(this);
        resource.countUse(-1);
        if (task != null) {
            countInBacklog(-1);
            task.branchDone(this);
        }
    }

    private void countInBacklog(int change) {
        resource.countBacklog(change);
        transaction.countHiddenBranch(hidesWork() ? change : 0);
    }

    private void update(Stored.Branch.Builder changed) {
        stored = changed.build();
        store.save(this);
    }
}
