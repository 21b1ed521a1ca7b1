package dev.tenon.jdbc.internal.undo.branch;

import dev.tenon.jdbc.internal.read.SnapshotStart;
import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.sql.StatementRefusedException;
import dev.tenon.jdbc.internal.undo.branch.LocalTransactionState.Event;
import dev.tenon.jdbc.internal.undo.capture.StatementWriter;
import dev.tenon.jdbc.internal.undo.capture.UndoDialect;
import dev.tenon.jdbc.internal.undo.spanning.SpanningRefusals;
import dev.tenon.jdbc.internal.undo.spanning.SpanningTransaction;
import dev.tenon.jdbccommon.internal.proxy.DriverCall;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransactionRollbackException;
import java.sql.Savepoint;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Follows the local transactions of one borrowed connection, one after another, so that none with recorded writes
 * commits except as a branch. Only this class moves the {@link LocalTransactionState}. Not thread-safe.
 */
public final class LocalTransaction implements StatementWriter.TransactionOpener {
    private static final String END_IT_FIRST = "Commit or roll back the local transaction first.";

    private final Connection connection;
    private final ApplicationSavepoints savepoints;
    private final UnrecordedActivity unrecorded = new UnrecordedActivity();

    private final SnapshotStart snapshot;

    private LocalTransactionState state = LocalTransactionState.PLAIN;

    /** That of the transaction or lock scope that the branch belongs to. */
    private BranchReads reads = BranchReads.NONE;

    private int endings;
    private int wholeEndings;

    /** Set in the states that have a branch. */
    private @Nullable UndoBranch branch;

    /** Set in the lost states. */
    private @Nullable SQLException lossCause;

    /** While it is set, the application's calls go to it first, and another thread may end the transaction. */
    private volatile @Nullable HeldLocalCommit held;

    /** Set while it spans its global transaction. It then has a branch only during a captured statement. */
    private @Nullable SpanningTransaction spanning;

    LocalTransaction(Connection connection, ApplicationSavepoints savepoints, SnapshotStart snapshot) {
        this.snapshot = snapshot;
        this.connection = connection;
        this.savepoints = savepoints;
    }

    /** Commits by the application's own call, having registered the branch if there is one. */
    public @Nullable Object commit(DriverCall call) throws SQLException {
        endings++;
        SQLException cause = lossCause;
        if (cause != null) {
            sendRollback(cause);
            end();
            throw new SQLTransactionRollbackException(
                    "The local transaction was rolled back earlier: " + cause.getMessage(), "40000", cause);
        }
        UndoBranch committing = branch;
        try {
            if (committing != null) {
                HeldLocalCommit.release(committing.participant());
                committing.beforeCommit(new SqlRunner(connection), () -> {});
                beforeLocalCommit();
            }
            Object result = call.make();
            if (committing != null) {
                committing.committed();
            }
            end();
            return result;
        } catch (SQLException | RuntimeException | Error e) {
            if (committing == null) {
                throw e;
            }
            throw fail(committing, e);
        }
    }

    /** Null unless the application takes the last local transaction for committed, while it is still open. */
    public @Nullable HeldLocalCommit held() {
        return held;
    }

    /** Sees to it that this connection holds no commit. A failure is left for the global commit to report. */
    public void releaseHeld() {
        HeldLocalCommit open = held;
        if (open != null) {
            open.release();
        }
    }

    /** Rolls back by the application's own call. */
    public @Nullable Object rollback(DriverCall call) throws SQLException {
        endings++;
        Object result = call.make();
        abandon();
        return result;
    }

    public void savepointSet(@Nullable Savepoint handle, String name) {
        unrecorded.noteWork();
        savepoints.add(handle, name, branch == null ? 0 : branch.journal().size());
    }

    public void savepointReleased(@Nullable Savepoint handle, String name) {
        savepoints.release(handle, name);
    }

