package dev.tenon.jdbc.internal.undo.branch;

import dev.tenon.jdbc.internal.read.StatementReads;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.undo.capture.ExecutionResult;
import dev.tenon.jdbc.internal.undo.capture.SessionView;
import dev.tenon.jdbc.internal.undo.capture.StatementRequest;
import dev.tenon.jdbc.internal.undo.capture.StatementResult;
import dev.tenon.jdbc.internal.undo.capture.UndoDialect;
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

    /** A write, or a setting between writes. */
    public record Entry(Plan plan, StatementRequest request, StatementReads reads) {}

    private final StatementRecorder recorder;
    private final SessionView view;
    private final StatementSeries series;
    private final List<Entry> entries;
    private final UndoDialect dialect;

    BatchRunner(StatementRecorder recorder, SessionView view, ChangeJournal journal, List<Entry> entries) {
        this.recorder = recorder;
        this.view = view;
        this.entries = entries;
        series = new StatementSeries(recorder, view, journal, entries.size());
        dialect = view.database().dialect();
    }

    ExecutionResult run() throws SQLException {
        long[] counts = new long[entries.size()];
        Optional<ExecutionResult> atOnce;
        try {
            atOnce = runAtOnce();
        } catch (BatchUpdateException failure) {
            if (!series.survives(failure) || failure.getCause() instanceof SQLTimeoutException) {
                throw failure;
            }
            // All was taken back. The driver decides which entries a failure takes along, and the others run again.
            long[] reported = Objects.requireNonNullElse(failure.getLargeUpdateCounts(), new long[0]);
            Arrays.setAll(counts, i -> i < reported.length ? reported[i] : Statement.EXECUTE_FAILED);
            return runOneByOne(counts, failure);
        }
        return atOnce.isPresent() ? atOnce.get() : runOneByOne(counts, null);
    }

    private Optional<ExecutionResult> runAtOnce() throws SQLException {
        return entries.get(0).plan instanceof Plan.Insert plan
                        && entries.stream().allMatch(entry -> entry.request.prepared())
                ? recorder.insertBatch(plan, entries)
                : Optional.empty();
    }

    /** Skips the entries that the counts mark as failed, and fills in the counts of the others. */
    private ExecutionResult runOneByOne(long[] counts, @Nullable SQLException earlier) throws SQLException {
        ExecutionResult soFar = ExecutionResult.ofBatch(new ArrayList<>(), counts, earlier);
        return series.run(soFar, () -> runEach(soFar));
    }

    /** Returns the first failure that the batch went on after. */
    private @Nullable SQLException runEach(ExecutionResult soFar) throws SQLException {
        SQLException first = soFar.failure();
        long[] counts = soFar.counts();
        for (int i = 0; i < entries.size(); i++) {
            try {
                if (counts[i] != Statement.EXECUTE_FAILED) {
                    counts[i] = runEntry(entries.get(i), soFar.results());
                }
            } catch (SQLException failure) {
                if (!series.survives(failure)) {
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
}
