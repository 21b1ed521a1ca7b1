package dev.tenon.jdbc.internal.h2;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.Column;
import dev.tenon.jdbc.internal.schema.Column.Trait;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.Assignment;
import dev.tenon.jdbc.internal.sql.Lexer;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.Plan.Insert.Mode;
import dev.tenon.jdbc.internal.sql.SqlSavepoint;
import dev.tenon.jdbc.internal.sql.StatementRefusedException;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbc.internal.sql.Volatility;
import dev.tenon.jdbc.internal.undo.capture.CaptureAttempt;
import dev.tenon.jdbc.internal.undo.capture.CapturedWrite;
import dev.tenon.jdbc.internal.undo.capture.ChangeCollector;
import dev.tenon.jdbc.internal.undo.capture.ReturnedInserts;
import dev.tenon.jdbc.internal.undo.capture.RowConditions;
import dev.tenon.jdbc.internal.undo.capture.StatementRequest;
import dev.tenon.jdbc.internal.undo.capture.StatementResult;
import dev.tenon.jdbc.internal.undo.capture.WriteKind;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Captures an INSERT, a REPLACE or a MERGE. H2 gives any columns of each row that it wrote as generated keys. */
final class H2Insert {
    private static final SqlSavepoint REHEARSAL = SqlSavepoint.named("tenon_rehearsal");

    /** A write that has run, with the keys of its rows. */
    private record Written(StatementResult result, List<List<@Nullable ByteString>> keys) {}

    private final CaptureAttempt attempt;
    private final Plan.Insert plan;
    private final Table table;

    H2Insert(CaptureAttempt attempt, Plan.Insert plan) throws SQLException {
        this.attempt = attempt;
        this.plan = plan;
        if (plan.mode() == Mode.MERGE_USING && plan.all().hasAnyWord("DELETE")) {
            throw new StatementRefusedException(
                    "MERGE", "the rows that its DELETE removes cannot be imaged", "Send the DELETE on its own.");
        }
        table = attempt.writable(plan.table().name(), WriteKind.of(plan));
    }

    CapturedWrite run() throws SQLException {
        String bound = ReturnedInserts.limitRows(attempt, plan, table);
        boolean overwrites = plan.mode() != Mode.INSERT;
        if (overwrites && !table.hasKey()) {
            throw table.writeRefused(
                    "it may overwrite rows, and the table has no primary key", "Send an UPDATE and an INSERT.");
        } else if (overwrites && attempt.transaction().hasUnrecordedWrites()) {
            throw table.writeRefused(
                    "its local transaction began before the global one, so the rows that it overwrites are not known",
                    "Commit the local transaction first.");
        } else if (overwrites) {
            attempt.writer().makeRevertible();
        }
        Written written = plan.mode() == Mode.UPSERT
                ? upsert()
                : insertOrMerge(attempt.sql(plan.all()).add(bound));
        List<List<@Nullable ByteString>> keys = written.keys;
        attempt.limits().check(table, keys.size(), 0);
        ChangeCollector changes = new ChangeCollector(attempt);
        if (!table.hasKey()) {
            for (List<@Nullable ByteString> values : keys) {
                changes.add(table, null, attempt.images().imageOf(table, values));
            }
            return changes.toWrite(written.result);
        }
        attempt.tables().imageAfterWrite(plan, table, current -> {
            Collection<RowImage> rows = ReturnedInserts.reread(attempt, current, keys);
            Map<List<@Nullable ByteString>, RowImage> former =
                    overwrites ? H2BeforeImages.of(attempt, current, keys) : Map.of();
            for (RowImage row : rows) {
                changes.add(current, former.get(current.keyOf(row)), row);
            }
        });
        return changes.toWrite(written.result);
    }

    private Written insertOrMerge(Sql sql) throws SQLException {
        List<List<@Nullable ByteString>> overwritten = mayChangeKeys() ? rehearse(sql) : List.of();
        Written written = write(sql);
        if (!new HashSet<>(written.keys).containsAll(overwritten)) {
            throw ChangeCollector.unforeseenKeyChange(table, table.keyColumns().get(0));
        }
        return written;
    }

