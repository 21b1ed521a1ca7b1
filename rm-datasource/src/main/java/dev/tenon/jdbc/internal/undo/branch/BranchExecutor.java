package dev.tenon.jdbc.internal.undo.branch;

import dev.tenon.client.internal.LockConflictException;
import dev.tenon.client.internal.LockWait;
import dev.tenon.client.internal.Participant;
import dev.tenon.jdbc.internal.read.StatementReads;
import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.sql.LockWaitClause;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.SessionEffects;
import dev.tenon.jdbc.internal.undo.capture.ExecutionResult;
import dev.tenon.jdbc.internal.undo.capture.SessionView;
import dev.tenon.jdbc.internal.undo.capture.StatementRequest;
import dev.tenon.jdbc.internal.undo.capture.StatementResult;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import dev.tenon.proto.internal.Wire;
import java.sql.SQLException;
import java.sql.SQLTransactionRollbackException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Runs one statement or batch as part of a branch, and settles its global locks. In auto-commit it also registers the
 * branch and commits; on a conflict it rolls back, waits for the locks with no row held, and runs again.
 */
public final class BranchExecutor {
    private interface Work {
        ExecutionResult run() throws SQLException;
    }

    private static final ExecutionResult NOTHING_TO_SHOW = ExecutionResult.ofBatch(List.of(), new long[0], null);

    private final SessionView view;
    private final LocalTransaction transaction;
    private final Duration lockWait;
    private final UndoBranch branch;
    private final boolean explicit;
    private final StatementRecorder recorder;

    /** When its lockWait began. The time that it spends behind earlier held writes does not count. */
    private long startNanos;

    /** False if a second run could differ because of the first. It then waits for locks with its rows. */
    private final boolean mayRunAgain;

    /** Whether it is one write that shows the application only a count, and so can run again unnoticed. */
    private final boolean isRepeatable;

    /** Whether it runs while its transaction's earlier writes may have no global locks. */
    private boolean followsHeld;

    /**
     * A statement that says how to wait for locks must learn their fate itself. One whose values the application may
     * change or free can run again only before its call returns.
     */
    private boolean mayBeHeld = true;

    /** One for each statement. */
    private final List<StatementReads> reads;

    private BranchExecutor(UndoSession session, List<StatementReads> reads, boolean mayRunAgain, boolean isRepeatable)
            throws SQLException {
        this.reads = reads;
        this.mayRunAgain = mayRunAgain;
        this.isRepeatable = isRepeatable;
        view = session.view();
        transaction = session.transaction();
        Participant participant = session.resource().client().current();
        // Only a write that can give way may take its rows before the earlier ones have their global locks.
        if (isRepeatable && !transaction.mayBeOpen() && reads.get(0).namesItsRows()) {
            HeldLocalCommit.releaseIfOn(participant, session.resource().name());
        } else {
            HeldLocalCommit.release(participant);
        }
        startNanos = System.nanoTime();
        followsHeld = participant != null && !participant.held().isEmpty();
        lockWait = session.resource().settings().lockWait();
        branch = transaction.join(session.resource(), view.database().dialect(), session.branchReads());
        explicit = !transaction.state().isImplicit();
        recorder = new StatementRecorder(view, transaction, branch);
    }

    public static StatementResult execute(
            UndoSession session, Plan.Captured plan, StatementRequest request, StatementReads reads)
            throws SQLException {
        LockWaitClause clause = LockWaitClause.of(plan);
        boolean mayRunAgain = mayRunAgain(plan);
        boolean showsOnlyCount = plan instanceof Plan.Write
                && !plan.returnsRows()
                && !request.keys().wanted();
        boolean runsAgainIfHeld = mayRunAgain && showsOnlyCount;
        boolean mayBeHeld = clause == null && (!runsAgainIfHeld || request.hasFixedParameters());
        BranchExecutor executor =
                new BranchExecutor(session, List.of(reads), mayRunAgain, runsAgainIfHeld && mayBeHeld);
        executor.mayBeHeld = mayBeHeld;
        StatementRecorder recorder = executor.recorder;
        if (clause != null) {
            LockWaitRunner runner = new LockWaitRunner(
                    executor.view, executor.transaction, executor.branch, clause, plan, request, reads);
            return executor.run(plan instanceof Plan.Write, () -> runner.run(executor.lockWait))
                    .results()
                    .get(0);
        }
        ExecutionResult done = plan instanceof Plan.Write write
                ? executor.run(true, () -> ExecutionResult.ofStatement(recorder.write(write, request, reads), Map.of()))
                : executor.run(false, () -> recorder.read((Plan.LockingRead) plan, request, reads, null));
        return done.results().get(0);
    }

