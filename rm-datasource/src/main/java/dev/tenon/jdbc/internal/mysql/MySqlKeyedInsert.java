package dev.tenon.jdbc.internal.mysql;

import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.undo.capture.CaptureAttempt;
import dev.tenon.jdbc.internal.undo.capture.CapturedWrite;
import dev.tenon.jdbc.internal.undo.capture.ChangeCollector;
import dev.tenon.jdbc.internal.undo.capture.ImageReader;
import dev.tenon.jdbc.internal.undo.capture.RowConditions;
import dev.tenon.jdbc.internal.undo.capture.StatementResult;
import dev.tenon.jdbc.internal.undo.capture.UnimagedRowsException;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;

/** Inserts and images one row in a single round trip, where the driver allows several statements at once. */
final class MySqlKeyedInsert {
    private MySqlKeyedInsert() {}

    /** @param key expressions that give the row's key once it is inserted */
    static CapturedWrite run(CaptureAttempt attempt, Table table, Sql insert, List<Sql> key) throws SQLException {
        ImageReader images = attempt.images();
        ImageReader.Query image = images.queryWhere(
                table,
                RowConditions.matchesAny(table, ImageReader.ALIAS, table.keyColumns(), List.of(key)),
                true,
                false);
        Statement results = MultiStatements.send(
                attempt, List.of(insert, MultiStatements.showWarnings(), images.sql(table, image)));
        long count = results.getLargeUpdateCount();
        results.getMoreResults();
        SQLWarning warnings = MultiStatements.warnings(results.getResultSet());
        results.getMoreResults();
        List<RowImage> rows = new ArrayList<>();
        images.read(table, image, results.getResultSet(), (row, result) -> rows.add(row));
        if (rows.size() != 1) {
            throw new UnimagedRowsException(table);
        }
        return new ChangeCollector(attempt)
                .addInserted(table, rows)
                .toWrite(new StatementResult(results, count, null, null, warnings));
    }
}
