package dev.tenon.jdbc.internal.h2;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.Assignment;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbc.internal.undo.capture.CaptureAttempt;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/**
 * Learns which rows an ON DUPLICATE KEY UPDATE updates, since H2 leaves them out of its generated keys. One of the
 * assignments appends each row's key to session variables.
 */
record UpsertedKeyTracker(CaptureAttempt attempt, Table table) {
    /** Empties the variables, and returns the statement that fills them. */
    Sql trackingStatement(Plan.Insert plan) throws SQLException {
        Assignment carrier = plan.assignments().stream()
                .filter(assignment -> !assignment.value().isEmpty()
                        && !assignment.value().startsWith("DEFAULT")
                        && table.position(assignment.lastName()) >= 0)
                .findFirst()
                .orElseThrow(() -> table.writeRefused(
                        "its ON DUPLICATE KEY UPDATE sets no column to a value, so H2 hides the rows that it updates",
                        "Spell out one of the values."));
        StringJoiner notes = new StringJoiner(" + ", " CASE WHEN ", " > 0 THEN ");
        for (int column : table.keyColumns()) {
            String variable = variable(column);
            String type = table.column(column).type();
            attempt.runner().update("SET " + variable + " = CAST(ARRAY[] AS " + type + " ARRAY)");
            notes.add("CARDINALITY(SET(%1$s, ARRAY_APPEND(%1$s, %2$s)))".formatted(variable, table.columnSql(column)));
        }
        // In brackets, VALUES(column) would be read as a query.
        TokenSpan value = carrier.value();
        return attempt.sql(plan.all().before(value.from()))
                .add(notes.toString())
                .add(attempt.sql(value))
                .add(" ELSE " + table.columnSql(table.position(carrier.lastName())) + " END ")
                .add(attempt.sql(plan.all().after(value.to())));
    }

    /** The keys that the rows had when they were updated. */
    List<List<@Nullable ByteString>> keys() throws SQLException {
        List<List<@Nullable ByteString>> keys = new ArrayList<>();
        for (int column : table.keyColumns()) {
            attempt.runner().one(Sql.of("SELECT " + variable(column)), result -> {
                try (ResultSet elements = result.getArray(1).getResultSet()) {
                    for (int row = 0; elements.next(); row++) {
                        if (row == keys.size()) {
                            keys.add(new ArrayList<>());
                        }
                        keys.get(row).add(attempt.format().value(table.column(column), elements, 2));
                    }
                }
                return true;
            });
        }
        return keys;
    }

    private static String variable(int column) {
        return "@tenon_key_" + column;
    }
}
