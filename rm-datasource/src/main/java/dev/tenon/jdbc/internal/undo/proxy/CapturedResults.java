package dev.tenon.jdbc.internal.undo.proxy;

import dev.tenon.jdbc.internal.undo.capture.StatementResult;
import dev.tenon.jdbccommon.internal.proxy.ResultSetProxy;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The results of an execution that Tenon ran in the application's place, as its statement reports them. */
final class CapturedResults {
    private final List<StatementResult> results;
    private final @Nullable ResultSet keys;
    private @Nullable ResultSet rows;
    private @Nullable SQLWarning warnings;
    private long count;

    CapturedResults(UndoConnection connection, Statement statement, List<StatementResult> results) {
        this.results = results;
        List<StatementResult.Rows> keyParts = new ArrayList<>();
        count = -1;
        for (StatementResult result : results) {
            if (result.keys() != null) {
                keyParts.add(result.keys());
            }
            count = result.count();
            warnings = result.warnings();
            rows = result.rows() == null ? null : CapturedRows.of(connection, statement, List.of(result.rows()));
        }
        keys = keyParts.isEmpty() ? null : CapturedRows.of(connection, statement, keyParts);
    }

    @Nullable
    ResultSet rows() {
        return rows;
    }

    long count() {
        return count;
    }

    /** The keys. If none were asked for, what the driver makes of that. */
    @Nullable
    ResultSet keys(UndoConnection connection, Statement statement) throws SQLException {
        if (keys != null || results.isEmpty()) {
            return keys;
        }
        Statement last = results.get(results.size() - 1).statement();
        return new ResultSetProxy(connection, statement, last.getGeneratedKeys()).proxy();
    }

    @Nullable
    SQLWarning warnings() {
        return warnings;
    }

    void clearWarnings() {
        warnings = null;
    }

    /** Moves past the one result. */
    void advance(boolean keepOpen) throws SQLException {
        if (rows != null && !keepOpen) {
            rows.close();
        }
        rows = null;
        count = -1;
    }

    void close() throws SQLException {
        for (StatementResult result : results) {
            result.close();
        }
    }
}
