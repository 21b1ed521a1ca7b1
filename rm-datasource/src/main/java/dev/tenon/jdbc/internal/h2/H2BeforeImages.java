package dev.tenon.jdbc.internal.h2;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.undo.capture.CaptureAttempt;
import dev.tenon.jdbc.internal.undo.capture.ImageReader;
import dev.tenon.jdbc.internal.undo.capture.RowFormat;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Finds what rows were before the statement that has just written them. The write holds their locks, so each was either
 * as an earlier statement of this local transaction left it, or as other sessions still see it.
 */
final class H2BeforeImages {
    private H2BeforeImages() {}

    /** By key. A row that the statement inserted is missing. */
    static Map<List<@Nullable ByteString>, RowImage> of(
            CaptureAttempt attempt, Table table, List<List<@Nullable ByteString>> keys) throws SQLException {
        Map<List<@Nullable ByteString>, RowImage> rows = committed(attempt, table, keys);
        // One statement may free a key and fill it again, in either order, so arrivals and departures are counted.
        Map<List<@Nullable ByteString>, Integer> holders = new HashMap<>();
        keys.forEach(key -> holders.put(key, rows.containsKey(key) ? 1 : 0));
        for (RowChange change : attempt.transaction().earlierChanges()) {
            if (change.table().name().equals(table.name())) {
                RowImage before = change.before();
                RowImage after = change.after();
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

    private static Map<List<@Nullable ByteString>, RowImage> committed(
            CaptureAttempt attempt, Table table, List<List<@Nullable ByteString>> keys) throws SQLException {
        RowFormat format = attempt.format();
        Map<List<@Nullable ByteString>, RowImage> rows = new HashMap<>();
        for (Sql condition : attempt.images().conditions(table, table.keyColumns(), keys)) {
            Sql query = Sql.of("SELECT " + format.image(table, ImageReader.ALIAS) + " ")
                    .add(ImageReader.fromWhere(table, condition));
            rows.putAll(table.byKey(
                    attempt.session().otherSessions().readCommitted(query, result -> format.row(table, result, 1))));
        }
        return rows;
    }
}
