package dev.tenon.jdbc.internal.undo.restore;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.tenon.jdbc.internal.schema.Column;
import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.StableHash;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.schema.UndoStep;
import dev.tenon.proto.internal.Undo;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Turns steps into the stored undo record. */
public final class UndoRecords {
    static final int VERSION = 3;
    private static final int FIRST_VERSION = 1;
    private static final int VERSION_TAG = Undo.Record.VERSION_FIELD_NUMBER << 3;

    /** A release that knows no markers leaves them alone, and does not take them for damaged records. */
    private static final int MARKER_VERSION = 2;

    private static final ByteString MARKER_START =
            Undo.Record.newBuilder().setVersion(MARKER_VERSION).build().toByteString();

    private UndoRecords() {}

    static ByteString marker() {
        return Undo.Record.newBuilder()
                .setVersion(MARKER_VERSION)
                .setMarker(true)
                .setWrittenAt(System.currentTimeMillis())
                .build()
                .toByteString();
    }

    /** The steps come in the order to undo them. */
    public static ByteString encode(List<UndoStep> steps, String account) {
        return record(steps, account).toByteString();
    }

    /** Whether it is known to come from another database account. */
    static boolean isOfOtherAccount(Undo.Record record, String account) {
        return record.getAccount() != 0 && record.getAccount() != StableHash.of(account);
    }

    static Undo.Record record(List<UndoStep> steps, String account) {
        Undo.Record.Builder record = Undo.Record.newBuilder()
                .setVersion(FIRST_VERSION)
                .setWrittenAt(System.currentTimeMillis())
                .setAccount(StableHash.of(account));
        Map<Table, Integer> tables = new HashMap<>();
        for (UndoStep step : steps) {
            Undo.Step.Builder stored = Undo.Step.newBuilder();
            for (UndoStep.Group group : step.groups()) {
                int table = tables.computeIfAbsent(
                        group.table(),
                        added -> record.addTables(describe(added)).getTablesCount() - 1);
                Undo.Group.Builder changes = Undo.Group.newBuilder()
                        .setTable(table)
                        .setTogether(group.together())
                        .setOrphans(group.orphans());
                if (!group.table().hasKey() || listsDecimals(group)) {
                    record.setVersion(VERSION);
                }
                group.changes().forEach(change -> changes.addChanges(change(change)));
                stored.addGroups(changes);
            }
            record.addSteps(stored);
        }
        return record.build();
    }

    /**
     * Reads a stored record, a marker, or the empty record of a branch that never committed.
     *
     * @throws UndoConflictException if it is damaged
     * @throws SQLException if it is of a later format, so that the work goes to an instance that knows it
     */
    static Undo.Record decode(ByteString stored) throws SQLException {
        Undo.Record marker = asMarker(stored);
        if (marker != null) {
            return marker;
        }
        try {
            // The version comes first, and is read alone: a later format may give the other fields other types.
            CodedInputStream start = stored.newCodedInput();
            int version = !stored.isEmpty() && start.readTag() == VERSION_TAG ? start.readUInt32() : 0;
            if (Integer.compareUnsigned(version, VERSION) > 0 || version == MARKER_VERSION) {
                throw new SQLException("An undo record has format " + Integer.toUnsignedString(version)
                        + ", which only a newer release of Tenon can read. Upgrade this instance.");
            }
            Undo.Record record = Undo.Record.parseFrom(stored);
            if (!stored.isEmpty() && (version == 0 || !isWhole(record))) {
                throw new IOException("its parts do not fit together");
            }
            return record;
        } catch (IOException e) {
            throw new UndoConflictException("The undo record is damaged: " + e.getMessage(), List.of());
        }
    }

    /** Zero if the record does not say, or cannot be read. */
    static long writtenAt(ByteString stored) {
        try {
            return decode(stored).getWrittenAt();
        } catch (SQLException unreadable) {
            return 0;
        }
    }

    private static Undo.@Nullable Record asMarker(ByteString stored) {
        try {
            Undo.Record record = stored.startsWith(MARKER_START) ? Undo.Record.parseFrom(stored) : null;
            return record != null && record.getMarker() ? record : null;
        } catch (InvalidProtocolBufferException notAMarker) {
            return null;
        }
    }

    private static boolean isWhole(Undo.Record record) {
        List<Undo.Table> tables = record.getTablesList();
        Predicate<Undo.Group> fits = group -> areBelow(List.of(group.getTable()), tables.size())
                && group.getChangesList().stream().allMatch(change -> fits(change, tables.get(group.getTable())));
        return record.getStepsCount() > 0
                && tables.stream().allMatch(table -> areBelow(table.getKeyList(), table.getColumnsCount()))
                && record.getStepsList().stream()
                        .allMatch(step -> step.getGroupsList().stream().allMatch(fits));
    }

    private static boolean fits(Undo.Change change, Undo.Table table) {
        int columns = table.getColumnsCount();
        Predicate<Undo.Image> fits =
                image -> image.getValuesCount() == columns && areBelow(image.getNullsList(), columns);
        return (change.hasBefore() != change.hasAfter() || (change.hasBefore() && table.getKeyCount() > 0))
                && (!change.hasBefore() || fits.test(change.getBefore()))
                && (!change.hasAfter() || fits.test(change.getAfter()));
    }

    private static boolean areBelow(List<Integer> positions, int size) {
        return positions.stream().allMatch(position -> position >= 0 && position < size);
    }

    static List<@Nullable ByteString> values(Undo.Image image) {
        List<@Nullable ByteString> values = new ArrayList<>(image.getValuesList());
        image.getNullsList().forEach(position -> values.set(position, null));
        return values;
    }

    private static boolean listsDecimals(UndoStep.Group group) {
        for (int i = 0; i < group.table().columns().size(); i++) {
            if (group.table().column(i).kind() == Column.Kind.JSON) {
                int column = i;
                Predicate<@Nullable RowImage> lists = row -> row != null && Column.listsDecimals(row.value(column));
                if (group.changes().stream()
                        .anyMatch(change -> lists.test(change.before()) || lists.test(change.after()))) {
                    return true;
                }
            }
        }
        return false;
    }

    private static Undo.Table describe(Table table) {
        Undo.Table.Builder stored = Undo.Table.newBuilder()
                .setSchema(table.name().schema())
                .setName(table.name().name())
                .addAllKey(table.hasKey() ? table.keyColumns() : List.of())
                .setKnown(SchemaChanges.known(table));
        for (Column column : table.columns()) {
            stored.addColumns(
                    Undo.Table.Column.newBuilder().setName(column.name()).setEncoding(column.encoding()));
        }
        return stored.build();
    }

    private static Undo.Change change(RowChange change) {
        Undo.Change.Builder stored = Undo.Change.newBuilder().setFollowsParent(change.followsParent());
        if (change.before() != null) {
            stored.setBefore(image(change.before()));
        }
        if (change.after() != null) {
            stored.setAfter(image(change.after()));
        }
        return stored.build();
    }

    private static Undo.Image image(RowImage row) {
        Undo.Image.Builder image = Undo.Image.newBuilder();
        for (ByteString value : row.values()) {
            if (value == null) {
                image.addNulls(image.getValuesCount());
            }
            image.addValues(value == null ? ByteString.EMPTY : value);
        }
        return image.build();
    }
}