    /** The application has rolled back to this savepoint. */
    public void savepointRestored(@Nullable Savepoint handle, String name) throws SQLException {
        endings++;
        int journalSize = savepoints.restore(handle, name);
        if (branch != null && journalSize >= 0) {
            readChanges(journalSize);
            branch.journal().truncate(journalSize);
        } else if (branch != null) {
            SQLException failure = new SQLTransactionRollbackException(
                    "Tenon did not see that savepoint being set, so it rolled back the whole local transaction.",
                    "40000");
            lose(failure);
            throw failure;
        }
    }

    @Override
    public void open() throws SQLException {
        if (state == LocalTransactionState.IMPLICIT_NOT_OPEN) {
            move(Event.OPEN_BY_DRIVER);
            connection.setAutoCommit(false);
        }
    }

    @Override
    public boolean mustOpenInSql() {
        boolean closed = state == LocalTransactionState.IMPLICIT_NOT_OPEN;
        if (closed) {
            move(Event.OPEN_BY_SQL);
        }
        return closed;
    }

    /** Holds the commit that the application has asked for, if it may. */
    boolean hold(boolean autoCommitAfter) throws SQLException {
        UndoBranch committing = branch;
        if (state != LocalTransactionState.RECORDING
                || committing == null
                || !mayHold()
                || connection.getAutoCommit()) {
            return false;
        }
        try {
            HeldLocalCommit.release(committing.participant());
        } catch (SQLException e) {
            throw fail(committing, e);
        }
        return hold(HeldLocalCommit.ifPermitted(this, connection, committing, null, autoCommitAfter));
    }

    /** Holds the commit of a statement in auto-commit, if it may. After a true, leave this transaction alone. */
    boolean holdImplicit(UndoBranch committing, HeldLocalCommit.@Nullable Repetition repetition) throws SQLException {
        return hold(HeldLocalCommit.ifPermitted(this, connection, committing, repetition, true));
    }

    /** A global rollback would not undo writes that were never recorded, so a plain ROLLBACK must not either. */
    boolean mayHold() {
        return branch != null
                && branch.mayHold()
                && !unrecorded.isUnwrapped()
                && (state.isImplicit() || !unrecorded.mayHaveWritten());
    }

    /** Commits a held transaction whose branch is registered. */
    void commitHeld(boolean autoCommitAfter) throws SQLException {
        endings++;
        if (state.isImplicit()) {
            commitImplicit();
        } else if (autoCommitAfter) {
            connection.setAutoCommit(true);
        } else {
            connection.commit();
        }
    }

    /** Rolls back a transaction that has failed on its way to the commit, which dooms the global one. */
    SQLException fail(UndoBranch committing, Throwable cause) {
        SQLException failure =
                CommitFailures.translate(cause, committing.journal().changes());
        readChanges(0);
        reset(failure);
        committing.fail(failure);
        end();
        return failure;
    }

    @Nullable
    SpanningTransaction spanning() {
        return spanning;
    }

    /** Whether the driver has an explicit transaction with no recorded write. */
    boolean maySpan(UndoDialect dialect) throws SQLException {
        if (state == LocalTransactionState.PLAIN && unrecorded.mayHaveBegunOrEnded()) {
            askServerForState(dialect);
        }
        return state == LocalTransactionState.PLAIN && !connection.getAutoCommit();
    }

    void span(@Nullable SpanningTransaction transaction) {
        spanning = transaction;
    }

    /** Returns the recorded changes, which stay in the database but will not be undone. */
    List<RowChange> dropBranch() {
        List<RowChange> changes =
                branch == null ? List.of() : List.copyOf(branch.journal().changes());
        if (branch != null) {
            branch.restart();
        }
        statementEnded();
        return changes;
    }

    void requireNotLost() throws SQLException {
        if (lossCause != null) {
            throw new SQLTransactionRollbackException(
                    "The local transaction was rolled back, so call rollback: " + lossCause.getMessage(),
                    "40000",
                    lossCause);
        }
    }

    void holdEnded() {
        held = null;
    }

    LocalTransactionState state() {
        return state;
    }

    /** Counts the commits and rollbacks, also those to a savepoint. Each may take back a setting. */
    int endings() {
        return endings;
    }

    /** Counts the local transactions that have ended. */
    int wholeEndings() {
        return wholeEndings;
    }

