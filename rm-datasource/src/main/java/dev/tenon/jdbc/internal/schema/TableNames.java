package dev.tenon.jdbc.internal.schema;

import dev.tenon.jdbc.internal.sql.QualifiedName;
import dev.tenon.proto.internal.Wire;

/**
 * How one database's tables are named to the coordinator, for read validation.
 *
 * @param identity the undo-log resource's; empty for a reader that has none
 * @param prefix what stands before a schema's name, where one server has schemas of that name in several databases
 * @param ownSchema the resource's own schema, as the catalogue gives it
 */
public record TableNames(String identity, String prefix, String ownSchema) {
    /** The resource's own schema, as a {@code Wire.TableName} has it. */
    public String schema() {
        return prefix + ownSchema;
    }

    public Wire.TableName written(Table table) {
        return name(identity, table.definition().root());
    }

    public Wire.TableName read(Table table) {
        return read(table.definition().root());
    }

    /**
     * Another resource may write a table in another schema, so that is named with no identity.
     *
     * @param root as {@link TableDefinition#root} has it; with an empty name, any table of the schema
     */
    public Wire.TableName read(QualifiedName root) {
        return name(root.schema().equals(ownSchema) ? identity : "", root);
    }

    private Wire.TableName name(String database, QualifiedName root) {
        return Wire.TableName.newBuilder()
                .setDatabase(database)
                .setSchema(prefix + root.schema())
                .setTable(root.name())
                .build();
    }
}
