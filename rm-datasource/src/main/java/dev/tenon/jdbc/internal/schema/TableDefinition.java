package dev.tenon.jdbc.internal.schema;

import dev.tenon.jdbc.internal.sql.QualifiedName;
import java.util.List;

/**
 * What the catalogue says of a table. Two are equal unless the table changed.
 *
 * @param root the partitioned table that this one is a part of, or else its own name
 * @param indexes the unique indexes, the primary key first
 * @param obstacle why no write to it can be undone; empty if nothing is in the way
 * @param missingGrant the right without which foreign keys that refer to it may be hidden; empty if none are
 * @param shape the dialect's summary of the columns, which each image is checked against
 */
public record TableDefinition(
        QualifiedName name,
        QualifiedName root,
        List<Column> columns,
        List<Index> indexes,
        List<ForeignKey> parents,
        List<ForeignKey> children,
        List<Trigger> triggers,
        String obstacle,
        String missingGrant,
        TableCode code,
        String shape) {
    private static final String VIEW = "it is a view";
    private static final String TEMPORARY = "it is a temporary table, which no other session can reach to undo it";

    /**
     * A unique index.
     *
     * @param immediate whether no two rows share a value even for a moment
     * @param isVisible false if queries may not use it
     */
    public record Index(String name, List<Part> parts, boolean immediate, boolean nullsEqual, boolean isVisible) {
        public Index(String name, List<Part> parts, boolean immediate, boolean nullsEqual) {
            this(name, parts, immediate, nullsEqual, true);
        }
    }

    /**
     * One part of an index.
     *
     * @param column empty for an expression
     * @param lockForm what is compared, if not the whole column: a template with a hole for the table's qualifier
     */
    public record Part(String column, String lockForm) {}

    /** Something that is no ordinary table. */
    public static TableDefinition unusable(QualifiedName name, String obstacle) {
        return new TableDefinition(
                name, name, List.of(), List.of(), List.of(), List.of(), List.of(), obstacle, "", TableCode.NONE, "");
    }

    public static TableDefinition view(QualifiedName name) {
        return unusable(name, VIEW);
    }

    public static TableDefinition temporary(QualifiedName name, List<Trigger> triggers, TableCode code) {
        return new TableDefinition(
                name, name, List.of(), List.of(), List.of(), List.of(), triggers, TEMPORARY, "", code, "");
    }

    public TableDefinition withTriggers(List<Trigger> others) {
        return new TableDefinition(
                name, root, columns, indexes, parents, children, others, obstacle, missingGrant, code, shape);
    }

    public boolean isTemporary() {
        return obstacle.equals(TEMPORARY);
    }

    public boolean isView() {
        return obstacle.equals(VIEW);
    }
}