    SnapshotStart snapshot() {
        return snapshot;
    }

    /** Call it before any SQL is sent for a statement. */
    void beforeStatement() throws SQLException {
        snapshot.beforeStatement(unrecorded.mayHaveBegunOrEnded() || isOpen(), unrecorded.isUnwrapped());
    }

    /** The branch has its locks. A lock scope validates its reads now. */
    void beforeLocalCommit() {
        if (branch != null && !branch.journal().isEmpty()) {
            reads.beforeLocalCommit();
        }
    }

    /** The application has learnt something from the journal's entries from this one on, which no lock will vouch for. */
    void readChanges(int firstEntry) {
        if (branch != null && firstEntry < branch.journal().size()) {
            List<ChangeJournal.Entry> entries = branch.journal().entries();
            reads.dropped(
                    entries.stream()
                            .skip(firstEntry)
                            .flatMap(entry -> entry.changes().stream())
                            .toList(),
                    snapshot.since());
        }
    }

    UnrecordedActivity unrecorded() {
        return unrecorded;
    }

    /** Whether a statement would run inside a transaction, as far as Tenon and the driver know. */
    boolean isOpen() throws SQLException {
        return state.isAfterBegin() || !connection.getAutoCommit();
    }

    /** Like {@link #isOpen}, also if only the server could tell. */
    boolean mayBeOpen() throws SQLException {
        return unrecorded.mayHaveBegunOrEnded() || isOpen();
    }

    /** Refuses what the server may answer with a commit, if there are recorded writes. */
    void requireNoWrites(String subject) throws StatementRefusedException {
        if (spanning != null && spanning.hasWritten()) {
            throw SpanningRefusals.exception(SpanningRefusals.wouldEnd(subject));
        }
        if (state.hasBranch()) {
            throw new StatementRefusedException(
                    subject, "it may commit the local transaction's writes unseen", END_IT_FIRST);
        }
    }

    void beganInSql() {
        move(Event.BEGIN);
        unrecorded.noteWork();
    }

    /** Auto-commit is about to be switched off. What ran under it is no part of the transaction to come. */
    void leavingAutoCommit() throws SQLException {
        if (unrecorded.wasSeen() && !unrecorded.mayHaveBegunOrEnded() && !isOpen()) {
            end();
        }
    }

    /** Makes the calling thread's next statement part of a branch, which it returns. */
    UndoBranch join(UndoResource resource, UndoDialect dialect, BranchReads branchReads) throws SQLException {
        if (!state.hasBranch() && !state.isLost() && (state.isAfterBegin() || unrecorded.mayHaveBegunOrEnded())) {
            askServerForState(dialect);
        }
        boolean explicit = isOpen();
        requireNotLost();
        if (branch != null && !branch.isCurrent()) {
            throw new StatementRefusedException(
                    "this statement",
                    "its local transaction holds writes made for a global transaction or lock scope that this thread"
                            + " is not in",
                    END_IT_FIRST);
        }
        UndoBranch joined = branch != null
                ? branch
                : new UndoBranch(resource, resource.client().current());
        move(explicit ? Event.JOIN_EXPLICIT : Event.JOIN_IMPLICIT);
        branch = joined;
        reads = branchReads;
        return joined;
    }

    /** A captured statement in an explicit transaction is over. */
    void statementEnded() {
        unrecorded.noteWork();
        if (branch != null && branch.journal().isEmpty()) {
            branch.abandon();
            move(Event.DROP_BRANCH);
        }
    }

    /** Follows the server if it answered this error with a rollback. */
    void statementFailed(SQLException failure, UndoDialect dialect) {
        if (dialect.endedTransaction(failure)) {
            // The error may leave the transaction open after all, as H2's deadlock in a query does.
            sendRollback(failure);
            abandon();
        }
    }

    void commitImplicit() throws SQLException {
        if (state == LocalTransactionState.IMPLICIT_BY_SQL) {
            new SqlRunner(connection).update("COMMIT");
        } else if (state == LocalTransactionState.IMPLICIT_BY_DRIVER) {
            // This commits too, and saves MySQL a round trip.
            connection.setAutoCommit(true);
        }
        move(Event.CLOSE_IMPLICIT);
    }

