package dev.tenon.client;

import dev.tenon.client.internal.LocalPart;
import dev.tenon.client.internal.Participant;
import dev.tenon.client.internal.ThreadContext;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** A thread's time in a transaction, from a begin or an attach to its end. Stays nest; the outermost ends the part. */
final class Stay {
    private final LocalPart part;
    private final ThreadContext.Scope scope;
    private final Spans.Span span;
    private final @Nullable Callbacks callbacks;
    private final Thread owner = Thread.currentThread();
    private final AtomicBoolean left = new AtomicBoolean();
    private final AtomicBoolean concluded = new AtomicBoolean();

    private Stay(ThreadContext context, LocalPart part, Spans.Span span, @Nullable Callbacks callbacks) {
        this.part = part;
        this.span = span;
        this.callbacks = callbacks;
        scope = context.enter(part);
        scope.sureToClose(false);
    }

    static Stay outermost(ThreadContext context, Participant participant, Spans.Span span, Callbacks callbacks) {
        return new Stay(context, new LocalPart(participant), span, callbacks);
    }

    static Stay nested(ThreadContext context, LocalPart part) {
        return new Stay(context, part, Spans.Span.NONE, null);
    }

    LocalPart part() {
        return part;
    }

    /** Runs work after which the caller is sure to leave. */
    <T extends @Nullable Object, E extends Throwable> T around(Computation<T, E> work) throws E {
        scope.sureToClose(true);
        return span.around(work);
    }

    boolean isOutermost() {
        return callbacks != null;
    }

    /** Takes the thread out of the transaction. True the first time. */
    boolean leave() {
        scope.close();
        return left.compareAndSet(false, true);
    }

    /** Like {@link #leave}, but from another thread the owner stays inside, so that its further work is refused. */
    void cutShort() {
        if (Thread.currentThread().equals(owner)) {
            scope.close();
        }
        left.set(true);
    }

    /** Tells observers and callbacks, once. It never throws, or a caller would take a commit for a failure. */
    void conclude(Outcome outcome, @Nullable Throwable failure) {
        if (callbacks != null && concluded.compareAndSet(false, true)) {
            try {
                span.end(outcome, failure);
            } catch (Throwable e) {
                LoggerFactory.getLogger(Stay.class).error("An observation handler failed. The outcome stands.", e);
            }
            callbacks.settle(part, outcome);
        }
    }
}
