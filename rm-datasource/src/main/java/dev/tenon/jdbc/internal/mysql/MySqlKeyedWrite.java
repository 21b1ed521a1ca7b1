package dev.tenon.jdbc.internal.mysql;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbc.internal.undo.capture.CaptureAttempt;
import dev.tenon.jdbc.internal.undo.capture.CapturedWrite;
import dev.tenon.jdbc.internal.undo.capture.ChangeCollector;
import dev.tenon.jdbc.internal.undo.capture.ImageReader;
import dev.tenon.jdbc.internal.undo.capture.RowConditions;
import dev.tenon.jdbc.internal.undo.capture.StatementResult;
import dev.tenon.jdbc.internal.undo.capture.UnimagedRowsException;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Images, writes and images again one row in a single round trip, where the driver allows several statements at once. */
final class MySqlKeyedWrite {
    private final CaptureAttempt attempt;
    private final Plan.Modify plan;
    private final Table table;

    MySqlKeyedWrite(CaptureAttempt attempt, Plan.Modify plan, Table table) {
        this.attempt = attempt;
        this.plan = plan;
        this.table = table;
    }

    CapturedWrite run() throws SQLException {
        ImageReader.Query image = imageQuery();
        Sql select = attempt.images().sql(table, image);
        List<Sql> script = new ArrayList<>(List.of(select, attempt.sql(plan.all()), MultiStatements.showWarnings()));
        if (!plan.delete()) {
            script.add(select);
        }
        Statement results = MultiStatements.send(attempt, script);
        Map<List<@Nullable ByteString>, RowImage> before = rows(image, results);
        results.getMoreResults();
        long count = results.getLargeUpdateCount();
        results.getMoreResults();
        SQLWarning warnings = MultiStatements.warnings(results.getResultSet());
        Map<List<@Nullable ByteString>, RowImage> after;
        if (plan.delete()) {
            after = count == before.size() ? Map.of() : attempt.images().byKey(table, List.copyOf(before.keySet()));
        } else {
            results.getMoreResults();
            after = rows(image, results);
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
        return changes.toWrite(new StatementResult(results, count, null, null, warnings));
    }

    /** By the key alone: the write may change what the rest of its filter asks for. */
    private ImageReader.Query imageQuery() throws SQLException {
        String qualifier = plan.tables().get(0).qualifier();
        List<Sql> key = new ArrayList<>();
        for (int column : table.keyColumns()) {
            TokenSpan value =
                    plan.filter().equalities().get(table.column(column).name().toLowerCase(Locale.ROOT));
            key.add(attempt.sql(Objects.requireNonNull(value)));
        }
        Sql rest = Sql.of("FROM ")
                .add(attempt.sql(plan.sources().get(0)))
                .add(" WHERE ")
                .add(RowConditions.matchesAny(table, qualifier, table.keyColumns(), List.of(key)))
                .add(attempt.format().limit(attempt.limits().rowsLeft() + 1))
                .add(attempt.format().lockClause(qualifier, plan.delete()));
        return new ImageReader.Query(new Sql(), List.of(), qualifier, rest, false);
    }

    private Map<List<@Nullable ByteString>, RowImage> rows(ImageReader.Query image, Statement results)
            throws SQLException {
        Map<List<@Nullable ByteString>, RowImage> rows = new LinkedHashMap<>();
        attempt.images().read(table, image, results.getResultSet(), (row, result) -> rows.put(table.keyOf(row), row));
        return rows;
    }
}
