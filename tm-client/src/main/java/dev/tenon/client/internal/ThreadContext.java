package dev.tenon.client.internal;

import org.jspecify.annotations.Nullable;

/** What each thread is working in: a stack of scopes. */
public final class ThreadContext {
    // One for each client, so that two clients in a JVM are independent.
    @SuppressWarnings("ThreadLocalUsage")
    private final ThreadLocal<@Nullable Scope> innermost = new ThreadLocal<>();

    /** Makes the participant current; null leaves the thread outside any global transaction. */
    public Scope enter(@Nullable Participant participant) {
        return push(participant, inLockScope());
    }

    public Scope enterLockScope() {
        return push(participant(), true);
    }

    @Nullable
    Participant participant() {
        Scope scope = top();
        return scope == null ? null : scope.participant;
    }

    boolean inLockScope() {
        Scope scope = top();
        return scope != null && scope.locking;
    }

    private Scope push(@Nullable Participant participant, boolean locking) {
        Scope scope = new Scope(top(), participant, locking);
        innermost.set(scope);
        return scope;
    }

    /** Closing a scope, on any thread, also ends those left open inside it, so none leaks to the thread's next task. */
    private @Nullable Scope top() {
        Scope recorded = innermost.get();
        Scope open = recorded;
        for (Scope scope = recorded; scope != null; scope = scope.outer) {
            if (scope.closed) {
                open = scope.outer;
            }
        }
        if (open != recorded) {
            innermost.set(open);
        }
        return open;
    }

    public final class Scope implements AutoCloseable {
        private final @Nullable Scope outer;
        private final @Nullable Participant participant;
        private final boolean locking;
        private volatile boolean closed;

        private Scope(@Nullable Scope outer, @Nullable Participant participant, boolean locking) {
            this.outer = outer;
            this.participant = participant;
            this.locking = locking;
        }

        @Override
        public void close() {
            closed = true;
            top();
        }
    }
}
