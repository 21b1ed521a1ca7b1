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
        StatementRequest.Keys keys = attempt.request().keys();
        if (!keys.positions().isEmpty()) {
            throw new StatementRefusedException(
                    "PostgreSQL's driver cannot return generated keys by column index. Name the columns.");
        }
        TokenSpan listed = all.after(all.find(all.from(), "RETURNING") + 1);
        List<Sql> items = new ArrayList<>();
        if (!listed.isEmpty()) {
            items.add(attempt.sql(listed));
        } else if (!keys.names().isEmpty()) {
            keys.names().forEach(name -> items.add(Sql.of(attempt.format().quote(spelling(table, name)))));
        } else if (keys.wanted()) {
            items.add(Sql.of("*"));
        }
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
        StatementResult.Rows shown = new StatementResult.Rows(result, own.size());
        StatementResult visible = listed.isEmpty() || keys.wanted()
                ? written.withResults(rows.size(), null, keys.wanted() ? shown : null)
                : written.withResults(-1, shown, null);
        return new ReturnedColumns(visible, rows);
    }

    /** The driver may be set to leave these names unquoted, and then their case does not matter. */
    private static String spelling(Table table, String column) {
        int position = table.position(column);
        return position < 0 ? column : table.column(position).name();
    }
}
