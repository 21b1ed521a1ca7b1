package dev.tenon.jdbc.internal.undo.capture;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.Column;
import dev.tenon.jdbc.internal.schema.ForeignKey;
import dev.tenon.jdbc.internal.schema.ForeignKey.Action;
import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.schema.TableKey;
import dev.tenon.jdbc.internal.schema.Trigger;
import dev.tenon.jdbc.internal.sql.QualifiedName;
import dev.tenon.jdbc.internal.sql.StatementRefusedException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Collects what one statement changes. Rows that it may change are watched before it runs, with every row that a
 * foreign key could pass the change on to; reading them again afterwards shows what really happened.
 */
public final class ChangeCollector {
    private record RowId(QualifiedName table, List<@Nullable ByteString> key) {}

    private static final class Watched {
        final Table table;
        final RowImage before;

        /** The new values of its key and of columns that other rows follow, where they differ from the old. */
        final Map<Integer, @Nullable ByteString> moves = new HashMap<>();

        boolean mayBeRemoved;
        boolean followsParent;

        Watched(Table table, RowImage before) {
            this.table = table;
            this.before = before;
        }

        RowImage expected() {
            return moves.isEmpty() ? before : before.with(moves);
        }
    }

    private final CaptureAttempt attempt;
    private final Map<RowId, Watched> watched = new LinkedHashMap<>();
    private final Map<QualifiedName, KeylessRows> keyless = new LinkedHashMap<>();
    private final List<RowChange> changes = new ArrayList<>();
    private List<Watched> cascadesToFollow = new ArrayList<>();
    private long watchedBytes;
    private long changedBytes;

    public ChangeCollector(CaptureAttempt attempt) {
        this.attempt = attempt;
    }

    /** Whether a change to this column must be known in advance: it is in the key, or a foreign key passes it on. */
    public static boolean movesRows(Table table, int column) {
        return (table.hasKey() && table.keyColumns().contains(column))
                || table.children().stream()
                        .anyMatch(link -> link.foreignKey().onUpdate() != Action.NONE
                                && link.key().columns().contains(column));
    }

    /** Watches a row that may be deleted or replaced. */
    public void watchRemoval(Table table, RowImage row) throws SQLException {
        if (!table.hasKey()) {
            keyless(table).watchRemoval(row);
            return;
        }
        Watched entry = watch(table, row);
        if (!entry.mayBeRemoved) {
            entry.mayBeRemoved = true;
            cascadesToFollow.add(entry);
        }
    }

    /**
     * Watches a row that may be updated.
     *
     * @param newValues those that it will have in the columns that {@link #movesRows}
     */
    public void watchUpdate(Table table, RowImage row, Map<Integer, @Nullable ByteString> newValues)
            throws SQLException {
        move(watch(table, row), newValues);
    }

    /** Watches the rows that foreign keys will change in turn, to any depth. */
    public void followForeignKeys() throws SQLException {
        while (!cascadesToFollow.isEmpty()) {
            Map<Table, List<Watched>> parents = byTable(cascadesToFollow);
            cascadesToFollow = new ArrayList<>();
            for (Map.Entry<Table, List<Watched>> group : parents.entrySet()) {
                for (Table.Link link : group.getKey().children()) {
                    follow(link, group.getValue(), true);
                    follow(link, group.getValue(), false);
                }
            }
        }
        for (KeylessRows rows : keyless.values()) {
            rows.lockRegion();
        }
    }

    /** Reads the watched rows again, now that the statement has run. */
    public void readAfterImages() throws SQLException {
        for (Map.Entry<Table, List<Watched>> group : byTable(watched.values()).entrySet()) {
            Table table = group.getKey();
            var keys = group.getValue().stream().map(row -> table.keyOf(row.expected()));
            var now = attempt.images().byKey(table, keys.toList());
            for (Watched row : group.getValue()) {
                RowImage after = now.get(table.keyOf(row.expected()));
                if (!row.mayBeRemoved) {
                    requireAsExpected(table, row.expected(), after);
                }
                keep(new RowChange(table, row.before, after, row.followsParent && after != null));
            }
        }
        for (KeylessRows rows : keyless.values()) {
            for (RowChange change : rows.readChanges()) {
                keep(change);
            }
        }
    }

    /** Whether {@link #readAfterImages} will tell what became of this row. */
    public boolean watches(Table table, RowImage row) {
        return watched.containsKey(new RowId(table.definition().root(), table.keyOf(row)));
    }

    /** Whether that goes for some rows of this table, which has no key. */
    public boolean watchesRegionOf(Table table) {
        return keyless.containsKey(table.definition().root());
    }

    /** Adds a change that is known already. An update must have moved nothing, since no cascade was followed. */
    public void add(Table table, @Nullable RowImage before, @Nullable RowImage after) throws SQLException {
        RowChange change = new RowChange(table, before, after);
        if (change.isUpdate() && !table.hasKey() && change.differs()) {
            keep(new RowChange(table, before, null));
            keep(new RowChange(table, null, after));
            return;
        } else if (before != null && after != null) {
            requireAsExpected(table, before, after);
        }
        keep(change);
    }

    public ChangeCollector addInserted(Table table, Collection<RowImage> rows) throws SQLException {
        for (RowImage row : rows) {
            add(table, null, row);
        }
        return this;
    }

    /** The write with this result, and with all that was collected. */
    public CapturedWrite toWrite(StatementResult result) {
        return new CapturedWrite(result, changes);
    }

    int watchedRows() {
        return watched.size()
                + keyless.values().stream().mapToInt(KeylessRows::size).sum();
    }

    long removedRows() {
        return changes.stream().filter(change -> change.after() == null).count();
    }

