package dev.tenon.jdbc.internal.undo;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.capture.Conditions;
import dev.tenon.jdbc.internal.capture.Dialect;
import dev.tenon.jdbc.internal.capture.Images;
import dev.tenon.jdbc.internal.capture.Statements;
import dev.tenon.jdbc.internal.capture.Tables;
import dev.tenon.jdbc.internal.capture.UndoSupport;
import dev.tenon.jdbc.internal.sql.Sql;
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

    private final UndoSupport support;
    private final String schema;
    private final String table;
    private final String insertInto;

    public UndoLog(Dialect dialect, String schema) {
        support = dialect.undo();
        this.schema = schema;
        table = dialect.rows().quote(schema) + "." + Tables.UNDO_TABLE;
        insertInto = "INSERT INTO " + table + " (branch_id, part, xid, record) VALUES ";
    }

    public void insert(Statements statements, String xid, long branchId, ByteString record) throws SQLException {
        for (int part = 0; part * (long) PART_BYTES < record.size(); part++) {
            int start = part * PART_BYTES;
            byte[] bytes = record.substring(start, Math.min(record.size(), start + PART_BYTES))
                    .toByteArray();
            statements.update(Sql.of(insertInto + "(?, ?, ?, ?)", branchId, part, xid, bytes));
        }
    }

    /** Gives a record that is not committed yet to another branch. */
    public void renumber(Statements statements, long from, long to) throws SQLException {
        statements.update(Sql.of("UPDATE " + table + " SET branch_id = ? WHERE branch_id = ?", to, from));
    }

    /** Creates the table if it is missing. */
    void open(Statements statements) throws SQLException {
        OwnTable.open(
                statements,
                table,
                "branch_id, part, xid, record",
                "(branch_id BIGINT NOT NULL, part INT NOT NULL, xid VARCHAR(128) NOT NULL, record "
                        + support.bytesType() + " NOT NULL, PRIMARY KEY (branch_id, part))" + support.tableOptions());
    }

    void clear(Statements statements) throws SQLException {
        statements.update("DELETE FROM " + table);
    }

    /** Locks and reads a branch's record. It is empty if the branch never committed, and now it never will. */
    ByteString take(Statements statements, long branchId) throws SQLException {
        List<ByteString> parts = parts(statements, branchId, " FOR UPDATE");
        if (parts.isEmpty()) {
            awaitLocalCommits(statements, List.of(branchId));
            parts = parts(statements, branchId, " FOR UPDATE");
        }
        return ByteString.copyFrom(parts);
    }

    /** Reads a committed record, and waits for nobody. */
    ByteString read(Statements statements, long branchId) throws SQLException {
        return ByteString.copyFrom(parts(statements, branchId, ""));
    }

    /** Returns whether all these records are still there. */
    boolean lock(Statements statements, List<Long> branchIds) throws SQLException {
        for (long branchId : branchIds) {
            Sql first = Sql.of("SELECT part FROM " + table + " WHERE branch_id = ? AND part = 0 FOR UPDATE", branchId);
            if (statements.list(first, row -> true).isEmpty()) {
                return false;
            }
        }
        return true;
    }

    String schema() {
        return schema;
    }

    /** In the database's order. */
    List<String> xidsAfter(Statements statements, String after, int limit) throws SQLException {
        return statements.list(
                Sql.of("SELECT DISTINCT xid FROM " + table + " WHERE xid > ? ORDER BY xid LIMIT " + limit, after),
                row -> row.getString(1));
    }

    /** The ids, ascending, of the branches that have a record. */
    Map<RawXid, List<Long>> branchesOf(Statements statements, List<RawXid> xids) throws SQLException {
        Sql query = Sql.of("SELECT xid, branch_id FROM " + table + " WHERE part = 0 AND xid IN (")
                .add(Sql.join(
                        ", ",
                        xids.stream().map(xid -> Sql.of("?", xid.toString())).toList()))
                .add(") ORDER BY branch_id");
        return statements.list(query, row -> Map.entry(RawXid.parse(row.getString(1)), row.getLong(2))).stream()
                .collect(Collectors.groupingBy(
                        Map.Entry::getKey, Collectors.mapping(Map.Entry::getValue, Collectors.toList())));
    }

    /** Deletes these branches' records, also those whose local commit is still on its way. */
    void remove(Statements statements, List<Long> branchIds) throws SQLException {
        for (List<Long> chunk : Conditions.chunks(branchIds, Images.KEYS_PER_QUERY)) {
            String ids = chunk.stream().map(String::valueOf).collect(Collectors.joining(", "));
            String delete = support.deleteByKey(table) + " WHERE branch_id IN (" + ids + ")";
            // The rows of a long record could hide a missing one from a count of all parts.
            if (statements.update(delete + " AND part = 0") < chunk.size()) {
                support.begin(statements);
                awaitLocalCommits(statements, chunk);
            }
            statements.update(delete);
        }
    }

    private List<ByteString> parts(Statements statements, long branchId, String locking) throws SQLException {
        return statements.list(
                Sql.of("SELECT record FROM " + table + " WHERE branch_id = ? ORDER BY part" + locking, branchId),
                result -> ByteString.copyFrom(result.getBytes(1)));
    }

    private void awaitLocalCommits(Statements statements, List<Long> branchIds) throws SQLException {
        List<Sql> rows = branchIds.stream()
                .sorted()
                .map(id -> Sql.of("(" + id + ", 0, '', ?)", (Object) new byte[0]))
                .toList();
        support.insertUnlessPresent(statements, insertInto, rows);
    }
}
