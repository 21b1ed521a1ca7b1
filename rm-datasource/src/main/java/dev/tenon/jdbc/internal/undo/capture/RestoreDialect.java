package dev.tenon.jdbc.internal.undo.capture;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.Column;
import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What the undo log and phase two need of one kind of database. */
public interface RestoreDialect {
    /** Sends the statements for some changes. */
    interface ChangeSender {
        void send(List<RowChange> changes) throws SQLException;
    }

    /** Runs an INSERT into the undo log that waits for any open transaction with the same key, and passes over rows that exist. */
    void insertUnlessPresent(SqlRunner runner, String into, List<Sql> rows) throws SQLException;

    /** The start of a DELETE that visits only the rows that its filter names by primary key. */
    default String deleteByKey(String table) {
        return "DELETE FROM " + table;
    }

    /**
     * Deletes the undo records of some branches.
     *
     * @return false if it may have passed over one whose local transaction is still open
     */
    default boolean deleteRecords(SqlRunner runner, String table, String filter, int branches) throws SQLException {
        String delete = deleteByKey(table) + " WHERE " + filter;
        // The rows of a long record could hide a missing one from a count of all parts.
        int found = runner.update(delete + " AND part = 0");
        runner.update(delete);
        return found == branches;
    }

    /**
     * Sets a session up for phase two: short lock waits, and images read back as they were written.
     *
     * @return what puts the session back as it was; empty if nothing need be done
     */
    String prepareSession(SqlRunner runner) throws SQLException;

    /**
     * The statement that puts one transaction at READ COMMITTED. Empty if the session is to be given that level, which
     * behind a pooler such as PgBouncer would reach other clients.
     */
    default String isolatingSql() {
        return "";
    }

    /** Deletes at most this many of the rows that meet a condition. */
    default int deleteSome(SqlRunner runner, RowFormat format, Table table, Sql condition, int rows)
            throws SQLException {
        return runner.update(
                Sql.of("DELETE FROM " + table.sql() + " WHERE ").add(condition).add(format.limit(rows)));
    }

    /** Whether it has {@link #withoutForeignKeyChecks}. */
    default boolean restoresOrphans() {
        return false;
    }

    /** Sends statements that put back rows whose parents are not there. */
    default void withoutForeignKeyChecks(SqlRunner runner, List<RowChange> changes, ChangeSender sender)
            throws SQLException {
        sender.send(changes);
    }

    /** Whether the account lacks a right, which another instance's account may have. */
    default boolean isDenied(SQLException failure) {
        return "42501".equals(failure.getSQLState());
    }

    /** Starts each transaction of phase two that may wait for a lock. */
    default void prepareTransaction(SqlRunner runner) throws SQLException {}

    /**
     * Sends statements that hold the before-images of these changes, in a session that reads those exactly.
     *
     * @param together whether the changes must not be split
     */
    default void withExactLiterals(SqlRunner runner, List<RowChange> changes, boolean together, ChangeSender sender)
            throws SQLException {
        sender.send(changes);
    }

    /** Whether an update count of zero can mean that a trigger skipped the row, and never that nothing differed. */
    default boolean triggersCanSkipRows() {
        return false;
    }

    /** Whether trying again will not cure this failure, although its SQLSTATE does not say so. */
    default boolean isPermanent(SQLException failure) {
        return false;
    }

    /** What makes an INSERT write to identity columns. */
    default String overridingClause() {
        return " OVERRIDING SYSTEM VALUE";
    }

    /** Whether two images that differ stand for one value, as the server may spell a restored value anew. */
    default boolean isSameValue(Column column, @Nullable ByteString one, @Nullable ByteString other) {
        return false;
    }
}
