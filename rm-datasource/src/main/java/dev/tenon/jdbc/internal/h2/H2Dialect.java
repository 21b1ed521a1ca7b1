package dev.tenon.jdbc.internal.h2;

import dev.tenon.jdbc.internal.capture.Catalogue;
import dev.tenon.jdbc.internal.capture.Dialect;
import dev.tenon.jdbc.internal.capture.Execution;
import dev.tenon.jdbc.internal.capture.RowFormat;
import dev.tenon.jdbc.internal.capture.Statements;
import dev.tenon.jdbc.internal.capture.UndoSupport;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.Refusal;
import dev.tenon.jdbc.internal.sql.Sql;
import java.sql.DatabaseMetaData;
import java.sql.SQLException;

/** H2 2.2 and later, in any compatibility mode. */
public final class H2Dialect implements Dialect {
    private static final int DEADLOCK = 40001;

    private final Catalogue catalogue;
    private final RowFormat rows = new H2Rows();
    private final UndoSupport undo = new H2Undo();

    public H2Dialect(Statements statements) throws SQLException {
        DatabaseMetaData server = statements.connection().getMetaData();
        int major = server.getDatabaseMajorVersion();
        if (major < 2 || (major == 2 && server.getDatabaseMinorVersion() < 2)) {
            throw new Refusal("Tenon needs H2 2.2 or later, and this is " + server.getDatabaseProductVersion() + ".");
        }
        catalogue = new H2Catalogue(statements, rows);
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
        new H2Insert(execution, plan).run();
    }

    @Override
    public boolean isInTransaction(Statements statements) throws SQLException {
        return !statements.one(Sql.of("SELECT AUTOCOMMIT()"), result -> result.getBoolean(1));
    }

    @Override
    public boolean endedTransaction(SQLException failure) {
        return failure.getErrorCode() == DEADLOCK;
    }

    @Override
    public boolean survivesFailure() {
        return true;
    }

    @Override
    public boolean checksAtStatementEnd() {
        return true;
    }
}
