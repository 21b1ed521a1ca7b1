package dev.tenon.jdbc.internal.undo.capture;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import java.sql.SQLException;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What is alike in the INSERT statements of the databases that can name every row they have written. */
public final class ReturnedInserts {
    /** A longer list of values is worth a savepoint, in case its images turn out too large. */
    private static final int UNPROTECTED_ROWS = 100;

    private ReturnedInserts() {}

    /**
     * Applies the branch's limit on rows before anything is written.
     *
     * @return a clause that stops a query just past the limit; empty if it has no place at the end of the rows
     */
    public static String limitRows(CaptureAttempt attempt, Plan.Insert plan, Table table) throws SQLException {
        boolean writesEveryRow = plan.mode() == Plan.Insert.Mode.INSERT
                && !plan.ignore()
                && !plan.tail().is(plan.tail().from(), "ON")
                && !table.hasAcceptedTriggers();
        attempt.limits().check(table, writesEveryRow ? plan.rows().size() : 0, 0);
        if (plan.rows().isEmpty()
                || plan.rows().size()
                        > Math.min(UNPROTECTED_ROWS, attempt.limits().rowsLeft())) {
            attempt.writer().makeRevertible();
        }
        TokenSpan query = plan.query();
        boolean open = query.is(query.from(), "SELECT")
                && query.find(query.from(), "LIMIT", "FETCH", "OFFSET", "TOP", "FOR") == query.to();
        return writesEveryRow && open ? attempt.format().limit(attempt.limits().rowsLeft() + 1) : "";
    }

    /** The rows that a write has just left under these keys. */
    public static Collection<RowImage> reread(
            CaptureAttempt attempt, Table table, List<List<@Nullable ByteString>> keys) throws SQLException {
        Collection<RowImage> rows = attempt.images().byKey(table, keys).values();
        if (rows.size() != new HashSet<>(keys).size()) {
            throw new UnimagedRowsException(table);
        }
        return rows;
    }
}
