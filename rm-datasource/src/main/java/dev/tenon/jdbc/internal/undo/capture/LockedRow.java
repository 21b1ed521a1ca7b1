package dev.tenon.jdbc.internal.undo.capture;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.TableRef;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A row that a query has locked in the database.
 *
 * @param ref its table, as the query names it
 * @param key the images of its key
 * @param lockValue the key of its global lock
 */
public record LockedRow(TableRef ref, Table table, List<@Nullable ByteString> key, String lockValue) {
    public String lockName() {
        return table.key().lockName();
    }
}
