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
    private final List<StatementResult> outcomes;
    private final @Nullable ResultSet keys;
    private @Nullable ResultSet rows;
    private @Nullable SQLWarning warnings;
    private long count;

    CapturedResults(UndoConnection connection, Statement statement, List<StatementResult> outcomes) {
        this.outcomes = outcomes;
        List<StatementResult.Rows> keyParts = new ArrayList<>();
        count = -1;
        for (StatementResult outcome : outcomes) {
            if (outcome.keys() != null) {
                keyParts.add(outcome.keys());
            }
            count = outcome.count();
            warnings = outcome.warnings();
            rows = outcome.rows() == null ? null : CapturedRows.of(connection, statement, List.of(outcome.rows()));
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
        if (keys != null || outcomes.isEmpty()) {
            return keys;
        }
        return new ResultSetProxy(
                        connection,
                        statement,
                        outcomes.get(outcomes.size() - 1).statement().getGeneratedKeys())
                .proxy();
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
        for (StatementResult outcome : outcomes) {
            outcome.close();
        }
    }
}
