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
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Runs a SELECT ... FOR UPDATE and learns the keys of the rows behind its result. */
final class LockingReadCapture {
    private final Execution execution;
    private final Plan.LockingRead plan;
    private final List<Table> tables = new ArrayList<>();
    private final List<Sql> items = new ArrayList<>();

    LockingReadCapture(Execution execution, Plan.LockingRead plan) {
        this.execution = execution;
        this.plan = plan;
    }

    void run() throws SQLException {
        for (TableRef ref : plan.tables()) {
            select(Objects.requireNonNull(ref.name()), ref.qualifier());
        }
        if (items.isEmpty() || plan.grouped()) {
            execution.read(execution.sql(plan.all()));
            if (!items.isEmpty()) {
                // The rows of the first query are locked, so this one finds them all.
                Sql keys = execution.sql(plan.with()).add(" SELECT ").add(Sql.join(", ", items));
                keys.add(" ").add(execution.sql(plan.source())).add(" ").add(execution.sql(plan.lock()));
                execution.statements().query(keys, result -> readKeys(result, 1));
            }
            return;
        }
        TokenSpan all = plan.all();
        StatementResult outcome = execution.read(execution
                .sql(all.before(plan.columnsEnd()))
                .add(", ")
                .add(Sql.join(", ", items))
                .add(" ")
                .add(execution.sql(all.after(plan.columnsEnd()))));
        ResultSet result = outcome.resultSet();
        if (readKeys(result, result.getMetaData().getColumnCount() - items.size() + 1)) {
            result.beforeFirst();
        }
        execution.show(outcome.showing(-1, new StatementResult.Rows(result, items.size()), null));
    }

    private void select(QualifiedName name, String qualifier) throws SQLException {
        Table table = execution.table(name);
        if (table.definition().isView() || execution.isForeign(name)) {
            throw new StatementRefusedException(
                    "or check this locking read of " + table,
                    "it is a view, or a table of another resource, so the global locks of its rows are not known",
                    "Lock the rows in their own table, through its own DataSource.");
        }
        // No global transaction can have written to a table without a key.
        if (!table.hasKey()) {
            return;
        }
        tables.add(table);
        for (TableKey.Part part : table.key().parts()) {
            Sql column = Sql.of(qualifier + "." + table.columnSql(part.column()));
            Sql item = part.form() < 0
                    ? execution.format().item(table.column(part.column()), column)
                    : Sql.of(table.forms().get(part.form()).replace(Sql.HOLE, qualifier));
            items.add(item.add(" AS tenon_key_" + items.size()));
        }
    }

    private boolean readKeys(ResultSet result, int first) throws SQLException {
        while (result.next()) {
            int position = first;
            for (Table table : tables) {
                List<@Nullable ByteString> values = new ArrayList<>();
                for (TableKey.Part part : table.key().parts()) {
                    values.add(
                            part.form() < 0
                                    ? execution.format().value(table.column(part.column()), result, position++)
                                    : RowImage.utf8(result.getString(position++)));
                }
                String key = table.key().spell(values);
                if (key != null) {
                    execution.noteRead(table.key(), key);
                }
            }
        }
        return true;
    }
}
