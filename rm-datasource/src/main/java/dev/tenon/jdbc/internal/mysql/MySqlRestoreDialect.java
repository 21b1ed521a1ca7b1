package dev.tenon.jdbc.internal.mysql;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.Column;
import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.undo.capture.RestoreDialect;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Phase two on MySQL and MariaDB. */
final class MySqlRestoreDialect implements RestoreDialect {
    /** Lenient, since a table may hold values that strict mode forbids. Each restored row is read back and compared. */
    private static final String SQL_MODE = "NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES";

    private static final String SET = "SET SESSION sql_mode = '%s', innodb_lock_wait_timeout = %s,"
            + " lock_wait_timeout = %s, sql_safe_updates = %s, sql_select_limit = %s";
    private static final int LOCK_WAIT_SECONDS = 3;
    /**
     * No partition for a row, a trigger's SIGNAL, a geometry in the wrong reference system, MySQL's CHECK, and a binary
     * log that has been switched to statements.
     */
    private static final Set<Integer> PERMANENT_CODES = Set.of(1526, 1644, 3643, 3819, 1665);

    private static final Set<Integer> DENIED_CODES = Set.of(1044, 1142, 1143, 1370);

    @Override
    public void insertUnlessPresent(SqlRunner runner, String into, List<Sql> rows) throws SQLException {
        runner.update(Sql.of(into).add(Sql.join(", ", rows)).add(" ON DUPLICATE KEY UPDATE branch_id = branch_id"));
    }

    /** The optimiser would scan a small table, and wait for every local transaction that has a row in it. */
    @Override
    public String deleteByKey(String table) {
        return "DELETE " + table + " FROM " + table + " FORCE INDEX (PRIMARY)";
    }

    /** InnoDB's DELETE waits for a row that an open transaction has inserted. */
    @Override
    public boolean deleteRecords(SqlRunner runner, String table, String filter, int branches) throws SQLException {
        runner.update(deleteByKey(table) + " WHERE " + filter);
        return true;
    }

    @Override
    public String prepareSession(SqlRunner runner) throws SQLException {
        Sql usual = Sql.of("SELECT @@sql_mode, @@innodb_lock_wait_timeout, @@lock_wait_timeout,"
                + " @@sql_safe_updates + 0, @@sql_select_limit LIMIT 1");
        String leave = runner.one(
                usual,
                row -> SET.formatted(
                        SqlRunner.text(row, 1), row.getLong(2), row.getLong(3), row.getInt(4), SqlRunner.text(row, 5)));
        // The driver escapes parameters by the mode that it saw when it connected.
        String mode = SQL_MODE + (leave.contains("NO_BACKSLASH_ESCAPES") ? ",NO_BACKSLASH_ESCAPES" : "");
        runner.update(SET.formatted(mode, LOCK_WAIT_SECONDS, LOCK_WAIT_SECONDS, 0, MySqlRowFormat.ALL_ROWS));
        return leave;
    }

    /** The session keeps its time zone where it can, because triggers and generated columns compute in it. */
    @Override
    public void withExactLiterals(SqlRunner runner, List<RowChange> changes, boolean together, ChangeSender sender)
            throws SQLException {
        Set<ByteString> misread = TimestampImages.misread(runner, changes);
        if (misread.isEmpty()) {
            sender.send(changes);
            return;
        }
        List<RowChange> inZone = new ArrayList<>();
        List<RowChange> inUtc = new ArrayList<>();
        for (RowChange change : changes) {
            (together || TimestampImages.before(change).anyMatch(misread::contains) ? inUtc : inZone).add(change);
        }
        sender.send(inZone);
        runner.update("SET @tenon_zone = @@time_zone, SESSION time_zone = '+00:00'");
        try {
            sender.send(inUtc);
        } finally {
            runner.update("SET SESSION time_zone = @tenon_zone");
        }
    }

    @Override
    public boolean restoresOrphans() {
        return true;
    }

    @Override
    public void withoutForeignKeyChecks(SqlRunner runner, List<RowChange> changes, ChangeSender sender)
            throws SQLException {
        runner.update("SET @tenon_checks = @@foreign_key_checks, SESSION foreign_key_checks = 0");
        try {
            sender.send(changes);
        } finally {
            runner.update("SET SESSION foreign_key_checks = @tenon_checks");
        }
    }

    @Override
    public boolean isDenied(SQLException failure) {
        return DENIED_CODES.contains(failure.getErrorCode()) || RestoreDialect.super.isDenied(failure);
    }

    @Override
    public boolean isPermanent(SQLException failure) {
        return PERMANENT_CODES.contains(failure.getErrorCode());
    }

    @Override
    public boolean isSameValue(Column column, @Nullable ByteString one, @Nullable ByteString other) {
        return column.kind() == Column.Kind.JSON && JsonNumbers.alike(one, other);
    }

    @Override
    public String overridingClause() {
        return "";
    }
}
