package dev.tenon.jdbc.internal.undo.capture;

import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.schema.UndoStep;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * All that one statement did.
 *
 * @param changes every row that it wrote, also those that it left as they were
 * @param steps how to undo it, in order
 * @param rowsRead the keys of the rows that a locking read returned, by their tables' lock names
 * @param pin how the statement spelled the key of its one row; null if it named none
 */
public record StatementEffect(
        @Nullable StatementResult outcome,
        List<RowChange> changes,
        List<UndoStep> steps,
        Map<String, Set<String>> rowsRead,
        @Nullable String pin) {
    /** For keeping: the outcome holds a statement and its results. */
    public StatementEffect withoutOutcome() {
        return new StatementEffect(null, changes, steps, rowsRead, pin);
    }
}
