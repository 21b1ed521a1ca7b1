package dev.tenon.jdbc.internal.undo;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.Column;
import dev.tenon.jdbc.internal.schema.Row;
import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.schema.Step;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.proto.internal.Undo;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Turns steps into the stored undo record. */
public final class Records {
    static final int VERSION = 1;

    private Records() {}

    /** The steps come in the order to undo them. */
    public static ByteString encode(List<Step> steps) {
        Undo.Record.Builder record = Undo.Record.newBuilder().setVersion(VERSION);
        Map<Table, Integer> tables = new HashMap<>();
        for (Step step : steps) {
            Undo.Step.Builder stored = Undo.Step.newBuilder();
            for (Step.Group group : step.groups()) {
                int table = tables.computeIfAbsent(
                        group.table(),
                        added -> record.addTables(describe(added)).getTablesCount() - 1);
                Undo.Group.Builder changes =
                        Undo.Group.newBuilder().setTable(table).setTogether(group.together());
                group.changes().forEach(change -> changes.addChanges(change(change)));
                stored.addGroups(changes);
            }
            record.addSteps(stored);
        }
        return record.build().toByteString();
    }

    static List<@Nullable ByteString> values(Undo.Image image) {
        List<@Nullable ByteString> values = new ArrayList<>(image.getValuesList());
        image.getNullsList().forEach(position -> values.set(position, null));
        return values;
    }

    private static Undo.Table describe(Table table) {
        Undo.Table.Builder stored = Undo.Table.newBuilder()
                .setSchema(table.name().schema())
                .setName(table.name().name())
                .addAllKey(table.keyColumns());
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

    private static Undo.Image image(Row row) {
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