    public static ExecutionResult executeBatch(UndoSession session, List<BatchRunner.Entry> entries)
            throws SQLException {
        BranchExecutor executor = new BranchExecutor(
                session,
                entries.stream().map(BatchRunner.Entry::reads).toList(),
                entries.stream().allMatch(entry -> mayRunAgain(entry.plan())),
                false);
        return executor.run(
                true,
                () -> new BatchRunner(executor.recorder, executor.view, executor.branch.journal(), entries).run());
    }

    /** The earlier count is what ROW_COUNT would give before the first part. */
    public static ExecutionResult executeScript(UndoSession session, List<ScriptRunner.Part> parts, long earlierCount)
            throws SQLException {
        BranchExecutor executor = new BranchExecutor(
                session,
                parts.stream().map(ScriptRunner.Part::reads).toList(),
                parts.stream().allMatch(part -> mayRunAgain(part.plan())),
                false);
        // A held commit checks no locks for the rows that were read, and its rollback would take back a setting.
        executor.mayBeHeld = parts.stream().allMatch(part -> part.plan() instanceof Plan.Write);
        return executor.run(
                parts.stream().anyMatch(part -> part.plan() instanceof Plan.Write),
                () -> new ScriptRunner(
                                executor.recorder, executor.view, executor.transaction, executor.branch.journal())
                        .run(parts, earlierCount));
    }

    private static boolean mayRunAgain(Plan plan) {
        return !(plan instanceof Plan.Write write && SessionEffects.areReadBy(write));
    }

    private ExecutionResult run(boolean writes, Work work) throws SQLException {
        return explicit ? runExplicit(writes, work) : runImplicit(writes, work);
    }

    /** The locks of its writes are left to the commit. */
    private ExecutionResult runExplicit(boolean writes, Work work) throws SQLException {
        try {
            if (writes) {
                branch.beforeWrite();
            }
            ExecutionResult result = !writes && recorder.hasNothingToLose()
                    ? repeatUntilLocked(attempt(work), work, () -> {})
                    : lockHoldingRows(attempt(work));
            publishReads();
            transaction.statementEnded();
            return result;
        } catch (SQLException failure) {
            transaction.unrecorded().noteRowLocks();
            transaction.statementFailed(failure, view.database().dialect());
            transaction.statementEnded();
            throw failure;
        } catch (RuntimeException | Error e) {
            SQLException failure = CommitFailures.translate(e, branch.journal().changes());
            transaction.lose(failure);
            throw failure;
        }
    }

    private ExecutionResult runImplicit(boolean writes, Work work) throws SQLException {
        boolean held = false;
        try {
            if (writes) {
                branch.beforeWrite();
            }
            ExecutionResult result = followsHeld ? attemptBehindHeld(work) : attempt(work);
            if (writes && mayBeHeld && transaction.mayHold()) {
                publishReads();
                held = transaction.holdImplicit(
                        branch,
                        isRepeatable ? repetition(work, result.results().get(0).count()) : null);
            }
            if (held) {
                return result;
            } else if (followsHeld) {
                result = attemptAfterRelease(result, work);
            }
            return commit(repeatUntilLocked(result, work, () -> {}));
        } catch (SQLException failure) {
            // A batch or its commit may have failed because of its earlier entries.
            transaction.readChanges(0);
            transaction.reset(failure);
            branch.abandon();
            throw failure;
        } catch (RuntimeException | Error e) {
            SQLException failure = CommitFailures.translate(e, branch.journal().changes());
            transaction.reset(failure);
            branch.fail(failure);
            throw failure;
        } finally {
            if (!held) {
                transaction.end();
            }
        }
    }

