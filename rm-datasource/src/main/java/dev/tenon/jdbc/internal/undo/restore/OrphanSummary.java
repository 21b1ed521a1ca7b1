package dev.tenon.jdbc.internal.undo.restore;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.Column;
import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Undo;
import dev.tenon.proto.internal.Wire;
import dev.tenon.proto.internal.Wire.Parking.Difference;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Spells out what one transaction's undo records hold. It needs no table, as a record describes its own. */
final class OrphanSummary {
    private static final int MAX_TABLES = 10;

    private final Wire.Orphan.Builder orphan = Wire.Orphan.newBuilder();
    private final String resourceSchema;
    private int room;

    OrphanSummary(RawXid xid, String resourceSchema, int bytes) {
        orphan.setXid(xid.toByteString());
        this.resourceSchema = resourceSchema;
        room = bytes;
    }

    /** Adds the next branch, in the order of writing. */
    void add(ByteString stored) {
        orphan.setBranches(orphan.getBranches() + 1);
        Undo.Record record;
        try {
            record = UndoRecords.decode(stored);
        } catch (SQLException unreadable) {
            orphan.setTrouble(Formats.clip(String.valueOf(unreadable.getMessage())));
            return;
        }
        if (record.getMarker()) {
            orphan.setMarker(true);
        }
        if (orphan.getWrittenAt() == 0) {
            orphan.setWrittenAt(record.getWrittenAt());
        }
        for (int step = record.getStepsCount() - 1; step >= 0; step--) {
            for (Undo.Group group : record.getSteps(step).getGroupsList()) {
                add(record.getTables(group.getTable()), group);
            }
        }
    }

    Wire.Orphan build() {
        return orphan.build();
    }

    private void add(Undo.Table table, Undo.Group group) {
        String label =
                table.getSchema().equals(resourceSchema) ? table.getName() : table.getSchema() + "." + table.getName();
        if (orphan.getTablesCount() < MAX_TABLES && !orphan.getTablesList().contains(label)) {
            orphan.addTables(label);
        }
        orphan.setRows(orphan.getRows() + group.getChangesCount());
        for (Undo.Change change : group.getChangesList()) {
            if (!orphan.getMoreChanges()) {
                add(label, table, change);
            }
        }
    }

    private void add(String label, Undo.Table table, Undo.Change change) {
        List<@Nullable ByteString> before = change.hasBefore() ? UndoRecords.values(change.getBefore()) : null;
        List<@Nullable ByteString> after = change.hasAfter() ? UndoRecords.values(change.getAfter()) : null;
        List<@Nullable ByteString> named = Objects.requireNonNull(after != null ? after : before);
        Difference row = Difference.newBuilder()
                .setTable(label)
                .setKey(table.getKeyList().stream()
                        .map(column -> String.valueOf(show(table, column, named)))
                        .collect(Collectors.joining(",")))
                .build();
        if (before == null || after == null) {
            add(row.toBuilder(), showRow(table, before), showRow(table, after));
            return;
        }
        for (int column = 0; column < table.getColumnsCount(); column++) {
            if (!Objects.equals(before.get(column), after.get(column))) {
                add(
                        row.toBuilder().setColumn(table.getColumns(column).getName()),
                        show(table, column, before),
                        show(table, column, after));
            }
        }
    }

    private void add(Difference.Builder change, @Nullable String before, @Nullable String after) {
        Optional.ofNullable(before).ifPresent(change::setBefore);
        Optional.ofNullable(after).ifPresent(change::setExpected);
        room -= change.build().getSerializedSize() + Integer.BYTES;
        if (room < 0) {
            orphan.setMoreChanges(true);
        } else {
            orphan.addChanges(change);
        }
    }

    private static @Nullable String showRow(Undo.Table table, @Nullable List<@Nullable ByteString> row) {
        return row == null
                ? null
                : Formats.clip(IntStream.range(0, row.size())
                        .mapToObj(column -> table.getColumns(column).getName() + "="
                                + Objects.toString(show(table, column, row), "NULL"))
                        .collect(Collectors.joining(", ")));
    }

    private static @Nullable String show(Undo.Table table, int column, List<@Nullable ByteString> row) {
        return UndoConflictException.show(
                row.get(column), table.getColumns(column).getEncoding().startsWith(Column.Kind.BYTES.name()));
    }
}
