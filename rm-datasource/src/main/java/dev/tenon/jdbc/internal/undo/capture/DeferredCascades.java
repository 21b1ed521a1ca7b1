package dev.tenon.jdbc.internal.undo.capture;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.ForeignKey;
import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.schema.TableKey;
import dev.tenon.jdbc.internal.sql.StatementRefusedException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A deferred foreign key lets a parent arrive after its children. If that key also cascades, which no transaction can
 * defer, then undoing the parent would take the children along before their own undo.
 */
final class DeferredCascades {
    private DeferredCascades() {}

    static void refuse(CaptureAttempt attempt, List<RowChange> changes) throws SQLException {
        Map<Table.Link, List<List<@Nullable ByteString>>> arrivals = new LinkedHashMap<>();
        for (RowChange change : changes) {
            RowImage after = change.after();
            for (Table.Link link : change.table().children()) {
                ForeignKey foreignKey = link.foreignKey();
                if (after != null
                        && foreignKey.deferrable()
                        && !foreignKey.isCheckedAtCommit()
                        && link.key().columns().stream().anyMatch(change::changed)) {
                    arrivals.computeIfAbsent(link, unused -> new ArrayList<>())
                            .add(after.values(link.key().columns()));
                }
            }
        }
        for (Map.Entry<Table.Link, List<List<@Nullable ByteString>>> arrival : arrivals.entrySet()) {
            refuse(attempt, changes, arrival.getKey().foreignKey(), arrival.getValue());
        }
    }

    private static void refuse(
            CaptureAttempt attempt,
            List<RowChange> changes,
            ForeignKey foreignKey,
            List<List<@Nullable ByteString>> values)
            throws SQLException {
        Table child = attempt.tables().get(foreignKey.child());
        TableKey referring = child.referringKey(foreignKey);

        Set<List<@Nullable ByteString>> written = new HashSet<>();
        for (RowChange change : changes) {
            RowImage after = change.after();
            if (after != null && change.table().name().equals(child.name())) {
                written.add(change.table().keyOf(after));
            }
        }
        for (RowImage row : attempt.images().lookUp(child, referring.columns(), values, false)) {
            if (!written.contains(child.keyOf(row))) {
                throw new StatementRefusedException(
                        "this write to `" + foreignKey.parentRoot().name() + "`",
                        "rows of " + child + " refer to it already, and its undo would cascade to them through `"
                                + foreignKey.name() + "`",
                        "Write the parent before its children.");
            }
        }
    }
}
