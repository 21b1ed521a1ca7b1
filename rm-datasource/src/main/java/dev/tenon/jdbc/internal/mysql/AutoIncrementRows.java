package dev.tenon.jdbc.internal.mysql;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.Plan.Insert.Mode;
import dev.tenon.jdbc.internal.undo.capture.CaptureAttempt;
import dev.tenon.jdbc.internal.undo.capture.ImageReader;
import dev.tenon.jdbc.internal.undo.capture.UnimagedRowsException;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Finds the new rows that only their AUTO_INCREMENT number identifies. None is below the statement's first number, but
 * other sessions' rows may lie between them.
 */
record AutoIncrementRows(MappedInsert insertion, KeyCollisions collisions) {
    /** Room for the rows that other sessions have added meanwhile. */
    private static final int SLACK = 100_000;

    /**
     * Completes the rows that were found by their keys and unique values.
     *
     * @param old the keys of the rows that were there before
     * @param uniquesMove whether a new row may have lost the unique values that it came with
     */
    void addTo(
            Map<List<@Nullable ByteString>, RowImage> inserted,
            Set<List<@Nullable ByteString>> old,
            List<RowImage> candidates,
            long count,
            boolean uniquesMove)
            throws SQLException {
        int numbered = insertion.autoIncrementColumn();
        if (numbered < 0) {
            return;
        }
        boolean countsRows = insertion.plan().mode() == Mode.INSERT;
        long missing = countsRows
                ? count - inserted.size()
                : candidates.stream()
                        .filter(row -> collisions.keyValues(row).isEmpty())
                        .count();
        boolean unsure = candidates.size() > 1
                && uniquesMove
                && candidates.stream().anyMatch(row -> row.value(numbered) == null);
        if (missing <= 0 && !unsure) {
            return;
        }
        Table table = insertion.table();
        insertion.attempt().limits().check(table, missing, 0);
        // A statement that numbered no row leaves the number of an earlier one behind.
        if (countsRows && !candidates.isEmpty() && candidates.stream().allMatch(row -> row.value(numbered) != null)) {
            throw new UnimagedRowsException(table);
        }
        Map<List<@Nullable ByteString>, RowImage> found = read(numbered, count == 1 && missing == 1 && !unsure);
        found.keySet().removeAll(old);
        found.keySet().removeAll(inserted.keySet());
        boolean mayIncludeOthers = unsure
                || found.size() != missing
                || (!countsRows && insertion.plan().ignore());
        if (!found.isEmpty() && mayIncludeOthers) {
            found.keySet().removeAll(collisions.notInsertedNow(List.copyOf(found.keySet())));
        }
        inserted.putAll(found);
    }

    /** A longer transaction must not start its snapshot here, so it locks; others' open rows are passed over. */
    private Map<List<@Nullable ByteString>, RowImage> read(int numbered, boolean one) throws SQLException {
        CaptureAttempt attempt = insertion.attempt();
        Table table = insertion.table();
        long most = attempt.limits().rowsLeft() + SLACK;
        String lock = attempt.mayStartSnapshot() ? "" : " FOR UPDATE SKIP LOCKED";
        Sql condition = Sql.of(ImageReader.ALIAS + "." + table.columnSql(numbered) + (one ? " = " : " >= ")
                + "LAST_INSERT_ID()" + attempt.format().limit(most) + lock);
        Map<List<@Nullable ByteString>, RowImage> rows =
                table.byKey(attempt.images().matching(table, condition));
        if (rows.size() == most) {
            throw new UnimagedRowsException(table);
        }
        return rows;
    }
}
