package dev.tenon.jdbc.internal.mysql;

import dev.tenon.jdbc.internal.capture.Conditions;
import dev.tenon.jdbc.internal.capture.Execution;
import dev.tenon.jdbc.internal.capture.Images;
import dev.tenon.jdbc.internal.capture.Outcome;
import dev.tenon.jdbc.internal.capture.Unaccounted;
import dev.tenon.jdbc.internal.schema.Row;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.Sql;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;

/** Inserts and images one row in a single round trip, where the driver allows several statements at once. */
final class KeyedInsert {
    private KeyedInsert() {}

    /** @param key expressions that give the row's key once it is inserted */
    static void run(Execution execution, Table table, Sql insert, List<Sql> key) throws SQLException {
        Images images = execution.images();
        Images.Query image = images.queryWhere(
                table, Conditions.among(table, Images.ALIAS, table.keyColumns(), List.of(key)), true, false);
        Statement results = execution.writeScript(List.of(insert, Scripts.showWarnings(), images.sql(table, image)));
        long count = results.getLargeUpdateCount();
        results.getMoreResults();
        SQLWarning warnings = Scripts.warnings(results.getResultSet());
        results.getMoreResults();
        List<Row> rows = new ArrayList<>();
        images.read(table, image, results.getResultSet(), (row, result) -> rows.add(row));
        if (rows.size() != 1) {
            throw new Unaccounted(table);
        }
        execution.changes().add(table, null, rows.get(0));
        execution.show(new Outcome(results, count, null, null, warnings));
    }
}
