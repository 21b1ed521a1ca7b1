package dev.tenon.jdbc.internal.mysql;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.StaleTableMetadataException;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.Plan.Insert.Mode;
import dev.tenon.jdbc.internal.undo.capture.CaptureAttempt;
import dev.tenon.jdbc.internal.undo.capture.CapturedWrite;
import dev.tenon.jdbc.internal.undo.capture.ChangeCollector;
import dev.tenon.jdbc.internal.undo.capture.ImageReader;
import dev.tenon.jdbc.internal.undo.capture.StatementResult;
import dev.tenon.jdbc.internal.undo.capture.UnimagedRowsException;
import dev.tenon.jdbc.internal.undo.capture.WriteKind;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Captures INSERT, its IGNORE and ON DUPLICATE KEY forms, and REPLACE. */
final class MySqlInsert {
    private static final int DUPLICATE_ENTRY = 1062;
    private static final int OUT_OF_RANGE = 1690;

    private final CaptureAttempt attempt;
    private final Plan.Insert plan;
    private final ServerTraits server;
    private final ChangeCollector changes;

    MySqlInsert(CaptureAttempt attempt, Plan.Insert plan, ServerTraits server) {
        this.attempt = attempt;
        this.plan = plan;
        this.server = server;
        changes = new ChangeCollector(attempt);
    }

    CapturedWrite run() throws SQLException {
        Table table = attempt.writable(plan.table().name(), WriteKind.of(plan));
        MappedInsert insertion = MappedInsert.of(attempt, plan, table);
        if (insertion == null) {
            throw columnMismatch(table);
        }
        attempt.limits().check(table, plan.rows().size(), 0);
        if (!table.hasKey()) {
            return new KeylessInsert(insertion, server).run();
        }
        return plan.query().isEmpty() ? insertValues(insertion) : insertQuery(insertion);
    }

    /** The statement does not fit the table's description. Either that is old, or the server's own error says why. */
    private SQLException columnMismatch(Table table) throws SQLException {
        if (attempt.tables().describeAgain()) {
            return new StaleTableMetadataException(table);
        }
        attempt.writer().makeRevertible();
        attempt.writer().write(attempt.sql(plan.all()));
        return new UnimagedRowsException(table);
    }

    private CapturedWrite insertValues(MappedInsert insertion) throws SQLException {
        ValuesRowSource source = new ValuesRowSource(attempt, insertion);
        source.compute();
        // A trigger may change a key, and the row with the given key would then be taken for the new one.
        List<List<Sql>> keys = insertion.keysMayDiffer() ? null : source.insertedKeys();
        if (keys != null && insertion.isPlain()) {
            if (keys.size() > 1 || !source.isConstant()) {
                attempt.writer().makeRevertible();
            } else if (server.takesReturning()
                    && !plan.returnsRows()
                    && !attempt.request().keys().wanted()) {
                return insertReturning(source, keys);
            } else if (!attempt.missedRowsBefore()) {
                // A script that finds no row cannot see that the table has changed, so a retry does without one.
                SingleRowScript script = SingleRowScript.of(attempt, server, plan, insertion.table());
                if (script != null) {
                    return script.insert(source.statement(), keys.get(0));
                }
            }
            return imageInserted(source.write(source.statement()), source, keys);
        }
        attempt.writer().makeRevertible();
        List<RowImage> candidates = source.candidates();
        KeyCollisions collisions = new KeyCollisions(insertion, candidates);
        if (keys != null && plan.mode() != Mode.INSERT) {
            StatementResult inserted = tryAsPlainInsert(source, collisions);
            if (inserted != null) {
                return imageInserted(inserted, source, keys);
            }
        }
        return writeAndCompare(source, candidates, collisions);
    }

