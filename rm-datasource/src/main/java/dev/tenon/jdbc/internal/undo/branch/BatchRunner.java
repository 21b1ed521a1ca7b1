package dev.tenon.jdbc.internal.undo.branch;

import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.StatementRefusedException;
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
import org.jspecify.annotations.Nullable;

/** Runs the entries of a JDBC batch in one local transaction, and meets a failure as the database's drivers do. */
public final class BatchRunner {
    private static final String SAVEPOINT = "SAVEPOINT tenon_batch";

    /** A write, or a setting between writes. */
    public record Entry(Plan plan, StatementRequest request) {}

    /**
     * What the application gets to see.
     *
     * @param outcomes those that have results or keys to read, and the last
     * @param failure that of the first entry that failed, if the others took effect
     */
    @SuppressWarnings("ArrayRecordComponent") // JDBC hands counts over as an array, and results are never compared.
    public record Result(
            long[] counts,
            List<StatementResult> outcomes,
            @Nullable SQLException failure) {
        public void close() throws SQLException {
            for (StatementResult outcome : outcomes) {
                outcome.close();
            }
        }
    }

    private final StatementRecorder recorder;
    private final SessionView session;
    private final ChangeJournal journal;
    private final SqlRunner runner;
    private final UndoDialect dialect;

    BatchRunner(StatementRecorder recorder, SessionView session, ChangeJournal journal) {
        this.recorder = recorder;
        this.session = session;
        this.journal = journal;
        runner = new SqlRunner(session.connection());
        dialect = session.database().dialect();
    }

    Result run(List<Entry> entries) throws SQLException {
        long[] counts = new long[entries.size()];
        StatementResult outcome;
        try {
            outcome = runAtOnce(entries, counts);
        } catch (BatchUpdateException failure) {
            if (!goesOnAfter(failure) || failure.getCause() instanceof SQLTimeoutException) {
                throw failure;
            }
            // All was taken back. The driver decides which entries a failure takes along, and the others run again.
            long[] reported = Objects.requireNonNullElse(failure.getLargeUpdateCounts(), new long[0]);
            Arrays.setAll(counts, i -> i < reported.length ? reported[i] : Statement.EXECUTE_FAILED);
            return runApart(entries, counts, failure);
        }
        return outcome == null ? runApart(entries, counts, null) : new Result(counts, List.of(outcome), null);
    }

    /** Passes over the entries that the counts mark as failed. */
    private Result runApart(List<Entry> entries, long[] counts, @Nullable SQLException earlier) throws SQLException {
        int start = journal.size();
        boolean hasSavepoint = !recorder.isFresh() && entries.size() > 1;
        if (hasSavepoint) {
            runner.update(SAVEPOINT);
        }
        Result result = new Result(counts, new ArrayList<>(), earlier);
        try {
            SQLException failure = runEach(entries, result);
            if (hasSavepoint && !dialect.survivesFailure()) {
                runner.update("RELEASE " + SAVEPOINT);
            }
            return new Result(result.counts, result.outcomes, failure);
        } catch (SQLException failure) {
            result.close();
            // The counts will say that no entry took effect.
            boolean goesOn = failure instanceof StatementRefusedException
                    || (dialect.survivesFailure() && !dialect.endedTransaction(failure));
            if (goesOn && journal.size() > start && !recorder.wasDiscarded()) {
                takeBack(start, hasSavepoint, failure);
            }
            throw failure;
        } catch (RuntimeException e) {
            result.close();
            throw e;
        }
    }

    private @Nullable StatementResult runAtOnce(List<Entry> entries, long[] counts) throws SQLException {
        Plan first = entries.get(0).plan;
        if (!(first instanceof Plan.Insert plan) || !entries.stream().allMatch(entry -> entry.request.prepared())) {
            return null;
        }
        // A driver may send all entries ahead, and those behind a deadlock would commit one by one.
        if (recorder.wasBegunInSql()) {
            return null;
        }
        return recorder.captureAll(plan, entries.stream().map(Entry::request).toList(), counts);
    }

    private @Nullable SQLException runEach(List<Entry> entries, Result result) throws SQLException {
        SQLException first = result.failure;
        for (int i = 0; i < entries.size(); i++) {
            try {
                if (result.counts[i] != Statement.EXECUTE_FAILED) {
                    result.counts[i] = run(entries.get(i), result.outcomes);
                }
            } catch (SQLException failure) {
                if (!goesOnAfter(failure)) {
                    throw failure;
                }
                result.counts[i] = Statement.EXECUTE_FAILED;
                first = first == null ? failure : first;
            }
        }
        return first;
    }

    private long run(Entry entry, List<StatementResult> kept) throws SQLException {
        if (!(entry.plan instanceof Plan.Captured plan)) {
            return runUncaptured(entry);
        }
        StatementResult outcome = recorder.capture(plan, entry.request);
        if (!kept.isEmpty() && kept.get(kept.size() - 1).keys() == null) {
            kept.remove(kept.size() - 1).close();
        }
        kept.add(dialect.warnsAfterBatch() ? outcome : outcome.withWarnings(null));
        return outcome.count() < 0 ? Statement.SUCCESS_NO_INFO : outcome.count();
    }

    private long runUncaptured(Entry entry) throws SQLException {
        if (entry.plan instanceof Plan.Setting) {
            session.changed();
        }
        StatementRequest request = entry.request;
        try (Statement statement = request.prepared()
                ? session.connection().prepareStatement(request.sql())
                : session.connection().createStatement()) {
            if (statement instanceof PreparedStatement prepared) {
                request.bind(prepared);
                prepared.addBatch();
            } else {
                statement.addBatch(request.sql());
            }
            return statement.executeBatch()[0];
        }
    }

    private boolean goesOnAfter(SQLException failure) {
        return dialect.survivesFailure()
                && !(failure instanceof StatementRefusedException || failure instanceof SQLTimeoutException)
                && failure.getSQLState() != null
                && !failure.getSQLState().startsWith("08")
                && !dialect.endedTransaction(failure)
                && !recorder.wasDiscarded();
    }

    private void takeBack(int start, boolean hasSavepoint, SQLException cause) throws SQLException {
        journal.keep(start);
        if (!hasSavepoint) {
            recorder.discard(cause);
            return;
        }
        try {
            runner.update("ROLLBACK TO " + SAVEPOINT);
        } catch (SQLException e) {
            e.addSuppressed(cause);
            recorder.discard(e);
            throw e;
        }
    }
}
