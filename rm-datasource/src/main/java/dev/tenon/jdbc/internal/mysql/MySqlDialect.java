package dev.tenon.jdbc.internal.mysql;

import dev.tenon.jdbc.internal.capture.Catalogue;
import dev.tenon.jdbc.internal.capture.Dialect;
import dev.tenon.jdbc.internal.capture.Execution;
import dev.tenon.jdbc.internal.capture.Request;
import dev.tenon.jdbc.internal.capture.RowFormat;
import dev.tenon.jdbc.internal.capture.Statements;
import dev.tenon.jdbc.internal.capture.UndoSupport;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.Sql;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** MySQL and MariaDB, through either of their drivers. */
public final class MySqlDialect implements Dialect {
    private static final int LOCK_WAIT_TIMEOUT = 1205;
    private static final int LOCK_TABLE_FULL = 1206;
    private static final int DEADLOCK = 1213;
    private static final int CHANGED_SINCE_SNAPSHOT = 1020;
    private static final int NO_SUCH_SAVEPOINT = 1305;

    private final boolean connectorJ;
    private final Server server;
    private final Scripts scripts;
    private final MySqlRows rows;
    private final Catalogue catalogue;
    private final UndoSupport undo = new MySqlUndo();

    public MySqlDialect(Statements statements) throws SQLException {
        connectorJ = statements.connection().getMetaData().getDriverName().startsWith("MySQL");
        server = Server.of(statements);
        scripts = new Scripts(server, connectorJ);
        rows = new MySqlRows(server);
        catalogue = new MySqlCatalogue(server, rows);
    }

    @Override
    public Catalogue catalogue() {
        return catalogue;
    }

    @Override
    public RowFormat rows() {
        return rows;
    }

    @Override
    public UndoSupport undo() {
        return undo;
    }

    @Override
    public void insert(Execution execution, Plan.Insert plan) throws SQLException {
        new InsertCapture(execution, plan, scripts).run();
    }

    @Override
    public long @Nullable [] insertAll(Execution execution, Plan.Insert plan, List<Request> entries)
            throws SQLException {
        return InsertBatch.run(execution, plan, entries);
    }

    @Override
    public boolean modifyAtOnce(Execution execution, Plan.Modify plan, Table table) throws SQLException {
        if (!scripts.canCarry(execution.request()) || plan.returnsRows()) {
            return false;
        }
        new KeyedWrite(execution, plan, table).run();
        return true;
    }

    @Override
    public boolean takesSqlWhenPrepared() {
        return connectorJ;
    }

    @Override
    public boolean warnsAfterBatch() {
        return !connectorJ;
    }

    @Override
    public boolean catalogueStartsSnapshot() {
        return !server.mariaDb();
    }

    @Override
    public void correctAutoCommit(Statements statements) throws SQLException {
        boolean on = isOn(statements, "@@autocommit");
        if (on != statements.connection().getAutoCommit()) {
            statements.connection().setAutoCommit(on);
        }
    }

    /** MySQL has no variable for it, but a savepoint outlives its statement only inside a transaction. */
    @Override
    public boolean isInTransaction(Statements statements) throws SQLException {
        if (server.mariaDb()) {
            return isOn(statements, "@@in_transaction");
        }
        statements.update("SAVEPOINT tenon_probe");
        try {
            statements.update("RELEASE SAVEPOINT tenon_probe");
            return true;
        } catch (SQLException e) {
            if (e.getErrorCode() != NO_SUCH_SAVEPOINT) {
                throw e;
            }
            return false;
        }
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
    public boolean survivesFailure() {
        return true;
    }

    @Override
    public boolean checksAtStatementEnd() {
        return false;
    }

    private static boolean isOn(Statements statements, String variable) throws SQLException {
        return statements.one(Sql.of("SELECT " + variable + " + 0 LIMIT 1"), result -> result.getInt(1) != 0);
    }
}
