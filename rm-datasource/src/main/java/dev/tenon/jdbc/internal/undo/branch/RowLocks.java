package dev.tenon.jdbc.internal.undo.branch;

import com.google.protobuf.ByteString;
import dev.tenon.client.internal.LockRequest;
import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.schema.TableKey;
import dev.tenon.proto.internal.Wire;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** Says which global locks keep a statement's undo possible. */
final class RowLocks {
    private static final int MAX_SHOWN_CHARS = 200;

    private RowLocks() {}

    static LockRequest of(List<RowChange> changes) {
        LockRequest locks = new LockRequest();
        changes.forEach(change -> add(change, locks));
        return locks;
    }

    /** The same, with a check that no other transaction holds the rows that a locking read returned. */
    static LockRequest of(List<RowChange> changes, Map<String, Set<String>> rowsRead) {
        LockRequest locks = of(changes);
        rowsRead.forEach((table, keys) -> keys.forEach(key -> locks.add(table, key, Wire.LockMode.CHECK)));
        return locks;
    }

    /** Whether a foreign key's check may have locked a parent row in the database. */
    static boolean mayHaveLockedParents(List<RowChange> changes) {
        return changes.stream()
                .anyMatch(change -> change.table().parents().stream()
                        .anyMatch(parent -> !Objects.equals(
                                parent.key().lockValue(change.before()),
                                parent.key().lockValue(change.after()))));
    }

    /** Spells out the value that a message names by its lock form, which may be a collation's weights. */
    static String explain(String message, List<RowChange> changes) {
        for (RowChange change : changes) {
            RowImage row = change.lastImage();
            for (TableKey key : change.table().exclusiveKeys()) {
                String form = key.parts().stream().anyMatch(part -> part.lockForm() >= 0) ? key.lockValue(row) : null;
                if (form != null && !form.isEmpty() && message.contains(form)) {
                    return message + " The row has " + values(change.table(), key, row) + ".";
                }
            }
        }
        return message;
    }

    private static void add(RowChange change, LockRequest locks) {
        Table table = change.table();
        if (!table.hasKey()) {
            // Either undo of two equal inserts may take either row, so those need not wait for each other.
            add(
                    table.key(),
                    table.key().lockValue(change.lastImage()),
                    change.before() == null ? Wire.LockMode.SHARED : Wire.LockMode.EXCLUSIVE,
                    locks);
        }
        for (TableKey key : table.exclusiveKeys()) {
            String before = key.lockValue(change.before());
            String after = key.lockValue(change.after());
            if (key.equals(table.key()) || !Objects.equals(before, after)) {
                add(key, before, Wire.LockMode.EXCLUSIVE, locks);
                add(key, after, Wire.LockMode.EXCLUSIVE, locks);
            }
        }
        for (Table.Link parent : table.parents()) {
            String before = parent.key().lockValue(change.before());
            String after = parent.key().lockValue(change.after());
            if (!Objects.equals(before, after)) {
                // The undo needs the former parent. The new one must not be a row that another undo takes away.
                add(parent.key(), before, Wire.LockMode.SHARED, locks);
                add(parent.key(), after, Wire.LockMode.CHECK, locks);
            }
        }
    }

    private static void add(TableKey key, @Nullable String value, Wire.LockMode mode, LockRequest locks) {
        if (value != null) {
            locks.add(key.lockName(), value, mode);
        }
    }

    private static String values(Table table, TableKey key, RowImage row) {
        StringJoiner values = new StringJoiner(", ");
        for (int column : key.columns()) {
            ByteString value = row.value(column);
            values.add(table.column(column).name() + " = " + (value == null ? "NULL" : value.toStringUtf8()));
        }
        return values.toString().substring(0, Math.min(MAX_SHOWN_CHARS, values.length()));
    }
}
