package dev.tenon.client.internal;

import org.jspecify.annotations.Nullable;
import org.slf4j.MDC;

/** What each thread is working in: a stack of scopes. The logging MDC follows it. */
public final class ThreadContext {
    private static final String MDC_KEY = "tenonXid";

    // One for each client, so that two clients in a JVM are independent.
    @SuppressWarnings("ThreadLocalUsage")
    private final ThreadLocal<@Nullable Scope> innermost = new ThreadLocal<>();

    /** Makes the part current; null leaves the thread outside any global transaction. */
    public Scope enter(@Nullable LocalPart part) {
        return enter(part, inLockScope());
    }

    /** Like {@link #enter(LocalPart)}, but takes nothing over from what the thread was doing. */
    public Scope enter(@Nullable LocalPart part, boolean locking) {
        Scope scope = new Scope(top(), part, locking, MDC.get(MDC_KEY));
        innermost.set(scope);
        log(part == null ? null : part.xidText());
        return scope;
    }

    public Scope enterLockScope() {
        return enter(part(), true);
    }

    public @Nullable LocalPart part() {
        Scope scope = top();
        return scope == null ? null : scope.part;
    }

    @Nullable
    Participant participant() {
        LocalPart part = part();
        return part == null ? null : part.participant();
    }

    boolean inLockScope() {
        Scope scope = top();
        return scope != null && scope.locking;
    }

    /** Closing a scope, on any thread, also ends those left open inside it, so none leaks to the thread's next task. */
    private @Nullable Scope top() {
        Scope recorded = innermost.get();
        Scope outermostClosed = null;
        for (Scope scope = recorded; scope != null; scope = scope.outer) {
            if (scope.closed) {
                outermostClosed = scope;
            }
        }
        if (outermostClosed == null) {
            return recorded;
        }
        innermost.set(outermostClosed.outer);
        log(outermostClosed.loggedBefore);
        return outermostClosed.outer;
    }

    private static void log(@Nullable String xid) {
        if (xid == null) {
            MDC.remove(MDC_KEY);
        } else {
            MDC.put(MDC_KEY, xid);
        }
    }

    public final class Scope implements AutoCloseable {
        private final @Nullable Scope outer;
        private final @Nullable LocalPart part;
        private final boolean locking;
        private final @Nullable String loggedBefore;
        private volatile boolean closed;

        private Scope(@Nullable Scope outer, @Nullable LocalPart part, boolean locking, @Nullable String loggedBefore) {
            this.outer = outer;
            this.part = part;
            this.locking = locking;
            this.loggedBefore = loggedBefore;
        }

        @Override
        public void close() {
            closed = true;
            top();
        }
    }
}