    private Written upsert() throws SQLException {
        UpsertedKeyTracker tracker = new UpsertedKeyTracker(attempt, table);
        Written inserted = write(tracker.trackingStatement(plan));
        Set<List<@Nullable ByteString>> keys = new LinkedHashSet<>(inserted.keys);
        Set<List<@Nullable ByteString>> updated = new LinkedHashSet<>(tracker.keys());
        if (mayChangeKeys() && !(Collections.disjoint(keys, updated) && allStillExist(updated))) {
            throw ChangeCollector.unforeseenKeyChange(table, table.keyColumns().get(0));
        }
        keys.addAll(updated);
        return new Written(inserted.result, List.copyOf(keys));
    }

    private boolean allStillExist(Set<List<@Nullable ByteString>> keys) throws SQLException {
        return attempt.images().byKey(table, List.copyOf(keys)).keySet().equals(keys);
    }

    /** The keys of its rows come back behind the generated keys that the application asked for. */
    private Written write(Sql sql) throws SQLException {
        List<String> columns = new ArrayList<>(requestedKeys());
        int first = columns.size() + 1;
        table.keyColumns().forEach(column -> columns.add(table.column(column).name()));
        StatementResult sent = attempt.writer().write(sql, new StatementRequest.Keys(true, columns, List.of()));
        ResultSet result = Objects.requireNonNull(sent.keys()).set();
        Collection<List<@Nullable ByteString>> keys = table.hasKey() ? new LinkedHashSet<>() : new ArrayList<>();
        while (result.next()) {
            keys.add(attempt.format().key(table, result, first));
        }
        // With no column to show, the driver shows no row.
        if (first > 1) {
            result.beforeFirst();
        }
        StatementResult.Rows asked = attempt.request().keys().wanted()
                ? new StatementResult.Rows(result, table.keyColumns().size())
                : null;
        return new Written(sent.withResults(sent.count(), null, asked), List.copyOf(keys));
    }

    private List<String> requestedKeys() throws SQLException {
        StatementRequest.Keys asked = attempt.request().keys();
        List<String> names = new ArrayList<>(asked.names());
        for (int position : asked.positions()) {
            if (position < 1 || position > table.columns().size()) {
                throw new SQLException("The table " + table + " has no column number " + position + ".", "42S22");
            }
            names.add(table.column(position - 1).name());
        }
        if (asked.wanted() && names.isEmpty()) {
            for (int i = 0; i < table.columns().size(); i++) {
                Column column = table.column(i);
                if ((table.hasKey() && table.keyColumns().contains(i))
                        || column.is(Trait.AUTO_INCREMENT)
                        || isComputed(column)) {
                    names.add(column.name());
                }
            }
        }
        return names;
    }

    /** H2 counts a column among the generated keys unless its default is a constant. */
    private boolean isComputed(Column column) {
        TokenSpan value =
                Lexer.read(column.defaultValue(), plan.all().syntax(), false).all();
        return column.is(Trait.GENERATED)
                || Volatility.usesClock(value)
                || Volatility.isRandom(value)
                || value.hasAnyWord("CURRENT_USER", "USER", "SESSION_USER");
    }

    private boolean mayChangeKeys() {
        Stream<String> assigned = plan.assignments().stream().map(Assignment::lastName);
        if (plan.mode() == Mode.MERGE_BY_KEY && !plan.mergeKey().isEmpty()) {
            List<String> written = plan.columns().isEmpty()
                    ? table.columns().stream().map(Column::name).toList()
                    : plan.columns();
            assigned = written.stream().filter(column -> !plan.mergeKey().contains(column));
        }
        return assigned.anyMatch(column -> table.keyColumns().contains(table.position(column)));
    }

    /** The keys that the overwritten rows have now. Afterwards, a row whose key changed would look like a new one. */
    private List<List<@Nullable ByteString>> rehearse(Sql write) throws SQLException {
        SqlRunner runner = attempt.runner();
        Sql columns = Sql.join(", ", RowConditions.names(table, "", table.keyColumns()));
        Sql query = Sql.of("SELECT ")
                .add(columns)
                .add(" FROM OLD TABLE (")
                .add(write)
                .add(")");
        runner.update(REHEARSAL.set());
        List<List<@Nullable ByteString>> keys =
                runner.list(query, result -> attempt.format().key(table, result, 1));
        runner.update(REHEARSAL.rollback());
        return keys;
    }
}
