package dev.tenon.jdbc.internal.mysql;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.capture.Conditions;
import dev.tenon.jdbc.internal.capture.Execution;
import dev.tenon.jdbc.internal.capture.Images;
import dev.tenon.jdbc.internal.capture.Outcome;
import dev.tenon.jdbc.internal.capture.Unaccounted;
import dev.tenon.jdbc.internal.schema.Row;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.Span;
import dev.tenon.jdbc.internal.sql.Sql;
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
final class KeyedWrite {
    private final Execution execution;
    private final Plan.Modify plan;
    private final Table table;

    KeyedWrite(Execution execution, Plan.Modify plan, Table table) {
        this.execution = execution;
        this.plan = plan;
        this.table = table;
    }

    void run() throws SQLException {
        Images.Query image = imageQuery();
        Sql select = execution.images().sql(table, image);
        List<Sql> script = new ArrayList<>(List.of(select, execution.sql(plan.all()), Scripts.showWarnings()));
        if (!plan.delete()) {
            script.add(select);
        }
        Statement results = execution.writeScript(script);
        Map<List<@Nullable ByteString>, Row> before = rows(image, results);
        results.getMoreResults();
        long count = results.getLargeUpdateCount();
        results.getMoreResults();
        SQLWarning warnings = Scripts.warnings(results.getResultSet());
        Map<List<@Nullable ByteString>, Row> after;
        if (plan.delete()) {
            after = count == before.size() ? Map.of() : execution.images().byKey(table, List.copyOf(before.keySet()));
        } else {
            results.getMoreResults();
            after = rows(image, results);
        }
        boolean accounted = plan.delete()
                ? count == before.size() - after.size()
                : before.keySet().equals(after.keySet());
        if (!accounted) {
            throw new Unaccounted(table);
        }
        for (Map.Entry<List<@Nullable ByteString>, Row> row : before.entrySet()) {
            execution.changes().add(table, row.getValue(), after.get(row.getKey()));
        }
        execution.show(new Outcome(results, count, null, null, warnings));
    }

    /** By the key alone: the write may change what the rest of its filter asks for. */
    private Images.Query imageQuery() throws SQLException {
        String qualifier = plan.tables().get(0).qualifier();
        List<Sql> key = new ArrayList<>();
        for (int column : table.keyColumns()) {
            Span value =
                    plan.filter().equalities().get(table.column(column).name().toLowerCase(Locale.ROOT));
            key.add(execution.sql(Objects.requireNonNull(value)));
        }
        Sql rest = Sql.of("FROM ")
                .add(execution.sql(plan.sources().get(0)))
                .add(" WHERE ")
                .add(Conditions.among(table, qualifier, table.keyColumns(), List.of(key)))
                .add(execution.format().limit(execution.limits().rowsLeft() + 1))
                .add(execution.format().lock(qualifier, plan.delete()));
        return new Images.Query(new Sql(), List.of(), qualifier, rest, false);
    }

    private Map<List<@Nullable ByteString>, Row> rows(Images.Query image, Statement results) throws SQLException {
        Map<List<@Nullable ByteString>, Row> rows = new LinkedHashMap<>();
        execution.images().read(table, image, results.getResultSet(), (row, result) -> rows.put(table.keyOf(row), row));
        return rows;
    }
}
