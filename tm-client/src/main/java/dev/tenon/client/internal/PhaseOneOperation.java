package dev.tenon.client.internal;

import dev.tenon.proto.internal.Wire;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/**
 * One local transaction or one send in phase one. The global commit, or the end of the join, waits until it has ended
 * by {@link #succeed}, {@link #fail} or {@link #abandon}. The first of those counts, from any thread.
 */
public final class PhaseOneOperation implements AutoCloseable {
    private final Participant participant;
    private final ServedResource resource;
    private final String description;
    private final List<Long> branchIds = new CopyOnWriteArrayList<>();
    private volatile @Nullable Thread owner = Thread.currentThread();
    private volatile boolean withdrawn;

    PhaseOneOperation(Participant participant, ServedResource resource, String description) {
        this.participant = participant;
        this.resource = resource;
        this.description = description;
    }

    /**
     * Takes the locks and registers a branch with no payload, durably, before it returns.
     *
     * @param branchId fresh from {@link Client#newId}, also for a second try
     * @throws LockConflictException if the locks were not granted; the attempt is still open and may try again
     * @throws dev.tenon.client.TenonException if the coordinator refused or did not answer; the attempt has failed
     */
    public void register(long branchId, LockRequest locks, LockWait wait) {
        Wire.Branch.Builder branch = newBranch(branchId).setHiddenUntilCommitted(resource.hidesWorkUntilCommitted());
        register(branch.build(), locks, wait);
    }

    /** Registers a branch with no locks, which commits only after the earlier ones in its lane. */
    public void registerInLane(long branchId, String lane) {
        Wire.Branch.Builder branch = newBranch(branchId).setHiddenUntilCommitted(resource.hidesWorkUntilCommitted());
        register(branch.setLane(lane).build(), new LockRequest(), LockWait.none());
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
     * Adds a branch that is registered by the commit at the latest. Within a lane, the order of these calls is the
     * order of delivery. It may block for a round trip. If the transaction rolls back before the coordinator has the
     * branch, the resource manager is handed its rollback directly, once, unless it is sequenced.
     *
     * @return the branch's id
     * @throws dev.tenon.client.TenonException if it cannot be added; the attempt has failed
     */
    public long enlist(MessageBranch message) {
        try {
            long id = participant.client().newId();
            branchIds.add(id);
            Wire.Branch branch = newBranch(id)
                    .setPayload(message.payload())
                    .setLane(message.lane())
                    .setSequenced(message.sequenced())
                    .setMessage(true)
                    .build();
            participant.enlist(resource, branch);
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
     * Declares that another thread will end this attempt. Without this, a commit on the thread that opened it rolls
     * back at once rather than wait for itself.
     */
    public void detach() {
        owner = null;
    }

    public Participant participant() {
        return participant;
    }

    public void succeed() {
        participant.settle(this, null, null);
    }

    /** The global transaction will roll back, even if the caller catches the failure. */
    public void fail(Throwable cause) {
        participant.settle(this, description + " failed with " + cause, cause);
    }

    /** Nothing took effect, as when the user rolled the local transaction back. After a branch, it is a failure. */
    public void abandon() {
        participant.settle(this, branchIds.isEmpty() ? null : description + " did not complete.", null);
    }

    /** Cancels this send's messages, before or after it has ended, and lets the global transaction go on. */
    public void withdraw() {
        withdrawn = true;
        participant.withdraw(branchIds);
    }

    /** Fails an attempt that has not ended. */
    @Override
    public void close() {
        participant.settle(this, description + " did not complete.", null);
    }

    boolean blocksCurrentThread() {
        return Thread.currentThread().equals(owner);
    }

    @Override
    public String toString() {
        return description;
    }

    private Wire.Branch.Builder newBranch(long id) {
        return Wire.Branch.newBuilder().setId(id).setResource(resource.describe());
    }
}
