package dev.tenon.client;

import dev.tenon.client.internal.Participant;
import dev.tenon.proto.internal.Wire;
import org.jspecify.annotations.Nullable;

/**
 * A global transaction, as its initiator holds it. It is current on the thread that began it until it is committed,
 * rolled back or closed. Closing it without a commit rolls it back.
 *
 * <p>One that was begun inside another is part of the outer one: its commit leaves the decision to the outer one, and
 * its rollback rolls the whole back.
 */
public final class GlobalTransaction implements AutoCloseable {
    private final Participant participant;
    private final Stay stay;
    private volatile boolean commitAsked;

    GlobalTransaction(Stay stay) {
        this.stay = stay;
        participant = stay.part().participant();
    }

    /**
     * The id to pass to other services. Asking for it has a side effect, because their messages must not overtake
     * this service's: those that have a queue or partition to keep their order in are registered with the coordinator
     * now, and from now on at each send, instead of with the commit. So this call may block for a round trip. If that
     * fails it still returns, and the transaction can only roll back.
     */
    public Xid xid() {
        return new Xid(participant.shareXid());
    }

    /**
     * Commits, and returns once the decision is durable. Messages are delivered after that.
     *
     * @throws RolledBackException if it timed out, or one of its local commits, sends, tasks or participants failed
     * @throws OutcomeUnknownException if the coordinator's answer did not arrive
     */
    public void commit() {
        if (!stay.leave()) {
            throw new IllegalStateException("Global transaction " + participant.xid() + " has already ended.");
        }
        commitAsked = true;
        if (!stay.isOutermost()) {
            return;
        }
        try {
            stay.part().awaitTasks();
            participant.commit();
        } catch (RuntimeException e) {
            stay.conclude(e instanceof RolledBackException ? Outcome.ROLLED_BACK : Outcome.UNKNOWN, e);
            throw e;
        }
        stay.conclude(Outcome.COMMITTED, null);
    }

    /**
     * Rolls back, and waits for the undo for at most {@link Tenon.Builder#rollbackWait}. After a commit that threw, it
     * cannot reverse a decision: it returns what was decided. Called on another thread, it leaves the one that began
     * it inside until {@link #close}, so that its further writes and sends are refused.
     *
     * @throws CoordinatorUnavailableException if no coordinator answers; the timeout then rolls it back
     */
    public Status rollback() {
        stay.cutShort();
        return rollBack("the application asked for it.", null);
    }

    @Override
    public void close() {
        if (stay.leave()) {
            rollBack("it was closed without a commit.", null);
        }
    }

    /** Runs the work and ends the transaction as the rollback rules say. */
    <T extends @Nullable Object, E extends Throwable> T finishWith(TransactionOptions options, Computation<T, E> work)
            throws E {
        T result;
        try {
            result = stay.around(work);
        } catch (Throwable failure) {
            if (options.rollsBackOn(failure)) {
                abort(failure);
            } else {
                commitDespite(failure);
            }
            throw failure;
        }
        commit();
        return result;
    }

    /** A failed commit takes the exception's place, because the caller reads that exception as "committed". */
    private void commitDespite(Throwable failure) {
        try {
            commit();
        } catch (RuntimeException notCommitted) {
            notCommitted.addSuppressed(failure);
            throw notCommitted;
        }
    }

    /** Rolls back because of {@code failure}, and attaches to it any trouble in doing so. */
    private void abort(Throwable failure) {
        stay.leave();
        try {
            Status status = rollBack(failure.toString(), failure);
            if (stay.isOutermost() && status.phaseTwo() != Status.PhaseTwo.DONE) {
                failure.addSuppressed(new TenonException("The undo of global transaction " + participant.xid()
                        + (status.phaseTwo() == Status.PhaseTwo.PARKED
                                ? " is parked and needs an operator."
                                : " has not finished; the coordinator keeps trying.")));
            }
        } catch (RuntimeException trouble) {
            failure.addSuppressed(trouble);
        }
    }

    private Status rollBack(String reason, @Nullable Throwable cause) {
        if (stay.isOutermost()) {
            try {
                return new Status(participant.rollBack(Wire.Cause.REQUESTED, reason, cause));
            } finally {
                // Only the initiator can commit, so unless it asked to, the outcome is certain even with no answer.
                stay.conclude(commitAsked ? Outcome.UNKNOWN : Outcome.ROLLED_BACK, cause);
            }
        }
        if (commitAsked) {
            throw new IllegalStateException("This part of global transaction " + participant.xid()
                    + " has been committed; only the outer part can still roll back.");
        }
        return new Status(participant.markRollbackOnly(reason, cause));
    }
}
