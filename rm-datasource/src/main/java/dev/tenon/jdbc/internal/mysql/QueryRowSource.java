package dev.tenon.jdbc.internal.mysql;

import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.sql.Plan.Insert.Mode;
import dev.tenon.jdbc.internal.sql.ReferencedNames;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbc.internal.sql.Volatility;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Rows from a query. The query is run once more, before the statement, with the shared locks that the statement would
 * take. If it might then answer otherwise, its rows go through a temporary table.
 */
final class QueryRowSource extends RowSource implements AutoCloseable {
    private static final Set<Integer> ACCESS_DENIED = Set.of(1044, 1142);

    private final String copy;
    private final boolean locksGaps;
    private List<RowImage> candidates = List.of();

    private boolean copied;

    /** Without gap locks, rows may join the query's result between two runs. */
    QueryRowSource(MappedInsert insertion, boolean locksGaps) {
        super(insertion.attempt(), insertion);
        this.locksGaps = locksGaps;
        copy = attempt.format().quote(table.name().schema()) + ".tenon_rows";
    }

    @Override
    List<RowImage> candidates() throws SQLException {
        if (!addedColumns.isEmpty() || mayVary()) {
            copy();
        }
        candidates = read();
        return candidates;
    }

    @Override
    Sql statement() throws SQLException {
        return copied
                ? head(false)
                        .add("SELECT " + copiedFields() + " FROM " + copy + " ORDER BY tenon_number ")
                        .add(attempt.sql(plan.tail()))
                : attempt.sql(plan.all());
    }

    /** A plain insert's count tells as much. */
    @Override
    boolean isUnchanged() throws SQLException {
        return copied
                || locksGaps
                || plan.mode() == Mode.INSERT
                || new HashSet<>(read()).equals(new HashSet<>(candidates));
    }

    @Override
    public void close() throws SQLException {
        if (copied) {
            drop();
        }
    }

    /** Whether the copy hides the query's tables from ON DUPLICATE KEY UPDATE. */
    boolean isCopied() {
        return copied;
    }

    private boolean mayVary() throws SQLException {
        TokenSpan query = plan.query();
        // A stored function or a view can hide its randomness. A plain insert's count then shows it in the first try.
        if (attempt.missedRowsBefore() || Volatility.isRandom(query) || clockDecidesKeys(query)) {
            return true;
        }
        String target = table.name().name();
        boolean readsTarget = plan.referencedNames().relations().stream()
                .anyMatch(name -> name.name().equalsIgnoreCase(target));
        // The parts of such a union take no lock, so they would be read from an older snapshot than the write's.
        boolean readsSnapshot = query.hasAnyWord("WITH") && query.hasAnyWord("UNION", "INTERSECT", "EXCEPT");
        return plan.mode() != Mode.INSERT
                && (query.hasAnyWord("LIMIT", "FETCH")
                        || (!locksGaps && readsTarget)
                        || readsSnapshot
                        || attempt.session().reachesStoredCode(ReferencedNames.of(query)));
    }

    private boolean clockDecidesKeys(TokenSpan query) {
        int fromAt = query.find(query.from(), "FROM");
        List<TokenSpan> items = query.part(query.from() + 1, fromAt).split(",");
        if (!query.startsWith("SELECT")
                || items.size() != insertion.columns().size()
                || query.find(query.from(), "UNION") < query.to()) {
            return Volatility.usesClock(query);
        }
        return Volatility.usesClock(query.after(fromAt))
                || keyColumns.stream()
                        .map(insertion.columns()::indexOf)
                        .anyMatch(index -> index >= 0 && Volatility.usesClock(items.get(index)));
    }

    private void copy() throws SQLException {
        // The server may insist on a primary key. AUTO_INCREMENT would change the session's LAST_INSERT_ID.
        Sql create = Sql.of("CREATE TEMPORARY TABLE " + copy + " (tenon_number BIGINT PRIMARY KEY) ENGINE = InnoDB AS ")
                .add(named())
                .add(" SELECT ROW_NUMBER() OVER () AS tenon_number, tenon_source.*");
        addedColumns.forEach(column -> create.add(", " + insertion.defaultOf(column) + " AS " + field(column)));
        try {
            drop();
            warnings = attempt.runner().warningsOf(create.add(" FROM tenon_source"));
            copied = true;
        } catch (SQLException e) {
            if (!ACCESS_DENIED.contains(e.getErrorCode())) {
                throw e;
            }
            throw table.writeRefused(
                    "its query is not deterministic, and its rows could not be set aside (" + e.getMessage() + ")",
                    "Grant this user CREATE TEMPORARY TABLES.");
        }
    }

    private List<RowImage> read() throws SQLException {
        List<Sql> items = new ArrayList<>();
        for (int column : keyColumns) {
            boolean given = insertion.columns().contains(column) || addedColumns.contains(column);
            items.add(insertion.stored(column, Sql.of(given ? field(column) : insertion.defaultOf(column))));
        }
        Sql query = (copied ? new Sql() : named())
                .add(" SELECT ")
                .add(Sql.join(", ", items))
                .add(" FROM " + (copied ? copy : "tenon_source"))
                .add(attempt.format().limit(attempt.limits().rowsLeft() + 1))
                .add(MySqlRowFormat.SHARE_LOCK);
        List<RowImage> rows = attempt.runner().list(query, result -> candidate(result, 1));
        attempt.limits().check(table, rows.size(), 0);
        return rows;
    }

    /** The query, with a name for each of its columns. */
    private Sql named() throws SQLException {
        TokenSpan query = plan.query();
        Sql body = query.startsWith("TABLE")
                ? Sql.of("SELECT * FROM ")
                        .add(attempt.sql(query.after(query.from() + 1)))
                        .add(MySqlRowFormat.SHARE_LOCK)
                : new LockedSubqueries(attempt.request().parameters(), attempt.format()).query(query);
        String fields = insertion.columns().stream().map(QueryRowSource::field).collect(Collectors.joining(", "));
        return Sql.of("WITH tenon_source (" + fields + ") AS (").add(body).add(")");
    }

    private String copiedFields() {
        return Stream.concat(insertion.columns().stream(), addedColumns.stream())
                .map(QueryRowSource::field)
                .collect(Collectors.joining(", "));
    }

    private void drop() throws SQLException {
        attempt.runner().update("DROP TEMPORARY TABLE IF EXISTS " + copy);
    }

    private static String field(int column) {
        return "tenon_" + column;
    }
}
