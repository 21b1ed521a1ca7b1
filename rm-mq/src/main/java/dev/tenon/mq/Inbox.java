package dev.tenon.mq;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tenon.jdbccommon.internal.sql.AutoCommit;
import dev.tenon.jdbccommon.internal.sql.JdbcTransaction;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransactionRollbackException;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import javax.sql.DataSource;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Makes a redelivered message do nothing. The message's id and the consumer's writes commit in one local transaction,
 * so the writes happen once however often the message arrives.
 *
 * <pre>{@code
 * Inbox inbox = Inbox.open(dataSource);
 * inbox.once("billing", messageId, connection -> credit(connection, transfer));
 * }</pre>
 *
 * <p>It needs no coordinator and no broker client. It is thread-safe, and there is nothing to close.
 */
public final class Inbox {
    private static final Logger LOG = LoggerFactory.getLogger(Inbox.class);
    private static final Duration DEFAULT_RETENTION = Duration.ofDays(14);
    private static final Duration MIN_RETENTION = Duration.ofSeconds(1);
    private static final Duration MAX_RETENTION = Duration.ofDays(36_500);
    private static final Duration PURGE_INTERVAL = Duration.ofMinutes(1);
    private static final int MAX_INSERT_ATTEMPTS = 10;
    private static final String SERIALIZATION_FAILURE = "40001";

    /** A consumer's writes for one message. */
    @FunctionalInterface
    public interface Work<E extends Exception> {
        /** Writes through {@code connection}, and neither commits nor closes it. */
        void run(Connection connection) throws SQLException, E;
    }

    private final DataSource dataSource;
    private final InboxTable table;
    private final Duration retention;
    private final AtomicBoolean purging = new AtomicBoolean();
    private volatile long nextPurge = System.nanoTime();

    private Inbox(DataSource dataSource, InboxTable table, Duration retention) {
        this.dataSource = dataSource;
        this.table = table;
        this.retention = retention;
    }

    /** Opens an inbox that remembers each id for 14 days. */
    public static Inbox open(DataSource dataSource) throws SQLException {
        return open(dataSource, DEFAULT_RETENTION);
    }

    /**
     * Opens an inbox, and creates the table {@code tenon_inbox} if it is missing.
     *
     * @param dataSource the consumer's own database: H2, MySQL, MariaDB or PostgreSQL
     * @param retention the least time for which an id is remembered; make it longer than the broker keeps messages
     */
    public static Inbox open(DataSource dataSource, Duration retention) throws SQLException {
        if (retention.compareTo(MIN_RETENTION) < 0 || retention.compareTo(MAX_RETENTION) > 0) {
            throw new IllegalArgumentException(
                    "The inbox's retention must be between one second and 100 years, but is " + retention + ".");
        }
        try (Connection connection = dataSource.getConnection();
                AutoCommit restored = AutoCommit.set(connection, true)) {
            return new Inbox(dataSource, new InboxTable(connection), retention);
        }
    }

    /**
     * Runs {@code work} in a new local transaction, unless {@code group} has handled this message. If the work throws,
     * nothing is kept and a redelivery runs it again. A delivery that overlaps another waits for that one's outcome.
     *
     * @return whether the work ran; acknowledge the message either way
     */
    public <E extends Exception> boolean once(String group, String messageId, Work<E> work) throws SQLException, E {
        Receipt receipt = new Receipt(group, messageId);
        try (Connection connection = dataSource.getConnection();
                JdbcTransaction transaction = new JdbcTransaction(connection)) {
            if (!claim(connection, receipt, true)) {
                return false;
            }
            run(connection, receipt, work);
            transaction.commit();
            return true;
        }
    }

    /**
     * As {@link #once(String, String, Work)}, but in the transaction that is open on {@code connection}, such as one
     * that a framework manages. The caller commits it, and must roll it back if this throws.
     */
    public <E extends Exception> boolean once(Connection connection, String group, String messageId, Work<E> work)
            throws SQLException, E {
        Receipt receipt = new Receipt(group, messageId);
        if (connection.getAutoCommit()) {
            throw new SQLException("The connection is in auto-commit mode, so the message's id and the work would not"
                    + " commit together. Begin a transaction first, or call once(group, messageId, work).");
        }
        if (!claim(connection, receipt, false)) {
            return false;
        }
        run(connection, receipt, work);
        return true;
    }