    /** Rolls back a transaction that is implicit or holds no earlier work. It keeps its branch, and can start over. */
    void reset(SQLException cause) {
        if (state != LocalTransactionState.IMPLICIT_NOT_OPEN) {
            sendRollback(cause);
        }
        if (state == LocalTransactionState.IMPLICIT_BY_DRIVER) {
            runOrAbort(cause, () -> {
                connection.setAutoCommit(true);
                return null;
            });
        }
        if (state.isImplicit()) {
            move(Event.CLOSE_IMPLICIT);
        }
        if (branch != null) {
            branch.restart();
        }
    }

    /** Rolls an explicit transaction back behind the application's back, which it must not be able to overlook. */
    void lose(SQLException cause) {
        endings++;
        if (state.isAfterBegin()) {
            // Later statements must not find themselves in auto-commit.
            runOrAbort(cause, () -> new SqlRunner(connection).update("ROLLBACK"));
            runOrAbort(cause, () -> new SqlRunner(connection).update("BEGIN"));
        } else {
            sendRollback(cause);
        }
        readChanges(0);
        if (branch != null) {
            branch.fail(cause);
        }
        savepoints.clear();
        lossCause = cause;
        move(unrecorded.exists() ? Event.LOSE : Event.DROP_BRANCH);
    }

    void end() {
        move(Event.END);
        wholeEndings++;
        snapshot.transactionEnded();
        unrecorded.clear();
        savepoints.clear();
    }

    /** Some pools and drivers commit on close, so recorded writes are rolled back first. */
    void close(boolean aborting) {
        if (spanning != null) {
            if (!aborting) {
                sendRollback(new SQLException("The connection was closed."));
            }
            spanning.closed();
        }
        UndoBranch open = branch;
        if (open != null) {
            if (!aborting) {
                sendRollback(new SQLException("The connection was closed."));
            }
            // Another thread may be running the statement of an implicit one.
            if (!state.isImplicit()) {
                readChanges(0);
            }
            open.abandon();
        }
        // A statement that is cut off from another thread ends its implicit transaction itself.
        if (!state.isImplicit()) {
            end();
        }
    }

    private boolean hold(@Nullable HeldLocalCommit commit) {
        held = commit;
        if (commit != null && commit.offer()) {
            return true;
        }
        held = null;
        return false;
    }

    private void move(Event event) {
        state = state.after(event);
        branch = state.hasBranch() ? branch : null;
        lossCause = state.isLost() ? lossCause : null;
    }

    /**
     * A transaction wrongly taken for open would let a write commit with no undo record, and one wrongly taken for
     * ended would be committed by the write. Even one whose BEGIN was seen may have ended, by DDL or by a failure.
     */
    private void askServerForState(UndoDialect dialect) throws SQLException {
        SqlRunner runner = new SqlRunner(connection);
        dialect.correctAutoCommit(runner);
        if (connection.getAutoCommit()) {
            if (dialect.isInTransaction(runner)) {
                beganInSql();
            } else {
                end();
            }
        }
        unrecorded.serverWasAsked();
    }

    private void abandon() {
        readChanges(0);
        if (branch != null) {
            branch.abandon();
        }
        end();
    }

    void sendRollback(SQLException cause) {
        if (spanning != null) {
            spanning.beforeRollback(cause);
        }
        endings++;
        runOrAbort(cause, () -> {
            if (connection.getAutoCommit()) {
                return new SqlRunner(connection).update("ROLLBACK");
            }
            connection.rollback();
            return null;
        });
    }

    /** A connection that cannot be put right is killed, so that nobody commits what it holds. */
    private void runOrAbort(SQLException cause, DriverCall call) {
        try {
            call.make();
        } catch (SQLException failure) {
            cause.addSuppressed(failure);
            try {
                connection.abort(Runnable::run);
            } catch (SQLException | RuntimeException e) {
                cause.addSuppressed(e);
            }
        }
    }
}
