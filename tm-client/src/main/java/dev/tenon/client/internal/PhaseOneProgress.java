package dev.tenon.client.internal;

import dev.tenon.proto.internal.ScopedLock;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.concurrent.locks.Condition;
import org.jspecify.annotations.Nullable;

/** Whether a participant still takes work, and which of its operations are open. Its lock is the participant's. */
final class PhaseOneProgress {
    /** ACTIVE leads to ENDED, or through ROLLBACK_ONLY to ROLLED_BACK. Only {@link #reopen} leads back. */
    private enum State {
        ACTIVE,
        /** Phase one succeeded. The outcome depends on the other participants and the coordinator. */
        ENDED,
        ROLLBACK_ONLY,
        ROLLED_BACK
    }

    /** Why the transaction has to roll back. */
    record Failure(String reason, @Nullable Throwable cause) {}

    private final ScopedLock lock;
    private final Condition changed;
    private final Set<PhaseOneOperation> open = new LinkedHashSet<>();
    private volatile State state = State.ACTIVE;
    private volatile int running;
    private volatile long idleSinceNanos;
    private @Nullable Failure failure;

    PhaseOneProgress(ScopedLock lock) {
        this.lock = lock;
        changed = lock.newCondition();
    }

    boolean isActive() {
        return state == State.ACTIVE;
    }

    boolean hasEnded() {
        return state == State.ENDED || state == State.ROLLED_BACK;
    }

    /** Null unless it can only roll back, or has. */
    @Nullable
    Failure failure() {
        try (ScopedLock locked = lock.acquire()) {
            return state == State.ENDED ? null : failure;
        }
    }

    /** How long no operation has been running. One that is held does not count as running. */
    long idleNanos() {
        return running > 0 ? 0 : System.nanoTime() - idleSinceNanos;
    }

    boolean isRunningAny() {
        return running > 0;
    }

    void opened(PhaseOneOperation operation) {
        try (ScopedLock locked = lock.acquire()) {
            open.add(operation);
            recount();
        }
    }

    /** @param operationFailure counts only if the operation was still open */
    void ended(PhaseOneOperation operation, @Nullable Failure operationFailure) {
        try (ScopedLock locked = lock.acquire()) {
            if (open.remove(operation) && operationFailure != null) {
                fail(operationFailure.reason, operationFailure.cause);
            }
            recount();
        }
    }

    /** Call it when an operation has become held. */
    void recount() {
        try (ScopedLock locked = lock.acquire()) {
            int count = 0;
            for (PhaseOneOperation operation : open) {
                count += operation.isHeld() ? 0 : 1;
            }
            idleSinceNanos = System.nanoTime();
            running = count;
            changed.signalAll();
        }
    }

    /** The first failure counts. One that comes after the end counts only if phase one is reopened. */
    void fail(String reason, @Nullable Throwable cause) {
        try (ScopedLock locked = lock.acquire()) {
            failure = failure == null ? new Failure(reason, cause) : failure;
            if (state == State.ACTIVE) {
                state = State.ROLLBACK_ONLY;
                changed.signalAll();
            }
        }
    }

    /** Whether this thread has left a local transaction open. */
    boolean isBlockedByCurrentThread() {
        return findBlocking() != null;
    }

    /** Waits for the operations that are running, and fails if they cannot end in time. */
    void awaitOperations(long deadlineNanos) {
        try (ScopedLock locked = lock.acquire()) {
            PhaseOneOperation blocking = findBlocking();
            if (blocking != null) {
                fail(blocking + " was still open. Commit it before the global transaction or the join ends.", null);
            }
            while (state == State.ACTIVE && running > 0) {
                if (changed.awaitNanos(deadlineNanos - System.nanoTime()) <= 0) {
                    open.stream()
                            .filter(operation -> !operation.isHeld())
                            .findFirst()
                            .ifPresent(late -> fail(late + " had not finished at the timeout.", null));
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            fail("the thread was interrupted while it waited for local commits and sends.", e);
        }
    }

    void end() {
        try (ScopedLock locked = lock.acquire()) {
            state = switch (state) {
                case ACTIVE, ENDED -> State.ENDED;
                case ROLLBACK_ONLY, ROLLED_BACK -> State.ROLLED_BACK;
            };
        }
    }

    /** The coordinator has refused to delegate the decision, so the held commits must still become branches. */
    void reopen() {
        try (ScopedLock locked = lock.acquire()) {
            state = failure == null ? State.ACTIVE : State.ROLLBACK_ONLY;
        }
    }

    private @Nullable PhaseOneOperation findBlocking() {
        try (ScopedLock locked = lock.acquire()) {
            for (PhaseOneOperation operation : open) {
                if (operation.blocksCurrentThread()) {
                    return operation;
                }
            }
            return null;
        }
    }
}
