package dev.tenon.jdbc.internal.undo.capture;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.TableRef;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbccommon.internal.sql.Parameter;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The rows that a query with SKIP LOCKED must pass over, although the database has no lock on them. */
public final class SkippedRows {
    private final Plan.LockingRead query;
    private final List<@Nullable Parameter> parameters;
    private final RowFormat format;
    private final Map<TableRef, Table> tables = new HashMap<>();
    private final Map<TableRef, Set<List<@Nullable ByteString>>> keys = new LinkedHashMap<>();

    public SkippedRows(Plan.LockingRead query, List<@Nullable Parameter> parameters, RowFormat format) {
        this.query = query;
        this.parameters = parameters;
        this.format = format;
    }

    /** Returns whether the row is new. */
    public boolean add(LockedRow row) {
        tables.put(row.ref(), row.table());
        return keys.computeIfAbsent(row.ref(), unused -> new LinkedHashSet<>()).add(row.key());
    }

    public int size() {
        return keys.values().stream().mapToInt(Set::size).sum();
    }

    /** The query, or a statement around it, with these rows ruled out in the query's filter. */
    public Sql leftOutOf(TokenSpan statement) throws SQLException {
        return restricted(
                statement,
                Sql.join(" AND ", keys.keySet().stream().map(this::isOtherRow).toList()));
    }

    /** The same, with all rows ruled out but the chosen ones. The query must lock one table. */
    public Sql narrowedTo(List<LockedRow> chosen, TokenSpan statement) throws SQLException {
        TableRef ref = query.tables().get(0);
        Table table = Objects.requireNonNull(tables.get(ref));
        List<List<@Nullable ByteString>> chosenKeys =
                chosen.stream().map(LockedRow::key).toList();
        return restricted(statement, format.matchesAny(table, ref.qualifier(), table.keyColumns(), chosenKeys));
    }

    private Sql restricted(TokenSpan statement, Sql condition) throws SQLException {
        TokenSpan source = query.source();
        int where = source.find(source.from(), "WHERE");
        Sql sql = statement.before(where).toSql(parameters).add(" WHERE ");
        if (where < source.to()) {
            sql.add("(").add(source.after(where + 1).toSql(parameters)).add(") AND ");
        }
        return sql.add(condition).add(" ").add(statement.after(source.to()).toSql(parameters));
    }

    /** The query without these rows, and with another limit in place of its own. */
    public Sql nextRows(int limit) throws SQLException {
        TokenSpan all = query.all();
        int end = all.find(query.source().to(), "LIMIT", "OFFSET", "FETCH", "FOR", "LOCK");
        return leftOutOf(all.before(end))
                .add(format.limit(limit) + " ")
                .add(query.lock().toSql(parameters));
    }

    private Sql isOtherRow(TableRef ref) {
        Table table = Objects.requireNonNull(tables.get(ref));
        List<Integer> columns = table.keyColumns();
        Sql skipped =
                format.matchesAny(table, ref.qualifier(), columns, List.copyOf(Objects.requireNonNull(keys.get(ref))));
        // An outer join may have found no row.
        String absent = ref.qualifier() + "." + table.columnSql(columns.get(0)) + " IS NULL";
        return Sql.of("(NOT (").add(skipped).add(") OR " + absent + ")");
    }
}
