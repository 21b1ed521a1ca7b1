package dev.tenon.jdbc.internal.h2;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.capture.Conditions;
import dev.tenon.jdbc.internal.capture.Execution;
import dev.tenon.jdbc.internal.capture.Images;
import dev.tenon.jdbc.internal.capture.RowFormat;
import dev.tenon.jdbc.internal.schema.Row;
import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.Sql;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Finds what rows were before the statement that has just written them. The write holds their locks, so each was either
 * as an earlier statement of this local transaction left it, or as other sessions still see it.
 */
final class FormerRows {
    private FormerRows() {}

    /** By key. A row that the statement inserted is missing. */
    static Map<List<@Nullable ByteString>, Row> of(
            Execution execution, Table table, List<List<@Nullable ByteString>> keys) throws SQLException {
        Map<List<@Nullable ByteString>, Row> rows = committed(execution, table, keys);
        // One statement may free a key and fill it again, in either order, so arrivals and departures are counted.
        Map<List<@Nullable ByteString>, Integer> holders = new HashMap<>();
        keys.forEach(key -> holders.put(key, rows.containsKey(key) ? 1 : 0));
        for (RowChange change : execution.surroundings().earlierChanges()) {
            if (change.table().name().equals(table.name())) {
                Row before = change.before();
                Row after = change.after();
                if (before != null) {
                    holders.computeIfPresent(table.keyOf(before), (key, count) -> count - 1);
                }
                if (after != null && holders.computeIfPresent(table.keyOf(after), (key, count) -> count + 1) != null) {
                    rows.put(table.keyOf(after), after);
                }
            }
        }
        rows.keySet().removeIf(key -> holders.getOrDefault(key, 0) <= 0);
        return rows;
    }

    private static Map<List<@Nullable ByteString>, Row> committed(
            Execution execution, Table table, List<List<@Nullable ByteString>> keys) throws SQLException {
        RowFormat format = execution.format();
        Map<List<@Nullable ByteString>, Row> rows = new HashMap<>();
        for (List<List<@Nullable ByteString>> chunk : Conditions.chunks(keys, Images.KEYS_PER_QUERY)) {
            Sql query = Sql.of("SELECT " + format.image(table, Images.ALIAS))
                    .add(" FROM " + table.sql() + " " + Images.ALIAS + " WHERE ")
                    .add(format.among(table, Images.ALIAS, table.keyColumns(), chunk));
            for (Row row : execution.surroundings().readCommitted(query, result -> format.row(table, result, 1))) {
                rows.put(table.keyOf(row), row);
            }
        }
        return rows;
    }
}
