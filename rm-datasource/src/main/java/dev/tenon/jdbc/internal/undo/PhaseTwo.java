package dev.tenon.jdbc.internal.undo;

import com.google.protobuf.ByteString;
import dev.tenon.client.internal.Work;
import dev.tenon.jdbc.internal.capture.Database;
import dev.tenon.jdbc.internal.capture.Stale;
import dev.tenon.jdbc.internal.capture.Statements;
import dev.tenon.jdbc.internal.capture.UndoSupport;
import dev.tenon.proto.internal.Wire;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import java.util.Set;

/** Finishes branches: drops their undo records, or applies them. Thread-safe. */
public final class PhaseTwo {
    /** SQLSTATE classes that trying again will not cure: bad data, constraints, missing objects, triggers. */
    private static final Set<String> LASTING = Set.of("21", "22", "23", "27", "3F", "42", "44", "45", "P0");

    private final Database database;
    private final UndoLog undoLog;

    public PhaseTwo(Database database, UndoLog undoLog) {
        this.database = database;
        this.undoLog = undoLog;
    }

    /** The connection must be in READ COMMITTED, outside auto-commit, and set up by {@link UndoSupport#enter}. */
    public void finish(Connection connection, Work work) throws SQLException {
        Statements statements = new Statements(connection);
        if (work.isCommit()) {
            undoLog.remove(
                    statements, work.items().stream().map(Work.Item::branchId).toList());
            connection.commit();
            work.items().forEach(Work.Item::done);
            return;
        }
        for (Work.Item item : work.items()) {
            try {
                rollBack(statements, item);
                item.done();
            } catch (Conflict conflict) {
                connection.rollback();
                item.park(conflict.parking());
                return;
            }
        }
    }

    private void rollBack(Statements statements, Work.Item item) throws SQLException {
        for (boolean again = false; ; again = true) {
            database.dialect().undo().begin(statements);
            ByteString stored = undoLog.take(statements, item.branchId());
            Wire.Resolution.Action resolution = item.resolution().getAction();
            try {
                if (resolution != Wire.Resolution.Action.KEEP_CURRENT) {
                    new Undoer(statements, database, resolution == Wire.Resolution.Action.FORCE_RESTORE)
                            .undo(Records.decode(stored), again);
                }
                undoLog.remove(statements, List.of(item.branchId()));
                statements.connection().commit();
                return;
            } catch (SQLException failure) {
                boolean lasting = failure instanceof Conflict || isLasting(database, failure);
                if (!lasting && !(failure instanceof Stale)) {
                    throw failure;
                }
                // Only a try with fresh descriptions may park the branch.
                database.forgetSchema();
                if (again) {
                    throw lasting && !(failure instanceof Conflict) ? rejected(failure) : failure;
                }
                statements.connection().rollback();
            }
        }
    }

    static boolean isLasting(Database database, SQLException failure) {
        String state = failure.getSQLState();
        return (state != null && state.length() >= 2 && LASTING.contains(state.substring(0, 2)))
                || database.dialect().undo().isLasting(failure);
    }

    static Conflict rejected(SQLException failure) {
        SQLException cause = Objects.requireNonNullElse(failure.getNextException(), failure);
        return new Conflict("The database rejects the undo: " + cause.getMessage(), List.of());
    }
}
