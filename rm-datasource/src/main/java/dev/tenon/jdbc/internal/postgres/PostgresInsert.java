package dev.tenon.jdbc.internal.postgres;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.StaleTableMetadataException;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.Plan.Insert.Mode;
import dev.tenon.jdbc.internal.sql.SqlSavepoint;
import dev.tenon.jdbc.internal.sql.StatementRefusedException;
import dev.tenon.jdbc.internal.undo.capture.CaptureAttempt;
import dev.tenon.jdbc.internal.undo.capture.CapturedWrite;
import dev.tenon.jdbc.internal.undo.capture.ChangeCollector;
import dev.tenon.jdbc.internal.undo.capture.ReturnedInserts;
import dev.tenon.jdbc.internal.undo.capture.StatementResult;
import dev.tenon.jdbc.internal.undo.capture.UnimagedRowsException;
import dev.tenon.jdbc.internal.undo.capture.WriteKind;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Captures an INSERT through RETURNING. */
final class PostgresInsert {
    private static final OverwrittenRow OVERWRITTEN = new OverwrittenRow("tenon.overwritten");
    private static final SqlSavepoint REHEARSAL = SqlSavepoint.named("tenon_rehearsal");

    private final CaptureAttempt attempt;
    private final PostgresRowFormat format;
    private final Plan.Insert plan;
    private final Table table;
    private final boolean upsert;

    PostgresInsert(CaptureAttempt attempt, PostgresRowFormat format, Plan.Insert plan) throws SQLException {
        if (plan.mode() != Mode.INSERT && plan.mode() != Mode.UPSERT) {
            throw new StatementRefusedException(
                    plan.head().word(plan.head().from()),
                    "PostgreSQL has no such statement",
                    "Use INSERT ... ON CONFLICT, or MERGE ... USING.");
        }
        this.attempt = attempt;
        this.format = format;
        this.plan = plan;
        table = attempt.writable(plan.table().name(), WriteKind.of(plan));
        upsert = plan.mode() == Mode.UPSERT;
    }

    CapturedWrite run() throws SQLException {
        Sql write = statement();
        boolean mayMove = assignedColumns().anyMatch(column -> column >= 0 && ChangeCollector.movesRows(table, column));
        if (mayMove) {
            attempt.writer().makeRevertible();
            attempt.runner().update(REHEARSAL.set());
        }
        CapturedWrite written = write(write);
        ChangeCollector changes = new ChangeCollector(attempt);
        StatementResult result = written.result();
        if (mayMove
                && written.changes().stream().anyMatch(change -> !moves(change).isEmpty())) {
            attempt.runner().update(REHEARSAL.rollback());
            attempt.writer().forgetWrite();
            result = writeFollowingMoves(write, written.changes(), changes);
        } else {
            for (RowChange change : written.changes()) {
                changes.add(change.table(), change.before(), change.after());
            }
        }
        if (mayMove) {
            attempt.runner().update(REHEARSAL.release());
        }
        return changes.toWrite(result);
    }

    private Sql statement() throws SQLException {
        String bound = ReturnedInserts.limitRows(attempt, plan, table);
        return upsert
                ? OVERWRITTEN.inUpsert(
                        attempt, plan, format.image(table, plan.table().qualifier()))
                : attempt.sql(ReturnedColumns.withoutReturning(plan.all())).add(bound);
    }

    /** Its changes are those that RETURNING shows, not yet checked and without cascades. */
    private CapturedWrite write(Sql write) throws SQLException {
        if (upsert && table.hasAcceptedTriggers()) {
            // A trigger can cancel an update, whose image is then left behind.
            attempt.runner().query(Sql.of("SELECT " + OVERWRITTEN.forget()), result -> true);
        }
        String image = format.image(table, plan.table().qualifier());
        ReturnedColumns returned = ReturnedColumns.run(
                attempt, table, write, plan.all(), upsert ? List.of(image, OVERWRITTEN.recall()) : List.of(image));
        List<List<String>> rows = returned.rows();
        List<RowChange> changes = new ArrayList<>(rows.size());
        attempt.tables().imageAfterWrite(plan, table, current -> {
            if (!rows.isEmpty() && !format.hasShapeOf(current, rows.get(0).get(0))) {
                throw new StaleTableMetadataException(current);
            }
            changes.clear();
            int forms = table.lockForms().size();
            for (List<String> row : rows) {
                RowImage after = format.row(current, row.get(0), forms);
                RowImage before = upsert && !row.get(1).isEmpty() ? format.row(current, row.get(1), forms) : null;
                boolean leftBehind = before != null
                        && table.hasAcceptedTriggers()
                        && table.hasKey()
                        && assignedColumns().noneMatch(table.keyColumns()::contains)
                        && !current.keyOf(before).equals(current.keyOf(after));
                changes.add(new RowChange(current, leftBehind ? null : before, after));
            }
            if (!format.image(current, plan.table().qualifier()).equals(image)) {
                imageAgain(current, changes);
            }
        });
        return new CapturedWrite(returned.result(), changes);
    }

    /** The table has changed so that its images are made differently. Only new rows can still be imaged. */
    private void imageAgain(Table current, List<RowChange> changes) throws SQLException {
        if (!current.hasKey() || changes.stream().anyMatch(RowChange::isUpdate)) {
            throw new StaleTableMetadataException(current);
        }
        List<List<@Nullable ByteString>> keys =
                changes.stream().map(RowChange::lastImage).map(current::keyOf).toList();
        changes.clear();
        ReturnedInserts.reread(attempt, current, keys).forEach(row -> changes.add(new RowChange(current, null, row)));
    }

    /** Runs it again, now that the rehearsal has shown which keys change and so which rows their cascades reach. */
    private StatementResult writeFollowingMoves(Sql write, List<RowChange> rehearsed, ChangeCollector changes)
            throws SQLException {
        Table current = rehearsed.get(0).table();
        Map<List<@Nullable ByteString>, RowChange> updates = new LinkedHashMap<>();
        for (RowChange change : rehearsed) {
            if (change.before() != null) {
                updates.put(current.keyOf(change.before()), change);
            }
        }
        Map<List<@Nullable ByteString>, RowImage> locked =
                attempt.images().byKey(current, List.copyOf(updates.keySet()));
        for (RowImage row : locked.values()) {
            RowChange update = updates.get(current.keyOf(row));
            changes.watchUpdate(current, row, update == null ? Map.of() : moves(update));
        }
        changes.followForeignKeys();
        CapturedWrite written = write(write);
        for (RowChange change : written.changes()) {
            if (change.before() == null) {
                changes.add(current, null, change.after());
            } else if (!locked.containsKey(current.keyOf(change.before()))) {
                throw new UnimagedRowsException(current);
            }
        }
        changes.readAfterImages();
        return written.result();
    }

    private IntStream assignedColumns() {
        return plan.assignments().stream()
                .mapToInt(assignment -> table.position(assignment.path().get(0)));
    }

    private static Map<Integer, @Nullable ByteString> moves(RowChange change) {
        Map<Integer, @Nullable ByteString> moves = new HashMap<>();
        int columns = change.isUpdate() ? change.table().columns().size() : 0;
        for (int column = 0; column < columns; column++) {
            if (change.changed(column) && ChangeCollector.movesRows(change.table(), column)) {
                moves.put(column, change.lastImage().value(column));
            }
        }
        return moves;
    }
}
