package dev.tenon.jdbc.internal.undo.branch;

import dev.tenon.jdbc.internal.read.StatementReads;
import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.schema.StaleTableMetadataException;
import dev.tenon.jdbc.internal.schema.UndoStep;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.undo.capture.CaptureAttempt;
import dev.tenon.jdbc.internal.undo.capture.CapturedWrite;
import dev.tenon.jdbc.internal.undo.capture.ExecutionResult;
import dev.tenon.jdbc.internal.undo.capture.LockedRow;
import dev.tenon.jdbc.internal.undo.capture.LockingReadCapture;
import dev.tenon.jdbc.internal.undo.capture.ModifyCapture;
import dev.tenon.jdbc.internal.undo.capture.SessionView;
import dev.tenon.jdbc.internal.undo.capture.StatementRequest;
import dev.tenon.jdbc.internal.undo.capture.StatementResult;
import dev.tenon.jdbc.internal.undo.capture.TransactionFacts;
import dev.tenon.jdbc.internal.undo.capture.UndoDialect;
import dev.tenon.jdbc.internal.undo.capture.UnimagedRowsException;
import dev.tenon.jdbc.internal.undo.restore.UndoRehearsal;
import java.sql.SQLException;
import java.sql.SQLTransactionRollbackException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Captures the statements of one execution, so that each ends in one of two ways: with all its changes in the branch's
 * journal, or with nothing changed. It tries again where an old table description or a race may explain a failure.
 */
final class StatementRecorder {
    private static final int MAX_ATTEMPTS = 4;

    private interface Capture<T> {
        T run(CaptureAttempt attempt) throws SQLException;
    }

    private final SessionView view;
    private final UndoDialect dialect;
    private final LocalTransaction transaction;
    private final UnrecordedActivity unrecorded;
    private final UndoBranch branch;
    private final boolean explicit;
    private boolean lostEarlierWork;

    StatementRecorder(SessionView view, LocalTransaction transaction, UndoBranch branch) {
        this.view = view;
        this.transaction = transaction;
        this.branch = branch;
        dialect = view.database().dialect();
        unrecorded = transaction.unrecorded();
        explicit = !transaction.state().isImplicit();
    }

    StatementResult write(Plan.Write plan, StatementRequest request, StatementReads reads) throws SQLException {
        CapturedWrite write = withRetries(
                request,
                List.of(reads),
                attempt -> plan instanceof Plan.Modify modify
                        ? modify(attempt, modify, reads)
                        : keep(
                                attempt,
                                plan instanceof Plan.Insert insert
                                        ? dialect.insert(attempt, insert)
                                        : dialect.withWrites(attempt, (Plan.WithWrites) plan),
                                null));
        reads.wrote(write.changes(), dialect.keptValues(write.result().warnings()));
        return write.result();
    }

    /** Returns nothing, having written nothing, if the entries must run one by one. */
    Optional<ExecutionResult> insertBatch(Plan.Insert plan, List<BatchRunner.Entry> entries) throws SQLException {
        // After a BEGIN in SQL, the entries that a driver has sent ahead would each commit behind a deadlock.
        if (explicit && view.connection().getAutoCommit()) {
            return Optional.empty();
        }
        List<StatementRequest> requests =
                entries.stream().map(BatchRunner.Entry::request).toList();
        List<StatementReads> reads =
                entries.stream().map(BatchRunner.Entry::reads).toList();
        return withRetries(requests.get(0), reads, attempt -> {
            CapturedWrite.Batch batch = dialect.insertBatch(attempt, plan, requests);
            if (batch == null) {
                // As after any attempt that changed no row.
                unrecorded.noteRowLocks();
                return Optional.empty();
            }
            StatementResult result = keep(attempt, batch.write(), null).result();
            // Only plain inserts go at once, whose reads do not depend on their changes.
            reads.forEach(entry -> entry.wrote(List.of(), true));
            return Optional.of(ExecutionResult.ofBatch(List.of(result), batch.counts(), null));
        });
    }

    /** Adds the rows that it locks to the list, if there is one. */
    ExecutionResult read(
            Plan.LockingRead plan, StatementRequest request, StatementReads reads, @Nullable List<LockedRow> rows)
            throws SQLException {
        ExecutionResult read =
                withRetries(request, List.of(reads), attempt -> new LockingReadCapture(attempt, plan, rows).run());
        unrecorded.noteRowLocks();
        reads.locked(!read.rowsRead().isEmpty());
        return read;
    }

    /** Runs a statement that changes no row of a lasting table. */
    StatementResult runUncaptured(StatementRequest request) throws SQLException {
        unrecorded.noteRowLocks();
        return CaptureAttempt.start(view, facts(), transaction, request, false)
                .writer()
                .runAsGiven();
    }

    /** Whether a rollback of the whole local transaction would take back no earlier work. */
    boolean hasNothingToLose() {
        return branch.journal().isEmpty() && !(explicit && unrecorded.exists());
    }

    /** Whether {@link #discardTransaction} has taken back earlier work, such as a batch's first entries. */
    boolean lostEarlierWork() {
        return lostEarlierWork;
    }