    KeylessRows keyless(Table table) {
        return keyless.computeIfAbsent(table.definition().root(), first -> new KeylessRows(attempt, table));
    }

    boolean watchesKeylessRows() {
        return !keyless.isEmpty();
    }

    boolean movesAnyRow() {
        return watched.values().stream().anyMatch(row -> !row.moves.isEmpty());
    }

    /** For when the update count proves that every watched row has gone. */
    void takeAllAsRemoved() throws SQLException {
        for (Watched row : watched.values()) {
            keep(new RowChange(row.table, row.before, null));
        }
    }

    private Watched watch(Table table, RowImage row) throws SQLException {
        RowId id = new RowId(table.definition().root(), table.keyOf(row));
        Watched entry = watched.get(id);
        if (entry == null) {
            entry = new Watched(table, row);
            watched.put(id, entry);
            watchedBytes += row.bytes();
            attempt.limits().check(table, watched.size(), watchedBytes);
        }
        return entry;
    }

    private void move(Watched row, Map<Integer, @Nullable ByteString> newValues) throws SQLException {
        for (Map.Entry<Integer, @Nullable ByteString> value : newValues.entrySet()) {
            int column = value.getKey();
            if (row.moves.containsKey(column)) {
                if (!Objects.equals(row.moves.get(column), value.getValue())) {
                    throw unforeseenKeyChange(row.table, column);
                }
            } else if (movesRows(row.table, column) && !Objects.equals(row.before.value(column), value.getValue())) {
                row.moves.put(column, value.getValue());
                cascadesToFollow.add(row);
            }
        }
    }

    private void follow(Table.Link link, List<Watched> rows, boolean removal) throws SQLException {
        ForeignKey foreignKey = link.foreignKey();
        Action action = removal ? foreignKey.onDelete() : foreignKey.onUpdate();
        List<Integer> referenced = link.key().columns();
        Map<String, Watched> parents = new LinkedHashMap<>();
        for (Watched row : action == Action.NONE ? List.<Watched>of() : rows) {
            String value = link.key().lockValue(row.before);
            if (value != null
                    && (removal ? row.mayBeRemoved : referenced.stream().anyMatch(row.moves::containsKey))) {
                parents.put(value, row);
            }
        }
        if (parents.isEmpty()) {
            return;
        }
        if (removal) {
            attempt.tables().refresh(foreignKey.child());
        }
        Table child = attempt.tables().get(foreignKey.child());
        TableKey referring = child.referringKey(foreignKey);

        List<List<@Nullable ByteString>> values = parents.values().stream()
                .map(row -> row.before.values(referenced))
                .toList();
        List<RowImage> children = attempt.images().lookUp(child, referring.columns(), values, removal);
        if (!children.isEmpty() || child.triggers().stream().anyMatch(Trigger::isPerStatement)) {
            attempt.writable(
                    foreignKey.child(),
                    WriteKind.cascade(foreignKey, removal && action == Action.CASCADE, action == Action.RESET));
        }
        for (RowImage row : children) {
            if (removal && action == Action.CASCADE) {
                watchRemoval(child, row);
            } else if (!child.hasKey()) {
                keyless(child).watchUpdate(row, referring.columns());
            } else {
                Watched parent = action == Action.CASCADE ? parents.get(referring.lockValue(row)) : null;
                var newValues = parent == null ? null : parent.expected().values(referenced);
                followUpdate(child, row, referring.columns(), newValues);
            }
        }
    }

    /** The columns take the parent's new values or, if there are none, become NULL. */
    private void followUpdate(
            Table child, RowImage row, List<Integer> columns, @Nullable List<@Nullable ByteString> values)
            throws SQLException {
        Map<Integer, @Nullable ByteString> newValues = new HashMap<>();
        for (int i = 0; i < columns.size(); i++) {
            // PostgreSQL can clear some of the columns and keep the rest.
            if (values != null || child.column(columns.get(i)).is(Column.Trait.NULLABLE)) {
                newValues.put(columns.get(i), values == null ? null : values.get(i));
            }
        }
        Watched entry = watch(child, row);
        move(entry, newValues);
        entry.followsParent |= !Collections.disjoint(child.keyColumns(), newValues.keySet());
    }

    private static void requireAsExpected(Table table, RowImage expected, @Nullable RowImage after)
            throws SQLException {
        if (after == null) {
            throw unforeseenKeyChange(table, table.keyColumns().get(0));
        }
        for (int column = 0; column < table.columns().size(); column++) {
            if (!Objects.equals(expected.value(column), after.value(column)) && movesRows(table, column)) {
                throw unforeseenKeyChange(table, column);
            }
        }
    }

    private void keep(RowChange change) throws SQLException {
        Table table = change.table();
        attempt.format().requireRestorable(change);
        for (int column = 0; change.isUpdate() && column < table.columns().size(); column++) {
            if (table.column(column).is(Column.Trait.ALWAYS_IDENTITY) && change.changed(column)) {
                throw unforeseenKeyChange(table, column);
            }
        }
        changes.add(change);
        changedBytes += change.bytes();
        attempt.limits().check(table, changes.size(), changedBytes);
    }

    public static StatementRefusedException unforeseenKeyChange(Table table, int column) {
        return table.writeRefused(
                "it changes the key column `" + table.column(column).name() + "` in a way that cannot be foreseen",
                "Change keys with a plain UPDATE that sets them to given values, or delete the row and insert it.");
    }

    private static Map<Table, List<Watched>> byTable(Collection<Watched> rows) {
        return rows.stream().collect(Collectors.groupingBy(row -> row.table, LinkedHashMap::new, Collectors.toList()));
    }
}
