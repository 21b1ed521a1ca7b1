package dev.tenon.jdbc.internal.postgres;

import dev.tenon.jdbc.internal.capture.Catalogue;
import dev.tenon.jdbc.internal.capture.Dialect;
import dev.tenon.jdbc.internal.capture.Execution;
import dev.tenon.jdbc.internal.capture.RowFormat;
import dev.tenon.jdbc.internal.capture.Statements;
import dev.tenon.jdbc.internal.capture.UndoSupport;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.Refusal;
import dev.tenon.jdbc.internal.sql.Sql;
import java.sql.DatabaseMetaData;
import java.sql.SQLException;

/** PostgreSQL 14 and later. */
public final class PostgresDialect implements Dialect {
    private static final int OLDEST_VERSION = 14;

    private final PostgresRows rows = new PostgresRows();
    private final Catalogue catalogue = new PostgresCatalogue(rows);
    private final UndoSupport undo = new PostgresUndo();

    public PostgresDialect(Statements statements) throws SQLException {
        DatabaseMetaData server = statements.connection().getMetaData();
        if (server.getDatabaseMajorVersion() < OLDEST_VERSION) {
            throw new Refusal("Tenon needs PostgreSQL " + OLDEST_VERSION + " or later, and this is "
                    + server.getDatabaseProductVersion() + ".");
        }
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
        new PostgresInsert(execution, rows, plan).run();
    }

    @Override
    public boolean modifyAtOnce(Execution execution, Plan.Modify plan, Table table) throws SQLException {
        return KeyedWrite.run(execution, rows, plan, table);
    }

    /** A local setting outlives its statement only inside a transaction. Unlike a savepoint, it logs no error. */
    @Override
    public boolean isInTransaction(Statements statements) throws SQLException {
        statements.one(Sql.of("SELECT pg_catalog.set_config('tenon.probe', 'open', true)"), result -> true);
        return statements.one(
                Sql.of("SELECT pg_catalog.current_setting('tenon.probe', true) = 'open'"),
                result -> result.getBoolean(1));
    }

    /** A failed transaction stays open, and may still return to a savepoint. */
    @Override
    public boolean endedTransaction(SQLException failure) {
        return false;
    }

    @Override
    public boolean survivesFailure() {
        return false;
    }

    @Override
    public boolean checksAtStatementEnd() {
        return true;
    }
}
