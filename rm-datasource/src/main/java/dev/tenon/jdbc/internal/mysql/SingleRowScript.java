package dev.tenon.jdbc.internal.mysql;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.undo.capture.CaptureAttempt;
import dev.tenon.jdbc.internal.undo.capture.CapturedWrite;
import dev.tenon.jdbc.internal.undo.capture.ChangeCollector;
import dev.tenon.jdbc.internal.undo.capture.DerivedImage;
import dev.tenon.jdbc.internal.undo.capture.ImageReader;
import dev.tenon.jdbc.internal.undo.capture.RowConditions;
import dev.tenon.jdbc.internal.undo.capture.StatementRequest;
import dev.tenon.jdbc.internal.undo.capture.StatementResult;
import dev.tenon.jdbc.internal.undo.capture.UnimagedRowsException;
import dev.tenon.jdbccommon.internal.sql.Parameter;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Sends a write of one row in the same round trip as the queries for its images. That takes a driver that allows several
 * statements at once, or else one of MariaDB's anonymous blocks.
 *
 * @param frame as {@link StatementWriter#writeScript} takes it
 */
record SingleRowScript(CaptureAttempt attempt, Table table, String frame) {
    static final String BLOCK = "BEGIN NOT ATOMIC " + Sql.HOLE + "; END";

    private static final String START = "START TRANSACTION";

    /** Follows the write where an image does, which would clear its warnings. */
    private static final String SHOW_WARNINGS = "SHOW WARNINGS";

    /** Null unless the application would see the same as from the write alone. */
    static @Nullable SingleRowScript of(CaptureAttempt attempt, ServerTraits server, Plan.Write plan, Table table) {
        StatementRequest request = attempt.request();
        // MariaDB's driver applies a timeout to a script's first statement alone.
        if ((request.isTimed() && !server.connectorJ()) || request.keys().wanted() || plan.returnsRows()) {
            return null;
        } else if (server.takesScripts()) {
            return new SingleRowScript(attempt, table, Sql.HOLE);
        }
        // A block that fails does not tell whether it has set its savepoint, so it must have nothing to protect.
        return server.takesBlocks() && startsTransaction(attempt) && !mayHoldSemicolon(plan, request)
                ? new SingleRowScript(attempt, table, BLOCK)
                : null;
    }

    static boolean startsTransaction(CaptureAttempt attempt) {
        return attempt.transaction().isImplicit() && attempt.transaction().hasNothingToLose();
    }

    /** Sends one statement, behind that which starts the transaction. */
    ScriptResults send(Sql statement) throws SQLException {
        return send(List.of(statement));
    }

    /** Inserts and images the row, given expressions for the key that it will have. */
    CapturedWrite insert(Sql insert, List<Sql> key) throws SQLException {
        Sql condition = RowConditions.matchesAny(table, ImageReader.ALIAS, table.keyColumns(), List.of(key));
        ImageReader.Query image = attempt.images().queryWhere(table, condition, true, false);
        ScriptResults results =
                send(List.of(insert, Sql.of(SHOW_WARNINGS), attempt.images().sql(table, image)));
        SQLWarning warnings = results.nextWarnings();
        Collection<RowImage> rows = rowsByKey(image, results, null).values();
        if (rows.size() != 1) {
            throw new UnimagedRowsException(table);
        }
        return new ChangeCollector(attempt).addInserted(table, rows).toWrite(results.finish(warnings));
    }

    /** Images the row, writes it and, unless it is deleted or its image is derived, images it again. */
    CapturedWrite modify(Plan.Modify plan, @Nullable DerivedImage derived) throws SQLException {
        ImageReader.Query image = imageQuery(plan, derived == null ? List.of() : derived.selectItems());
        Sql select = attempt.images().sql(table, image);
        Sql write = attempt.sql(plan.all());
        boolean readsAgain = !plan.delete() && derived == null;
        ScriptResults results =
                send(readsAgain ? List.of(select, write, Sql.of(SHOW_WARNINGS), select) : List.of(select, write));
        Map<List<@Nullable ByteString>, RowImage> before = rowsByKey(image, results, derived);
        Map<List<@Nullable ByteString>, RowImage> after;
        StatementResult result;
        if (readsAgain) {
            SQLWarning warnings = results.nextWarnings();
            after = rowsByKey(image, results, null);
            result = results.finish(warnings);
        } else {
            result = results.finish();
            CapturedWrite foreseen = derived == null ? null : derived.toWrite(result);
            if (foreseen != null) {
                return foreseen;
            }
            after = plan.delete() && result.count() == before.size()
                    ? Map.of()
                    : attempt.images().byKey(table, List.copyOf(before.keySet()));
        }
        long count = result.count();
        boolean accounted = plan.delete()
                ? count == before.size() - after.size()
                : count <= before.size() && before.keySet().equals(after.keySet());
        if (!accounted) {
            throw new UnimagedRowsException(table);
        }
        ChangeCollector changes = new ChangeCollector(attempt);
        for (Map.Entry<List<@Nullable ByteString>, RowImage> row : before.entrySet()) {
            changes.add(table, row.getValue(), after.get(row.getKey()));
        }
        return changes.toWrite(result);
    }

    private ScriptResults send(List<Sql> statements) throws SQLException {
        return new ScriptResults(attempt.writer().writeScript(START, statements, frame));
    }

    /**
     * The application has not allowed several statements at once. So even if a quote were misread, none of its text may be
     * able to start another.
     */
    private static boolean mayHoldSemicolon(Plan.Write plan, StatementRequest request) {
        String text = plan.all().source().text();
        int first = text.indexOf(';');
        if (first >= 0 && first < plan.all().token(plan.all().to() - 1).end()) {
            return true;
        }
        for (Parameter parameter : request.parameters()) {
            if (parameter != null && mayHoldSemicolon(parameter.value())) {
                return true;
            }
        }
        return false;
    }

    private static boolean mayHoldSemicolon(@Nullable Object value) {
        if (value instanceof byte[] bytes) {
            return IntStream.range(0, bytes.length).anyMatch(i -> bytes[i] == ';');
        } else if (value instanceof String text) {
            return text.indexOf(';') >= 0;
        }
        return !(value == null
                || value instanceof Number
                || value instanceof Boolean
                || value instanceof java.util.Date
                || value instanceof java.time.temporal.Temporal
                || value instanceof java.util.UUID);
    }

    /** By the key alone: the write may change what the rest of its filter asks for. */
    private ImageReader.Query imageQuery(Plan.Modify plan, List<Sql> leading) throws SQLException {
        String qualifier = plan.tables().get(0).qualifier();
        List<Sql> key = new ArrayList<>();
        for (int column : table.keyColumns()) {
            key.add(attempt.sql(Objects.requireNonNull(
                    plan.filter().constantFor(table.column(column).name()))));
        }
        Sql rest = Sql.of("FROM ")
                .add(attempt.sql(plan.sources().get(0)))
                .add(" WHERE ")
                .add(RowConditions.matchesAny(table, qualifier, table.keyColumns(), List.of(key)))
                .add(attempt.format().limit(attempt.limits().rowsLeft() + 1))
                .add(attempt.format().lockClause(qualifier, plan.delete()));
        return new ImageReader.Query(new Sql(), leading, qualifier, rest, false);
    }

    private Map<List<@Nullable ByteString>, RowImage> rowsByKey(
            ImageReader.Query image, ScriptResults results, @Nullable DerivedImage derived) throws SQLException {
        Map<List<@Nullable ByteString>, RowImage> rows = new LinkedHashMap<>();
        attempt.images().read(table, image, results.nextRows(), (row, at) -> {
            rows.put(table.keyOf(row), row);
            if (derived != null) {
                derived.accept(row, at);
            }
        });
        return rows;
    }
}
