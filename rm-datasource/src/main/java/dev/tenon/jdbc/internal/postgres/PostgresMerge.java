package dev.tenon.jdbc.internal.postgres;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.Assignment;
import dev.tenon.jdbc.internal.sql.MergeClauses;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.SqlSavepoint;
import dev.tenon.jdbc.internal.undo.capture.CaptureAttempt;
import dev.tenon.jdbc.internal.undo.capture.CapturedWrite;
import dev.tenon.jdbc.internal.undo.capture.ChangeCollector;
import dev.tenon.jdbc.internal.undo.capture.ImageReader;
import dev.tenon.jdbc.internal.undo.capture.StatementResult;
import dev.tenon.jdbc.internal.undo.capture.UnimagedRowsException;
import dev.tenon.jdbc.internal.undo.capture.WriteKind;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Captures a MERGE, which has no RETURNING before version 17. It locks and images the rows that match, and runs the
 * statement in a subtransaction. The rows that it inserted are then those that bear that subtransaction's id.
 */
final class PostgresMerge {
    private static final SqlSavepoint OWN = SqlSavepoint.named("tenon_merge");
    private static final String UNIMAGED = "tenon_unimaged";

    /** A subtransaction holds a lock on its id, and the innermost has the newest. */
    private static final Sql OWN_ID =
            Sql.of("SELECT transactionid::text FROM pg_catalog.pg_locks WHERE pid = pg_backend_pid()"
                    + " AND locktype = 'transactionid' AND mode = 'ExclusiveLock' ORDER BY age(transactionid) LIMIT 1");

    private final CaptureAttempt attempt;
    private final Plan.Insert plan;
    private final MergeClauses merge;
    private final Table table;
    private final String qualifier;
    private final boolean deletes;

    PostgresMerge(CaptureAttempt attempt, Plan.Insert plan) throws SQLException {
        this.attempt = attempt;
        this.plan = plan;
        merge = MergeClauses.of(plan);
        table = attempt.writable(merge.table().name(), WriteKind.of(plan));
        qualifier = merge.table().qualifier();
        deletes = merge.actions().hasAnyWord("DELETE");
    }

    CapturedWrite run() throws SQLException {
        refuseWhatCannotBeFollowed();
        ChangeCollector changes = new ChangeCollector(attempt);
        Sql reach = merge.reachesUnmatchedRows() ? Sql.of("true") : matches();
        List<RowImage> matched =
                read(reach, attempt.format().lockClause(merge.table().label(), deletes));
        for (RowImage row : matched) {
            if (deletes) {
                changes.watchRemoval(table, row);
            } else {
                changes.watchUpdate(table, row, Map.of());
            }
        }
        changes.followForeignKeys();
        List<List<@Nullable ByteString>> keys =
                matched.stream().map(table::keyOf).toList();
        Sql isMatched = attempt.format().matchesAny(table, qualifier, table.keyColumns(), keys);
        attempt.writer().makeRevertible();
        attempt.runner().update(OWN.set());
        StatementResult result = write(isMatched);
        long count = result.affectedRows();
        Sql isWritten = Sql.of(
                qualifier + ".xmin::text = ?",
                count == 0 ? "" : attempt.runner().one(OWN_ID, row -> row.getString(1)));
        attempt.runner().update(OWN.release());
        changes.readAfterImages();
        long deleted =
                deletes ? keys.size() - attempt.images().byKey(table, keys).size() : 0;
        long inserted = count
                - deleted
                - (keys.isEmpty() ? 0 : read(and(isMatched, isWritten), "").size());
        if (inserted > 0) {
            changes.addInserted(
                    table,
                    findInserted(and(isWritten, Sql.of("NOT (").add(isMatched).add(")")), inserted));
        } else if (inserted < 0) {
            throw new UnimagedRowsException(table);
        }
        return changes.toWrite(result);
    }

    private void refuseWhatCannotBeFollowed() throws SQLException {
        if (!table.hasKey()) {
            throw table.writeRefused(
                    "it is a MERGE, and the table has no primary key", "Send an UPDATE and an INSERT.");
        } else if (attempt.isRandom(merge.with())
                || attempt.isRandom(merge.source())
                || attempt.isRandom(merge.condition())) {
            throw table.writeRefused(
                    "its source is not deterministic, so it may match other rows than were imaged",
                    "Give the values as parameters.");
        }
        for (Assignment assignment : deletes ? plan.assignments() : List.<Assignment>of()) {
            int column = table.position(assignment.path().get(0));
            // A row that moved could not be told from one that was deleted.
            if (column >= 0 && ChangeCollector.movesRows(table, column)) {
                throw ChangeCollector.unforeseenKeyChange(table, column);
            }
        }
    }

    /** A first action fails on any row that was not imaged, such as one that another session has just added. */
    private StatementResult write(Sql isMatched) throws SQLException {
        String failure = "CAST(concat('" + UNIMAGED + "', " + qualifier + "."
                + table.columnSql(table.keyColumns().get(0)) + ") AS int) = 0";
        Sql guard =
                Sql.of(" AND CASE WHEN ").add(isMatched).add(" THEN false ELSE " + failure + " END THEN DO NOTHING ");
        Sql statement = attempt.sql(plan.all().before(merge.actions().from()))
                .add(" WHEN MATCHED")
                .add(guard);
        if (merge.reachesUnmatchedRows()) {
            statement.add("WHEN NOT MATCHED BY SOURCE").add(guard);
        }
        statement.add(attempt.sql(merge.actions()));
        try {
            return plan.returnsRows()
                    ? attempt.writer().writeReturning(statement)
                    : attempt.writer().write(statement);
        } catch (SQLException failed) {
            if (!String.valueOf(failed.getMessage()).contains('"' + UNIMAGED)) {
                throw failed;
            }
            attempt.runner().update(OWN.rollback());
            throw new UnimagedRowsException(table);
        }
    }

    /** A new row nearly always meets the statement's own condition. Otherwise it takes a scan to find it. */
    private List<RowImage> findInserted(Sql isInserted, long count) throws SQLException {
        List<RowImage> rows = read(and(isInserted, matches()), "");
        if (rows.size() != count) {
            rows = read(isInserted, "");
        }
        if (rows.size() != count) {
            throw new UnimagedRowsException(table);
        }
        return rows;
    }

    private Sql matches() throws SQLException {
        return Sql.of("EXISTS (SELECT FROM ")
                .add(attempt.sql(merge.source()))
                .add(" WHERE ")
                .add(attempt.sql(merge.condition()))
                .add(")");
    }

    private List<RowImage> read(Sql condition, String lock) throws SQLException {
        Sql rest = Sql.of("FROM ")
                .add(attempt.sql(merge.target()))
                .add(" WHERE ")
                .add(condition)
                .add(attempt.format().limit(attempt.limits().rowsLeft() + 1) + lock);
        List<RowImage> rows = new ArrayList<>();
        attempt.images()
                .read(
                        table,
                        new ImageReader.Query(attempt.sql(merge.with()), List.of(), qualifier, rest, true),
                        (row, at) -> rows.add(row));
        attempt.limits().check(table, rows.size(), 0);
        return rows;
    }

    private static Sql and(Sql one, Sql other) {
        return Sql.join(" AND ", List.of(one, other));
    }
}
