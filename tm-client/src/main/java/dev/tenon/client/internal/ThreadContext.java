package dev.tenon.client.internal;

import dev.tenon.proto.internal.RawXid;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.MDC;

/** What each thread is working in: a stack of scopes. The logging MDC follows it. */
public final class ThreadContext {
    private static final String MDC_KEY = "tenonXid";

    // One for each client, so that two clients in a JVM are independent.
    @SuppressWarnings("ThreadLocalUsage")
    private final ThreadLocal<@Nullable Scope> innermost = new ThreadLocal<>();

    /** Makes the participant current; null leaves the thread outside any global transaction. */
    public Scope enter(@Nullable Participant participant) {
        return enter(participant, lockScope());
    }

    /** Like {@link #enter(Participant)}, but takes nothing over from what the thread was doing. */
    public Scope enter(@Nullable Participant participant, @Nullable LockScopeReads lockScope) {
        Scope outer = top();
        if (outer != null && outer.participant != null && !outer.participant.equals(participant)) {
            outer.participant.suspended();
        }
        return push(new Scope(outer, participant, lockScope, null));
    }

    /** Adds a lock scope to what the thread is doing. */
    public Scope enterLockScope(LockScopeReads lockScope) {
        return push(new Scope(top(), participant(), lockScope, stepReads()));
    }

    /** Leaves the global transaction for a step that is undone by its own code, but whose reads still count. */
    public Scope enterStep(@Nullable ReadSink reads) {
        Participant outer = participant();
        if (outer != null) {
            outer.releaseHeld();
        }
        return push(new Scope(top(), null, lockScope(), reads));
    }

    /** Where the reads of this thread's step go; null outside one, or if they need no validation. */
    public @Nullable ReadSink stepReads() {
        Scope scope = top();
        return scope == null ? null : scope.stepReads;
    }

    private Scope push(Scope scope) {
        innermost.set(scope);
        setMdc(scope.participant == null ? null : scope.participant.xid().toString());
        return scope;
    }

    @Nullable
    Participant participant() {
        Scope scope = top();
        return scope == null ? null : scope.participant;
    }

    /** The reads of the lock scope that this thread is in, or null outside one. */
    public @Nullable LockScopeReads lockScope() {
        Scope scope = top();
        return scope == null ? null : scope.lockScope;
    }

    /** The transactions that this thread has open, and so keeps from being decided. */
    List<RawXid> openTransactions() {
        List<RawXid> open = new ArrayList<>();
        for (Scope scope = top(); scope != null; scope = scope.outer) {
            if (scope.participant != null && !scope.participant.hasEnded()) {
                open.add(scope.participant.xid());
            }
        }
        return open;
    }

    /** The innermost open scope. Drops the closed ones, wherever in the stack they are. */
    private @Nullable Scope top() {
        Scope top = innermost.get();
        while (top != null && top.closed) {
            setMdc(top.previousMdc);
            top = top.outer;
            innermost.set(top);
        }
        for (Scope scope = top; scope != null; scope = scope.outer) {
            for (Scope below = scope.outer; below != null && below.closed; below = below.outer) {
                scope.outer = below.outer;
                scope.previousMdc = below.previousMdc;
            }
        }
        return top;
    }

    private static void setMdc(@Nullable String xid) {
        if (xid == null) {
            MDC.remove(MDC_KEY);
        } else {
            MDC.put(MDC_KEY, xid);
        }
    }

    public final class Scope implements AutoCloseable {
        private final @Nullable Participant participant;
        private final @Nullable LockScopeReads lockScope;
        private final @Nullable ReadSink stepReads;
        private volatile boolean closed;

        // These belong to the scope's own thread.
        private @Nullable Scope outer;
        private @Nullable String previousMdc = MDC.get(MDC_KEY);
        private boolean sureToClose = true;

        private Scope(
                @Nullable Scope outer,
                @Nullable Participant participant,
                @Nullable LockScopeReads lockScope,
                @Nullable ReadSink stepReads) {
            this.outer = outer;
            this.stepReads = stepReads;
            this.participant = participant;
            this.lockScope = lockScope;
        }

        /** False if closing it is up to the application, which may forget. */
        public void sureToClose(boolean sure) {
            sureToClose = sure;
        }

        /**
         * On its own thread it also ends the scopes left open inside it, so that none leaks to the thread's next task.
         * It leaves them open if it is called on another thread, or if one of them is sure to close. That one is newer
         * work of this thread, which would otherwise go on outside its transaction.
         */
        @Override
        public void close() {
            closed = true;
            for (Scope scope = innermost.get(); scope != null; scope = scope.outer) {
                if (scope.equals(this)) {
                    innermost.set(this);
                } else if (scope.sureToClose && !scope.closed) {
                    break;
                }
            }
            top();
        }
    }
}
