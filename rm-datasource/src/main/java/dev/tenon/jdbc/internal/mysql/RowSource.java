package dev.tenon.jdbc.internal.mysql;

import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.undo.capture.CaptureAttempt;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The rows that an insert will offer, made known before it runs. MySQL has no RETURNING to tell them afterwards. */
abstract class RowSource {
    static final int UNKNOWN_COLUMN = 1054;

    final CaptureAttempt attempt;
    final MappedInsert insertion;
    final Plan.Insert plan;
    final List<Integer> keyColumns;

    /** The key columns that the statement leaves to a default which is computed. */
    final List<Integer> addedColumns;

    /** Those raised by the parts of the statement that ran early. */
    @Nullable
    SQLWarning warnings;

    RowSource(CaptureAttempt attempt, MappedInsert insertion) {
        this.attempt = attempt;
        this.insertion = insertion;
        plan = insertion.plan();
        keyColumns = insertion.keyColumns();
        addedColumns = new ArrayList<>();
        for (int column : keyColumns) {
            if (!insertion.columns().contains(column) && insertion.hasComputedDefault(column)) {
                addedColumns.add(column);
            }
        }
    }

    /** The key values of each row. A number that the server will pick is NULL. */
    abstract List<RowImage> candidates() throws SQLException;

    /** The statement to run. It differs from the application's only where a key would otherwise be left to chance. */
    abstract Sql statement() throws SQLException;

    /** Whether the statement, which has run, was offered the rows that were foreseen. */
    boolean isUnchanged() throws SQLException {
        return true;
    }
}
