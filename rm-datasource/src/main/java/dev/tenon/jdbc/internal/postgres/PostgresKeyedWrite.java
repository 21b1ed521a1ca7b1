package dev.tenon.jdbc.internal.postgres;

import dev.tenon.jdbc.internal.schema.Column;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.TableRef;
import dev.tenon.jdbc.internal.undo.capture.CaptureAttempt;
import dev.tenon.jdbc.internal.undo.capture.CapturedWrite;
import dev.tenon.jdbc.internal.undo.capture.ChangeCollector;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Runs an UPDATE or a DELETE of one row, and gets its images, in a single statement. */
final class PostgresKeyedWrite {
    private PostgresKeyedWrite() {}

    /** Returns null if it wrote nothing: there may be no such row, or the table is no longer as described. */
    static @Nullable CapturedWrite run(CaptureAttempt attempt, PostgresRowFormat format, Plan.Modify plan, Table table)
            throws SQLException {
        if (!plan.with().isEmpty()
                || !plan.orderAndLimit().isEmpty()
                || table.hasAcceptedTriggers()
                || attempt.limits().rowsLeft() < 1
                || attempt.request().maxRows() > 0
                || hasKeyNamesake(table)) {
            return null;
        }
        TableRef target = plan.tables().get(0);
        String image = format.uncheckedImage(table, target.qualifier());
        Sql filter = Sql.of(" WHERE (").add(attempt.sql(plan.filter().span())).add(") AND ");
        String unchanged = PostgresRowFormat.isUnchanged(table, target.qualifier());
        Sql write = new Sql();
        if (plan.delete()) {
            write.add(attempt.sql(plan.head())).add(filter).add(unchanged);
        } else {
            // EXISTS is evaluated first and locks the row's newest version, which is then the one that is updated.
            write.add("WITH tenon_before AS MATERIALIZED (SELECT " + image + " AS image FROM ")
                    .add(attempt.sql(plan.sources().get(0)))
                    .add(filter)
                    .add(unchanged + format.lockClause(target.label(), false) + ") ")
                    .add(attempt.sql(plan.head()))
                    .add(filter)
                    .add("EXISTS (SELECT FROM tenon_before)");
        }
        List<String> own = plan.delete() ? List.of(image) : List.of("(SELECT image FROM tenon_before)", image);
        ReturnedColumns returned = ReturnedColumns.run(attempt, table, write, plan.all(), own);
        if (returned.rows().isEmpty()) {
            attempt.writer().forgetWrite();
            return null;
        }
        ChangeCollector changes = new ChangeCollector(attempt);
        int forms = table.lockForms().size();
        for (List<String> images : returned.rows()) {
            RowImage after = plan.delete() ? null : format.row(table, images.get(1), forms);
            changes.add(table, format.row(table, images.get(0), forms), after);
        }
        return changes.toWrite(returned.result());
    }

    /** Filters are matched to the key without regard to case, so such a column's filter may find many rows. */
    private static boolean hasKeyNamesake(Table table) {
        for (int key : table.keyColumns()) {
            String name = table.column(key).name();
            for (Column other : table.columns()) {
                if (other.name().equalsIgnoreCase(name) && !other.name().equals(name)) {
                    return true;
                }
            }
        }
        return false;
    }
}
