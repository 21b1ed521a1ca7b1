package dev.tenon.jdbc.internal.undo.capture;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.sql.Statement;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What the application gets to see of one execution. It keeps its statement open until it is closed.
 *
 * @param count -1 if there are rows
 */
public record StatementResult(
        Statement statement,
        long count,
        @Nullable Rows rows,
        @Nullable Rows keys,
        @Nullable SQLWarning warnings) implements AutoCloseable {

    /** A result whose last columns may be Tenon's own. */
    public record Rows(ResultSet set, int hiddenColumns) {}

    public ResultSet resultSet() {
        return Objects.requireNonNull(rows).set();
    }

    /** The update count, or the number of rows in a result that can be scrolled. */
    public long affectedRows() throws SQLException {
        if (rows == null) {
            return count;
        }
        long returned = rows.set().last() ? rows.set().getRow() : 0;
        rows.set().beforeFirst();
        return returned;
    }

    public StatementResult withResults(long count, @Nullable Rows rows, @Nullable Rows keys) {
        return new StatementResult(statement, count, rows, keys, warnings);
    }

    public StatementResult withWarnings(@Nullable SQLWarning others) {
        return new StatementResult(statement, count, rows, keys, others);
    }

    @Override
    public void close() throws SQLException {
        statement.close();
    }
}
