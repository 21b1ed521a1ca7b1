package dev.tenon.jdbc.internal.mysql;

import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.undo.capture.CaptureAttempt;
import dev.tenon.jdbc.internal.undo.capture.CapturedWrite;
import dev.tenon.jdbc.internal.undo.capture.ChangeCollector;
import dev.tenon.jdbc.internal.undo.capture.StatementRequest;
import dev.tenon.jdbc.internal.undo.capture.StatementRequest.Keys;
import dev.tenon.jdbc.internal.undo.capture.StatementResult;
import dev.tenon.jdbc.internal.undo.capture.UnimagedRowsException;
import dev.tenon.jdbc.internal.undo.capture.WriteKind;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Sends a batch of plain inserts as the driver's own batch, rewritten if it is set up so, and images them together. */
final class MySqlInsertBatch {
    private MySqlInsertBatch() {}

    /** Returns null, having written nothing, if a key is neither a constant nor left to AUTO_INCREMENT alone. */
    static CapturedWrite.@Nullable Batch run(CaptureAttempt attempt, Plan.Insert plan, List<StatementRequest> entries)
            throws SQLException {
        Table table = attempt.writable(plan.table().name(), WriteKind.of(plan));
        MappedInsert insertion =
                plan.query().isEmpty() && !plan.returnsRows() ? MappedInsert.of(attempt, plan, table) : null;
        if (insertion == null || !insertion.isPlain() || !table.hasKey() || insertion.keysMayDiffer()) {
            return null;
        }
        attempt.limits().check(table, (long) entries.size() * plan.rows().size(), 0);
        List<List<Sql>> keys = new ArrayList<>();
        int numbered = 0;
        for (StatementRequest entry : entries) {
            ValuesRowSource row = new ValuesRowSource(attempt.forEntry(entry), insertion);
            List<List<Sql>> key = row.isConstant() ? row.insertedKeys() : null;
            if (key == null) {
                return null;
            }
            keys.addAll(key);
            numbered += row.isNumbered(0) ? 1 : 0;
        }
        if (numbered > 0 && (numbered < keys.size() || table.keyColumns().size() > 1)) {
            return null;
        }
        attempt.writer().makeRevertible();
        Keys asked = attempt.request().keys();
        Keys needed = numbered > 0 && !asked.wanted() ? Keys.DRIVERS_CHOICE : asked;
        PreparedStatement batch = attempt.writer().prepareBatch(entries, needed);
        long[] counts = IntStream.of(batch.executeBatch()).asLongStream().toArray();
        StatementResult.Rows shown = asked.wanted() ? new StatementResult.Rows(batch.getGeneratedKeys(), 0) : null;
        StatementResult result = new StatementResult(batch, -1, null, shown, batch.getWarnings());
        List<RowImage> rows =
                ValuesRowSource.find(attempt, table, numbered > 0 ? generated(batch.getGeneratedKeys()) : keys);
        if (rows.size() != keys.size()) {
            throw new UnimagedRowsException(table);
        }
        return new CapturedWrite.Batch(
                new ChangeCollector(attempt).addInserted(table, rows).toWrite(result), counts);
    }

    private static List<List<Sql>> generated(ResultSet numbers) throws SQLException {
        List<List<Sql>> keys = new ArrayList<>();
        while (numbers.next()) {
            keys.add(List.of(Sql.of(numbers.getBigDecimal(1).toPlainString())));
        }
        return keys;
    }
}
