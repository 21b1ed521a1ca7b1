package dev.tenon.client.internal;

import dev.tenon.client.TenonException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** A participant, with what the application has attached to it: tasks on other threads, and callbacks. Thread-safe. */
public final class LocalPart {
    /** Runs if the decision is the one that it names. */
    public record Callback(boolean onCommit, Runnable action) {}

    private final Participant participant;
    private final String xidText;
    private final ReentrantLock lock = new ReentrantLock();
    private final Condition taskEnded = lock.newCondition();
    private final Set<Task> tasks = new HashSet<>();
    private final List<Callback> callbacks = new ArrayList<>();
    private boolean callbacksTaken;

    public LocalPart(Participant participant) {
        this.participant = participant;
        xidText = participant.xid().toString();
    }

    public Participant participant() {
        return participant;
    }

    String xidText() {
        return xidText;
    }

    public void add(Callback callback) {
        lock.lock();
        try {
            if (callbacksTaken) {
                throw new IllegalStateException(
                        "Global transaction " + xidText + " takes no more callbacks: it has ended in this service.");
            }
            callbacks.add(callback);
        } finally {
            lock.unlock();
        }
    }

    /** Hands the callbacks over, once. */
    public List<Callback> takeCallbacks() {
        lock.lock();
        try {
            callbacksTaken = true;
            List<Callback> taken = List.copyOf(callbacks);
            callbacks.clear();
            return taken;
        } finally {
            lock.unlock();
        }
    }

    /** Counts from its submission, so that a commit cannot leave out a task that is still queued. */
    public Task expectTask() {
        Task task = new Task();
        lock.lock();
        try {
            tasks.add(task);
        } finally {
            lock.unlock();
        }
        return task;
    }

    /** Waits for the tasks, as a commit waits for joins. If one is left, the transaction can only roll back. */
    public void awaitTasks() {
        Duration wait = participant.client().settings().joinWait();
        try {
            if (!tasksEndWithin(wait)) {
                veto(
                        "a task handed to another thread had not finished after " + wait.toMillis()
                                + " ms (joinWait). Wait for it before the transaction ends.",
                        null);
            }
        } catch (InterruptedException e) {
            veto("the thread was interrupted while it waited for tasks on other threads.", e);
            Thread.currentThread().interrupt();
        }
    }

    public void taskFailed(Throwable failure) {
        veto("a task on another thread failed with " + failure, failure);
    }

    public void taskCancelled() {
        veto("a task on another thread was cancelled while it ran.", null);
    }

    /** Never throws: this participant can no longer succeed, whether or not the coordinator hears of it now. */
    public void veto(String reason, @Nullable Throwable cause) {
        try {
            participant.markRollbackOnly(reason, cause);
        } catch (TenonException unheard) {
            if (cause != null) {
                cause.addSuppressed(unheard);
            }
        }
    }

    private boolean tasksEndWithin(Duration wait) throws InterruptedException {
        lock.lock();
        try {
            long left = wait.toNanos();
            while (!tasks.isEmpty() && !tasks.stream().allMatch(Task::runsOnCurrentThread)) {
                if (left <= 0) {
                    return false;
                }
                left = taskEnded.awaitNanos(left);
            }
            return true;
        } finally {
            lock.unlock();
        }
    }

    /** Work of this part on another thread. */
    public final class Task {
        private volatile @Nullable Thread runner;

        private Task() {}

        public void start() {
            runner = Thread.currentThread();
        }

        public void end() {
            lock.lock();
            try {
                tasks.remove(this);
                taskEnded.signalAll();
            } finally {
                lock.unlock();
            }
        }

        /** A task may itself commit, as the last stage of a chain of futures does. */
        private boolean runsOnCurrentThread() {
            return Thread.currentThread().equals(runner);
        }
    }
}
