package dev.tenon.client;

import dev.tenon.client.internal.Participant;
import dev.tenon.proto.internal.Wire;
import org.jspecify.annotations.Nullable;

/**
 * This service's part in a global transaction that another began. Closing it without {@link #complete()} rolls the
 * whole transaction back. Complete it before answering the caller.
 */
public final class Participation implements AutoCloseable {
    private final Participant participant;
    private final Stay stay;

    Participation(Stay stay) {
        this.stay = stay;
        participant = stay.part().participant();
    }

    /**
     * Waits for this part's local commits, sends and tasks, and tells the coordinator that they succeeded.
     *
     * @throws RolledBackException if one of them failed, or the transaction has rolled back
     * @throws TenonException if the coordinator did not confirm it; report a failure to the caller
     */
    public void complete() {
        if (!stay.leave()) {
            throw new IllegalStateException(
                    "This part in global transaction " + participant.xid() + " has already ended.");
        }
        if (!stay.isOutermost()) {
            return;
        }
        try {
            stay.part().awaitTasks();
            participant.leave();
        } catch (RuntimeException e) {
            // With no answer, the coordinator may have counted this part.
            stay.conclude(e instanceof CoordinatorUnavailableException ? Outcome.UNKNOWN : Outcome.FAILED, e);
            throw e;
        }
        stay.conclude(Outcome.COMPLETED, null);
    }

    @Override
    public void close() {
        if (stay.leave()) {
            rollBack("a participant ended without completing.", null);
        }
    }

    /**
     * Rolls the whole transaction back, with the failure as the reason that operators see. It does not throw: trouble
     * in rolling back is attached to the failure as suppressed.
     */
    public void fail(Throwable failure) {
        stay.leave();
        try {
            rollBack("a participant failed with " + failure, failure);
        } catch (RuntimeException trouble) {
            failure.addSuppressed(trouble);
        }
    }

    <T extends @Nullable Object, E extends Throwable> T finishWith(Computation<T, E> work) throws E {
        T result;
        try {
            result = stay.around(work);
        } catch (Throwable failure) {
            fail(failure);
            throw failure;
        }
        complete();
        return result;
    }

    private void rollBack(String reason, @Nullable Throwable cause) {
        if (stay.isOutermost()) {
            try {
                participant.rollBack(Wire.Cause.PARTICIPANT_FAILED, reason, cause);
            } finally {
                stay.conclude(Outcome.FAILED, cause);
            }
        } else {
            participant.markRollbackOnly(reason, cause);
        }
    }
}