    /** MariaDB returns the row as it has stored it, and the result's shape shows whether the table has changed. */
    private CapturedWrite insertReturning(ValuesRowSource source, List<List<Sql>> keys) throws SQLException {
        Table table = source.table;
        String qualifier = attempt.format().quote(table.name().name());
        ImageReader.Query image = new ImageReader.Query(new Sql(), List.of(), qualifier, new Sql(), false);
        Sql insert = source.statement().add(" RETURNING ").add(attempt.images().selectList(table, image));
        SingleRowScript script =
                SingleRowScript.startsTransaction(attempt) ? SingleRowScript.of(attempt, server, plan, table) : null;
        List<RowImage> rows = new ArrayList<>();
        StatementResult written;
        if (script == null) {
            written = attempt.writer().writeReturningImage(insert);
            readUnlessStale(table, image, written.resultSet(), rows);
        } else {
            ScriptResults results = script.send(insert);
            readUnlessStale(table, image, results.nextRows(), rows);
            written = results.finish();
        }
        StatementResult result = written.withResults(1, null, null);
        return rows.size() == 1
                ? changes.addInserted(table, rows).toWrite(result)
                : imageInserted(result, source, keys);
    }

    private void readUnlessStale(Table table, ImageReader.Query image, ResultSet result, List<RowImage> rows)
            throws SQLException {
        try {
            attempt.images().read(table, image, result, (row, at) -> rows.add(row));
        } catch (StaleTableMetadataException stale) {
            rows.clear();
        }
    }

    private CapturedWrite insertQuery(MappedInsert insertion) throws SQLException {
        int numbered = insertion.autoIncrementColumn();
        boolean allNumbered =
                insertion.isPlain() && numbered >= 0 && !insertion.columns().contains(numbered);
        try (QueryRowSource source = new QueryRowSource(insertion, plan.mode() == Mode.INSERT || locksGaps())) {
            List<RowImage> candidates = allNumbered ? List.of() : source.candidates();
            attempt.writer().makeRevertible();
            try {
                return writeAndCompare(source, candidates, new KeyCollisions(insertion, candidates));
            } catch (SQLException e) {
                boolean hidesTables = source.isCopied() && !plan.assignments().isEmpty();
                if (e.getErrorCode() != RowSource.UNKNOWN_COLUMN || !hidesTables) {
                    throw e;
                }
                throw source.table.writeRefused(
                        "its query is not deterministic, and ON DUPLICATE KEY UPDATE reads that query's tables",
                        "Refer to the new row as VALUES(column).");
            }
        }
    }

    /**
     * Tries an upsert that seems to meet no row as one that may only insert. Locking rows that are not there would take
     * gap locks, on which two upserts of different keys deadlock.
     *
     * @return null if it wrote nothing
     */
    private @Nullable StatementResult tryAsPlainInsert(ValuesRowSource source, KeyCollisions collisions)
            throws SQLException {
        if (plan.ignore() || plan.returnsRows() || !collisions.seemAbsent()) {
            return null;
        }
        try {
            return source.write(source.failingOnCollision());
        } catch (SQLException e) {
            if (e.getErrorCode() != DUPLICATE_ENTRY && e.getErrorCode() != OUT_OF_RANGE) {
                throw e;
            }
            attempt.writer().forgetWrite();
            return null;
        }
    }

    private CapturedWrite imageInserted(StatementResult result, ValuesRowSource source, List<List<Sql>> keys)
            throws SQLException {
        attempt.tables().imageAfterWrite(plan, source.table, table -> {
            List<List<Sql>> current = keys;
            if (!table.definition().equals(source.table.definition())) {
                MappedInsert again = source.isConstant() ? MappedInsert.of(attempt, plan, table) : null;
                ValuesRowSource rows = again == null ? null : new ValuesRowSource(attempt, again);
                current = rows == null || !rows.isConstant() ? null : rows.insertedKeys();
            }
            List<RowImage> rows = current == null ? List.of() : ValuesRowSource.find(attempt, table, current);
            if (rows.size() != keys.size()) {
                throw new UnimagedRowsException(table);
            }
            changes.addInserted(table, rows);
        });
        return changes.toWrite(result);
    }

