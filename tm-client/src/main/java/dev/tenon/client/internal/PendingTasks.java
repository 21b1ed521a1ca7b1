package dev.tenon.client.internal;

import dev.tenon.proto.internal.ScopedLock;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.locks.Condition;
import org.jspecify.annotations.Nullable;

/** The tasks that a participant has handed to other threads, and that have not ended. Thread-safe. */
public final class PendingTasks {
    private final ScopedLock lock = new ScopedLock();
    private final Condition taskEnded = lock.newCondition();
    private final Set<Task> tasks = new HashSet<>();

    /** A task counts from its submission, so that a commit cannot leave out one that is still queued. */
    public Task add() {
        Task task = new Task();
        try (ScopedLock locked = lock.acquire()) {
            tasks.add(task);
        }
        return task;
    }

    /** Does not wait for a task on this thread: one may itself commit, as the last stage of a chain of futures does. */
    boolean allEndWithin(Duration wait) throws InterruptedException {
        Thread current = Thread.currentThread();
        try (ScopedLock locked = lock.acquire()) {
            long left = wait.toNanos();
            while (!tasks.isEmpty() && !tasks.stream().allMatch(task -> current.equals(task.runner))) {
                if (left <= 0) {
                    return false;
                }
                left = taskEnded.awaitNanos(left);
            }
            return true;
        }
    }

    public final class Task {
        private volatile @Nullable Thread runner;

        public void start() {
            runner = Thread.currentThread();
        }

        public void end() {
            try (ScopedLock locked = lock.acquire()) {
                tasks.remove(this);
                taskEnded.signalAll();
            }
        }
    }
}
