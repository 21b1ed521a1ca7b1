package dev.tenon.jdbc.internal.undo.capture;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.SimpleHasher;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Builds the conditions that find rows by value. */
public final class RowConditions {
    private static final int FEW_VALUES = 100;
    private static final int SHORT_VALUE_BYTES = 256;

    private RowConditions() {}

    /** A condition that these rows meet, and few others. An index on any of the columns can serve it. */
    public static Sql around(
            RowFormat format, Table table, String qualifier, List<Integer> columns, List<RowImage> rows) {
        Map<Integer, Set<@Nullable ByteString>> usable = new LinkedHashMap<>();
        for (int column : columns) {
            Set<@Nullable ByteString> values = new LinkedHashSet<>();
            rows.forEach(row -> values.add(row.value(column)));
            // The types that can be hashed are those whose equality is known.
            if (table.column(column).hasher() != SimpleHasher.NONE
                    && values.stream().allMatch(value -> value == null || value.size() <= SHORT_VALUE_BYTES)) {
                usable.put(column, values);
            }
        }
        int most = usable.values().stream().mapToInt(Set::size).max().orElse(0);
        List<Sql> terms = new ArrayList<>(List.of(Sql.of("1 = 1")));
        for (Map.Entry<Integer, Set<@Nullable ByteString>> column : usable.entrySet()) {
            int size = column.getValue().size();
            if (size <= FEW_VALUES || size == most) {
                most = size == most ? -1 : most;
                terms.add(isAmong(format, table, qualifier, column.getKey(), column.getValue()));
            }
        }
        return Sql.join(" AND ", terms);
    }

    /** These columns equal one of these tuples of expressions. */
    public static Sql matchesAny(Table table, String qualifier, List<Integer> columns, List<List<Sql>> tuples) {
        if (tuples.isEmpty()) {
            return Sql.of("1 = 0");
        }
        List<Sql> names = names(table, qualifier, columns);
        if (tuples.size() == 1) {
            for (int i = 0; i < names.size(); i++) {
                names.get(i).add(" = ").add(tuples.get(0).get(i));
            }
            return Sql.join(" AND ", names);
        }
        return tuple(names)
                .add(" IN ")
                .add(Sql.list(tuples.stream().map(RowConditions::tuple).toList()));
    }

    public static List<Sql> names(Table table, String qualifier, List<Integer> columns) {
        String prefix = qualifier.isEmpty() ? "" : qualifier + ".";
        return columns.stream()
                .map(column -> Sql.of(prefix + table.columnSql(column)))
                .toList();
    }

    /** Consecutive views of a list, each of at most this size. */
    public static <T> List<List<T>> chunks(List<T> all, int size) {
        List<List<T>> chunks = new ArrayList<>();
        for (int start = 0; start < all.size(); start += size) {
            chunks.add(all.subList(start, Math.min(all.size(), start + size)));
        }
        return chunks;
    }

    private static Sql isAmong(
            RowFormat format, Table table, String qualifier, int column, Set<@Nullable ByteString> values) {
        List<List<@Nullable ByteString>> tuples = new ArrayList<>();
        values.stream().filter(Objects::nonNull).forEach(value -> tuples.add(Collections.singletonList(value)));
        Sql among = Sql.of("(").add(format.matchesAny(table, qualifier, List.of(column), tuples));
        if (tuples.size() < values.size()) {
            among.add(" OR ")
                    .add(names(table, qualifier, List.of(column)).get(0))
                    .add(" IS NULL");
        }
        return among.add(")");
    }

    private static Sql tuple(List<Sql> items) {
        return items.size() == 1 ? items.get(0) : Sql.list(items);
    }
}
