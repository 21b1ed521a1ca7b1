package dev.tenon.jdbc.internal.undo.capture;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.Column;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.StaleTableMetadataException;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads and locks row images. A read without a lock could see, or start, an old snapshot. */
public final class ImageReader {
    /** The alias of the table in a lookup. */
    public static final String ALIAS = "tenon_row";

    /** MariaDB turns a longer IN list into a subquery, and then scans. */
    public static final int KEYS_PER_QUERY = 500;

    /** Takes each row, with the result still on it. */
    public interface Sink {
        void accept(RowImage row, ResultSet result) throws SQLException;
    }

    /**
     * The parts of a query around its image.
     *
     * @param leading select items that come first
     * @param rest from the keyword FROM on
     * @param unbounded whether it may find any number of rows
     */
    public record Query(Sql with, List<Sql> leading, String qualifier, Sql rest, boolean unbounded) {}

    private final SqlRunner runner;
    private final RowFormat format;
    private final BranchLimits limits;
    private final @Nullable String namespace;
    private boolean checksShapes = true;

    /** The namespace is that in which the application's names were resolved, or null if no query depends on it. */
    public ImageReader(SqlRunner runner, RowFormat format, BranchLimits limits, @Nullable String namespace) {
        this.runner = runner;
        this.format = format;
        this.limits = limits;
        this.namespace = format.namespaceProbe().isEmpty() ? null : namespace;
    }

    /** For when a result's metadata differs from the description although the table has not changed. */
    public void skipShapeChecks() {
        checksShapes = false;
    }

    public void read(Table table, Query query, Sink sink) throws SQLException {
        runner.query(sql(table, query), query.unbounded() ? format.streamingFetchSize() : 0, result -> {
            read(table, query, result, sink);
            return true;
        });
    }

    public Sql sql(Table table, Query query) {
        return new Sql()
                .add(query.with())
                .add(" SELECT ")
                .add(selectList(table, query))
                .add(" ")
                .add(query.rest());
    }

    /** The items of {@link #sql}, which can also follow RETURNING. */
    public Sql selectList(Table table, Query query) {
        Sql sql = new Sql();
        query.leading().forEach(item -> sql.add(item).add(", "));
        if (namespace != null) {
            sql.add(format.namespaceProbe()).add(", ");
        }
        return sql.add(format.image(table, query.qualifier()));
    }

    /** Reads the result of {@link #sql}. */
    public void read(Table table, Query query, ResultSet result, Sink sink) throws SQLException {
        int first = query.leading().size() + (namespace == null ? 1 : 2);
        for (boolean checked = false; result.next(); checked = true) {
            if (!checked) {
                requireSameShape(table, result, first);
            }
            sink.accept(format.row(table, result, first), result);
        }
    }

    /** The image of a row with these values, whether or not the table has one. */
    public RowImage imageOf(Table table, List<@Nullable ByteString> values) throws SQLException {
        if (table.lockForms().isEmpty()) {
            return new RowImage(values, List.of());
        }
        List<Sql> columns = new ArrayList<>();
        for (int i = 0; i < values.size(); i++) {
            Column column = table.column(i);
            columns.add(Sql.fill(column.castTemplate(), format.literalOrNull(column, values.get(i)))
                    .add(" AS " + table.columnSql(i)));
        }
        Sql query = Sql.of("SELECT " + String.join(", ", table.lockForms()).replace(Sql.HOLE, ALIAS) + " FROM (SELECT ")
                .add(Sql.join(", ", columns))
                .add(") " + ALIAS + format.noLimit());
        return runner.one(query, result -> {
            List<@Nullable ByteString> forms = new ArrayList<>();
            while (forms.size() < table.lockForms().size()) {
                forms.add(RowImage.utf8(result.getString(forms.size() + 1)));
            }
            return new RowImage(values, forms);
        });
    }

    /** The rows with these keys, by key. */
    public Map<List<@Nullable ByteString>, RowImage> byKey(Table table, List<List<@Nullable ByteString>> keys)
            throws SQLException {
        return byKey(table, keys, false);
    }

