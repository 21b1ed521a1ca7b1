package dev.tenon.jdbc.internal.h2;

import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.StatementRefusedException;
import dev.tenon.jdbc.internal.undo.capture.CaptureAttempt;
import dev.tenon.jdbc.internal.undo.capture.CapturedWrite;
import dev.tenon.jdbc.internal.undo.capture.Catalogue;
import dev.tenon.jdbc.internal.undo.capture.RestoreDialect;
import dev.tenon.jdbc.internal.undo.capture.RowFormat;
import dev.tenon.jdbc.internal.undo.capture.UndoDialect;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.DatabaseMetaData;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;

/** H2 2.2 and later, in any compatibility mode. */
public record H2UndoDialect(Catalogue catalogue, RowFormat format, RestoreDialect restore) implements UndoDialect {
    private static final int DEADLOCK = 40001;
    private static final int LOCK_TIMEOUT = 50200;

    public static H2UndoDialect of(SqlRunner runner) throws SQLException {
        DatabaseMetaData server = runner.connection().getMetaData();
        int major = server.getDatabaseMajorVersion();
        if (major < 2 || (major == 2 && server.getDatabaseMinorVersion() < 2)) {
            throw new StatementRefusedException(
                    "Tenon needs H2 2.2 or later, and this is " + server.getDatabaseProductVersion() + ".");
        }
        RowFormat format = new H2RowFormat();
        return new H2UndoDialect(new H2Catalogue(format, H2Syntax.of(server)), format, new H2RestoreDialect());
    }

    @Override
    public CapturedWrite insert(CaptureAttempt attempt, Plan.Insert plan) throws SQLException {
        return new H2Insert(attempt, plan).run();
    }

    @Override
    public boolean showsAllResults() {
        return false;
    }

    @Override
    public boolean isInTransaction(SqlRunner runner) throws SQLException {
        return !runner.one(Sql.of("SELECT AUTOCOMMIT()"), result -> result.getBoolean(1));
    }

    @Override
    public boolean endedTransaction(SQLException failure) {
        return failure.getErrorCode() == DEADLOCK;
    }

    @Override
    public SQLException lockNotAvailable(String message) {
        return new SQLTimeoutException(message, "HYT00", LOCK_TIMEOUT);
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
