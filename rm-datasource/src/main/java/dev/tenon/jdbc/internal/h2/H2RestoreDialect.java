package dev.tenon.jdbc.internal.h2;

import dev.tenon.jdbc.internal.undo.capture.RestoreDialect;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.SQLException;
import java.util.List;

/** The undo log and phase two on H2. */
final class H2RestoreDialect implements RestoreDialect {
    private static final int DUPLICATE_KEY = 23505;
    private static final int NOT_ENOUGH_RIGHTS = 90096;
    private static final int LOCK_WAIT_MILLIS = 2000;

    /** Only a plain INSERT waits for an open transaction in every mode, so each row goes alone. */
    @Override
    public void insertUnlessPresent(SqlRunner runner, String into, List<Sql> rows) throws SQLException {
        for (Sql row : rows) {
            runner.tryUpdate(Sql.of(into).add(row), e -> e.getErrorCode() == DUPLICATE_KEY);
        }
    }

    @Override
    public boolean isDenied(SQLException failure) {
        return failure.getErrorCode() == NOT_ENOUGH_RIGHTS;
    }

    @Override
    public String prepareSession(SqlRunner runner) throws SQLException {
        int usual = runner.one(Sql.of("SELECT LOCK_TIMEOUT()"), result -> result.getInt(1));
        if (usual == LOCK_WAIT_MILLIS) {
            return "";
        }
        runner.update("SET LOCK_TIMEOUT " + LOCK_WAIT_MILLIS);
        return "SET LOCK_TIMEOUT " + usual;
    }
}
