package dev.tenon.mq.rabbitmq.internal;

import com.rabbitmq.client.Connection;
import com.rabbitmq.client.ConnectionFactory;
import com.rabbitmq.client.observation.ObservationCollector;
import dev.tenon.mq.internal.DaemonPool;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** A connection of Tenon's own, opened at first need and again after it is lost. No wait is unbounded. Thread-safe. */
final class ReopeningConnection implements AutoCloseable {
    private static final int ANSWER_MILLIS = 5000;
    private static final int CLOSE_MILLIS = 1000;
    private static final int HEARTBEAT_SECONDS = 10;
    private static final long LOOK_AGAIN_NANOS = TimeUnit.SECONDS.toNanos(1);

    /** One try to connect, and the connection that came of it. */
    private static final class ConnectAttempt {
        final CompletableFuture<Connection> result = new CompletableFuture<>();
        final long startedAtNanos = System.nanoTime();
        volatile @Nullable String blockedBy;

        boolean isOpen() {
            return result.isDone()
                    && !result.isCompletedExceptionally()
                    && result.join().isOpen();
        }

        boolean isOver() {
            return result.isDone() && !isOpen();
        }
    }

    private final String name;
    private final ConnectionFactory applicationFactory;
    private final RabbitMqConnector connector;

    /** Never shut down, because the client needs it to close a socket that is full. Its threads end when idle. */
    private final ExecutorService background;

    private volatile @Nullable ConnectAttempt latest;
    private boolean closed;

    ReopeningConnection(String name, ConnectionFactory applicationFactory, RabbitMqConnector connector) {
        this.name = name;
        this.applicationFactory = applicationFactory;
        this.connector = connector;
        background = DaemonPool.named(name + "-connect");
    }

    /** Callers share one try, so a silent broker costs them one wait together. */
    Connection get() throws IOException, InterruptedException {
        ConnectAttempt attempt = openIfLost();
        long left = attempt.startedAtNanos + TimeUnit.MILLISECONDS.toNanos(ANSWER_MILLIS) - System.nanoTime();
        try {
            return attempt.result.get(left, TimeUnit.NANOSECONDS);
        } catch (ExecutionException e) {
            throw new IOException("Cannot connect to RabbitMQ: " + e.getCause(), e.getCause());
        } catch (TimeoutException e) {
            throw new IOException("Cannot connect to RabbitMQ: it does not answer.", e);
        }
    }

    /** Does not wait. If the answer is no, it connects in the background, about once a second at most. */
    boolean isOpen() {
        ConnectAttempt attempt = latest;
        if (attempt == null || System.nanoTime() - attempt.startedAtNanos > LOOK_AGAIN_NANOS) {
            attempt = openIfLost();
        }
        return attempt.isOpen();
    }

    /** The alarm for which the broker has stopped reading from this connection, if any. */
    @Nullable
    String blockedBy() {
        ConnectAttempt attempt = latest;
        return attempt != null && attempt.isOpen() ? attempt.blockedBy : null;
    }

    /** For a connection that has failed to answer. */
    synchronized void drop(Connection silent) {
        ConnectAttempt attempt = latest;
        if (attempt != null && attempt.isOpen() && attempt.result.join().equals(silent)) {
            latest = null;
            background.execute(() -> silent.abort(CLOSE_MILLIS));
        }
    }

    @Override
    public synchronized void close() {
        closed = true;
        ConnectAttempt attempt = latest;
        latest = null;
        if (attempt != null) {
            Future<?> unused = attempt.result.thenAcceptAsync(open -> open.abort(CLOSE_MILLIS), background);
        }
    }

    private synchronized ConnectAttempt openIfLost() {
        ConnectAttempt attempt = latest;
        if (attempt != null && !attempt.isOver()) {
            return attempt;
        }
        ConnectAttempt next = new ConnectAttempt();
        if (closed) {
            next.result.completeExceptionally(new IOException("The resource is closed."));
        } else {
            background.execute(() -> open(next));
        }
        latest = next;
        return next;
    }

    private void open(ConnectAttempt attempt) {
        try {
            Connection connection = connector.connect(ownFactory(), name);
            connection.addBlockedListener(reason -> attempt.blockedBy = reason, () -> attempt.blockedBy = null);
            attempt.result.complete(connection);
        } catch (IOException | TimeoutException | RuntimeException | LinkageError e) {
            attempt.result.completeExceptionally(e);
        }
    }

    private ConnectionFactory ownFactory() {
        ConnectionFactory own = applicationFactory.clone();
        // Recovery would number confirms afresh on a channel that still waits for one.
        own.setAutomaticRecoveryEnabled(false);
        own.setConnectionTimeout(ANSWER_MILLIS);
        own.setChannelRpcTimeout(ANSWER_MILLIS);
        own.setRequestedHeartbeat(HEARTBEAT_SECONDS);
        own.setShutdownExecutor(background);
        // It would replace the sender's trace in the headers.
        own.setObservationCollector(ObservationCollector.NO_OP);
        return own;
    }
}
