package dev.tenon.jdbc.internal.undo.restore;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.undo.capture.ImageReader;
import dev.tenon.jdbc.internal.undo.capture.RestoreDialect;
import dev.tenon.jdbc.internal.undo.capture.RowConditions;
import dev.tenon.jdbc.internal.undo.capture.RowFormat;
import dev.tenon.jdbc.internal.undo.capture.TableCache;
import dev.tenon.jdbc.internal.undo.capture.UndoDialect;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import dev.tenon.jdbccommon.internal.table.OwnTable;
import dev.tenon.jdbccommon.internal.table.TableDialect;
import dev.tenon.proto.internal.RawXid;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * The table of undo records. A local transaction inserts its record before it registers. So phase two, finding none,
 * can insert a row of the same key to wait for a local commit that is still on its way.
 */
public final class UndoLog {
    /** Well below any packet limit, even when the driver escapes every byte. */
    private static final int PART_BYTES = 512 * 1024;

    private final RestoreDialect dialect;
    private final RowFormat format;
    private final String schema;
    private final String table;
    private final String insertInto;

    public UndoLog(UndoDialect dialect, String schema) {
        this.dialect = dialect.restore();
        format = dialect.format();
        this.schema = schema;
        table = format.quote(schema) + "." + TableCache.UNDO_TABLE;
        insertInto = "INSERT INTO " + table + " (branch_id, part, xid, record) VALUES ";
    }

    public void insert(SqlRunner runner, String xid, long branchId, ByteString record) throws SQLException {
        for (int part = 0; part * (long) PART_BYTES < record.size(); part++) {
            int start = part * PART_BYTES;
            byte[] bytes = record.substring(start, Math.min(record.size(), start + PART_BYTES))
                    .toByteArray();
            runner.update(Sql.of(insertInto + "(?, ?, ?, ?)", branchId, part, xid, bytes));
        }
    }

    /** Inserts the row whose commit decides a global transaction. Phase two deletes it like a record. */
    public void insertMarker(SqlRunner runner, String xid, long marker) throws SQLException {
        insert(runner, xid, marker, UndoRecords.marker());
    }

    /** Takes back a record or a marker that is not committed yet. */
    public void delete(SqlRunner runner, long branchId) throws SQLException {
        runner.update(dialect.deleteByKey(table) + " WHERE branch_id = " + branchId);
    }

    /** Waits for the local transaction that inserted the marker, and returns whether it committed. */
    public boolean findsMarker(SqlRunner runner, long marker) throws SQLException {
        dialect.prepareTransaction(runner);
        boolean found;
        try {
            found = !lockAndRead(runner, marker).isEmpty();
        } catch (SQLException e) {
            throw runner.connection().isValid(1)
                    ? new SQLException(
                            "The deciding local transaction seems to be still open: " + e.getMessage(),
                            e.getSQLState(),
                            e)
                    : e;
        }
        runner.connection().rollback();
        return found;
    }

    /** Gives a record that is not committed yet to another branch. */
    public void renumber(SqlRunner runner, long from, long to) throws SQLException {
        runner.update(Sql.of("UPDATE " + table + " SET branch_id = ? WHERE branch_id = ?", to, from));
    }

    public void createIfMissing(SqlRunner runner, TableDialect dialect) throws SQLException {
        List<String> columns =
                List.of("branch_id BIGINT", "part INT", "xid VARCHAR(128)", "record " + dialect.largeBytesType());
        new OwnTable(table, columns, "branch_id, part").createIfMissing(runner, dialect);
    }

    public void clear(SqlRunner runner) throws SQLException {
        runner.update("DELETE FROM " + table);
    }

    /** Locks and reads a branch's record. It is empty if the branch never committed, and now it never will. */
    ByteString lockAndRead(SqlRunner runner, long branchId) throws SQLException {
        List<ByteString> parts = parts(runner, branchId, " FOR UPDATE");
        if (parts.isEmpty()) {
            awaitLocalCommits(runner, List.of(branchId));
            parts = parts(runner, branchId, " FOR UPDATE");
        }
        return ByteString.copyFrom(parts);
    }

    /** Reads a committed record, and waits for nobody. */
    ByteString read(SqlRunner runner, long branchId) throws SQLException {
        return ByteString.copyFrom(parts(runner, branchId, ""));
    }

    /** Returns whether all these records are still there. */
    boolean lock(SqlRunner runner, List<Long> branchIds) throws SQLException {
        for (long branchId : branchIds) {
            Sql first = Sql.of("SELECT part FROM " + table + " WHERE branch_id = ? AND part = 0 FOR UPDATE", branchId);
            if (runner.list(first, row -> true).isEmpty()) {
                return false;
            }
        }
        return true;
    }

    String schema() {
        return schema;
    }

    /** In the database's order. */
    List<String> xidsAfter(SqlRunner runner, String after, int limit) throws SQLException {
        return runner.list(
                Sql.of(
                        "SELECT DISTINCT xid FROM " + table + " WHERE xid > ? ORDER BY xid" + format.limit(limit),
                        after),
                row -> row.getString(1));
    }

    /** The ids, ascending, of the branches that have a record. */
    Map<RawXid, List<Long>> branchesOf(SqlRunner runner, List<RawXid> xids) throws SQLException {
        Sql query = Sql.of("SELECT xid, branch_id FROM " + table + " WHERE part = 0 AND xid IN (")
                .add(Sql.join(
                        ", ",
                        xids.stream().map(xid -> Sql.of("?", xid.toString())).toList()))
                .add(") ORDER BY branch_id");
        return runner.list(query, row -> Map.entry(RawXid.parse(row.getString(1)), row.getLong(2))).stream()
                .collect(Collectors.groupingBy(
                        Map.Entry::getKey, Collectors.mapping(Map.Entry::getValue, Collectors.toList())));
    }

    /** Deletes these branches' records, also those whose local commit is still on its way. */
    void remove(SqlRunner runner, List<Long> branchIds) throws SQLException {
        for (List<Long> chunk : RowConditions.chunks(branchIds, ImageReader.KEYS_PER_QUERY)) {
            String ids = chunk.stream().map(String::valueOf).collect(Collectors.joining(", "));
            String filter = "branch_id IN (" + ids + ")";
            if (!dialect.deleteRecords(runner, table, filter, chunk.size())) {
                dialect.prepareTransaction(runner);
                awaitLocalCommits(runner, chunk);
                dialect.deleteRecords(runner, table, filter, chunk.size());
            }
        }
    }

    private List<ByteString> parts(SqlRunner runner, long branchId, String locking) throws SQLException {
        return runner.list(
                Sql.of("SELECT record FROM " + table + " WHERE branch_id = ? ORDER BY part" + locking, branchId),
                result -> ByteString.copyFrom(result.getBytes(1)));
    }

    private void awaitLocalCommits(SqlRunner runner, List<Long> branchIds) throws SQLException {
        List<Sql> rows = branchIds.stream()
                .sorted()
                .map(id -> Sql.of("(" + id + ", 0, '', ?)", (Object) new byte[0]))
                .toList();
        dialect.insertUnlessPresent(runner, insertInto, rows);
    }
}
