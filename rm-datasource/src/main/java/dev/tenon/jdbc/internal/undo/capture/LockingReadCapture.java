package dev.tenon.jdbc.internal.undo.capture;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.schema.TableKey;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.QualifiedName;
import dev.tenon.jdbc.internal.sql.StatementRefusedException;
import dev.tenon.jdbc.internal.sql.TableRef;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Runs a SELECT ... FOR UPDATE and learns the keys of the rows behind its result. */
public final class LockingReadCapture {
    private final CaptureAttempt attempt;
    private final Plan.LockingRead plan;
    private final @Nullable List<LockedRow> rows;
    private final Map<TableRef, Table> tables = new LinkedHashMap<>();
    private final List<Sql> items = new ArrayList<>();
    private final Map<String, Set<String>> rowsRead = new LinkedHashMap<>();

    /** If there is a list, the rows go there too, with the images of their keys. */
    public LockingReadCapture(CaptureAttempt attempt, Plan.LockingRead plan, @Nullable List<LockedRow> rows) {
        this.rows = rows;
        this.attempt = attempt;
        this.plan = plan;
    }

    public ExecutionResult run() throws SQLException {
        for (TableRef ref : plan.tables()) {
            select(ref);
        }
        if (items.isEmpty() || plan.grouped()) {
            StatementResult plain = attempt.writer().query(attempt.sql(plan.all()));
            if (!items.isEmpty()) {
                // The rows of the first query are locked, so this one finds them all.
                Sql keys = attempt.sql(plan.with()).add(" SELECT ").add(Sql.join(", ", items));
                keys.add(" ").add(attempt.sql(plan.source())).add(" ").add(attempt.sql(plan.lock()));
                attempt.runner().query(keys, result -> readKeys(result, 1));
            }
            return ExecutionResult.ofStatement(plain, rowsRead);
        }
        TokenSpan all = plan.all();
        Sql query = attempt.sql(all.before(plan.columnsEnd())).add(", ").add(Sql.join(", ", items));
        StatementResult withKeys =
                attempt.writer().query(query.add(" ").add(attempt.sql(all.after(plan.columnsEnd()))));
        ResultSet result = withKeys.resultSet();
        if (readKeys(result, result.getMetaData().getColumnCount() - items.size() + 1)) {
            result.beforeFirst();
        }
        return ExecutionResult.ofStatement(
                withKeys.withResults(-1, new StatementResult.Rows(result, items.size()), null), rowsRead);
    }

    private void select(TableRef ref) throws SQLException {
        QualifiedName name = Objects.requireNonNull(ref.name());
        Table table = attempt.tables().get(name);
        if (table.definition().isView() || attempt.tables().belongsToOtherResource(name)) {
            throw new StatementRefusedException(
                    "or check this locking read of " + table,
                    "it is a view, or a table of another resource, so the global locks of its rows are not known",
                    "Lock the rows in their own table, through its own DataSource.");
        }
        // Such a read is validated like a plain one.
        if (!table.hasKey()) {
            return;
        }
        tables.put(ref, table);
        for (TableKey.Part part : table.key().parts()) {
            if (readsImage(part)) {
                Sql column = Sql.of(ref.qualifier() + "." + table.columnSql(part.column()));
                addItem(attempt.format().selectItem(table.column(part.column()), column));
            }
            if (part.lockForm() >= 0) {
                addItem(Sql.of(table.lockForms().get(part.lockForm()).replace(Sql.HOLE, ref.qualifier())));
            }
        }
    }

    private boolean readsImage(TableKey.Part part) {
        return part.lockForm() < 0 || rows != null;
    }

    private void addItem(Sql item) {
        items.add(item.add(" AS tenon_key_" + items.size()));
    }

    private boolean readKeys(ResultSet result, int first) throws SQLException {
        while (result.next()) {
            int position = first;
            for (Map.Entry<TableRef, Table> locked : tables.entrySet()) {
                Table table = locked.getValue();
                List<@Nullable ByteString> images = new ArrayList<>();
                List<@Nullable ByteString> values = new ArrayList<>();
                for (TableKey.Part part : table.key().parts()) {
                    ByteString image = readsImage(part)
                            ? attempt.format().value(table.column(part.column()), result, position++)
                            : null;
                    images.add(image);
                    values.add(part.lockForm() < 0 ? image : RowImage.utf8(result.getString(position++)));
                }
                String key = table.key().lockValueOfParts(values);
                if (key != null) {
                    rowsRead.computeIfAbsent(table.key().lockName(), unused -> new LinkedHashSet<>())
                            .add(key);
                    if (rows != null) {
                        rows.add(new LockedRow(locked.getKey(), table, images, key));
                    }
                }
            }
        }
        return true;
    }
}