    /**
     * Earlier writes are held, and have no global locks yet. The application may be using those to keep others out, so it
     * must learn nothing here but that this write found its row.
     */
    private ExecutionResult attemptBehindHeld(Work work) throws SQLException {
        ExecutionResult result;
        try {
            result = attempt(work);
        } catch (SQLException failure) {
            if (!String.valueOf(failure.getSQLState()).startsWith("23")) {
                throw failure;
            }
            return attemptAfterRelease(null, work);
        }
        boolean foundItsRow = !branch.journal().isEmpty() && reads.get(0).attemptReadNothing();
        return foundItsRow ? result : attemptAfterRelease(result, work);
    }

    private ExecutionResult attemptAfterRelease(@Nullable ExecutionResult unseen, Work work) throws SQLException {
        if (unseen != null) {
            unseen.close();
        }
        transaction.reset(new SQLException("It has to wait for the transaction's earlier writes."));
        branch.releaseLocks();
        followsHeld = false;
        HeldLocalCommit.release(branch.participant());
        startNanos = System.nanoTime();
        transaction.snapshot().restart();
        return attempt(work);
    }

    /** The application has seen the count, so the statement may run again only to the same effect. */
    private HeldLocalCommit.Repetition repetition(Work work, long count) {
        Work unseen = () -> {
            ExecutionResult again = work.run();
            again.close();
            long now = again.results().get(0).count();
            if (now != count) {
                throw new SQLTransactionRollbackException(
                        "A write had to wait for another global transaction, and then changed " + now
                                + " rows in place of " + count + ". Run the work again.",
                        "40001");
            }
            return NOTHING_TO_SHOW;
        };
        return (hasRun, beforeWait) -> {
            startNanos = System.nanoTime();
            if (!hasRun) {
                transaction.snapshot().restart();
            }
            repeatUntilLocked(hasRun ? NOTHING_TO_SHOW : attempt(unseen), unseen, beforeWait);
        };
    }

    /** Its reads are held back, because one that is run again after a lock conflict has shown the application nothing. */
    private ExecutionResult attempt(Work work) throws SQLException {
        reads.forEach(statement -> statement.attempt(transaction.snapshot().since()));
        try {
            return work.run();
        } catch (SQLException failure) {
            publishReads();
            throw failure;
        }
    }

    private void publishReads() {
        reads.forEach(StatementReads::publish);
    }

    private ExecutionResult lockHoldingRows(ExecutionResult result) throws SQLException {
        try {
            branch.lock(RowLocks.of(List.of(), result.rowsRead()), LockWait.holdingRows(lockWait));
            return result;
        } catch (RuntimeException e) {
            result.close();
            throw e;
        }
    }

    private ExecutionResult repeatUntilLocked(ExecutionResult first, Work work, Runnable beforeWait)
            throws SQLException {
        long deadline = startNanos + lockWait.toNanos();
        for (ExecutionResult result = first; ; result = attempt(work)) {
            try {
                branch.lock(RowLocks.of(List.of(), result.rowsRead()), LockWait.none());
                branch.beforeCommit(new SqlRunner(view.connection()), mayRunAgain ? null : beforeWait);
                publishReads();
                transaction.beforeLocalCommit();
                return result;
            } catch (LockConflictException conflict) {
                result.close();
                if (!mayRunAgain) {
                    throw conflict;
                }
                beforeWait.run();
                awaitLocksHoldingNoRows(result, conflict, Duration.ofNanos(deadline - System.nanoTime()));
                transaction.snapshot().restart();
            } catch (SQLException | RuntimeException e) {
                result.close();
                branch.fail(e);
                throw e;
            }
        }
    }

    private void awaitLocksHoldingNoRows(ExecutionResult result, LockConflictException conflict, Duration wait)
            throws SQLException {
        List<RowChange> changes = branch.journal().changes();
        transaction.reset(new SQLException(conflict));
        try {
            if (wait.isNegative() || conflict.code() == Wire.Failure.Code.DEADLOCK) {
                throw conflict;
            }
            branch.lock(RowLocks.of(changes, result.rowsRead()), LockWait.reserving(wait));
        } catch (LockConflictException inVain) {
            branch.fail(inVain);
            throw CommitFailures.translate(inVain, changes);
        }
    }

    private ExecutionResult commit(ExecutionResult result) throws SQLException {
        try {
            transaction.commitImplicit();
        } catch (SQLException failure) {
            branch.fail(failure);
            result.close();
            throw failure;
        }
        branch.committed();
        return result;
    }
}
