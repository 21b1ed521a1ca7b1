package dev.tenon.jdbc.internal.schema;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What one statement did to one row. A row that was not there has no image.
 *
 * @param followsParent whether a cascade changed its key, so that undoing the parent changes it back
 */
public record RowChange(
        Table table, @Nullable RowImage before, @Nullable RowImage after, boolean followsParent) {
    public RowChange(Table table, @Nullable RowImage before, @Nullable RowImage after) {
        this(table, before, after, false);
    }

    public boolean isUpdate() {
        return before != null && after != null;
    }

    /** What its undo does to the row. */
    public Trigger.Event undoEvent() {
        return isUpdate() ? Trigger.Event.UPDATE : before == null ? Trigger.Event.DELETE : Trigger.Event.INSERT;
    }

    /** The row as it is now or, if it was deleted, as it was. */
    public RowImage lastImage() {
        return Objects.requireNonNull(after != null ? after : before);
    }

    public boolean changed(int column) {
        return before == null || after == null || !Objects.equals(before.value(column), after.value(column));
    }

    /** False for a row that was written with the values it had. */
    public boolean differs() {
        return before == null || after == null || !before.values().equals(after.values());
    }

    public long bytes() {
        return (before == null ? 0 : before.bytes()) + (after == null ? 0 : after.bytes());
    }
}
