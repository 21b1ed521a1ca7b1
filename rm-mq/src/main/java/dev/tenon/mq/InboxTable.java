package dev.tenon.mq;

import dev.tenon.jdbccommon.internal.DatabaseType;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import dev.tenon.jdbccommon.internal.table.OwnTable;
import dev.tenon.jdbccommon.internal.table.TableDialect;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The {@code tenon_inbox} table. Ids are stored as bytes, so that no collation can take two ids for one, and expiry
 * follows the database's clock, so that one consumer's wrong clock cannot empty the table.
 */
final class InboxTable {
    static final int MAX_GROUP_BYTES = 255;
    static final int MAX_ID_BYTES = 1024;
    static final int PURGE_ROWS = 1000;

    private static final String NAME = OwnTable.INBOX;
    private static final String BY_KEY = " WHERE consumer_group = ? AND message_id = ?";

    /** Beyond any retention. Only a row whose work is still running expires so late, and it is not committed. */
    private static final long UNHANDLED_SECONDS = Duration.ofDays(365_000).toSeconds();

    private final TableDialect dialect;

    /** Creates the table if it is missing. The connection must be in auto-commit. */
    InboxTable(Connection connection) throws SQLException {
        dialect = DatabaseType.of(connection).tables();
        List<String> columns = List.of(
                "consumer_group " + dialect.bytesType(MAX_GROUP_BYTES),
                "message_id " + dialect.bytesType(MAX_ID_BYTES),
                "expires_at " + dialect.instantType());
        Map<String, String> indexes = Map.of("tenon_inbox_expiry", "expires_at");
        new OwnTable(NAME, columns, "consumer_group, message_id", indexes, Set.of(OwnTable.Trait.LONG_KEY))
                .createIfMissing(new SqlRunner(connection), dialect);
    }

    /** False if the row is there already. Waits for a transaction that is inserting the same row. */
    boolean insert(Connection connection, byte[] group, byte[] id) throws SQLException {
        String insert = "INSERT INTO tenon_inbox (consumer_group, message_id, expires_at) VALUES (?, ?, "
                + dialect.nowPlusSeconds() + ")";
        return dialect.insertIfAbsent(new SqlRunner(connection), Sql.of(insert, group, id, UNHANDLED_SECONDS));
    }

    /** Returns whether the row is there. */
    boolean lock(Connection connection, byte[] group, byte[] id) throws SQLException {
        return new SqlRunner(connection)
                .query(
                        Sql.of("SELECT 1 FROM tenon_inbox" + BY_KEY + dialect.lockAfterDuplicate(), group, id),
                        ResultSet::next);
    }

    /**
     * Gives the row its real expiry. False if the transaction that inserted it was rolled back meanwhile, even if
     * another delivery has stored the same id since.
     */
    boolean markHandled(Connection connection, byte[] group, byte[] id, Duration retention) throws SQLException {
        String later = dialect.nowPlusSeconds();
        String update = "UPDATE tenon_inbox SET expires_at = " + later + BY_KEY + " AND expires_at > " + later;
        return new SqlRunner(connection).update(Sql.of(update, retention.toSeconds(), group, id, UNHANDLED_SECONDS / 2))
                == 1;
    }

    /** Deletes at most {@link #PURGE_ROWS} expired rows, which keeps its locks short. */
    int deleteSomeExpired(Connection connection) throws SQLException {
        return new SqlRunner(connection).update(dialect.deleteExpired(NAME, "expires_at", PURGE_ROWS));
    }
}
