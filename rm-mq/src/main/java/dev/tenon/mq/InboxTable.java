package dev.tenon.mq;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The {@code tenon_inbox} table in one database's SQL. Ids are stored as bytes, so that no collation can take two ids
 * for one, and expiry follows the database's clock, so that one consumer's wrong clock cannot empty the table.
 */
final class InboxTable {
    static final int MAX_GROUP_BYTES = 255;
    static final int MAX_ID_BYTES = 1024;
    static final int PURGE_ROWS = 1000;

    private static final String INSERT = "INSERT INTO tenon_inbox (consumer_group, message_id, expires_at) VALUES ";
    private static final String CREATE_INDEX =
            "CREATE INDEX IF NOT EXISTS tenon_inbox_expiry ON tenon_inbox (expires_at)";
    private static final String UNIQUE_VIOLATION = "23505";
    private static final int MYSQL_DUPLICATE_KEY = 1062;
    private static final int MYSQL_NO_SUCH_SAVEPOINT = 1305;
    private static final String SELECT = "SELECT 1 FROM tenon_inbox WHERE consumer_group = ? AND message_id = ?";

    /** Keeps the savepoints of nested deliveries apart. */
    private static final AtomicLong SAVEPOINTS = new AtomicLong();

    interface Witness {
        boolean isSameTransaction() throws SQLException;
    }

    private final List<String> definition;
    private final String insert;
    private final String purge;
    private final boolean mySql;

    private InboxTable(List<String> definition, String insert, String purge, boolean mySql) {
        this.mySql = mySql;
        this.definition = definition;
        this.insert = insert;
        this.purge = purge;
    }

    static InboxTable of(Connection connection) throws SQLException {
        String product = connection.getMetaData().getDatabaseProductName();
        return switch (product) {
            case "H2" -> h2();
            case "MySQL", "MariaDB" -> mysql();
            case "PostgreSQL" -> postgresql();
            default ->
                throw new SQLFeatureNotSupportedException(
                        "The inbox cannot run on " + product + ". Use H2, MySQL, MariaDB or PostgreSQL.");
        };
    }

    private static InboxTable h2() {
        String create = "CREATE TABLE IF NOT EXISTS tenon_inbox (consumer_group VARBINARY(255) NOT NULL,"
                + " message_id VARBINARY(1024) NOT NULL, expires_at TIMESTAMP WITH TIME ZONE NOT NULL,"
                + " PRIMARY KEY (consumer_group, message_id))";
        return new InboxTable(
                List.of(create, CREATE_INDEX),
                INSERT + "(?, ?, DATEADD(SECOND, ?, CURRENT_TIMESTAMP))",
                "DELETE FROM tenon_inbox WHERE expires_at < CURRENT_TIMESTAMP FETCH FIRST " + PURGE_ROWS + " ROWS ONLY",
                false);
    }

    private static InboxTable mysql() {
        String create = "CREATE TABLE IF NOT EXISTS tenon_inbox (consumer_group VARBINARY(255) NOT NULL,"
                + " message_id VARBINARY(1024) NOT NULL, expires_at DATETIME(3) NOT NULL,"
                + " PRIMARY KEY (consumer_group, message_id), KEY tenon_inbox_expiry (expires_at))"
                + " ENGINE=InnoDB ROW_FORMAT=DYNAMIC";
        return new InboxTable(
                List.of(create),
                INSERT + "(?, ?, UTC_TIMESTAMP(3) + INTERVAL ? SECOND)",
                "DELETE FROM tenon_inbox WHERE expires_at < UTC_TIMESTAMP(3) ORDER BY expires_at LIMIT " + PURGE_ROWS,
                true);
    }

    private static InboxTable postgresql() {
        String create = "CREATE TABLE IF NOT EXISTS tenon_inbox (consumer_group BYTEA NOT NULL,"
                + " message_id BYTEA NOT NULL, expires_at TIMESTAMPTZ NOT NULL,"
                + " PRIMARY KEY (consumer_group, message_id))";
        return new InboxTable(
                List.of(create, CREATE_INDEX),
                // Any error would abort the caller's whole transaction, so a duplicate must not be one.
                INSERT + "(?, ?, now() + make_interval(secs => ?)) ON CONFLICT DO NOTHING",
                "DELETE FROM tenon_inbox WHERE ctid = ANY (ARRAY(SELECT ctid FROM tenon_inbox"
                        + " WHERE expires_at < now() LIMIT " + PURGE_ROWS + " FOR UPDATE SKIP LOCKED))",
                false);
    }

    /** Looks before it creates, so that an account with no right to create tables can use one made for it. */
    void createIfMissing(Connection autoCommitting) throws SQLException {
        if (exists(autoCommitting)) {
            return;
        }
        try (Statement statement = autoCommitting.createStatement()) {
            for (String sql : definition) {
                statement.execute(sql);
            }
        } catch (SQLException e) {
            // Two consumers that start together race to create it, and PostgreSQL fails the loser.
            if (!exists(autoCommitting)) {
                throw new SQLException(
                        "Cannot create the table tenon_inbox: " + e.getMessage()
                                + ". Grant the right to create it, or have this run: " + String.join("; ", definition),
                        e.getSQLState(),
                        e);
            }
        }
    }

    private static boolean exists(Connection connection) {
        try (Statement statement = connection.createStatement()) {
            return statement.execute("SELECT consumer_group, message_id, expires_at FROM tenon_inbox WHERE 1 = 0");
        } catch (SQLException e) {
            return false;
        }
    }

    /** False if the row is there already. Waits for a transaction that is inserting the same row. */
    boolean insert(Connection connection, byte[] group, byte[] id, Duration retention) throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(insert)) {
            statement.setBytes(1, group);
            statement.setBytes(2, id);
            statement.setLong(3, retention.toSeconds());
            return statement.executeUpdate() == 1;
        } catch (SQLException e) {
            if (UNIQUE_VIOLATION.equals(e.getSQLState()) || e.getErrorCode() == MYSQL_DUPLICATE_KEY) {
                return false;
            }
            throw e;
        }
    }

    /** Whether the row is there. On MySQL a duplicate leaves a shared lock, and two that raised it would deadlock. */
    boolean lock(Connection connection, byte[] group, byte[] id) throws SQLException {
        return finds(connection, SELECT + (mySql ? " LOCK IN SHARE MODE" : " FOR UPDATE"), group, id);
    }

    /** MySQL goes on after a deadlock, by when another delivery may have stored the row. A savepoint cannot mislead. */
    Witness witness(Connection connection, byte[] group, byte[] id) throws SQLException {
        if (!mySql) {
            return () -> finds(connection, SELECT, group, id);
        }
        String savepoint = "SAVEPOINT tenon_inbox_" + SAVEPOINTS.incrementAndGet();
        execute(connection, savepoint);
        return () -> {
            try {
                execute(connection, "RELEASE " + savepoint);
                return true;
            } catch (SQLException e) {
                if (e.getErrorCode() != MYSQL_NO_SUCH_SAVEPOINT) {
                    throw e;
                }
                return false;
            }
        };
    }

    private static void execute(Connection connection, String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.execute(sql);
        }
    }

    private static boolean finds(Connection connection, String query, byte[] group, byte[] id) throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(query)) {
            statement.setBytes(1, group);
            statement.setBytes(2, id);
            try (ResultSet rows = statement.executeQuery()) {
                return rows.next();
            }
        }
    }

    /** Deletes at most {@link #PURGE_ROWS} expired rows, which keeps its locks short. */
    int deleteSomeExpired(Connection connection) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            return statement.executeUpdate(purge);
        }
    }
}
