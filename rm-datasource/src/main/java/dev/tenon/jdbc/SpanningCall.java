package dev.tenon.jdbc;

import dev.tenon.client.TransactionOptions;
import dev.tenon.client.internal.Spanning;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One try of {@link TenonDataSource#callSpanning}: a local transaction around the work, inside the global one. */
final class SpanningCall implements Spanning.Offer {
    private static final Logger LOG = LoggerFactory.getLogger(SpanningCall.class);

    private final Connection connection;
    private final @Nullable Spanning spanning;
    private boolean wasAutoCommit;
    private volatile boolean committing;

    /** @param spanning null if the global transaction is not this call's own */
    SpanningCall(Connection connection, @Nullable Spanning spanning) {
        this.connection = connection;
        this.spanning = spanning;
    }

    <T extends @Nullable Object, E extends Throwable> T run(
            TransactionOptions options, ConnectionComputation<T, E> work) throws SQLException, E {
        try {
            begin();
            T result;
            try {
                result = work.call(connection);
            } catch (Throwable failure) {
                endAfter(failure, options.rollsBackOn(failure));
                throw failure;
            }
            commit();
            return result;
        } finally {
            close();
        }
    }

    @Override
    public void touchConnection() {
        try {
            connection.isClosed();
        } catch (SQLException broken) {
            LOG.debug("A broken connection does not span.", broken);
        }
    }

    @Override
    public boolean isCommitting() {
        return committing;
    }

    private void begin() throws SQLException {
        wasAutoCommit = connection.getAutoCommit();
        if (wasAutoCommit) {
            connection.setAutoCommit(false);
        }
        if (spanning != null) {
            spanning.offer(this);
        }
    }

    private void endAfter(Throwable failure, boolean rollsBack) {
        try {
            if (rollsBack) {
                rollBack();
            } else {
                commit();
            }
        } catch (SQLException trouble) {
            failure.addSuppressed(trouble);
        }
    }

    private void commit() throws SQLException {
        committing = true;
        try {
            if (wasAutoCommit) {
                // This commits too, and saves a round trip.
                connection.setAutoCommit(true);
            } else {
                connection.commit();
            }
        } catch (SQLException failure) {
            try {
                rollBack();
            } catch (SQLException trouble) {
                failure.addSuppressed(trouble);
            }
            // Otherwise the global transaction reports its own outcome.
            if (spanning == null || !spanning.isDecided()) {
                throw failure;
            }
        }
    }

    private void rollBack() throws SQLException {
        if (spanning != null) {
            spanning.offer(null);
        }
        if (!connection.getAutoCommit()) {
            connection.rollback();
            connection.setAutoCommit(wasAutoCommit);
        }
    }

    /** The local transaction has ended, and an exception from here would misreport how. */
    private void close() {
        if (spanning != null) {
            spanning.offer(null);
        }
        try {
            connection.close();
        } catch (SQLException | RuntimeException e) {
            LOG.warn("Could not close a connection after its transaction had ended.", e);
        }
    }
}
