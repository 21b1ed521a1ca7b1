package dev.tenon.client;

import dev.tenon.client.internal.Participant;
import dev.tenon.client.internal.ThreadContext;
import dev.tenon.proto.internal.Wire;
import java.util.concurrent.atomic.AtomicBoolean;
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
    private final ThreadContext.Scope scope;
    private final boolean outermost;
    private final AtomicBoolean ended = new AtomicBoolean();
    private volatile boolean commitAsked;

    GlobalTransaction(Participant participant, ThreadContext.Scope scope, boolean outermost) {
        this.participant = participant;
        this.scope = scope;
        this.outermost = outermost;
    }

    public Xid xid() {
        return new Xid(participant.shareXid());
    }

    /**
     * Commits, and returns once the decision is durable. Messages are delivered after that.
     *
     * @throws RolledBackException if it timed out, or one of its local commits, sends or participants failed
     * @throws OutcomeUnknownException if the coordinator's answer did not arrive
     */
    public void commit() {
        if (!end()) {
            throw new IllegalStateException("Global transaction " + participant.xid() + " has already ended.");
        }
        commitAsked = true;
        if (outermost) {
            participant.commit();
        }
    }

    /**
     * Rolls back, and waits for the undo for at most {@link Tenon.Builder#rollbackWait}. After a commit that threw, it
     * cannot reverse a decision: it returns what was decided.
     *
     * @throws CoordinatorUnavailableException if no coordinator answers; the timeout then rolls it back
     */
    public Status rollback() {
        end();
        return rollBack("the application asked for it.", null);
    }

    @Override
    public void close() {
        if (end()) {
            rollBack("it was closed without a commit.", null);
        }
    }

    /** Rolls back because of {@code failure}, and attaches to it any trouble in doing so. */
    void abort(Throwable failure) {
        end();
        try {
            Status status = rollBack(failure.toString(), failure);
            if (outermost && status.phaseTwo() != Status.PhaseTwo.DONE) {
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
        if (outermost) {
            return new Status(participant.rollBack(Wire.Cause.REQUESTED, reason, cause));
        }
        if (commitAsked) {
            throw new IllegalStateException("This part of global transaction " + participant.xid()
                    + " has been committed; only the outer part can still roll back.");
        }
        return new Status(participant.veto(reason, cause));
    }

    private boolean end() {
        scope.close();
        return ended.compareAndSet(false, true);
    }
}
