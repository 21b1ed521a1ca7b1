package dev.tenon.jdbc.internal.schema;

import com.google.protobuf.ByteString;
import dev.tenon.proto.internal.Wire;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Describes a branch's changed rows to the coordinator, in bounded space. Where there are too many, neighbours merge
 * into summaries, which keep only the values that they share. With no room even for those, it names only the table.
 */
public final class ChangeDescription {
    private static final int MAX_ROWS = 200;
    private static final int MAX_BYTES = 48 * 1024;
    private static final int PARTICIPANT_BYTES = 512 * 1024;

    /** A branch takes at most this fraction of what its participant has left. */
    private static final int SHARE = 8;

    /** Rows that one summary can stand for: all inserts, all updates or all deletes. */
    private record Kind(Table table, boolean hasBefore, boolean hasAfter) {}

    private ChangeDescription() {}

    /** Describes them, given in {@code describedBytes} what the participant's earlier branches have taken. */
    public static List<Wire.TableChanges> of(List<RowChange> changes, TableNames names, long describedBytes) {
        Map<Kind, List<RowChange>> kinds = new LinkedHashMap<>();
        for (RowChange change : changes) {
            if (change.differs()) {
                Kind kind = new Kind(change.table(), change.before() != null, change.after() != null);
                kinds.computeIfAbsent(kind, unused -> new ArrayList<>()).add(change);
            }
        }
        // The small ones come first, and leave what they do not need to the large.
        List<List<RowChange>> groups = new ArrayList<>(kinds.values());
        groups.sort(Comparator.comparingInt(List::size));

        long bytesLeft = Math.min(MAX_BYTES, (PARTICIPANT_BYTES - describedBytes) / SHARE);
        int rowsLeft = MAX_ROWS;
        Map<Table, Wire.TableChanges> headers = new HashMap<>();
        Map<Wire.TableChanges, Wire.TableChanges.Builder> described = new LinkedHashMap<>();
        Set<Wire.TableName> undescribed = new HashSet<>();
        for (int i = 0; i < groups.size(); i++) {
            List<RowChange> rows = groups.get(i);
            Table table = rows.get(0).table();
            Wire.TableChanges header = headers.computeIfAbsent(table, unused -> header(table, names));
            Wire.TableChanges.Builder builder = described.computeIfAbsent(header, Wire.TableChanges::toBuilder);
            // Two images and the changed columns.
            int rowBytes = 3 * Integer.BYTES * table.columns().size();
            if (bytesLeft < rowBytes) {
                undescribed.add(header.getTable());
                continue;
            }
            long share = Math.min(rowsLeft, bytesLeft / rowBytes) / (groups.size() - i);
            long parts = Math.max(1, Math.min(rows.size(), share));
            for (long part = 0; part < parts; part++) {
                int from = (int) (part * rows.size() / parts);
                builder.addRows(summary(table, rows.subList(from, (int) ((part + 1) * rows.size() / parts))));
            }
            rowsLeft -= (int) parts;
            bytesLeft -= parts * rowBytes;
        }
        return described.values().stream()
                .map(table -> undescribed.contains(table.getTable())
                        ? table.clearColumns().clearRows()
                        : table)
                .map(Wire.TableChanges.Builder::build)
                .toList();
    }

    private static Wire.TableChanges header(Table table, TableNames names) {
        return Wire.TableChanges.newBuilder()
                .setTable(names.written(table))
                .addAllColumns(table.columnHashes())
                .build();
    }

    private static Wire.TableChanges.Row summary(Table table, List<RowChange> rows) {
        RowChange first = rows.get(0);
        Wire.TableChanges.Row.Builder summary = Wire.TableChanges.Row.newBuilder();
        for (int column = 0; column < table.columns().size(); column++) {
            if (first.before() != null) {
                summary.addBefore(sharedValue(rows, RowChange::before, column));
            }
            if (first.isUpdate() && !anyChanged(rows, column)) {
                summary.addAfter(summary.getBefore(column));
            } else if (first.after() != null) {
                summary.addAfter(sharedValue(rows, RowChange::after, column));
                if (first.isUpdate()) {
                    summary.addChanged(table.columnHashes().get(column));
                }
            }
        }
        return summary.build();
    }

    private static boolean anyChanged(List<RowChange> rows, int column) {
        for (RowChange row : rows) {
            if (row.changed(column)) {
                return true;
            }
        }
        return false;
    }

    private static int sharedValue(List<RowChange> rows, Function<RowChange, @Nullable RowImage> image, int column) {
        ByteString value = Objects.requireNonNull(image.apply(rows.get(0))).value(column);
        for (int i = 1; i < rows.size(); i++) {
            if (!Objects.equals(
                    value, Objects.requireNonNull(image.apply(rows.get(i))).value(column))) {
                return ValueHasher.UNKNOWN;
            }
        }
        return rows.get(0).table().column(column).hasher().ofImage(value);
    }
}
