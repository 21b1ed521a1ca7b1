package dev.tenon.jdbc.internal.undo.branch;

import dev.tenon.jdbc.internal.read.StatementReads;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.SqlSavepoint;
import dev.tenon.jdbc.internal.sql.StatementRefusedException;
import dev.tenon.jdbc.internal.undo.capture.ExecutionResult;
import dev.tenon.jdbc.internal.undo.capture.SessionView;
import dev.tenon.jdbc.internal.undo.capture.StatementRequest;
import dev.tenon.jdbc.internal.undo.capture.StatementResult;
import dev.tenon.jdbc.internal.undo.capture.UndoDialect;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.BatchUpdateException;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Runs the entries of a JDBC batch in one local transaction, and meets a failure as the database's drivers do. */
public final class BatchRunner {
    private static final SqlSavepoint SAVEPOINT = SqlSavepoint.named("tenon_batch");

    /** A write, or a setting between writes. */
    public record Entry(Plan plan, StatementRequest request, StatementReads reads) {}

    private final StatementRecorder recorder;
    private final SessionView view;
    private final ChangeJournal journal;
    private final SqlRunner runner;
    private final UndoDialect dialect;

    BatchRunner(StatementRecorder recorder, SessionView view, ChangeJournal journal) {
        this.recorder = recorder;
        this.view = view;
        this.journal = journal;
        runner = new SqlRunner(view.connection());
        dialect = view.database().dialect();
    }

    ExecutionResult run(List<Entry> entries) throws SQLException {
        long[] counts = new long[entries.size()];
        Optional<ExecutionResult> atOnce;
        try {
            atOnce = runAtOnce(entries);
        } catch (BatchUpdateException failure) {
            if (!goesOnAfter(failure) || failure.getCause() instanceof SQLTimeoutException) {
                throw failure;
            }
            // All was taken back. The driver decides which entries a failure takes along, and the others run again.
            long[] reported = Objects.requireNonNullElse(failure.getLargeUpdateCounts(), new long[0]);
            Arrays.setAll(counts, i -> i < reported.length ? reported[i] : Statement.EXECUTE_FAILED);
            return runOneByOne(entries, counts, failure);
        }
        return atOnce.isPresent() ? atOnce.get() : runOneByOne(entries, counts, null);
    }

    private Optional<ExecutionResult> runAtOnce(List<Entry> entries) throws SQLException {
        return entries.get(0).plan instanceof Plan.Insert plan
                        && entries.stream().allMatch(entry -> entry.request.prepared())
                ? recorder.insertBatch(plan, entries)
                : Optional.empty();
    }

    /** Skips the entries that the counts mark as failed, and fills in the counts of the others. */
    private ExecutionResult runOneByOne(List<Entry> entries, long[] counts, @Nullable SQLException earlier)
            throws SQLException {
        int start = journal.size();
        boolean hasSavepoint = !recorder.hasNothingToLose() && entries.size() > 1;
        if (hasSavepoint) {
            runner.update(SAVEPOINT.set());
        }
        ExecutionResult soFar = ExecutionResult.ofBatch(new ArrayList<>(), counts, earlier);
        try {
            SQLException failure = runEach(entries, soFar);
            if (hasSavepoint && !dialect.survivesFailure()) {
                runner.update(SAVEPOINT.release());
            }
            return ExecutionResult.ofBatch(soFar.results(), counts, failure);
        } catch (SQLException failure) {
            soFar.close();
            // The counts will say that no entry took effect.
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

    /** Returns the first failure that the batch went on after. */
    private @Nullable SQLException runEach(List<Entry> entries, ExecutionResult soFar) throws SQLException {
        SQLException first = soFar.failure();
        long[] counts = soFar.counts();
        for (int i = 0; i < entries.size(); i++) {
            try {
                if (counts[i] != Statement.EXECUTE_FAILED) {
                    counts[i] = runEntry(entries.get(i), soFar.results());
                }
            } catch (SQLException failure) {
                if (!goesOnAfter(failure)) {
                    throw failure;
                }
                counts[i] = Statement.EXECUTE_FAILED;
                first = first == null ? failure : first;
            }
        }
        return first;
    }

    private long runEntry(Entry entry, List<StatementResult> kept) throws SQLException {
        if (!(entry.plan instanceof Plan.Write plan)) {
            return runUncaptured(entry);
        }
        StatementResult result = recorder.write(plan, entry.request, entry.reads);
        if (!kept.isEmpty() && kept.get(kept.size() - 1).keys() == null) {
            kept.remove(kept.size() - 1).close();
        }
        kept.add(dialect.warnsAfterBatch() ? result : result.withWarnings(null));
        return result.count() < 0 ? Statement.SUCCESS_NO_INFO : result.count();
    }

    private long runUncaptured(Entry entry) throws SQLException {
        if (entry.plan instanceof Plan.Setting) {
            view.settingsChanged();
        }
        StatementRequest request = entry.request;
        try (Statement statement = request.prepared()
                ? view.connection().prepareStatement(request.sql())
                : view.connection().createStatement()) {
            if (statement instanceof PreparedStatement prepared) {
                request.bind(prepared);
                prepared.addBatch();
            } else {
                statement.addBatch(request.sql());
            }
            long count = statement.executeBatch()[0];
            entry.reads.ran();
            return count;
        } catch (SQLException failure) {
            entry.reads.failed(failure);
            throw failure;
        }
    }

    private boolean goesOnAfter(SQLException failure) {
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
            runner.update(SAVEPOINT.rollback());
        } catch (SQLException e) {
            e.addSuppressed(cause);
            recorder.discardTransaction(e);
            throw e;
        }
    }
}
