package dev.tenon.jdbc.internal.read;

import dev.tenon.jdbc.internal.schema.SimpleHasher;
import dev.tenon.jdbc.internal.schema.ValueHasher;
import dev.tenon.jdbccommon.internal.proxy.JdbcProxy;
import dev.tenon.jdbccommon.internal.sql.Parameter;
import dev.tenon.proto.internal.Wire;
import java.lang.reflect.Method;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Reads a joined table by the keys in the rows that the application steps through, in place of reading it whole.
 *
 * <p>A read by a row's key covers every row of the table that could have joined that row's parent. What is left are the
 * parent's rows that the result does not show. They need no read if the table is neutral, or if the parent has a single
 * row and it was shown. Otherwise {@link TableUse#others} covers them.
 */
final class JoinedRows {
    /** With more keys, a table is read as if there were no result to look at. */
    private static final int MAX_KEYS = 300;

    private static final Set<String> MOVES = Set.of(
            "first",
            "last",
            "absolute",
            "relative",
            "previous",
            "afterLast",
            "isBeforeFirst",
            "isLast",
            "isAfterLast",
            "refreshRow");

    /** One table that is still narrowed. */
    private static final class Narrowed {
        final JoinKey key;
        final Wire.Read all;
        final Set<Integer> seen = new HashSet<>();

        /** Null once it has been added. */
        Wire.@Nullable Read others;

        Narrowed(JoinKey key, List<@Nullable Parameter> parameters) {
            this.key = key;
            all = key.use().all(parameters).build();
            others = key.use().others(parameters).build();
        }
    }

    private final List<Narrowed> tables = new ArrayList<>();
    private final int resultColumns;
    private final Consumer<Wire.Read.Builder> reads;
    private boolean hadRow;

    /** The latest result, and its one proxy. */
    private @Nullable ResultSet watched;

    private @Nullable ResultSet proxy;

    JoinedRows(ReadPlan plan, List<@Nullable Parameter> parameters, Consumer<Wire.Read.Builder> reads) {
        this.reads = reads;
        resultColumns = plan.resultColumns();
        for (JoinKey key : plan.joinKeys()) {
            Narrowed table = new Narrowed(key, parameters);
            tables.add(table);
            if (!key.isNeutral() && !key.parent().isSingle(parameters)) {
                addOthers(table);
            }
        }
    }

    ResultSet watch(ResultSet rows) {
        ResultSet known = proxy != null && rows.equals(watched) ? proxy : newProxy(rows);
        watched = rows;
        proxy = known;
        return known;
    }

    private ResultSet newProxy(ResultSet rows) {
        return JdbcProxy.proxy(ResultSet.class, new JdbcProxy<>(rows) {
            @Override
            protected @Nullable Object handle(Method method, Object[] arguments) throws SQLException {
                if (method.getName().equals("next")) {
                    return next(target);
                } else if (MOVES.contains(method.getName())) {
                    widen();
                }
                return forward(method, arguments);
            }

            @Override
            protected void onUnwrap() {
                widen();
            }
        });
    }

    private boolean next(ResultSet rows) throws SQLException {
        boolean hasRow;
        try {
            hasRow = rows.next();
        } catch (SQLException | RuntimeException e) {
            widen();
            throw e;
        }
        if (hasRow && !tables.isEmpty()) {
            readKeys(rows);
        } else if (!hadRow) {
            tables.stream().filter(table -> !table.key.isNeutral()).forEach(this::addOthers);
        }
        hadRow |= hasRow;
        return hasRow;
    }

    private void readKeys(ResultSet rows) {
        try {
            if (!hadRow && resultColumns > 0 && !isAsPlanned(rows.getMetaData())) {
                widen();
            }
            for (int i = tables.size() - 1; i >= 0; i--) {
                if (!readKey(tables.get(i), rows)) {
                    reads.accept(tables.remove(i).all.toBuilder());
                }
            }
        } catch (SQLException | RuntimeException unreadable) {
            widen();
        }
    }

    /** Returns false if the table cannot be narrowed any longer. */
    private boolean readKey(Narrowed table, ResultSet rows) throws SQLException {
        JoinKey key = table.key;
        Object value = rows.getObject(key.resultColumn());
        if (value == null) {
            if (key.nullMayHideRow() || !key.isNeutral()) {
                addOthers(table);
            }
            // A driver may return null for a zero date.
            return key.column().hasher() != SimpleHasher.DATE;
        }
        int hash = key.column().hasher().ofObject(value);
        if (hash != ValueHasher.UNKNOWN && table.seen.add(hash)) {
            reads.accept(table.all.toBuilder()
                    .addEqualities(TableUse.equality(key.column().nameHash(), List.of(hash))));
        }
        return hash != ValueHasher.UNKNOWN && table.seen.size() <= MAX_KEYS;
    }

    /** A star may stand for other columns than the tables were described with. */
    private boolean isAsPlanned(ResultSetMetaData result) throws SQLException {
        boolean same = result.getColumnCount() == resultColumns;
        for (Narrowed table : tables) {
            JoinKey key = table.key;
            same = same
                    && (key.label().isEmpty()
                            || key.label().equalsIgnoreCase(result.getColumnLabel(key.resultColumn())));
        }
        return same;
    }

    private void addOthers(Narrowed table) {
        if (table.others != null) {
            reads.accept(table.others.toBuilder());
            table.others = null;
        }
    }

    private void widen() {
        tables.forEach(table -> reads.accept(table.all.toBuilder()));
        tables.clear();
    }
}