    /** Compares the rows that match the candidates before and after the statement. */
    private CapturedWrite writeAndCompare(RowSource source, List<RowImage> candidates, KeyCollisions collisions)
            throws SQLException {
        MappedInsert insertion = source.insertion;
        Table table = insertion.table();
        boolean single = candidates.size() == 1;
        // The count of such a statement tells whether the rows that are found afterwards are new.
        boolean countSuffices = plan.mode() == Mode.INSERT && !insertion.keysMayDiffer() && (single || !plan.ignore());
        Map<List<@Nullable ByteString>, RowImage> existing = countSuffices ? new LinkedHashMap<>() : collisions.lock();
        Set<List<@Nullable ByteString>> old = new HashSet<>(existing.keySet());
        UpsertKeyChanges upsert = new UpsertKeyChanges(insertion);
        for (RowImage row : existing.values()) {
            if (plan.mode() == Mode.REPLACE) {
                changes.watchRemoval(table, row);
            } else if (plan.mode() == Mode.UPSERT) {
                Map<Integer, @Nullable ByteString> moves =
                        upsert.moves(single && existing.size() == 1 ? candidates.get(0) : null);
                changes.watchUpdate(table, row, moves);
                old.add(table.keyOf(row.with(moves)));
            }
        }
        changes.followForeignKeys();
        StatementResult result = source.write(source.statement());
        long count = result.affectedRows();
        changes.readAfterImages();
        boolean insertedNone =
                plan.mode() == Mode.INSERT ? count == 0 : single && plan.mode() == Mode.UPSERT && !old.isEmpty();
        Map<List<@Nullable ByteString>, RowImage> inserted = insertedNone ? new LinkedHashMap<>() : collisions.lock();
        List<RowImage> reached = new ArrayList<>(existing.values());
        reached.addAll(inserted.values());
        int stillThere = (int) old.stream().filter(inserted::containsKey).count();
        inserted.keySet().removeAll(old);
        if (!insertedNone) {
            new AutoIncrementRows(insertion, collisions)
                    .addTo(inserted, old, candidates, count, upsert.movesUniqueValues());
        }
        boolean accounted = plan.mode() == Mode.INSERT
                ? inserted.size() == count && (plan.ignore() || candidates.isEmpty() || candidates.size() == count)
                : (count == 0 || !old.isEmpty() || !inserted.isEmpty())
                        && (plan.ignore()
                                || collisions.foundForEachCandidate(
                                        reached, plan.mode() == Mode.REPLACE || upsert.movesUniqueValues()))
                        && (plan.mode() != Mode.REPLACE
                                || count <= replaceCount(candidates.size(), old.size(), stillThere + inserted.size()))
                        && candidates.stream().noneMatch(insertion::offersRefusedNull)
                        && source.isUnchanged()
                        && ((single && collisions.lookups() == 1 && !old.isEmpty())
                                || locksGaps()
                                || !collisions.anyCommittedOtherThan(old));
        if (!accounted) {
            throw new UnimagedRowsException(table);
        }
        changes.addInserted(table, inserted.values());
        if (plan.mode() == Mode.INSERT && plan.ignore()) {
            // A row that made the statement skip one must not be another transaction's undecided insert.
            for (RowImage row : (countSuffices && count == 0 ? collisions.lock() : existing).values()) {
                changes.add(table, row, row);
            }
        }
        return changes.toWrite(result);
    }

    /** REPLACE counts each row that it inserts or deletes. A higher count shows that it deleted one unseen. */
    private static long replaceCount(long offered, long rowsBefore, long rowsAfter) {
        return offered + (rowsBefore + offered - rowsAfter);
    }

    /** Whether a locking read keeps others from adding rows that it would have found. */
    private boolean locksGaps() throws SQLException {
        return !attempt.session().hasChangedSettings()
                && attempt.runner().connection().getTransactionIsolation() >= Connection.TRANSACTION_REPEATABLE_READ;
    }
}