    /** Rolls the whole local transaction back. If an explicit one held work, the global one can only roll back. */
    void discardTransaction(SQLException cause) {
        boolean heldWork = !hasNothingToLose();
        lostEarlierWork |= heldWork;
        if (explicit && heldWork) {
            transaction.lose(cause);
        } else {
            transaction.reset(cause);
        }
    }

    private CapturedWrite modify(CaptureAttempt attempt, Plan.Modify plan, StatementReads reads) throws SQLException {
        ModifyCapture capture = new ModifyCapture(attempt, plan);
        String namedKey = capture.namedKey();
        // The lock's holder may be waiting in the database for a row that is held here. Nobody could see that cycle
        // unless the row is locked globally too. A batch in auto-commit can instead let go of its rows and run again.
        if (namedKey != null && (explicit ? !unrecorded.mayHoldRowLocks() : hasNothingToLose())) {
            branch.lockEarlyIfHot(namedKey);
            if (explicit
                    ? hasNothingToLose() && !view.hasQueried()
                    : transaction.state() == LocalTransactionState.IMPLICIT_NOT_OPEN) {
                // An undo that it has waited for came before its snapshot.
                transaction.snapshot().restart();
                reads.attempt(transaction.snapshot().since());
            }
        }
        CapturedWrite write = keep(attempt, capture.run(), namedKey);
        if (namedKey == null) {
            // A scan may lock rows that it does not change.
            unrecorded.noteRowLocks();
        }
        return write;
    }

    private CapturedWrite keep(CaptureAttempt attempt, CapturedWrite write, @Nullable String namedKey)
            throws SQLException {
        List<RowChange> changes = write.changes();
        List<UndoStep> steps = attempt.undoSteps(changes);
        UndoRehearsal.refuseUnlessItWorks(attempt, steps);
        attempt.writer().releaseSavepoint();
        branch.journal().add(new ChangeJournal.Entry(changes, steps, namedKey));
        if (changes.isEmpty() || RowLocks.mayHaveLockedParents(changes)) {
            unrecorded.noteRowLocks();
        }
        return write;
    }

    private <T> T withRetries(StatementRequest request, List<StatementReads> reads, Capture<T> capture)
            throws SQLException {
        try {
            return tryUntilSettled(request, capture);
        } catch (SQLException failure) {
            reads.forEach(statement -> statement.failed(failure));
            throw failure;
        }
    }

    private <T> T tryUntilSettled(StatementRequest request, Capture<T> capture) throws SQLException {
        TransactionFacts facts = facts();
        boolean skipShapeChecks = false;
        boolean missedRows = false;
        for (int number = 1; ; number++) {
            CaptureAttempt attempt = CaptureAttempt.start(view, facts, transaction, request, missedRows);
            if (skipShapeChecks) {
                attempt.images().skipShapeChecks();
            }
            try {
                return capture.run(attempt);
            } catch (RuntimeException e) {
                takeBack(attempt, new SQLException(e));
                throw e;
            } catch (SQLException failure) {
                if (!takeBack(attempt, failure) && !facts.hasNothingToLose()) {
                    throw new SQLTransactionRollbackException(
                            failure.getMessage() + " The whole local transaction was rolled back.", "40001", failure);
                }
                missedRows |= failure instanceof UnimagedRowsException;
                boolean isLast = number == MAX_ATTEMPTS;
                if (StaleTableMetadataException.mayExplain(failure)) {
                    skipShapeChecks = !describeAgainOrThrow(attempt, failure, isLast);
                } else if (!isLast && facts.hasNothingToLose() && dialect.endedTransaction(failure)) {
                    // A transaction that START TRANSACTION opened has left the session in auto-commit.
                    discardTransaction(failure);
                } else if (isLast || !(failure instanceof UnimagedRowsException)) {
                    throw failure;
                }
            }
        }
    }

    private TransactionFacts facts() {
        return new TransactionFacts(
                !explicit,
                hasNothingToLose(),
                explicit && unrecorded.mayHaveWritten(),
                branch.journal().changes(),
                branch.limits());
    }

    /** Returns false if the whole local transaction had to go with the attempt's write. */
    private boolean takeBack(CaptureAttempt attempt, SQLException cause) {
        boolean reverted = attempt.writer().revert(cause);
        if (!reverted) {
            discardTransaction(cause);
        }
        return reverted;
    }

    /** Readies another attempt, or throws the failure if none would help. Returns whether a description was old. */
    private boolean describeAgainOrThrow(CaptureAttempt attempt, SQLException failure, boolean isLast)
            throws SQLException {
        boolean fromServer = !(failure instanceof StaleTableMetadataException);
        boolean transactionIsBroken = fromServer && !dialect.survivesFailure();
        if (transactionIsBroken && !attempt.transaction().hasNothingToLose()) {
            attempt.tables().forget();
            throw failure;
        } else if (isLast) {
            throw failure;
        } else if (transactionIsBroken) {
            discardTransaction(failure);
        }
        boolean changed = attempt.tables().describeAgain();
        if (fromServer && !changed) {
            throw failure;
        }
        return changed;
    }
}
