package dev.tenon.client.internal;

import com.google.protobuf.ByteString;
import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.Wire;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/**
 * One local transaction or one send in phase one. The global commit, or the end of the join, waits until it has ended
 * by {@link #succeed}, {@link #fail} or {@link #abandon}. The first of those counts, from any thread.
 */
public final class PhaseOneOperation implements AutoCloseable {
    private final Client client;
    private final Participant participant;
    private final ServedResource resource;
    private final String description;
    private final List<Long> branchIds = new CopyOnWriteArrayList<>();
    private volatile @Nullable Thread owner = Thread.currentThread();
    private volatile boolean withdrawn;
    private volatile boolean held;

    PhaseOneOperation(Client client, Participant participant, ServedResource resource, String description) {
        this.client = client;
        this.participant = participant;
        this.resource = resource;
        this.description = description;
    }

    /**
     * Takes the locks and registers a branch with no payload, durably, before it returns. If the coordinator refuses
     * or does not answer, the operation fails with a {@code TenonException}.
     *
     * @param branchId fresh from {@link Client#newId}, also for a second try
     * @param changes what others can read of it before the decision
     * @throws LockConflictException if the locks were not granted; the operation is still open and may try again
     */
    public void register(long branchId, LockRequest locks, LockWait wait, List<Wire.TableChanges> changes) {
        register(newLocalCommit(branchId).addAllChanges(changes).build(), locks, wait);
    }

    /** The same, for a branch of which others can read nothing that a rollback takes back. */
    public void register(long branchId, LockRequest locks, LockWait wait) {
        register(branchId, locks, wait, List.of());
    }

    /** Registers a branch with no locks, which commits only after the earlier ones in its lane. */
    public void registerInLane(long branchId, String lane) {
        register(newLocalCommit(branchId).setLane(lane).build(), new LockRequest(), LockWait.none());
    }

    /** Registers a step of a saga, with no locks. It is rolled back after all later steps, whatever their resource. */
    public void registerCompensating(long branchId) {
        register(newBranch(branchId).setCompensating(true).build(), new LockRequest(), LockWait.none());
    }

    private void register(Wire.Branch branch, LockRequest locks, LockWait wait) {
        try {
            participant.register(resource, branch, locks, wait);
            branchIds.add(branch.getId());
        } catch (LockConflictException conflict) {
            throw conflict;
        } catch (RuntimeException e) {
            fail(e);
            throw e;
        }
    }

    /**
     * Adds a branch that has no effect before phase two, and so may travel with the commit. Within a lane, the order of
     * these calls is the order of delivery. It may block for a round trip. If the transaction rolls back before the
     * coordinator has the branch, the resource manager is handed its rollback directly, once, unless it is sequenced.
     * If it cannot be added, the operation fails with a {@code TenonException}.
     *
     * @param lane the queue or partition whose order must be kept; empty for none
     * @param sequenced whether it commits in numbered batches (see {@link PhaseTwoWork#batch}) and needs no rollback
     * @return the branch's id
     */
    public long addMessage(ByteString payload, String lane, boolean sequenced) {
        try {
            if (payload.size() > Formats.MAX_PAYLOAD_BYTES) {
                throw client.exceptions.failed("A message of " + payload.size() + " bytes is above the limit of "
                        + Formats.MAX_PAYLOAD_BYTES + " for a send in a global transaction.");
            }
            long id = client.newId();
            branchIds.add(id);
            Wire.Branch branch = newBranch(id)
                    .setPayload(payload)
                    .setLane(lane)
                    .setSequenced(sequenced)
                    .setMessage(true)
                    .build();
            participant.addMessage(resource, branch);
            if (withdrawn) {
                participant.withdraw(List.of(id));
            }
            return id;
        } catch (RuntimeException e) {
            fail(e);
            throw e;
        }
    }

    /**
     * Declares that another thread will end this operation. Without this, a commit on the thread that opened it rolls
     * back at once rather than wait for itself.
     */
    public void detach() {
        owner = null;
    }

    /**
     * Leaves the commit of this local transaction to the participant, which may call it on another thread at once.
     * Returns false if it must commit now. A spanning one is refused only if the transaction takes no more work.
     */
    public boolean hold(HeldCommit commit) {
        return participant.hold(commit, () -> {
            held = true;
            detach();
        });
    }

    public Participant participant() {
        return participant;
    }

    public void succeed() {
        participant.operationEnded(this, null, null);
    }

    /** The global transaction will roll back, even if the caller catches the failure. */
    public void fail(Throwable cause) {
        // The application sees the cause, and knows only the public exceptions.
        Throwable shown = cause instanceof LockConflictException
                ? client.exceptions.failed(String.valueOf(cause.getMessage()))
                : cause;
        participant.operationEnded(this, description + " failed with " + cause, shown);
    }

    /** Nothing took effect, as when the user rolled the local transaction back. After a branch, it is a failure. */
    public void abandon() {
        participant.operationEnded(this, branchIds.isEmpty() ? null : description + " did not complete.", null);
    }

    /** Cancels this send's messages, before or after it has ended, and lets the global transaction go on. */
    public void withdraw() {
        withdrawn = true;
        participant.withdraw(branchIds);
    }

    /** Fails an operation that has not ended. */
    @Override
    public void close() {
        participant.operationEnded(this, description + " did not complete.", null);
    }

    boolean isHeld() {
        return held;
    }

    boolean blocksCurrentThread() {
        return Thread.currentThread().equals(owner);
    }

    @Override
    public String toString() {
        return description;
    }

    private Wire.Branch.Builder newLocalCommit(long id) {
        return newBranch(id).setHiddenUntilCommitted(resource.manager.hidesWorkUntilCommitted());
    }

    private Wire.Branch.Builder newBranch(long id) {
        return Wire.Branch.newBuilder().setId(id).setResource(resource.toWire());
    }
}
