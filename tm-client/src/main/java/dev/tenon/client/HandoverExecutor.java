package dev.tenon.client;

import dev.tenon.client.internal.Client;
import java.util.List;
import java.util.concurrent.AbstractExecutorService;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;

/** Runs each task in the transaction of the thread that submitted it. */
final class HandoverExecutor extends AbstractExecutorService {
    private final Client client;
    private final ExecutorService delegate;

    HandoverExecutor(Client client, ExecutorService delegate) {
        this.client = client;
        this.delegate = delegate;
    }

    @Override
    public void execute(Runnable task) {
        new Handover(client, task).submitTo(delegate);
    }

    @Override
    public void shutdown() {
        delegate.shutdown();
    }

    @Override
    public List<Runnable> shutdownNow() {
        return delegate.shutdownNow().stream()
                .map(task -> task instanceof Handover handover ? handover.work() : task)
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
