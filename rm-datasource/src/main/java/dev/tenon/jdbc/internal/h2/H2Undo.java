package dev.tenon.jdbc.internal.h2;

import dev.tenon.jdbc.internal.capture.Statements;
import dev.tenon.jdbc.internal.capture.UndoSupport;
import dev.tenon.jdbc.internal.sql.Sql;
import java.sql.SQLException;
import java.util.List;

/** The undo log and phase two on H2. */
final class H2Undo implements UndoSupport {
    private static final int DUPLICATE_KEY = 23505;
    private static final int LOCK_WAIT_MILLIS = 2000;

    @Override
    public String bytesType() {
        return "VARBINARY";
    }

    /** Only a plain INSERT waits for an open transaction in every mode, so each row goes alone. */
    @Override
    public void insertUnlessPresent(Statements statements, String into, List<Sql> rows) throws SQLException {
        for (Sql row : rows) {
            try {
                statements.update(Sql.of(into).add(row));
            } catch (SQLException e) {
                if (e.getErrorCode() != DUPLICATE_KEY) {
                    throw e;
                }
            }
        }
    }

    @Override
    public String enter(Statements statements) throws SQLException {
        int usual = statements.one(Sql.of("SELECT LOCK_TIMEOUT()"), result -> result.getInt(1));
        if (usual == LOCK_WAIT_MILLIS) {
            return "";
        }
        statements.update("SET LOCK_TIMEOUT " + LOCK_WAIT_MILLIS);
        return "SET LOCK_TIMEOUT " + usual;
    }

    @Override
    public String overridingClause() {
        return " OVERRIDING SYSTEM VALUE";
    }
}
