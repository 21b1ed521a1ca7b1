package dev.tenon.jdbc.internal.postgres;

import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.StatementRefusedException;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbc.internal.undo.capture.CaptureAttempt;
import dev.tenon.jdbc.internal.undo.capture.StatementRequest;
import dev.tenon.jdbc.internal.undo.capture.StatementResult;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/**
 * What a write returned in columns of Tenon's own.
 *
 * @param result what the driver would have shown the application without them
 * @param rows for each row written, the text of those columns; empty for NULL
 */
record ReturnedColumns(StatementResult result, List<List<String>> rows) {
    /**
     * Runs a write.
     *
     * @param write the statement without its RETURNING clause
     * @param all the application's statement, which may have one
     */
    static ReturnedColumns run(CaptureAttempt attempt, Table table, Sql write, TokenSpan all, List<String> own)
            throws SQLException {
        List<Sql> items = askedFor(attempt, table, all);
        own.forEach(item -> items.add(Sql.of(item)));
        StatementResult written = attempt.writer()
                .writeReturning(new Sql().add(write).add(" RETURNING ").add(Sql.join(", ", items)));
        ResultSet result = written.resultSet();
        int first = result.getMetaData().getColumnCount() - own.size() + 1;
        List<List<String>> rows = new ArrayList<>();
        while (result.next()) {
            rows.add(SqlRunner.texts(result, first, own.size()));
        }
        attempt.limits().check(table, rows.size(), 0);
        result.beforeFirst();
        return new ReturnedColumns(shown(attempt, all, written, own.size(), rows.size()), rows);
    }

    static TokenSpan withoutReturning(TokenSpan write) {
        return write.before(write.find(write.from(), "RETURNING"));
    }

    /** The items after the write's RETURNING; empty if it has none. */
    static TokenSpan listed(TokenSpan write) {
        return write.after(write.find(write.from(), "RETURNING") + 1);
    }

    /** What the driver would have the write return. */
    static List<Sql> askedFor(CaptureAttempt attempt, Table table, TokenSpan write) throws SQLException {
        StatementRequest.Keys keys = attempt.request().keys();
        if (!keys.positions().isEmpty()) {
            throw new StatementRefusedException(
                    "PostgreSQL's driver cannot return generated keys by column index. Name the columns.");
        }
        List<Sql> items = new ArrayList<>();
        if (!listed(write).isEmpty()) {
            items.add(attempt.sql(listed(write)));
        } else if (!keys.names().isEmpty()) {
            keys.names().forEach(name -> items.add(Sql.of(attempt.format().quote(spelling(table, name)))));
        } else if (keys.wanted()) {
            items.add(Sql.of("*"));
        }
        return items;
    }

    /** What the driver would have made of rows that start with the items that were {@link #askedFor}. */
    static StatementResult shown(
            CaptureAttempt attempt, TokenSpan write, StatementResult written, int hiddenColumns, long count) {
        StatementResult.Rows shown = new StatementResult.Rows(written.resultSet(), hiddenColumns);
        boolean asKeys = attempt.request().keys().wanted();
        return listed(write).isEmpty() || asKeys
                ? written.withResults(count, null, asKeys ? shown : null)
                : written.withResults(-1, shown, null);
    }

    /** The driver may be set to leave these names unquoted, and then their case does not matter. */
    private static String spelling(Table table, String column) {
        int position = table.position(column);
        return position < 0 ? column : table.column(position).name();
    }
}
