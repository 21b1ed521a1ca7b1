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
final class OwnConnection implements AutoCloseable {
    private static final int ANSWER_MILLIS = 5000;
    private static final int CLOSE_MILLIS = 1000;
    private static final int HEARTBEAT_SECONDS = 10;
    private static final long LOOK_AGAIN_NANOS = TimeUnit.SECONDS.toNanos(1);

    /** One try to connect, and the connection that came of it. */
    private static final class Opening {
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
    private final ConnectionFactory settings;
    private final RabbitMqConnector connector;

    /** Never shut down, because the client needs it to close a socket that is full. Its threads end when idle. */
    private final ExecutorService background;

    private volatile @Nullable Opening latest;
    private boolean closed;

    OwnConnection(String name, ConnectionFactory settings, RabbitMqConnector connector) {
        this.name = name;
        this.settings = settings;
        this.connector = connector;
        background = DaemonPool.named(name + "-connect");
    }

    /** Callers share one try, so a silent broker costs them one wait together. */
    Connection get() throws IOException, InterruptedException {
        Opening opening = openIfLost();
        long left = opening.startedAtNanos + TimeUnit.MILLISECONDS.toNanos(ANSWER_MILLIS) - System.nanoTime();
        try {
            return opening.result.get(left, TimeUnit.NANOSECONDS);
        } catch (ExecutionException e) {
            throw new IOException("Cannot connect to RabbitMQ: " + e.getCause(), e.getCause());
        } catch (TimeoutException e) {
            throw new IOException("Cannot connect to RabbitMQ: it does not answer.", e);
        }
    }

    /** Does not wait. If the answer is no, it connects in the background, about once a second at most. */
    boolean isOpen() {
        Opening opening = latest;
        if (opening == null || System.nanoTime() - opening.startedAtNanos > LOOK_AGAIN_NANOS) {
            opening = openIfLost();
        }
        return opening.isOpen();
    }

    /** The alarm for which the broker has stopped reading from this connection, if any. */
    @Nullable
    String blockedBy() {
        Opening opening = latest;
        return opening != null && opening.isOpen() ? opening.blockedBy : null;
    }

    /** For a connection that has failed to answer. */
    synchronized void drop(Connection silent) {
        Opening opening = latest;
        if (opening != null && opening.isOpen() && opening.result.join().equals(silent)) {
            latest = null;
            background.execute(() -> silent.abort(CLOSE_MILLIS));
        }
    }

    @Override
    public synchronized void close() {
        closed = true;
        Opening opening = latest;
        latest = null;
        if (opening != null) {
            Future<?> unused = opening.result.thenAcceptAsync(open -> open.abort(CLOSE_MILLIS), background);
        }
    }

    private synchronized Opening openIfLost() {
        Opening opening = latest;
        if (opening != null && !opening.isOver()) {
            return opening;
        }
        Opening next = new Opening();
        if (closed) {
            next.result.completeExceptionally(new IOException("The resource is closed."));
        } else {
            background.execute(() -> open(next));
        }
        latest = next;
        return next;
    }

    private void open(Opening opening) {
        try {
            Connection connection = connector.connect(ownFactory(), name);
            connection.addBlockedListener(reason -> opening.blockedBy = reason, () -> opening.blockedBy = null);
            opening.result.complete(connection);
        } catch (IOException | TimeoutException | RuntimeException | LinkageError e) {
            opening.result.completeExceptionally(e);
        }
    }

    private ConnectionFactory ownFactory() {
        ConnectionFactory own = settings.clone();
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
