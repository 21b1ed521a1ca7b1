package dev.tenon.jdbc.internal.undo.capture;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.Column;
import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The rows that a statement may change in a table with no key. A row cannot be followed through the statement, so this
 * compares a region of the table before and after: all rows that share the values which the statement leaves alone.
 */
public final class KeylessRows {
    private final CaptureAttempt attempt;
    private final Table table;
    private final List<RowImage> found = new ArrayList<>();
    private final Set<Integer> changing = new HashSet<>();
    private long foundBytes;
    private boolean removes;
    private boolean updates;
    private boolean wholeTable;
    private List<RowImage> before = List.of();

    public KeylessRows(CaptureAttempt attempt, Table table) {
        this.attempt = attempt;
        this.table = table;
    }

    /** The rows of one list that the other lacks. Each row of the other cancels one that is equal. */
    public static List<RowImage> without(List<RowImage> rows, List<RowImage> others) {
        Map<List<@Nullable ByteString>, Integer> counts = new HashMap<>();
        others.forEach(row -> counts.merge(row.values(), 1, Integer::sum));
        List<RowImage> left = new ArrayList<>();
        for (RowImage row : rows) {
            if (counts.merge(row.values(), -1, Integer::sum) < 0) {
                left.add(row);
            }
        }
        return left;
    }

    void watchRemoval(RowImage row) throws SQLException {
        removes = true;
        add(row);
    }

    void watchUpdate(RowImage row, Collection<Integer> assigned) throws SQLException {
        updates = true;
        changing.addAll(assigned);
        add(row);
    }

    /** For a statement that may pick other rows than its query did. */
    void watchAll(boolean removing) {
        wholeTable = true;
        removes |= removing;
        updates |= !removing;
    }

    /** A condition that holds for the region's rows, before the statement and after. */
    Sql region(String qualifier) {
        if (wholeTable || found.isEmpty()) {
            return Sql.of(wholeTable ? "1 = 1" : "1 = 0");
        }
        List<Integer> steady = table.keyColumns().stream()
                .filter(column -> !updates || isSteady(column))
                .toList();
        return RowConditions.around(attempt.format(), table, qualifier, steady, found);
    }

    void lockRegion() throws SQLException {
        before = readRegion();
    }

    int size() {
        return before.size();
    }

    /**
     * Each update is a delete and an insert. A row that was found, and seems to be as it was, is listed for its lock.
     */
    List<RowChange> readChanges() throws SQLException {
        List<RowImage> after = readRegion();
        List<RowImage> gone = without(before, after);
        List<RowImage> arrived = without(after, before);
        // Any other count means that another session has added a row to the region.
        if (arrived.size() > (updates ? gone.size() : 0) || (!removes && arrived.size() < gone.size())) {
            throw new UnimagedRowsException(table);
        }
        List<RowChange> changes = new ArrayList<>();
        gone.forEach(row -> changes.add(new RowChange(table, row, null)));
        arrived.forEach(row -> changes.add(new RowChange(table, null, row)));
        without(wholeTable ? before : found.stream().distinct().toList(), gone)
                .forEach(row -> changes.add(new RowChange(table, row, row)));
        return changes;
    }

    private void add(RowImage row) throws SQLException {
        found.add(row);
        foundBytes += row.bytes();
        attempt.limits().check(table, found.size(), foundBytes);
    }

    private boolean isSteady(int position) {
        Column column = table.column(position);
        return !changing.contains(position)
                && !column.is(Column.Trait.GENERATED)
                && !column.is(Column.Trait.SELF_UPDATING)
                && !table.isSetByTrigger(position);
    }

    private List<RowImage> readRegion() throws SQLException {
        return wholeTable || !found.isEmpty()
                ? attempt.images().where(table, List.of(region(ImageReader.ALIAS)), false, true)
                : List.of();
    }
}
