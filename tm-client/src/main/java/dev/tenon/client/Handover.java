package dev.tenon.client;

import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.LocalPart;
import dev.tenon.client.internal.ThreadContext;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/** A task that runs in the transaction of the thread that made it, or in none if that had none. */
final class Handover implements Runnable {
    private final ThreadContext context;
    private final Runnable work;
    private final @Nullable LocalPart part;
    private final LocalPart.@Nullable Task task;
    private final boolean locking;

    Handover(Client client, Runnable work) {
        this.work = work;
        context = client.context();
        part = context.part();
        task = part == null ? null : part.expectTask();
        locking = client.inLockScope();
    }

    void submitTo(Executor executor) {
        try {
            executor.execute(this);
        } catch (RuntimeException | Error rejected) {
            end();
            throw rejected;
        }
    }

    Runnable work() {
        return work;
    }

    @Override
    public void run() {
        if (task != null) {
            task.start();
        }
        try (ThreadContext.Scope scope = context.enter(part, locking)) {
            boolean neverStarts = work instanceof Future<?> future && future.isCancelled();
            work.run();
            if (!neverStarts) {
                vetoIfCaptured();
            }
        } catch (Throwable failure) {
            // Kotlin and Lombok throw checked exceptions from a Runnable.
            veto(failure);
            throw failure;
        } finally {
            end();
        }
    }

    /** {@code submit} keeps a task's exception in a future that nobody may read, and drops it after a cancel. */
    private void vetoIfCaptured() {
        if (part != null && work instanceof Future<?> future && future.isDone()) {
            try {
                future.get();
            } catch (ExecutionException e) {
                veto(e.getCause() == null ? e : e.getCause());
            } catch (CancellationException e) {
                part.taskCancelled();
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private void veto(Throwable failure) {
        if (part != null) {
            part.taskFailed(failure);
        }
    }

    private void end() {
        if (task != null) {
            task.end();
        }
    }
}
