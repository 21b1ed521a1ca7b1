package dev.tenon.jdbc.internal.undo.proxy;

import dev.tenon.jdbc.internal.undo.capture.StatementResult;
import dev.tenon.jdbccommon.internal.proxy.DriverCall;
import dev.tenon.jdbccommon.internal.proxy.ResultSetProxy;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The results of an execution that Tenon ran in the application's place, as its statement reports them. */
final class CapturedResults {
    private final UndoConnection connection;
    private final Statement statement;
    private final List<StatementResult> results;
    private final Iterator<StatementResult> coming;
    private final @Nullable ResultSet keys;
    private @Nullable ResultSet rows;
    private @Nullable SQLWarning warnings;
    private long count;

    /** @param shown those of the results that the application steps through */
    CapturedResults(
            UndoConnection connection,
            Statement statement,
            List<StatementResult> results,
            List<StatementResult> shown) {
        this.connection = connection;
        this.statement = statement;
        this.results = results;
        coming = shown.iterator();
        List<StatementResult.Rows> keyParts = new ArrayList<>();
        for (StatementResult result : results) {
            if (result.keys() != null) {
                keyParts.add(result.keys());
            }
            warnings = result.warnings();
        }
        keys = keyParts.isEmpty() ? null : CapturedRows.of(connection, statement, keyParts);
        showNext();
    }

    /** What the application's call of execute, or of one of its relatives, returns. */
    @Nullable
    Object returnValueOf(String methodName) {
        return switch (methodName) {
            case "execute" -> rows != null;
            case "executeQuery" -> rows;
            case "executeUpdate" -> (int) Math.max(0, count);
            default -> Math.max(0, count);
        };
    }

    /** Answers a call about the results of an open statement. Any other goes on. */
    @Nullable
    Object answer(String methodName, Object[] arguments, DriverCall otherwise) throws SQLException {
        return switch (methodName) {
            case "getResultSet" -> rows;
            case "getGeneratedKeys" -> keys();
            case "getUpdateCount" -> (int) count;
            case "getLargeUpdateCount" -> count;
            case "getWarnings" -> warnings;
            case "getMoreResults" ->
                advance(arguments.length > 0 && arguments[0].equals(Statement.KEEP_CURRENT_RESULT));
            default -> otherwise.make();
        };
    }

    /** The keys. If none were asked for, what the driver makes of that. */
    private @Nullable ResultSet keys() throws SQLException {
        if (keys != null || results.isEmpty()) {
            return keys;
        }
        Statement last = results.get(results.size() - 1).statement();
        return new ResultSetProxy(connection, statement, last.getGeneratedKeys()).proxy();
    }

    void clearWarnings() {
        warnings = null;
    }

    private boolean advance(boolean keepOpen) throws SQLException {
        if (rows != null && !keepOpen) {
            rows.close();
        }
        showNext();
        return rows != null;
    }

    private void showNext() {
        StatementResult next = coming.hasNext() ? coming.next() : null;
        count = next == null ? -1 : next.count();
        rows = next == null || next.rows() == null
                ? null
                : CapturedRows.of(connection, statement, List.of(next.rows()));
    }

    void close() throws SQLException {
        for (StatementResult result : results) {
            result.close();
        }
    }
}
