package dev.tenon.client;

import dev.tenon.client.internal.Participant;
import dev.tenon.client.internal.ScopeObserver;
import dev.tenon.client.internal.ThreadContext;
import dev.tenon.proto.internal.Wire;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Keeps a participant current on one thread, from a begin or an attach to its end. Scopes nest. Only the outermost ends
 * the participant and reports the outcome.
 */
final class TransactionScope {
    private enum State {
        OPEN,
        SUCCEEDING,
        FAILING,
        REPORTED
    }

    final Participant participant;
    private final ThreadContext.Scope binding;
    private final Spans.Span span;
    private final @Nullable CallbackRunner callbacks;
    private final Thread owner = Thread.currentThread();
    private final AtomicReference<State> state = new AtomicReference<>(State.OPEN);
    private volatile @Nullable LocalOutcome reported;

    // These belong to the owner.
    private ScopeObserver.Visit visit = ScopeObserver.Visit.NONE;
    private boolean visitEnded;

    /** @param callbacks null for a nested scope */
    TransactionScope(
            ThreadContext context, Participant participant, Spans.Span span, @Nullable CallbackRunner callbacks) {
        this.participant = participant;
        this.span = span;
        this.callbacks = callbacks;
        binding = context.enter(participant);
        binding.sureToClose(false);
    }

    boolean isOutermost() {
        return callbacks != null;
    }

    /** Shows the scope to the observer. What that throws goes to {@code onFailure}, then to the caller. */
    void startVisit(ScopeObserver observer, Consumer<Throwable> onFailure) {
        try {
            visit = observer.entered();
            visit.start();
        } catch (RuntimeException | Error failure) {
            onFailure.accept(failure);
            throw failure;
        }
    }

    boolean isRepeatable() {
        return visit.isRepeatable();
    }

    /** Runs work after which the caller is sure to exit. What it throws goes to {@code onFailure}, then to the caller. */
    <T extends @Nullable Object, E extends Throwable> T run(Computation<T, E> work, Consumer<Throwable> onFailure)
            throws E {
        binding.sureToClose(true);
        try {
            return span.around(work);
        } catch (Throwable failure) {
            onFailure.accept(failure);
            throw failure;
        }
    }

    /** Takes the thread out of the transaction, for a commit or a completion. False if it has exited before. */
    boolean exitToSucceed() {
        return exit(State.SUCCEEDING);
    }

    /** Like {@link #exitToSucceed}, for a rollback. */
    boolean exitToFail() {
        return exit(State.FAILING);
    }

    /** Like {@link #exitToFail}, but from another thread the owner stays inside, so its further work is refused. */
    void failFromAnyThread() {
        if (Thread.currentThread().equals(owner)) {
            binding.close();
        }
        state.compareAndSet(State.OPEN, State.FAILING);
    }

    /** A nested scope leaves it to the outermost to end the participant and report. */
    Wire.Verdict rollBack(String reason, @Nullable Throwable cause, LocalOutcome outcome, boolean blameReads) {
        try {
            return isOutermost()
                    ? participant.rollBackAndEnd(reason, cause, blameReads)
                    : participant.rollBackWithoutEnding(reason, cause);
        } finally {
            report(outcome, cause);
        }
    }

    boolean isSucceeding() {
        return state.get() == State.SUCCEEDING;
    }

    /** Tells observers and callbacks, once. It never throws, or a caller would take a commit for a failure. */
    void report(LocalOutcome outcome, @Nullable Throwable failure) {
        if (callbacks != null && state.getAndSet(State.REPORTED) != State.REPORTED) {
            reported = outcome;
            endVisit();
            try {
                span.end(outcome, failure);
            } catch (Throwable e) {
                LoggerFactory.getLogger(TransactionScope.class)
                        .error("An observation handler failed. The outcome stands.", e);
            }
            callbacks.runWhenDecided(participant, outcome);
        }
    }

    private boolean exit(State next) {
        binding.close();
        if (state.compareAndSet(State.OPEN, next)) {
            return true;
        }
        // Another thread may have ended the transaction.
        endVisit();
        return false;
    }

    private void endVisit() {
        if (Thread.currentThread().equals(owner) && !visitEnded) {
            visitEnded = true;
            LocalOutcome outcome = participant.spanning().hasFailedSequel() ? LocalOutcome.ROLLED_BACK : reported;
            visit.end(
                    outcome == LocalOutcome.COMMITTED
                            ? ScopeObserver.Ending.COMMITTED
                            : outcome == LocalOutcome.COMPLETED
                                    ? ScopeObserver.Ending.UNDECIDED
                                    : ScopeObserver.Ending.ROLLED_BACK);
        }
    }
}
