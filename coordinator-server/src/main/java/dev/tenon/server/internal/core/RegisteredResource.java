package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.Stored;
import dev.tenon.proto.internal.Wire;
import dev.tenon.server.internal.core.ServingClients.Slot;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A named database or producer, and the phase-two work that waits for it. It stores its changes. */
public final class RegisteredResource {
    private final StateStore store;
    private final PhaseTwoBacklog commits = new PhaseTwoBacklog(PhaseTwoBacklog.Kind.COMMIT);
    private final PhaseTwoBacklog rollbacks = new PhaseTwoBacklog(PhaseTwoBacklog.Kind.ROLLBACK);
    private final PhaseTwoBacklog sequenced = new PhaseTwoBacklog(PhaseTwoBacklog.Kind.SEQUENCED);
    private final List<LiveBranch> sealedBatch = new ArrayList<>();
    private Stored.Resource stored;

    /** Claims and unfinished branches. */
    private int uses;

    private int backlogSize;

    RegisteredResource(Stored.Resource stored, StateStore store) {
        this.stored = stored;
        this.store = store;
    }

    public String name() {
        return stored.getName();
    }

    /** Empty when it is retired. */
    public String identity() {
        return stored.getIdentity();
    }

    /** The start of its identity, such as {@code jdbc} or {@code kafka}. */
    public String kind() {
        return identity().split(":", 2)[0];
    }

    /** What an operator may choose for its branches. */
    public Wire.Remedies remedies() {
        return stored.hasRemedies() ? stored.getRemedies() : FirstFormatRemedies.forKind(kind());
    }

    /** The unfinished branches of decided transactions, parked ones included. */
    public int backlogSize() {
        return backlogSize;
    }

    int taskCount() {
        return commits.taskCount() + rollbacks.taskCount() + sequenced.taskCount();
    }

    /** The oldest task that may have something for this kind of lease. Sequenced work goes in sealed batches instead. */
    @Nullable
    PhaseTwoTask next(Slot slot) {
        return (slot == Slot.ROLLBACK ? rollbacks : commits).next(slot);
    }

    List<LiveBranch> take(Slot slot) {
        return (slot == Slot.ROLLBACK ? rollbacks : commits).take(slot);
    }

    PhaseTwoBacklog backlogFor(LiveBranch branch) {
        return branch.commits() ? commitBacklogFor(branch) : rollbacks;
    }

    PhaseTwoBacklog commitBacklogFor(LiveBranch branch) {
        return branch.stored().getSequenced() ? sequenced : commits;
    }

    /** In commit order, or empty. */
    List<LiveBranch> sealedBatch() {
        return Collections.unmodifiableList(sealedBatch);
    }

    /** Zero while no batch is sealed. */
    long sealedBatchNumber() {
        return sealedBatch.isEmpty() ? 0 : stored.getBatch();
    }

    void bindTo(String identity) {
        update(stored.toBuilder().setIdentity(identity));
    }

    void declare(Wire.Remedies remedies) {
        update(stored.toBuilder().setRemedies(remedies));
    }

    /** False if it is in use. The batch number stays: a publisher's marker would swallow one that was used again. */
    boolean retire() {
        if (uses > 0) {
            return false;
        }
        update(stored.toBuilder().clearIdentity().clearRemedies());
        return true;
    }

    /** Seals the next batch, if there is sequenced work and no batch is out. */
    void sealBatch() {
        if (sealedBatch.isEmpty()
                && sequenced.next(Slot.COMMIT) != null
                && sealedBatch.addAll(sequenced.take(Slot.COMMIT))) {
            update(stored.toBuilder().setBatch(stored.getBatch() + 1));
            sealedBatch.forEach(branch -> branch.setBatch(stored.getBatch()));
        }
    }

    void unsealBatch() {
        for (LiveBranch branch : sealedBatch) {
            branch.setBatch(0);
            branch.task().giveBack();
        }
        sealedBatch.clear();
    }

    /** Call it in commit order. */
    void restoreToBatch(LiveBranch branch) {
        sealedBatch.add(branch);
    }

    void countUse(int change) {
        uses += change;
    }

    void countBacklog(int change) {
        backlogSize += change;
    }

    private void update(Stored.Resource.Builder changed) {
        stored = changed.build();
        store.save(stored);
    }
}
