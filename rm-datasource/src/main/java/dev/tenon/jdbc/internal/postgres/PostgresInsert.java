package dev.tenon.jdbc.internal.postgres;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.Plan.Insert.Mode;
import dev.tenon.jdbc.internal.sql.QualifiedName;
import dev.tenon.jdbc.internal.sql.StatementRefusedException;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbc.internal.undo.capture.ChangeCollector;
import dev.tenon.jdbc.internal.undo.capture.Execution;
import dev.tenon.jdbc.internal.undo.capture.ReturnedInserts;
import dev.tenon.jdbc.internal.undo.capture.StaleTableMetadataException;
import dev.tenon.jdbc.internal.undo.capture.UnimagedRowsException;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Captures an INSERT through RETURNING. For ON CONFLICT DO UPDATE, the clause's own filter sees each locked row just
 * before it changes, and leaves its image in a setting for RETURNING to pick up.
 */
final class PostgresInsert {
    private static final String FORGET = "set_config('tenon.overwritten', '', true)";
    private static final String RECALL = "current_setting('tenon.overwritten', true) || " + FORGET;
    private static final String REHEARSAL = "SAVEPOINT tenon_rehearsal";

    private final Execution execution;
    private final PostgresRowFormat format;
    private final Plan.Insert plan;
    private final QualifiedName name;
    private final Table table;
    private final boolean upsert;

    PostgresInsert(Execution execution, PostgresRowFormat format, Plan.Insert plan) throws SQLException {
        if (plan.mode() != Mode.INSERT && plan.mode() != Mode.UPSERT) {
            throw new StatementRefusedException(
                    plan.head().word(plan.head().from()),
                    "PostgreSQL does not tell which rows it changes",
                    "Use INSERT ... ON CONFLICT, or UPDATE ... FROM.");
        }
        this.execution = execution;
        this.format = format;
        this.plan = plan;
        name = Objects.requireNonNull(plan.table().name());
        table = execution.writable(name, "INSERT");
        upsert = plan.mode() == Mode.UPSERT;
    }

    void run() throws SQLException {
        Sql write = statement();
        boolean mayMove = plan.assignments().stream()
                .map(assignment -> table.position(assignment.path().get(0)))
                .anyMatch(column -> column >= 0 && ChangeCollector.movesRows(table, column));
        if (mayMove) {
            execution.protect();
            execution.statements().update(REHEARSAL);
        }
        List<RowChange> changes = write(write);
        if (mayMove && changes.stream().anyMatch(change -> !moves(change).isEmpty())) {
            execution.statements().update("ROLLBACK TO " + REHEARSAL);
            execution.wroteNothing();
            writeFollowingMoves(write, changes);
        } else {
            for (RowChange change : changes) {
                execution.changes().add(change.table(), change.before(), change.after());
            }
        }
        if (mayMove) {
            execution.statements().update("RELEASE " + REHEARSAL);
        }
    }

    private Sql statement() throws SQLException {
        TokenSpan all = plan.all();
        TokenSpan body = all.before(all.find(all.from(), "RETURNING"));
        String bound = ReturnedInserts.bound(execution, plan, table);
        if (!upsert) {
            return execution.sql(body).add(bound);
        }
        String keep = "set_config('tenon.overwritten', "
                + format.image(table, plan.table().qualifier()) + ", true) IS NOT NULL";
        if (plan.condition().isEmpty()) {
            return execution.sql(body).add(" WHERE " + keep);
        }
        return execution
                .sql(body.before(plan.condition().from()))
                .add(" CASE WHEN ")
                .add(execution.sql(plan.condition()))
                .add(" THEN " + keep + " ELSE false END");
    }

    private List<RowChange> write(Sql write) throws SQLException {
        boolean hasTriggers = !table.definition().triggers().isEmpty();
        if (upsert && hasTriggers) {
            // A trigger can cancel an update, whose image is then left behind.
            execution.statements().query(Sql.of("SELECT " + FORGET), result -> true);
        }
        String image = format.image(table, plan.table().qualifier());
        List<List<String>> rows = ReturnedColumns.run(
                        execution, table, write, plan.all(), upsert ? List.of(image, RECALL) : List.of(image))
                .rows();
        List<RowChange> changes = new ArrayList<>(rows.size());
        execution.afterWrite(name, table, current -> {
            if (!rows.isEmpty() && !format.fits(current, rows.get(0).get(0))) {
                throw new StaleTableMetadataException(current);
            }
            changes.clear();
            int forms = table.forms().size();
            for (List<String> row : rows) {
                RowImage after = format.row(current, row.get(0), forms);
                RowImage before = upsert && !row.get(1).isEmpty() ? format.row(current, row.get(1), forms) : null;
                boolean leftBehind = before != null
                        && hasTriggers
                        && !assignsKey()
                        && !current.keyOf(before).equals(current.keyOf(after));
                changes.add(new RowChange(current, leftBehind ? null : before, after));
            }
            if (!format.image(current, plan.table().qualifier()).equals(image)) {
                imageAgain(current, changes);
            }
        });
        return changes;
    }

    /** The table has changed so that its images are made differently. Only new rows can still be imaged. */
    private void imageAgain(Table current, List<RowChange> changes) throws SQLException {
        if (changes.stream().anyMatch(RowChange::isUpdate)) {
            throw new StaleTableMetadataException(current);
        }
        List<List<@Nullable ByteString>> keys = changes.stream()
                .map(change -> current.keyOf(Objects.requireNonNull(change.after())))
                .toList();
        changes.clear();
        ReturnedInserts.reread(execution, current, keys).forEach(row -> changes.add(new RowChange(current, null, row)));
    }

    /** Runs it again, now that the rehearsal has shown which keys change and so which rows their cascades reach. */
    private void writeFollowingMoves(Sql write, List<RowChange> rehearsed) throws SQLException {
        Table current = rehearsed.get(0).table();
        Map<List<@Nullable ByteString>, RowChange> updates = new LinkedHashMap<>();
        for (RowChange change : rehearsed) {
            if (change.before() != null) {
                updates.put(current.keyOf(change.before()), change);
            }
        }
        Map<List<@Nullable ByteString>, RowImage> locked =
                execution.images().byKey(current, List.copyOf(updates.keySet()));
        for (RowImage row : locked.values()) {
            RowChange update = updates.get(current.keyOf(row));
            execution.changes().watchUpdate(current, row, update == null ? Map.of() : moves(update));
        }
        execution.changes().followForeignKeys();
        for (RowChange change : write(write)) {
            if (change.before() == null) {
                execution.changes().add(current, null, change.after());
            } else if (!locked.containsKey(current.keyOf(change.before()))) {
                throw new UnimagedRowsException(current);
            }
        }
        execution.changes().settle();
    }

    private boolean assignsKey() {
        return plan.assignments().stream()
                .anyMatch(assignment -> table.keyColumns()
                        .contains(table.position(assignment.path().get(0))));
    }

    private static Map<Integer, @Nullable ByteString> moves(RowChange change) {
        Map<Integer, @Nullable ByteString> moves = new HashMap<>();
        for (int column = 0;
                change.isUpdate() && column < change.table().columns().size();
                column++) {
            if (change.changed(column) && ChangeCollector.movesRows(change.table(), column)) {
                moves.put(column, Objects.requireNonNull(change.after()).value(column));
            }
        }
        return moves;
    }
}
