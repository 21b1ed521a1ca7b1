package dev.tenon.client;

import dev.tenon.client.internal.Participant;
import dev.tenon.client.internal.ThreadContext;
import dev.tenon.proto.internal.Wire;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * This service's part in a global transaction that another began. Closing it without {@link #complete()} rolls the
 * whole transaction back. Complete it before answering the caller.
 */
public final class Participation implements AutoCloseable {
    private final Participant participant;
    private final ThreadContext.Scope scope;
    private final boolean outermost;
    private final AtomicBoolean ended = new AtomicBoolean();

    Participation(Participant participant, ThreadContext.Scope scope, boolean outermost) {
        this.participant = participant;
        this.scope = scope;
        this.outermost = outermost;
    }

    /**
     * Waits for this part's local commits and sends, and tells the coordinator that they succeeded.
     *
     * @throws RolledBackException if one of them failed, or the transaction has rolled back
     * @throws TenonException if the coordinator did not confirm it; report a failure to the caller
     */
    public void complete() {
        if (!end()) {
            throw new IllegalStateException(
                    "This part in global transaction " + participant.xid() + " has already ended.");
        }
        if (outermost) {
            participant.leave();
        }
    }

    @Override
    public void close() {
        if (end()) {
            rollBack("a participant ended without completing.", null);
        }
    }

    /** Rolls back because of {@code failure}, and attaches to it any trouble in doing so. */
    void abort(Throwable failure) {
        end();
        try {
            rollBack("a participant failed with " + failure, failure);
        } catch (RuntimeException trouble) {
            failure.addSuppressed(trouble);
        }
    }

    private void rollBack(String reason, @Nullable Throwable cause) {
        if (outermost) {
            participant.rollBack(Wire.Cause.PARTICIPANT_FAILED, reason, cause);
        } else {
            participant.veto(reason, cause);
        }
    }

    private boolean end() {
        scope.close();
        return ended.compareAndSet(false, true);
    }
}
