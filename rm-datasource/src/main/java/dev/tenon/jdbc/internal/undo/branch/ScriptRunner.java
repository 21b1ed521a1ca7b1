package dev.tenon.jdbc.internal.undo.branch;

import dev.tenon.jdbc.internal.read.StatementReads;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.RowCountCalls;
import dev.tenon.jdbc.internal.undo.capture.ExecutionResult;
import dev.tenon.jdbc.internal.undo.capture.SessionView;
import dev.tenon.jdbc.internal.undo.capture.StatementRequest;
import dev.tenon.jdbc.internal.undo.capture.StatementResult;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Runs the statements of one string in one local transaction. Each keeps its result, and a failure ends the run. */
public final class ScriptRunner {
    /** One statement. It may read the count of the one before it from {@link RowCountCalls#VARIABLE}. */
    public record Part(Plan plan, StatementRequest request, StatementReads reads, boolean readsRowCount) {}

    private final StatementRecorder recorder;
    private final SessionView view;
    private final LocalTransaction transaction;
    private final ChangeJournal journal;
    private final List<StatementResult> results = new ArrayList<>();
    private final Map<String, Set<String>> rowsRead = new LinkedHashMap<>();

    ScriptRunner(StatementRecorder recorder, SessionView view, LocalTransaction transaction, ChangeJournal journal) {
        this.recorder = recorder;
        this.view = view;
        this.transaction = transaction;
        this.journal = journal;
    }

    /** @param earlierCount what ROW_COUNT would give before the first */
    ExecutionResult run(List<Part> parts, long earlierCount) throws SQLException {
        transaction.open();
        StatementSeries series = new StatementSeries(recorder, view, journal, parts.size());
        ExecutionResult soFar = new ExecutionResult(results, new long[0], null, rowsRead);
        return series.run(soFar, () -> {
            for (Part part : parts) {
                try {
                    if (part.readsRowCount) {
                        long count = results.isEmpty()
                                ? earlierCount
                                : results.get(results.size() - 1).count();
                        view.runner().update("SET " + RowCountCalls.VARIABLE + " = " + count);
                    }
                    results.add(run(part));
                } catch (SQLException failure) {
                    if (!series.survives(failure)) {
                        throw failure;
                    }
                    return failure;
                }
            }
            return null;
        });
    }

    private StatementResult run(Part part) throws SQLException {
        if (part.plan instanceof Plan.Write write) {
            return recorder.write(write, part.request, part.reads);
        } else if (part.plan instanceof Plan.LockingRead query) {
            ExecutionResult read = recorder.read(query, part.request, part.reads, null);
            read.rowsRead()
                    .forEach((table, keys) -> rowsRead.computeIfAbsent(table, first -> new LinkedHashSet<>())
                            .addAll(keys));
            // Nothing watches the rows that the application steps through here.
            part.reads.ran();
            return read.results().get(0);
        }
        try {
            StatementResult result = recorder.runUncaptured(part.request);
            part.reads.ran();
            return result;
        } catch (SQLException failure) {
            part.reads.failed(failure);
            throw failure;
        }
    }
}
