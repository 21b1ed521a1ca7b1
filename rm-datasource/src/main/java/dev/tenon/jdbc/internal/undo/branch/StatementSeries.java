package dev.tenon.jdbc.internal.undo.branch;

import dev.tenon.jdbc.internal.sql.SqlSavepoint;
import dev.tenon.jdbc.internal.sql.StatementRefusedException;
import dev.tenon.jdbc.internal.undo.capture.ExecutionResult;
import dev.tenon.jdbc.internal.undo.capture.SessionView;
import dev.tenon.jdbc.internal.undo.capture.UndoDialect;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import org.jspecify.annotations.Nullable;

/** Several statements that the application sent in one call. If that call throws, none of them has taken effect. */
record StatementSeries(StatementRecorder recorder, SessionView view, ChangeJournal journal, int size) {
    private static final SqlSavepoint SAVEPOINT = SqlSavepoint.named("tenon_batch");

    interface Statements {
        /** Returns the first failure that the others {@link #survives survived}. */
        @Nullable
        SQLException run() throws SQLException;
    }

    /** @param soFar is filled by the statements */
    ExecutionResult run(ExecutionResult soFar, Statements statements) throws SQLException {
        UndoDialect dialect = view.database().dialect();
        SqlRunner runner = new SqlRunner(view.connection());
        int start = journal.size();
        boolean hasSavepoint = !recorder.hasNothingToLose() && size > 1;
        if (hasSavepoint) {
            runner.update(SAVEPOINT.set());
        }
        try {
            SQLException failure = statements.run();
            if (hasSavepoint && !dialect.survivesFailure()) {
                runner.update(SAVEPOINT.release());
            }
            return new ExecutionResult(soFar.results(), soFar.counts(), failure, soFar.rowsRead());
        } catch (SQLException failure) {
            soFar.close();
            boolean goesOn = failure instanceof StatementRefusedException
                    || (dialect.survivesFailure() && !dialect.endedTransaction(failure));
            if (goesOn && journal.size() > start && !recorder.lostEarlierWork()) {
                takeBack(start, hasSavepoint, failure);
            }
            throw failure;
        } catch (RuntimeException e) {
            soFar.close();
            throw e;
        }
    }

    /** Whether the earlier statements stand after this failure, as they would on the bare driver. */
    boolean survives(SQLException failure) {
        UndoDialect dialect = view.database().dialect();
        return dialect.survivesFailure()
                && !(failure instanceof StatementRefusedException || failure instanceof SQLTimeoutException)
                && failure.getSQLState() != null
                && !failure.getSQLState().startsWith("08")
                && !dialect.endedTransaction(failure)
                && !recorder.lostEarlierWork();
    }

    private void takeBack(int start, boolean hasSavepoint, SQLException cause) throws SQLException {
        journal.truncate(start);
        if (!hasSavepoint) {
            recorder.discardTransaction(cause);
            return;
        }
        try {
            new SqlRunner(view.connection()).update(SAVEPOINT.rollback());
        } catch (SQLException e) {
            e.addSuppressed(cause);
            recorder.discardTransaction(e);
            throw e;
        }
    }
}
