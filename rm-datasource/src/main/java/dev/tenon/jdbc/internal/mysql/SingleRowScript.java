package dev.tenon.jdbc.internal.mysql;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.undo.capture.CaptureAttempt;
import dev.tenon.jdbc.internal.undo.capture.CapturedWrite;
import dev.tenon.jdbc.internal.undo.capture.ChangeCollector;
import dev.tenon.jdbc.internal.undo.capture.ImageReader;
import dev.tenon.jdbc.internal.undo.capture.RowConditions;
import dev.tenon.jdbc.internal.undo.capture.StatementRequest;
import dev.tenon.jdbc.internal.undo.capture.StatementResult;
import dev.tenon.jdbc.internal.undo.capture.UnimagedRowsException;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Sends a write of one row together with the queries for its images, where the driver takes several statements at once. */
record SingleRowScript(CaptureAttempt attempt, Table table) {
    private static final String START = "START TRANSACTION";

    /** Follows the write, since the next image would clear its warnings. */
    private static final String SHOW_WARNINGS = "SHOW WARNINGS";

    /** Whether the application would see the same as from the write alone. */
    static boolean suits(ServerTraits server, Plan.Write plan, StatementRequest request) {
        // MariaDB's driver applies a timeout to a script's first statement alone.
        return server.takesScripts()
                && (server.connectorJ() || !request.isTimed())
                && !request.keys().wanted()
                && !plan.returnsRows();
    }

    /** Inserts and images the row, given expressions for the key that it will have. */
    CapturedWrite insert(Sql insert, List<Sql> key) throws SQLException {
        Sql condition = RowConditions.matchesAny(table, ImageReader.ALIAS, table.keyColumns(), List.of(key));
        ImageReader.Query image = attempt.images().queryWhere(table, condition, true, false);
        List<Sql> script =
                List.of(insert, Sql.of(SHOW_WARNINGS), attempt.images().sql(table, image));
        Statement results = attempt.writer().writeScript(START, script);
        StatementResult result = resultOfWrite(results);
        results.getMoreResults();
        List<RowImage> rows = new ArrayList<>();
        attempt.images().read(table, image, results.getResultSet(), (row, at) -> rows.add(row));
        if (rows.size() != 1) {
            throw new UnimagedRowsException(table);
        }
        return new ChangeCollector(attempt).addInserted(table, rows).toWrite(result);
    }

    /** Images the row, writes it and, unless it is deleted, images it again. */
    CapturedWrite modify(Plan.Modify plan) throws SQLException {
        ImageReader.Query image = imageQuery(plan);
        Sql select = attempt.images().sql(table, image);
        List<Sql> script = new ArrayList<>(List.of(select, attempt.sql(plan.all()), Sql.of(SHOW_WARNINGS)));
        if (!plan.delete()) {
            script.add(select);
        }
        Statement results = attempt.writer().writeScript(START, script);
        Map<List<@Nullable ByteString>, RowImage> before = rowsByKey(image, results);
        results.getMoreResults();
        StatementResult result = resultOfWrite(results);
        long count = result.count();
        Map<List<@Nullable ByteString>, RowImage> after;
        if (plan.delete()) {
            after = count == before.size() ? Map.of() : attempt.images().byKey(table, List.copyOf(before.keySet()));
        } else {
            results.getMoreResults();
            after = rowsByKey(image, results);
        }
        boolean accounted = plan.delete()
                ? count == before.size() - after.size()
                : before.keySet().equals(after.keySet());
        if (!accounted) {
            throw new UnimagedRowsException(table);
        }
        ChangeCollector changes = new ChangeCollector(attempt);
        for (Map.Entry<List<@Nullable ByteString>, RowImage> row : before.entrySet()) {
            changes.add(table, row.getValue(), after.get(row.getKey()));
        }
        return changes.toWrite(result);
    }

    /** By the key alone: the write may change what the rest of its filter asks for. */
    private ImageReader.Query imageQuery(Plan.Modify plan) throws SQLException {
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
        return new ImageReader.Query(new Sql(), List.of(), qualifier, rest, false);
    }

    private Map<List<@Nullable ByteString>, RowImage> rowsByKey(ImageReader.Query image, Statement results)
            throws SQLException {
        Map<List<@Nullable ByteString>, RowImage> rows = new LinkedHashMap<>();
        attempt.images().read(table, image, results.getResultSet(), (row, at) -> rows.put(table.keyOf(row), row));
        return rows;
    }

    /** Reads the write's count, and moves on to read its warnings. */
    private static StatementResult resultOfWrite(Statement results) throws SQLException {
        long count = results.getLargeUpdateCount();
        results.getMoreResults();
        ResultSet shown = results.getResultSet();
        SQLWarning first = null;
        while (shown.next()) {
            SQLWarning warning = new SQLWarning(shown.getString(3), "01000", shown.getInt(2));
            if (first == null) {
                first = warning;
            } else {
                first.setNextWarning(warning);
            }
        }
        return new StatementResult(results, count, null, null, first);
    }
}
