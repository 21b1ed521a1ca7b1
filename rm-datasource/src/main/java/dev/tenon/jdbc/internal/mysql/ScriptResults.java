package dev.tenon.jdbc.internal.mysql;

import dev.tenon.jdbc.internal.undo.capture.StatementResult;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.sql.Statement;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Steps through the results of several statements, of which one is a write. */
final class ScriptResults {
    private final Statement statement;
    private boolean started;
    private long count = -1;

    ScriptResults(Statement statement) {
        this.statement = statement;
    }

    ResultSet nextRows() throws SQLException {
        return Objects.requireNonNull(advance());
    }

    /** Reads the next rows as those of SHOW WARNINGS. */
    @Nullable
    SQLWarning nextWarnings() throws SQLException {
        ResultSet shown = nextRows();
        SQLWarning first = null;
        while (shown.next()) {
            SQLWarning warning = new SQLWarning(shown.getString(3), "01000", shown.getInt(2));
            if (first == null) {
                first = warning;
            } else {
                first.setNextWarning(warning);
            }
        }
        return first;
    }

    /** The result of a write that came last. */
    StatementResult finish() throws SQLException {
        return finish(statement.getWarnings());
    }

    /** The write's count is the last one: a script's opening comes before it, and a block reports it at its end. */
    StatementResult finish(@Nullable SQLWarning warnings) throws SQLException {
        if (advance() != null) {
            throw new IllegalStateException("A script has given more results than it has queries.");
        }
        return new StatementResult(statement, count, null, null, warnings);
    }

    /** Null at the end. */
    private @Nullable ResultSet advance() throws SQLException {
        while (true) {
            if (started) {
                statement.getMoreResults();
            }
            started = true;
            ResultSet rows = statement.getResultSet();
            long next = rows == null ? statement.getLargeUpdateCount() : -1;
            if (next < 0) {
                return rows;
            }
            count = next;
        }
    }
}
