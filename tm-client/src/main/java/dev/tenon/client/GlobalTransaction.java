package dev.tenon.client;

import org.jspecify.annotations.Nullable;

/**
 * A global transaction, as its initiator holds it. It is current on the thread that began it until it is committed,
 * rolled back or closed. Closing it without a commit rolls it back.
 *
 * <p>One that was begun inside another is part of the outer one: its commit leaves the decision to the outer one, and
 * its rollback rolls the whole back.
 */
public final class GlobalTransaction implements AutoCloseable {
    private final TransactionScope scope;

    GlobalTransaction(TransactionScope scope) {
        this.scope = scope;
    }

    /**
     * The id to pass to other services. Asking for it has a side effect, because their messages must not overtake
     * this service's: those that have a queue or partition to keep their order in are registered with the coordinator
     * now, and from now on at each send, instead of with the commit. So this call may block for a round trip. If that
     * fails it still returns, and the transaction can only roll back.
     */
    public Xid xid() {
        return new Xid(scope.participant.shareXid());
    }

    /**
     * Commits, and returns once the decision is durable. Messages are delivered after that.
     *
     * @throws RolledBackException if it timed out, or one of its local commits, sends, tasks or participants failed
     * @throws OutcomeUnknownException if the coordinator's answer did not arrive
     */
    public void commit() {
        if (!scope.exitToSucceed()) {
            throw new IllegalStateException("Global transaction " + scope.participant.xid() + " has already ended.");
        }
        if (!scope.isOutermost()) {
            return;
        }
        try {
            scope.participant.commit();
        } catch (RuntimeException e) {
            scope.report(e instanceof RolledBackException ? LocalOutcome.ROLLED_BACK : LocalOutcome.UNKNOWN, e);
            throw e;
        }
        scope.report(LocalOutcome.COMMITTED, null);
    }

    /**
     * Rolls back, and waits for the undo for at most {@link Tenon.Builder#rollbackWait}. After a commit that threw, it
     * cannot reverse a decision: it returns what was decided. Called on another thread, it leaves the one that began
     * it inside until {@link #close}, so that its further writes and sends are refused.
     *
     * @throws CoordinatorUnavailableException if no coordinator answers; the timeout then rolls it back
     */
    public Status rollback() {
        scope.failFromAnyThread();
        return rollBackBecause("the application asked for it.", null);
    }

    @Override
    public void close() {
        if (scope.exitToFail()) {
            rollBackBecause("it was closed without a commit.", null);
        }
    }

    /** Runs the work and ends the transaction as the rollback rules say. */
    <T extends @Nullable Object, E extends Throwable> T runAndEnd(TransactionOptions options, Computation<T, E> work)
            throws E {
        T result = scope.run(work, failure -> {
            if (options.rollsBackOn(failure)) {
                rollBackAfter(failure);
            } else {
                commitDespite(failure);
            }
        });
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
    private void rollBackAfter(Throwable failure) {
        scope.exitToFail();
        try {
            Status status = rollBackBecause(failure.toString(), failure);
            if (scope.isOutermost() && status.phaseTwo() != Status.PhaseTwo.DONE) {
                failure.addSuppressed(new TenonException("The undo of global transaction " + scope.participant.xid()
                        + (status.phaseTwo() == Status.PhaseTwo.PARKED
                                ? " is parked and needs an operator."
                                : " has not finished; the coordinator keeps trying.")));
            }
        } catch (RuntimeException trouble) {
            failure.addSuppressed(trouble);
        }
    }

    private Status rollBackBecause(String reason, @Nullable Throwable cause) {
        if (scope.isSucceeding() && !scope.isOutermost()) {
            throw new IllegalStateException("This part of global transaction " + scope.participant.xid()
                    + " has been committed; only the outer part can still roll back.");
        }
        // Only the initiator can commit, so unless it asked to, the outcome is certain even with no answer.
        return scope.rollBack(reason, cause, scope.isSucceeding() ? LocalOutcome.UNKNOWN : LocalOutcome.ROLLED_BACK);
    }
}
