package dev.tenon.jdbc.internal.undo.restore;

import com.google.protobuf.ByteString;
import dev.tenon.client.internal.OrphanFinder;
import dev.tenon.jdbc.internal.pool.PhaseTwoConnections;
import dev.tenon.jdbc.internal.undo.capture.DatabaseModel;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Undo;
import dev.tenon.proto.internal.Wire;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** One database's undo records, for an operator. */
public record UndoOrphans(DatabaseModel database, UndoLog undoLog, PhaseTwoConnections connections)
        implements OrphanFinder {
    private static final int XIDS_PER_PAGE = 2_000;

    @Override
    public Page scan(String after) throws SQLException {
        List<String> xids = inTransaction(runner -> undoLog.xidsAfter(runner, after, XIDS_PER_PAGE));
        return new Page(
                xids.stream().flatMap(UndoOrphans::parse).toList(),
                xids.size() < XIDS_PER_PAGE ? "" : xids.get(xids.size() - 1));
    }

    @Override
    public List<Wire.Orphan> describe(List<RawXid> xids, int bytesEach) throws SQLException {
        return inTransaction(runner -> {
            List<Wire.Orphan> orphans = new ArrayList<>();
            for (Map.Entry<RawXid, List<Long>> transaction :
                    undoLog.branchesOf(runner, xids).entrySet()) {
                OrphanSummary summary = new OrphanSummary(transaction.getKey(), undoLog.schema(), bytesEach);
                for (long branchId : oldestFirst(runner, transaction.getValue())) {
                    summary.add(undoLog.read(runner, branchId));
                }
                orphans.add(summary.build());
            }
            return orphans;
        });
    }

    /** All of the transaction's records go in one local transaction, or none does. */
    @Override
    public void settle(RawXid xid, boolean commit) throws SQLException {
        inTransaction(runner -> {
            database.dialect().restore().prepareTransaction(runner);
            List<Long> branchIds = undoLog.branchesOf(runner, List.of(xid)).getOrDefault(xid, List.of());
            if (branchIds.isEmpty() || !undoLog.lock(runner, branchIds)) {
                throw new SQLException("Its undo records are gone. Someone else has settled them.");
            }
            if (!commit) {
                undo(runner, oldestFirst(runner, branchIds));
            }
            undoLog.remove(runner, branchIds);
            return true;
        });
    }

    /**
     * Only the coordinator knew the order of the branches for certain. So one that does not fit the rows is put off
     * until others have been undone. Each checks its rows first, which makes a wrong guess harmless.
     */
    private void undo(SqlRunner runner, List<Long> oldestFirst) throws SQLException {
        database.forgetSchema();
        List<Long> left = new ArrayList<>(oldestFirst);
        UndoConflictException newest = null;
        for (int place = left.size() - 1; place >= 0; place--) {
            Savepoint start = runner.connection().setSavepoint();
            try {
                undoOne(runner, undoLog.read(runner, left.get(place)));
                runner.connection().releaseSavepoint(start);
                left.remove(place);
                place = left.size();
                newest = null;
            } catch (UndoConflictException conflict) {
                runner.connection().rollback(start);
                newest = newest == null ? conflict : newest;
            }
        }
        if (newest != null) {
            throw new SQLException("Nothing was undone. " + newest.inWords(), newest);
        }
    }

    private void undoOne(SqlRunner runner, ByteString stored) throws SQLException {
        Undo.Record record = UndoRecords.decode(stored);
        if (record.getMarker()) {
            throw new SQLException("Nothing was undone. Its marker proves that it has committed.");
        }
        try {
            new BranchRestorer(runner, database, BranchRestorer.Manner.CHECKED).restore(record, false);
        } catch (UndoConflictException conflict) {
            throw conflict;
        } catch (SQLException failure) {
            throw UndoPhaseTwo.isPermanent(database, failure) ? UndoPhaseTwo.rejected(failure) : failure;
        }
    }

    /** By the clocks of the applications that wrote them. */
    private List<Long> oldestFirst(SqlRunner runner, List<Long> branchIds) throws SQLException {
        Map<Long, Long> writtenAt = new HashMap<>();
        for (long branchId : branchIds.size() > 1 ? branchIds : List.<Long>of()) {
            writtenAt.put(branchId, UndoRecords.writtenAt(undoLog.read(runner, branchId)));
        }
        return branchIds.stream()
                .sorted(Comparator.comparing(id -> writtenAt.getOrDefault(id, 0L)))
                .toList();
    }

    private <T> T inTransaction(PhaseTwoConnections.Task<T> task) throws SQLException {
        return connections.use(runner -> {
            T result = task.run(runner);
            runner.connection().commit();
            return result;
        });
    }

    /** An xid of a later release is left for an instance that can read it. */
    private static Stream<RawXid> parse(String text) {
        try {
            return Stream.of(RawXid.parse(text));
        } catch (IllegalArgumentException unknown) {
            return Stream.empty();
        }
    }
}