    /** The same, locked as by {@link RowFormat#lockClause}. */
    public Map<List<@Nullable ByteString>, RowImage> byKey(
            Table table, List<List<@Nullable ByteString>> keys, boolean removing) throws SQLException {
        Map<List<@Nullable ByteString>, RowImage> rows = new LinkedHashMap<>();
        for (RowImage row : lookUp(table, table.keyColumns(), keys, removing)) {
            RowImage twin = rows.put(table.keyOf(row), row);
            if (twin != null && !twin.equals(row)) {
                // The primary key has been widened.
                throw new StaleTableMetadataException(table);
            }
        }
        return rows;
    }

    /** The rows whose columns hold one of these tuples. */
    public List<RowImage> lookUp(
            Table table, List<Integer> columns, List<List<@Nullable ByteString>> tuples, boolean removing)
            throws SQLException {
        return where(table, conditions(table, columns, tuples), columns.equals(table.keyColumns()), removing);
    }

    /** Like {@link #lookUp} with no lock, which would need the right to write. Only for READ COMMITTED. */
    public List<RowImage> lookUpUnlocked(Table table, List<Integer> columns, List<List<@Nullable ByteString>> tuples)
            throws SQLException {
        List<RowImage> rows = new ArrayList<>();
        for (Sql condition : conditions(table, columns, tuples)) {
            rows.addAll(matching(table, condition));
        }
        return rows;
    }

    /** The rows that meet a condition on {@link #ALIAS}. It adds no lock and no limit, but either may follow it. */
    public List<RowImage> matching(Table table, Sql condition) throws SQLException {
        List<RowImage> rows = new ArrayList<>();
        Query query = new Query(new Sql(), List.of(), ALIAS, fromWhere(table, condition), true);
        read(table, query, (row, result) -> rows.add(row));
        return rows;
    }

    public static Sql fromWhere(Table table, Sql condition) {
        return Sql.of("FROM " + table.sql() + " " + ALIAS + " WHERE ").add(condition);
    }

    /** Conditions on {@link #ALIAS} that between them find these tuples, each short enough for one query. */
    public List<Sql> conditions(Table table, List<Integer> columns, List<List<@Nullable ByteString>> tuples) {
        List<List<@Nullable ByteString>> distinct = tuples.stream()
                .filter(tuple -> !tuple.contains(null))
                .distinct()
                .toList();
        return RowConditions.chunks(distinct, KEYS_PER_QUERY).stream()
                .map(chunk -> format.matchesAny(table, ALIAS, columns, chunk))
                .toList();
    }

    /** The rows that meet each condition in turn. Conditions name the table by {@link #ALIAS}. */
    public List<RowImage> where(Table table, List<Sql> conditions, boolean byKey, boolean removing)
            throws SQLException {
        List<RowImage> rows = new ArrayList<>();
        long[] bytes = {0};
        for (Sql condition : conditions) {
            read(table, queryWhere(table, condition, byKey, removing), (row, result) -> {
                rows.add(row);
                bytes[0] += row.bytes();
                limits.check(table, rows.size(), bytes[0]);
            });
        }
        return rows;
    }

    /** The query that {@link #where} runs for one condition. */
    public Query queryWhere(Table table, Sql condition, boolean byKey, boolean removing) {
        Sql rest = Sql.of("FROM " + table.sql() + " " + ALIAS + (byKey ? format.keyHint(table) : "") + " WHERE ")
                .add(condition)
                .add(byKey ? format.noLimit() : format.limit(limits.rowsLeft() + 1))
                .add(format.lockClause(ALIAS, removing));
        return new Query(new Sql(), List.of(), ALIAS, rest, !byKey);
    }

    private void requireSameShape(Table table, ResultSet result, int first) throws SQLException {
        if ((namespace != null && !namespace.equals(SqlRunner.text(result, first - 1)))
                || (checksShapes && !format.hasShapeOf(table, result, first))) {
            throw new StaleTableMetadataException(table);
        }
    }
}
