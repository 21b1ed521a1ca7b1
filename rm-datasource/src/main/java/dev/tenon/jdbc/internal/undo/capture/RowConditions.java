package dev.tenon.jdbc.internal.undo.capture;

import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.util.ArrayList;
import java.util.List;

/** Builds the conditions that find rows by value. */
public final class RowConditions {
    private RowConditions() {}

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

    private static Sql tuple(List<Sql> items) {
        return items.size() == 1 ? items.get(0) : Sql.list(items);
    }
}
