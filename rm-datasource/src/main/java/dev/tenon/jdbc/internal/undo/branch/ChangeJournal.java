package dev.tenon.jdbc.internal.undo.branch;

import dev.tenon.client.internal.LockRequest;
import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.schema.UndoStep;
import dev.tenon.jdbc.internal.undo.capture.ModifyCapture;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What the statements of one local transaction have changed, oldest first. */
final class ChangeJournal {
    /**
     * What one statement did.
     *
     * @param changes every row that it wrote, also those that it left as they were
     * @param steps how to undo it, in order
     * @param namedKey as {@link ModifyCapture#namedKey} gives it
     */
    record Entry(
            List<RowChange> changes,
            List<UndoStep> steps,
            @Nullable String namedKey) {
        long bytes() {
            return changes.stream().mapToLong(RowChange::bytes).sum();
        }
    }

    private final List<Entry> entries = new ArrayList<>();
    private List<RowChange> changes = new ArrayList<>();
    private long bytes;
    private @Nullable LockRequest locks;

    void add(Entry entry) {
        if (!entry.changes.isEmpty()) {
            entries.add(entry);
            changes.addAll(entry.changes);
            bytes += entry.bytes();
            locks = null;
        }
    }

    int size() {
        return entries.size();
    }

    boolean isEmpty() {
        return entries.isEmpty();
    }

    /** Forgets all but the first entries, as after a rollback to a savepoint. */
    void truncate(int size) {
        int rows = changes.size();
        while (entries.size() > size) {
            Entry dropped = entries.remove(entries.size() - 1);
            rows -= dropped.changes.size();
            bytes -= dropped.bytes();
        }
        changes = new ArrayList<>(changes.subList(0, rows));
        locks = null;
    }

    List<Entry> entries() {
        return entries;
    }

    /** Those of all entries. {@link #truncate} leaves a list that was handed out as it is. */
    List<RowChange> changes() {
        return changes;
    }

    /** The global locks that they need. */
    LockRequest locks() {
        if (locks == null) {
            locks = RowLocks.of(changes);
        }
        return locks;
    }

    long bytes() {
        return bytes;
    }

    /** In the order to undo them. */
    List<UndoStep> steps() {
        List<UndoStep> steps = new ArrayList<>();
        for (int i = entries.size() - 1; i >= 0; i--) {
            steps.addAll(entries.get(i).steps);
        }
        return steps;
    }
}