    /**
     * Deletes the ids whose retention has passed. An inbox in use does this by itself about once a minute.
     *
     * @return how many were deleted
     */
    public long purge() throws SQLException {
        try (Connection connection = dataSource.getConnection();
                AutoCommit restored = AutoCommit.set(connection, true)) {
            long total = 0;
            int deleted;
            do {
                deleted = table.deleteSomeExpired(connection);
                total += deleted;
            } while (deleted == InboxTable.PURGE_ROWS);
            return total;
        }
    }

    /**
     * Inserts the id, or returns false if it is there to stay. A duplicate alone does not show that: the row may be a
     * global transaction's that is going to be undone, for which only a locking read waits.
     *
     * @param mayRollBack whether the transaction holds nothing else, so that it can wait with no row held
     */
    private boolean claim(Connection connection, Receipt receipt, boolean mayRollBack) throws SQLException {
        for (int attempt = 1; attempt <= MAX_INSERT_ATTEMPTS; attempt++) {
            try {
                if (table.insert(connection, receipt.group, receipt.id)) {
                    return true;
                }
            } catch (SQLException e) {
                // Deliveries that wait for the same id can deadlock when its holder rolls back.
                if (!mayRollBack || !SERIALIZATION_FAILURE.equals(e.getSQLState()) || attempt == MAX_INSERT_ATTEMPTS) {
                    throw e;
                }
            }
            if (mayRollBack) {
                connection.rollback();
            }
            if (table.lock(connection, receipt.group, receipt.id)) {
                return false;
            }
            if (mayRollBack) {
                connection.rollback();
            }
        }
        throw new SQLTransactionRollbackException(
                "Other deliveries of this message keep coming between. Try it again.", SERIALIZATION_FAILURE);
    }

    private <E extends Exception> void run(Connection connection, Receipt receipt, Work<E> work)
            throws SQLException, E {
        work.run(connection);
        // Work that swallowed an error may have lost its transaction, and the commit would not say so.
        if (!table.markHandled(connection, receipt.group, receipt.id, retention)) {
            throw new SQLException("The inbox's transaction was rolled back while the work ran, so the message is not"
                    + " handled. Let database errors leave the work, and do not call rollback() in it.");
        }
        purgeInBackgroundIfDue();
    }

    /** On its own thread, because a consumer that waited for a second connection could exhaust the pool. */
    private void purgeInBackgroundIfDue() {
        if (System.nanoTime() - nextPurge < 0 || !purging.compareAndSet(false, true)) {
            return;
        }
        Thread thread = new Thread(
                () -> {
                    try {
                        purge();
                    } catch (SQLException e) {
                        LOG.warn("Cannot delete expired rows from tenon_inbox; trying again in a minute", e);
                    } finally {
                        nextPurge = System.nanoTime() + PURGE_INTERVAL.toNanos();
                        purging.set(false);
                    }
                },
                "tenon-inbox-purge");
        thread.setDaemon(true);
        thread.start();
    }

    private static final class Receipt {
        final byte[] group;
        final byte[] id;

        Receipt(String group, String messageId) {
            this.group = encode("consumer group", group, InboxTable.MAX_GROUP_BYTES);
            this.id = encode("message id", messageId, InboxTable.MAX_ID_BYTES);
        }

        private static byte[] encode(String what, String text, int maxBytes) {
            if (text == null || text.isBlank()) {
                throw new IllegalArgumentException(
                        "The " + what + " is empty, so the inbox cannot tell this message from others.");
            }
            byte[] bytes = text.getBytes(UTF_8);
            if (bytes.length > maxBytes) {
                throw new IllegalArgumentException("The " + what + " takes " + bytes.length
                        + " bytes, and the inbox keeps at most " + maxBytes + ". Pass a hash of it.");
            }
            return bytes;
        }
    }
}
