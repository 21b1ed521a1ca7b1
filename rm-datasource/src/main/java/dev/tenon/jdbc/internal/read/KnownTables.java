package dev.tenon.jdbc.internal.read;

import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.schema.TableNames;
import dev.tenon.jdbc.internal.sql.QualifiedName;
import dev.tenon.jdbc.internal.undo.capture.TableCache;
import dev.tenon.proto.internal.Wire;
import org.jspecify.annotations.Nullable;

/** The tables that can be named with no query. Once a statement has failed, its transaction may allow none. */
record KnownTables(TableCache cache, String namespace, TableNames names) {
    @Nullable
    Table find(QualifiedName name) {
        return cache.getIfKnown(namespace, name);
    }

    /** Stands for every table of the resource. */
    Wire.TableName any() {
        return names.read(new QualifiedName(names.ownSchema(), ""));
    }
}
