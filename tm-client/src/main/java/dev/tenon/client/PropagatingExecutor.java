package dev.tenon.client;

import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.Participant;
import java.util.List;
import java.util.concurrent.AbstractExecutorService;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.FutureTask;
import java.util.concurrent.RunnableFuture;
import java.util.concurrent.TimeUnit;

/** Runs each task in the transaction of the thread that submitted it. */
final class PropagatingExecutor extends AbstractExecutorService {
    private final Client client;
    private final ExecutorService delegate;

    PropagatingExecutor(Client client, ExecutorService delegate) {
        this.client = client;
        this.delegate = delegate;
    }

    @Override
    public void execute(Runnable task) {
        new PropagatingTask(client, task).submitTo(delegate);
    }

    /** A completion service hides this future inside one that never fails. */
    @Override
    protected <T> RunnableFuture<T> newTaskFor(Callable<T> work) {
        Participant participant = client.current();
        return new FutureTask<>(work) {
            @Override
            protected void setException(Throwable failure) {
                if (participant != null) {
                    participant.taskFailed(failure);
                }
                super.setException(failure);
            }

            @Override
            protected void set(T result) {
                super.set(result);
                if (participant != null && isCancelled()) {
                    participant.taskCancelled();
                }
            }
        };
    }

    @Override
    protected <T> RunnableFuture<T> newTaskFor(Runnable work, T result) {
        return newTaskFor(Executors.callable(work, result));
    }

    @Override
    public void shutdown() {
        delegate.shutdown();
    }

    @Override
    public List<Runnable> shutdownNow() {
        return delegate.shutdownNow().stream()
                .map(task -> task instanceof PropagatingTask wrapped ? wrapped.work : task)
                .toList();
    }

    @Override
    public boolean isShutdown() {
        return delegate.isShutdown();
    }

    @Override
    public boolean isTerminated() {
        return delegate.isTerminated();
    }

    @Override
    public boolean awaitTermination(long timeout, TimeUnit unit) throws InterruptedException {
        return delegate.awaitTermination(timeout, unit);
    }
}
