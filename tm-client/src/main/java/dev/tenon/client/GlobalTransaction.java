package dev.tenon.client;

import dev.tenon.client.internal.ScopeObserver;
import dev.tenon.client.internal.Spanning;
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
     * @throws RolledBackException if it timed out, if one of its local commits, sends, tasks or participants failed,
     *     or with a {@link ReadConflictException} as its cause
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
            scope.participant.spanning().commit();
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
        return new Status(rollBackBecause("the application asked for it.", null, false));
    }

    @Override
    public void close() {
        if (scope.exitToFail()) {
            rollBackBecause("it was closed without a commit.", null, false);
        }
    }

    GlobalTransaction observedBy(ScopeObserver observer) {
        scope.startVisit(observer, failure -> rollBackAfter(failure, false));
        return this;
    }

    /** Runs the work and ends the transaction as the rollback rules say. */
    <T extends @Nullable Object, E extends Throwable> T runAndEnd(TransactionOptions options, Computation<T, E> work)
            throws E {
        Spanning spanning = scope.participant.spanning();
        try {
            T result = scope.run(work, failure -> {
                if (options.rollsBackOn(failure) && !spanning.isDecided()) {
                    rollBackAfter(failure, options.retries() > 0);
                } else {
                    commitDespite(failure);
                }
            });
            commit();
            return result;
        } catch (Throwable failure) {
            // The caller would read any other exception as a rollback that leaves every row as it was.
            String leftBehind = scope.isOutermost() ? spanning.leftBehind() : null;
            if (leftBehind != null) {
                throw new TenonException(
                        "Global transaction " + scope.participant.xid() + " has rolled back, but some of its writes may"
                                + " stay: " + leftBehind + ". Check them before you repeat the work.",
                        failure);
            }
            throw failure;
        }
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

    /**
     * Rolls back because of {@code failure}, and attaches to it any trouble in doing so. If a read conflict came first,
     * that takes its place: the failure may be only its echo, from a driver or another service.
     */
    private void rollBackAfter(Throwable failure, boolean blameReads) {
        scope.exitToFail();
        Wire.Verdict verdict;
        try {
            verdict = rollBackBecause(failure.toString(), failure, blameReads);
        } catch (RuntimeException trouble) {
            failure.addSuppressed(trouble);
            return;
        }
        if (!scope.isOutermost()) {
            return;
        }
        Xid xid = new Xid(scope.participant.xid());
        if (verdict.getPhaseTwo() != Wire.PhaseTwo.DONE) {
            failure.addSuppressed(new TenonException("The undo of global transaction " + xid
                    + (verdict.getPhaseTwo() == Wire.PhaseTwo.PARKED
                            ? " is parked and needs an operator."
                            : " has not finished; the coordinator keeps trying.")));
        }
        if (verdict.hasConflict() && !(failure instanceof Error)) {
            RolledBackException lost =
                    new RolledBackException(xid, verdict.getReason(), new ReadConflictException(verdict));
            lost.addSuppressed(failure);
            throw lost;
        }
    }

    /** Whether this is that transaction's read conflict, and not one that the work met in a transaction of its own. */
    boolean lostReadConflict(RolledBackException failure) {
        return scope.isOutermost()
                && failure.getCause() instanceof ReadConflictException
                && failure.xid().raw().equals(scope.participant.xid());
    }

    boolean isRepeatable() {
        return scope.isRepeatable();
    }

    private Wire.Verdict rollBackBecause(String reason, @Nullable Throwable cause, boolean blameReads) {
        if (scope.isSucceeding() && !scope.isOutermost()) {
            throw new IllegalStateException("This part of global transaction " + scope.participant.xid()
                    + " has been committed; only the outer part can still roll back.");
        }
        // Only the initiator can commit, so unless it asked to, the outcome is certain even with no answer.
        return scope.rollBack(
                reason, cause, scope.isSucceeding() ? LocalOutcome.UNKNOWN : LocalOutcome.ROLLED_BACK, blameReads);
    }
}
