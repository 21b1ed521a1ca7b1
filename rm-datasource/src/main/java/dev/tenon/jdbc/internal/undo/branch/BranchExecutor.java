package dev.tenon.jdbc.internal.undo.branch;

import dev.tenon.client.internal.LockConflictException;
import dev.tenon.client.internal.LockWait;
import dev.tenon.jdbc.internal.read.StatementReads;
import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.sql.LockWaitClause;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.undo.capture.ExecutionResult;
import dev.tenon.jdbc.internal.undo.capture.SessionView;
import dev.tenon.jdbc.internal.undo.capture.StatementRequest;
import dev.tenon.jdbc.internal.undo.capture.StatementResult;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import dev.tenon.proto.internal.Wire;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/**
 * Runs one statement or batch as part of a branch, and settles its global locks. In auto-commit it also registers the
 * branch and commits; on a conflict it rolls back, waits for the locks with no row held, and runs again.
 */
public final class BranchExecutor {
    private interface Work {
        ExecutionResult run() throws SQLException;
    }

    private final SessionView view;
    private final LocalTransaction transaction;
    private final Duration lockWait;
    private final UndoBranch branch;
    private final boolean explicit;
    private final StatementRecorder recorder;

    /** One for each statement. */
    private final List<StatementReads> reads;

    private BranchExecutor(UndoSession session, List<StatementReads> reads) throws SQLException {
        this.reads = reads;
        view = session.view();
        transaction = session.transaction();
        lockWait = session.resource().settings().lockWait();
        branch = transaction.join(session.resource(), view.database().dialect(), session.branchReads());
        explicit = !transaction.state().isImplicit();
        recorder = new StatementRecorder(view, transaction, branch);
    }

    public static StatementResult execute(
            UndoSession session, Plan.Captured plan, StatementRequest request, StatementReads reads)
            throws SQLException {
        BranchExecutor executor = new BranchExecutor(session, List.of(reads));
        StatementRecorder recorder = executor.recorder;
        LockWaitClause clause = LockWaitClause.of(plan);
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
                session, entries.stream().map(BatchRunner.Entry::reads).toList());
        return executor.run(
                true, () -> new BatchRunner(executor.recorder, executor.view, executor.branch.journal()).run(entries));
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
            ExecutionResult result =
                    !writes && recorder.hasNothingToLose() ? repeatUntilLocked(work) : lockHoldingRows(attempt(work));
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
        try {
            if (writes) {
                branch.beforeWrite();
            }
            return commit(repeatUntilLocked(work));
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
            transaction.end();
        }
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

    private ExecutionResult repeatUntilLocked(Work work) throws SQLException {
        long deadline = System.nanoTime() + lockWait.toNanos();
        while (true) {
            ExecutionResult result = attempt(work);
            try {
                branch.lock(RowLocks.of(List.of(), result.rowsRead()), LockWait.none());
                branch.beforeCommit(new SqlRunner(view.connection()), false);
                publishReads();
                transaction.beforeLocalCommit();
                return result;
            } catch (LockConflictException conflict) {
                result.close();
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
