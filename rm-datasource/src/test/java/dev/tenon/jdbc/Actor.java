package dev.tenon.jdbc;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.Tenon;
import dev.tenon.client.TransactionOptions;
import dev.tenon.client.Xid;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** A thread with a global transaction of its own, so that a test can interleave several. */
final class Actor implements AutoCloseable {
    private final ExecutorService thread = Executors.newSingleThreadExecutor();
    private final Cluster cluster;
    private final GlobalTransaction transaction;

    Actor(Cluster cluster, Tenon tenon, TransactionOptions options) throws Exception {
        this.cluster = cluster;
        this.transaction = call(() -> tenon.begin(options));
    }

    /** Waits for the work, and throws what it threw. */
    static <T> T result(Future<T> work) throws Exception {
        try {
            return work.get(Cluster.PATIENCE.toSeconds(), SECONDS);
        } catch (ExecutionException failure) {
            if (failure.getCause() instanceof Error error) {
                throw error;
            }
            throw (Exception) failure.getCause();
        }
    }

    GlobalTransaction transaction() {
        return transaction;
    }

    Xid xid() {
        return transaction.xid();
    }

    <T> Future<T> start(Callable<T> work) {
        return thread.submit(work);
    }

    <T> T call(Callable<T> work) throws Exception {
        return result(start(work));
    }

    void commit() throws Exception {
        call(Executors.callable(() -> cluster.commit(transaction)));
    }

    /** For work that is already on its thread. */
    void commitHere() {
        cluster.commit(transaction);
    }

    void rollBack() throws Exception {
        call(Executors.callable(() -> cluster.rollBack(transaction)));
    }

    @Override
    public void close() {
        thread.execute(transaction::close);
        thread.shutdown();
    }
}
