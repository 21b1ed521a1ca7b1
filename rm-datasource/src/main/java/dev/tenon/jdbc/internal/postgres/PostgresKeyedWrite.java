package dev.tenon.jdbc.internal.postgres;

import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.TableRef;
import dev.tenon.jdbc.internal.undo.capture.Execution;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.sql.SQLException;
import java.util.List;

/** Runs an UPDATE or a DELETE of one row, and gets its images, in a single statement. */
final class PostgresKeyedWrite {
    private PostgresKeyedWrite() {}

    /** Returns false if it wrote nothing: there may be no such row, or the table is no longer as described. */
    static boolean run(Execution execution, PostgresRowFormat format, Plan.Modify plan, Table table)
            throws SQLException {
        if (!plan.with().isEmpty()
                || !plan.choice().isEmpty()
                || !table.definition().triggers().isEmpty()
                || execution.limits().rowsLeft() < 1
                || execution.request().maxRows() > 0
                || hasKeyNamesake(table)) {
            return false;
        }
        TableRef target = plan.tables().get(0);
        String image = format.image(table, target.qualifier());
        Sql filter = Sql.of(" WHERE (").add(execution.sql(plan.filter().span())).add(") AND ");
        String unchanged = PostgresRowFormat.shape(table, target.qualifier()) + " = '"
                + table.definition().shape() + "'";
        Sql write = new Sql();
        if (plan.delete()) {
            write.add(execution.sql(plan.head())).add(filter).add(unchanged);
        } else {
            // EXISTS is evaluated first and locks the row's newest version, which is then the one that is updated.
            write.add("WITH tenon_before AS MATERIALIZED (SELECT " + image + " AS image FROM ")
                    .add(execution.sql(plan.sources().get(0)))
                    .add(filter)
                    .add(unchanged + format.lock(target.label(), false) + ") ")
                    .add(execution.sql(plan.head()))
                    .add(filter)
                    .add("EXISTS (SELECT FROM tenon_before)");
        }
        List<String> own = plan.delete() ? List.of(image) : List.of("(SELECT image FROM tenon_before)", image);
        List<List<String>> rows =
                ReturnedColumns.run(execution, table, write, plan.all(), own).rows();
        if (rows.isEmpty()) {
            execution.wroteNothing();
            return false;
        }
        int forms = table.forms().size();
        for (List<String> images : rows) {
            RowImage after = plan.delete() ? null : format.row(table, images.get(1), forms);
            execution.changes().add(table, format.row(table, images.get(0), forms), after);
        }
        return true;
    }

    /** Filters are matched to the key without regard to case, so such a column's filter may find many rows. */
    private static boolean hasKeyNamesake(Table table) {
        for (int key : table.keyColumns()) {
            for (int other = 0; other < table.columns().size(); other++) {
                if (other != key
                        && table.column(other)
                                .name()
                                .equalsIgnoreCase(table.column(key).name())) {
                    return true;
                }
            }
        }
        return false;
    }
}
