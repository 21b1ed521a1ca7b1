package dev.tenon.jdbc.internal.postgres;

import dev.tenon.jdbc.internal.schema.Column;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.StatementRefusedException;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbc.internal.undo.capture.CaptureAttempt;
import dev.tenon.jdbc.internal.undo.capture.WriteKind;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.sql.SQLException;
import java.util.function.Predicate;

/**
 * Carries a row's image from just before its update to RETURNING, which sees only the new row. It travels in a setting
 * of the transaction.
 */
record OverwrittenRow(String setting) {
    /** A condition that is true, and notes the image. */
    String keep(String image) {
        return "set_config('" + setting + "', " + image + ", true) IS NOT NULL";
    }

    /** The image, or empty text if the row is new. */
    String recall() {
        return "coalesce(current_setting('" + setting + "', true), '') || " + forget();
    }

    String forget() {
        return "set_config('" + setting + "', '', true)";
    }

    /** An upsert up to its RETURNING clause. The filter of DO UPDATE sees each locked row just before it changes. */
    Sql inUpsert(CaptureAttempt attempt, Plan.Insert plan, String image) throws SQLException {
        TokenSpan body = ReturnedColumns.withoutReturning(plan.all());
        if (plan.condition().isEmpty()) {
            return attempt.sql(body).add(" WHERE " + keep(image));
        }
        return attempt.sql(body.before(plan.condition().from()))
                .add(" CASE WHEN ")
                .add(attempt.sql(plan.condition()))
                .add(" THEN " + keep(image) + " ELSE false END");
    }

    /**
     * An UPDATE up to its RETURNING clause. Unlike its filter, its values are computed just before each row changes.
     */
    Sql inUpdate(CaptureAttempt attempt, Plan.Modify plan, Table table, String image) throws SQLException {
        String column = table.columnSql(spareColumn(plan, table));
        TokenSpan body = ReturnedColumns.withoutReturning(plan.all());
        int values = plan.sources().get(0).to() + 1;
        return attempt.sql(body.before(values))
                .add(" " + column + " = CASE WHEN " + keep(image) + " THEN "
                        + plan.tables().get(0).qualifier() + "." + column + " END, ")
                .add(attempt.sql(body.after(values)));
    }

    /** One that can be set to itself with no effect. */
    private static int spareColumn(Plan.Modify plan, Table table) throws StatementRefusedException {
        Predicate<String> isSet = WriteKind.of(plan).setsColumn();
        for (int i = table.columns().size() - 1; i >= 0; i--) {
            Column column = table.column(i);
            if (!isSet.test(column.name())
                    && !column.is(Column.Trait.GENERATED)
                    && !column.is(Column.Trait.ALWAYS_IDENTITY)
                    && table.triggers().stream()
                            .noneMatch(trigger -> trigger.updateOf().contains(column.name()))) {
                return i;
            }
        }
        throw table.writeRefused(
                "it stands beside other writes in one statement, and sets every column", "Send the UPDATE on its own.");
    }
}
