package dev.tenon.jdbc.internal.schema;

import dev.tenon.jdbc.internal.sql.QualifiedName;
import dev.tenon.jdbc.internal.sql.ReferencedNames;
import java.util.List;

/**
 * What the catalogue says of a table. Two are equal unless the table changed.
 *
 * @param root the partitioned table that this one is a part of, or else its own name
 * @param indexes the unique indexes, the primary key first
 * @param obstacle why no write to it can be undone; empty if nothing is in the way
 * @param defaultCalls the functions that its column defaults call
 * @param shape the dialect's summary of the columns, which each image is checked against
 */
public record TableDefinition(
        QualifiedName name,
        QualifiedName root,
        List<Column> columns,
        List<Index> indexes,
        List<ForeignKey> parents,
        List<ForeignKey> children,
        List<String> triggers,
        String obstacle,
        ReferencedNames defaultCalls,
        String shape) {
    private static final String VIEW = "it is a view";

    /**
     * A unique index.
     *
     * @param immediate whether no two rows share a value even for a moment
     */
    public record Index(String name, List<Part> parts, boolean immediate, boolean nullsEqual) {}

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
                name, name, List.of(), List.of(), List.of(), List.of(), List.of(), obstacle, ReferencedNames.NONE, "");
    }

    public static TableDefinition view(QualifiedName name) {
        return unusable(name, VIEW);
    }

    public static TableDefinition temporary(QualifiedName name) {
        return unusable(name, "it is a temporary table, which no other session can reach to undo it");
    }

    public boolean isView() {
        return obstacle.equals(VIEW);
    }
}
