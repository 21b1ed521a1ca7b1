package dev.tenon.jdbc.internal.schema;

import dev.tenon.jdbc.internal.sql.QualifiedName;
import java.util.List;

/**
 * A foreign key.
 *
 * @param childRoot as {@link TableDefinition#root} has it
 * @param parentRoot the table under whose name the parent's rows are locked
 * @param showsParents false if a query for a parent row might fail, or not find one that is there
 */
public record ForeignKey(
        String name,
        QualifiedName child,
        QualifiedName childRoot,
        List<String> childColumns,
        QualifiedName parentRoot,
        List<String> parentColumns,
        Action onDelete,
        Action onUpdate,
        boolean deferrable,
        boolean showsParents) {

    /** Whether an undo, which defers what it can, may break it for a while and set nothing off. */
    public boolean isCheckedAtCommit() {
        return deferrable && onDelete == Action.NONE && onUpdate == Action.NONE;
    }

    public boolean cascades() {
        return onDelete != Action.NONE || onUpdate != Action.NONE;
    }

    public enum Action {
        NONE,
        CASCADE,
        /** To NULL or to the default. */
        RESET;

        /** Reads a rule as the information schema spells it. */
        public static Action of(String rule) {
            return rule.equals("CASCADE") ? CASCADE : rule.startsWith("SET") ? RESET : NONE;
        }
    }
}
