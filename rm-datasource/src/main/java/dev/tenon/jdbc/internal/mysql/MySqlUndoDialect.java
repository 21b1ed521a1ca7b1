package dev.tenon.jdbc.internal.mysql;

import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.undo.capture.CaptureAttempt;
import dev.tenon.jdbc.internal.undo.capture.CapturedWrite;
import dev.tenon.jdbc.internal.undo.capture.Catalogue;
import dev.tenon.jdbc.internal.undo.capture.DerivedImage;
import dev.tenon.jdbc.internal.undo.capture.RestoreDialect;
import dev.tenon.jdbc.internal.undo.capture.RowFormat;
import dev.tenon.jdbc.internal.undo.capture.StatementRequest;
import dev.tenon.jdbc.internal.undo.capture.UndoDialect;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.SQLException;
import java.sql.SQLTransactionRollbackException;
import java.sql.SQLWarning;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** MySQL and MariaDB, through either of their drivers. */
public record MySqlUndoDialect(ServerTraits server, Catalogue catalogue, RowFormat format, RestoreDialect restore)
        implements UndoDialect {
    private static final int LOCK_WAIT_TIMEOUT = 1205;
    private static final int LOCK_TABLE_FULL = 1206;
    private static final int DEADLOCK = 1213;
    private static final int CHANGED_SINCE_SNAPSHOT = 1020;
    private static final int NO_SUCH_SAVEPOINT = 1305;
    private static final int DUPLICATE_ENTRY = 1062;
    private static final int DEPRECATED_SYNTAX = 1287;
    private static final int LOCK_NOWAIT = 3572;

    public static MySqlUndoDialect of(SqlRunner runner) throws SQLException {
        ServerTraits server = ServerTraits.of(runner);
        MySqlRowFormat format = new MySqlRowFormat(server);
        return new MySqlUndoDialect(server, new MySqlCatalogue(server, format), format, new MySqlRestoreDialect());
    }

    @Override
    public CapturedWrite insert(CaptureAttempt attempt, Plan.Insert plan) throws SQLException {
        return new MySqlInsert(attempt, plan, server).run();
    }

    @Override
    public CapturedWrite.@Nullable Batch insertBatch(
            CaptureAttempt attempt, Plan.Insert plan, List<StatementRequest> entries) throws SQLException {
        return MySqlInsertBatch.run(attempt, plan, entries);
    }

    @Override
    public @Nullable CapturedWrite modifyByKey(
            CaptureAttempt attempt, Plan.Modify plan, Table table, @Nullable DerivedImage derived) throws SQLException {
        SingleRowScript script = SingleRowScript.of(attempt, server, plan, table);
        return script == null ? null : script.modify(plan, derived);
    }

    @Override
    public boolean hasStatementTriggers() {
        return false;
    }

    @Override
    public boolean takesScripts() {
        return server.takesScripts();
    }

    @Override
    public boolean failsBehindSnapshot() {
        return server.isolatesSnapshots();
    }

    @Override
    public boolean takesSqlWhenPrepared() {
        return server.connectorJ();
    }

    @Override
    public boolean warnsAfterBatch() {
        return !server.connectorJ();
    }

    @Override
    public boolean lockingStartsSnapshot() {
        return false;
    }

    @Override
    public boolean catalogueStartsSnapshot() {
        return !server.mariaDb();
    }

    @Override
    public boolean assignsInOrder() {
        return true;
    }

    @Override
    public void correctAutoCommit(SqlRunner runner) throws SQLException {
        boolean on = isOn(runner, "@@autocommit");
        if (on != runner.connection().getAutoCommit()) {
            runner.connection().setAutoCommit(on);
        }
    }

    /** MySQL has no variable for it, but a savepoint outlives its statement only inside a transaction. */
    @Override
    public boolean isInTransaction(SqlRunner runner) throws SQLException {
        if (server.mariaDb()) {
            return isOn(runner, "@@in_transaction");
        }
        runner.update("SAVEPOINT tenon_probe");
        return runner.tryUpdate(Sql.of("RELEASE SAVEPOINT tenon_probe"), e -> e.getErrorCode() == NO_SUCH_SAVEPOINT);
    }

    @Override
    public boolean endedTransaction(SQLException failure) {
        return switch (failure.getErrorCode()) {
            case DEADLOCK, LOCK_TABLE_FULL, CHANGED_SINCE_SNAPSHOT -> true;
            case LOCK_WAIT_TIMEOUT -> server.rollsBackOnTimeout();
            default -> false;
        };
    }

    @Override
    public boolean locksScannedRows() {
        return true;
    }

    @Override
    public SQLException lockNotAvailable(String message) {
        return server.mariaDb() && server.connectorJ()
                ? new SQLTransactionRollbackException(message, "40001", LOCK_WAIT_TIMEOUT)
                : new SQLException(message, "HY000", server.mariaDb() ? LOCK_WAIT_TIMEOUT : LOCK_NOWAIT);
    }

    @Override
    public boolean survivesFailure() {
        return true;
    }

    @Override
    public boolean checksAtStatementEnd() {
        return false;
    }

    /** IGNORE cuts a value to fit, and so does a session that is not strict. */
    @Override
    public boolean keptValues(@Nullable SQLWarning warnings) {
        for (SQLWarning warning = warnings; warning != null; warning = warning.getNextWarning()) {
            if (warning.getErrorCode() != DUPLICATE_ENTRY && warning.getErrorCode() != DEPRECATED_SYNTAX) {
                return false;
            }
        }
        return true;
    }

    private static boolean isOn(SqlRunner runner, String variable) throws SQLException {
        return runner.one(Sql.of("SELECT " + variable + " + 0 LIMIT 1"), result -> result.getInt(1) != 0);
    }
}
