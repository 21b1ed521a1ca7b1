package dev.tenon.jdbc.internal.schema;

import java.util.List;

/** Changes that an undo checks together and then reverts, group by group. No row is in a step twice. */
public record UndoStep(List<Group> groups) {
    /**
     * Changes of one kind to one table, which may be undone in any order.
     *
     * @param together whether only a single statement can undo them
     * @param orphans whether their rows referred, before the change, to parents that were not there
     */
    public record Group(Table table, List<RowChange> changes, boolean together, boolean orphans) {
        /** What the undo does to their rows. */
        public Trigger.Event undoEvent() {
            return changes.get(0).undoEvent();
        }
    }
}
