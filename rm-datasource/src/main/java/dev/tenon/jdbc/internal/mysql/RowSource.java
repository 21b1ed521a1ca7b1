package dev.tenon.jdbc.internal.mysql;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbc.internal.undo.capture.CaptureAttempt;
import dev.tenon.jdbc.internal.undo.capture.RowConditions;
import dev.tenon.jdbc.internal.undo.capture.StatementResult;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The rows that an insert will offer, made known before it runs. MySQL has no RETURNING to tell them afterwards. */
abstract class RowSource {
    static final int UNKNOWN_COLUMN = 1054;

    final CaptureAttempt attempt;
    final MappedInsert insertion;
    final Plan.Insert plan;
    final Table table;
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
        table = insertion.table();
        keyColumns = insertion.keyColumns();
        addedColumns = keyColumns.stream()
                .filter(column -> !insertion.columns().contains(column) && insertion.hasComputedDefault(column))
                .toList();
    }

    /** The key values of each row. A number that the server will pick is NULL. */
    abstract List<RowImage> candidates() throws SQLException;

    /** The statement to run. It differs from the application's only where a key would otherwise be left to chance. */
    abstract Sql statement() throws SQLException;

    /** Whether the statement, which has run, was offered the rows that were foreseen. */
    boolean isUnchanged() throws SQLException {
        return true;
    }

    /** Runs the statement, or one in its place. */
    StatementResult write(Sql statement) throws SQLException {
        StatementResult result = plan.returnsRows()
                ? attempt.writer().writeReturning(statement)
                : attempt.writer().writeAsCalled(statement);
        SQLWarning early = warnings;
        if (early != null && result.warnings() != null) {
            early.setNextWarning(result.warnings());
        }
        return early == null ? result : result.withWarnings(early);
    }

    /** Reads the {@link MappedInsert#stored} items of one row, which fill only its {@link #keyColumns}. */
    RowImage candidate(ResultSet result, int first) throws SQLException {
        List<@Nullable ByteString> values =
                Arrays.asList(new ByteString[table.columns().size()]);
        int position = first;
        for (int column : keyColumns) {
            values.set(column, attempt.format().value(table.column(column), result, position++));
        }
        return new RowImage(values, List.of());
    }

    /** The statement up to its rows, with the {@link #addedColumns} after its own. */
    Sql head(boolean asInsert) throws SQLException {
        TokenSpan head = plan.head();
        Sql sql = asInsert ? Sql.of("INSERT ").add(attempt.sql(head.after(head.from() + 1))) : attempt.sql(head);
        List<Integer> all = Stream.concat(insertion.columns().stream(), addedColumns.stream())
                .toList();
        return sql.add(" ").add(Sql.list(RowConditions.names(table, "", all))).add(" ");
    }
}
