package dev.tenon.jdbc.internal.undo.branch;

import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.schema.UndoStep;
import dev.tenon.jdbc.internal.undo.capture.BranchLimits;
import dev.tenon.jdbc.internal.undo.capture.StatementEffect;
import java.util.ArrayList;
import java.util.List;

/** What the statements of one local transaction have changed, oldest first. */
final class ChangeJournal {
    private final List<StatementEffect> effects = new ArrayList<>();
    private List<RowChange> changes = new ArrayList<>();
    private long bytes;

    void add(StatementEffect effect) {
        if (!effect.changes().isEmpty()) {
            effects.add(effect.withoutOutcome());
            changes.addAll(effect.changes());
            bytes += bytes(effect);
        }
    }

    int size() {
        return effects.size();
    }

    boolean isEmpty() {
        return effects.isEmpty();
    }

    /** Forgets all but the first statements, as after a rollback to a savepoint. */
    void keep(int size) {
        int rows = changes.size();
        while (effects.size() > size) {
            StatementEffect dropped = effects.remove(effects.size() - 1);
            rows -= dropped.changes().size();
            bytes -= bytes(dropped);
        }
        changes = new ArrayList<>(changes.subList(0, rows));
    }

    List<StatementEffect> effects() {
        return effects;
    }

    List<RowChange> changes() {
        return changes;
    }

    BranchLimits limits(UndoSettings settings) {
        return new BranchLimits(settings.maxRows(), settings.maxBytes(), changes.size(), bytes);
    }

    /** In the order to undo them. */
    List<UndoStep> steps() {
        List<UndoStep> steps = new ArrayList<>();
        for (int i = effects.size() - 1; i >= 0; i--) {
            steps.addAll(effects.get(i).steps());
        }
        return steps;
    }

    private static long bytes(StatementEffect effect) {
        long bytes = 0;
        for (RowChange change : effect.changes()) {
            bytes += change.bytes();
        }
        return bytes;
    }
}
