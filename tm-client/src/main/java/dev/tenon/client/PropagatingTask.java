package dev.tenon.client;

import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.LockScopeReads;
import dev.tenon.client.internal.Participant;
import dev.tenon.client.internal.PendingTasks;
import dev.tenon.client.internal.ThreadContext;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/** A task that runs in the transaction of the thread that made it, or in none if that had none. */
final class PropagatingTask implements Runnable {
    final Runnable work;
    private final ThreadContext context;
    private final @Nullable Participant participant;
    private final PendingTasks.@Nullable Task task;
    private final @Nullable LockScopeReads lockScope;

    PropagatingTask(Client client, Runnable work) {
        this.work = work;
        context = client.context();
        participant = client.current();
        task = participant == null ? null : participant.handOverTask();
        lockScope = context.lockScope();
    }

    void submitTo(Executor executor) {
        try {
            executor.execute(this);
        } catch (RuntimeException | Error rejected) {
            end();
            throw rejected;
        }
    }

    @Override
    public void run() {
        if (task != null) {
            task.start();
        }
        try (ThreadContext.Scope scope = context.enter(participant, lockScope)) {
            boolean neverStarts = work instanceof Future<?> future && future.isCancelled();
            work.run();
            if (!neverStarts) {
                reportFailureInFuture();
            }
        } catch (Throwable failure) {
            // Kotlin and Lombok throw checked exceptions from a Runnable.
            reportFailure(failure);
            throw failure;
        } finally {
            end();
        }
    }

    /** {@code submit} keeps a task's exception in a future that nobody may read, and drops it after a cancel. */
    private void reportFailureInFuture() {
        if (participant != null && work instanceof Future<?> future && future.isDone()) {
            try {
                future.get();
            } catch (ExecutionException e) {
                reportFailure(e.getCause() == null ? e : e.getCause());
            } catch (CancellationException e) {
                participant.taskCancelled();
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private void reportFailure(Throwable failure) {
        if (participant != null) {
            participant.taskFailed(failure);
        }
    }

    private void end() {
        if (task != null) {
            task.end();
        }
    }
}
