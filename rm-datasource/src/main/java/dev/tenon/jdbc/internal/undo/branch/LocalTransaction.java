package dev.tenon.jdbc.internal.undo.branch;

import dev.tenon.jdbc.internal.sql.LeadingKeyword;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.Plan.Control.Command;
import dev.tenon.jdbc.internal.sql.StatementRefusedException;
import dev.tenon.jdbc.internal.undo.capture.DatabaseModel;
import dev.tenon.jdbc.internal.undo.capture.SessionView;
import dev.tenon.jdbc.internal.undo.capture.StatementRequest;
import dev.tenon.jdbc.internal.undo.capture.StatementResult;
import dev.tenon.jdbc.internal.undo.capture.UndoDialect;
import dev.tenon.jdbccommon.internal.proxy.DriverCall;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransactionRollbackException;
import java.sql.Savepoint;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Follows the local transactions of one borrowed connection, one after another, so that none with recorded writes
 * commits except as a branch. Not thread-safe.
 */
public final class LocalTransaction {
    private static final String END_IT_FIRST = "Commit or roll back the local transaction first.";

    private final UndoResource resource;
    private final PoolLoans.Loan loan;
    private final Connection connection;
    private final Savepoints savepoints = new Savepoints(this::isSameSavepoint);
    private final UnrecordedActivity unrecorded = new UnrecordedActivity();
    private @Nullable SessionView session;
    private @Nullable UndoBranch branch;
    /** Whether BEGIN was sent as SQL, which not every driver notices. */
    private boolean begun;
    /** Whether a statement has run that may have begun a transaction or switched auto-commit, unknown to Tenon. */
    private boolean unfollowed;
    /** Whether the session may have been changed before the database was known. */
    private boolean changedEarly;

    /** Why Tenon rolled back a local transaction that the application still takes for open. */
    private @Nullable SQLException lost;

    private boolean closed;

    public LocalTransaction(UndoResource resource, PoolLoans.Loan loan) {
        this.resource = resource;
        this.loan = loan;
        connection = loan.connection();
        InitializedDatabase home = resource.tryOpen(connection);
        session = home == null ? null : new SessionView(home.database(), connection, this::readAside);
    }

    /** Whether statements must be looked at before they run. */
    public boolean isWatched() {
        return branch != null || resource.isNeeded();
    }

    public Plan plan(String sql, boolean prepared) throws SQLException {
        return session().plan(sql, prepared);
    }

    /** Runs a statement that is not watched. Only one that may change the session or the schema is read at all. */
    public @Nullable Object pass(String sql, boolean prepared, DriverCall call) throws SQLException {
        LeadingKeyword keyword = LeadingKeyword.of(sql);
        if (session != null && keyword == LeadingKeyword.OTHER) {
            Plan plan = session.classify(sql, prepared);
            if (plan instanceof Plan.Control || plan instanceof Plan.Setting) {
                return run(plan, call);
            }
        }
        try {
            return call.make();
        } finally {
            passed(sql, keyword);
        }
    }

    /** Runs a batch of these texts that is not watched. */
    public @Nullable Object passAll(List<String> texts, DriverCall call) throws SQLException {
        try {
            return call.make();
        } finally {
            texts.forEach(sql -> passed(sql, LeadingKeyword.of(sql)));
        }
    }

    /** Runs a statement that writes no rows. */
    public @Nullable Object run(Plan plan, DriverCall call) throws SQLException {
        if (plan instanceof Plan.Control control) {
            return control(control, call);
        }
        if (plan instanceof Plan.Setting setting) {
            if (setting.mayCommit()) {
                requireNoWrites("this SET");
            }
            session().changed();
        }
        unrecorded.add();
        try {
            return call.make();
        } catch (SQLException failure) {
            noteFailure(failure);
            throw failure;
        }
    }

    /** Connector/J lets a prepared statement run other SQL too, which JDBC forbids. */
    public boolean takesSqlWhenPrepared() throws SQLException {
        return session().database().dialect().takesSqlWhenPrepared();
    }

    public StatementResult capture(Plan.Captured plan, StatementRequest request) throws SQLException {
        return recorder().one(plan, request);
    }

    public BatchRunner.Result capture(List<BatchRunner.Entry> entries) throws SQLException {
        return recorder().batch(entries);
    }

    /** Commits by the application's own call. */
    public @Nullable Object commit(DriverCall call) throws SQLException {
        SQLException cause = lost;
        if (cause != null) {
            rollBackQuietly(cause);
            ended();
            throw new SQLTransactionRollbackException(
                    "The local transaction was rolled back earlier: " + cause.getMessage(), "40000", cause);
        }
        UndoBranch committing = branch;
        try {
            if (committing != null) {
                committing.prepare(new SqlRunner(connection), true);
            }
            Object result = call.make();
            if (committing != null) {
                committing.committed();
            }
            ended();
            return result;
        } catch (SQLException | RuntimeException | Error e) {
            if (committing == null) {
                throw e;
            }
            SQLException failure =
                    CommitFailures.translate(e, committing.journal().effects());
            rollBackQuietly(failure);
            committing.fail(failure);
            ended();
            throw failure;
        }
    }

    public @Nullable Object rollBack(DriverCall call) throws SQLException {
        Object result = call.make();
        abandon();
        return result;
    }

    public @Nullable Object setAutoCommit(boolean on, DriverCall call) throws SQLException {
        if (on && !connection.getAutoCommit()) {
            return commit(call);
        }
        if (!on && !begun && !unfollowed && unrecorded.wereSeen() && session != null && connection.getAutoCommit()) {
            ended();
        }
        return call.make();
    }

    /** For a call that H2 answers with a commit. */
    public @Nullable Object setIsolation(DriverCall call) throws SQLException {
        if (branch != null && session().settingsCommit()) {
            requireNoWrites("a change of the isolation level");
        }
        return call.make();
    }

    public @Nullable Object setSchema(DriverCall call) throws SQLException {
        // PostgreSQL's driver sends a SET, which a rollback would take back.
        unrecorded.add();
        sessionChanged();
        return call.make();
    }

    public void expose() {
        unrecorded.expose();
    }

    public void savepointSet(@Nullable Savepoint handle, String name) {
        unrecorded.add();
        savepoints.add(handle, name, branch == null ? 0 : branch.journal().size());
    }

    public void savepointReleased(@Nullable Savepoint handle, String name) {
        savepoints.release(handle, name);
    }

    public void rolledBackTo(@Nullable Savepoint handle, String name) throws SQLException {
        int size = savepoints.rollBackTo(handle, name);
        if (branch != null && size >= 0) {
            branch.journal().keep(size);
        } else if (branch != null) {
            SQLException failure = new SQLTransactionRollbackException(
                    "Tenon did not see that savepoint being set, so it rolled back the whole local transaction.",
                    "40000");
            lose(failure);
            throw failure;
        }
    }

    /** Some pools and drivers commit on close, so recorded writes are rolled back first. */
    public void close(boolean aborting) {
        if (!closed) {
            closed = true;
            if (branch != null && !aborting) {
                rollBackQuietly(new SQLException("The connection was closed."));
            }
            abandon();
            loan.end();
        }
    }

    /** Whether a statement would be part of a transaction that the application ends. */
    boolean isExplicit() throws SQLException {
        return begun || !connection.getAutoCommit();
    }

    UnrecordedActivity traces() {
        return unrecorded;
    }

    /** The branch that the calling thread's statement belongs to. */
    UndoBranch join() throws SQLException {
        if (lost != null) {
            throw new SQLTransactionRollbackException(
                    "The local transaction was rolled back, so call rollback: " + lost.getMessage(), "40000", lost);
        }
        if (branch == null) {
            branch = new UndoBranch(resource, resource.client().current());
        } else if (!branch.isCurrent()) {
            throw new StatementRefusedException(
                    "this statement",
                    "its local transaction holds writes made for a global transaction or lock scope that this thread"
                            + " is not in",
                    END_IT_FIRST);
        }
        return branch;
    }

    /** A statement in an explicit transaction is over. */
    void statementEnded() {
        unrecorded.add();
        if (branch != null && branch.journal().isEmpty()) {
            branch.abandon();
            branch = null;
        }
    }

    /** The error may leave the transaction open after all, as H2's deadlock in a query does. */
    void noteFailure(SQLException failure) {
        if (session != null && session.database().dialect().endedTransaction(failure)) {
            rollBackQuietly(failure);
            abandon();
        }
    }

    /** Rolls back behind the application's back, which it must not be able to overlook. */
    void lose(SQLException cause) {
        boolean hadWork = unrecorded.exist();
        if (begun) {
            // Later statements must not find themselves in auto-commit.
            runQuietly(cause, () -> new SqlRunner(connection).update("ROLLBACK"));
            runQuietly(cause, () -> new SqlRunner(connection).update("BEGIN"));
        } else {
            rollBackQuietly(cause);
        }
        if (branch != null) {
            branch.fail(cause);
        }
        branch = null;
        savepoints.clear();
        lost = hadWork ? cause : null;
    }

    void rollBackQuietly(SQLException cause) {
        runQuietly(cause, () -> {
            if (connection.getAutoCommit()) {
                return new SqlRunner(connection).update("ROLLBACK");
            }
            connection.rollback();
            return null;
        });
    }

    /** A connection that cannot be put right is killed, so that nobody commits what it holds. */
    void runQuietly(SQLException cause, DriverCall call) {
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

    void ended() {
        branch = null;
        begun = false;
        unrecorded.clear();
        lost = null;
        savepoints.clear();
    }

    private void passed(String sql, LeadingKeyword keyword) {
        unrecorded.addUnwatched(keyword);
        unfollowed |= keyword.mayControl(sql);
        if (session != null && keyword == LeadingKeyword.DEFINITION) {
            session.database().forgetSchema();
        }
        if (keyword.mayChangeSession(sql)) {
            sessionChanged();
        }
    }

    private void sessionChanged() {
        if (session == null) {
            changedEarly = true;
        } else {
            session.changed();
        }
    }

    private StatementRecorder recorder() throws SQLException {
        SessionView known = session();
        if (branch == null && lost == null && (begun || unfollowed)) {
            askWhetherBegun(known.database().dialect());
        }
        return new StatementRecorder(this, resource, known);
    }

    /**
     * A transaction taken for open would let a write commit with no undo record, and one taken for ended would be
     * committed by the write. Even one whose BEGIN was seen may have ended, by DDL or by a failure.
     */
    private void askWhetherBegun(UndoDialect dialect) throws SQLException {
        SqlRunner runner = new SqlRunner(connection);
        dialect.correctAutoCommit(runner);
        if (connection.getAutoCommit()) {
            if (dialect.isInTransaction(runner)) {
                begun = true;
                unrecorded.add();
            } else {
                ended();
            }
        }
        unfollowed = false;
    }

    private void abandon() {
        if (branch != null) {
            branch.abandon();
        }
        ended();
    }

    private @Nullable Object control(Plan.Control control, DriverCall call) throws SQLException {
        Command command = control.command();
        if (command == Command.BEGIN || (begun && command == Command.AUTO_COMMIT_ON)) {
            requireNoWrites(command == Command.BEGIN ? "BEGIN" : "SET autocommit");
        }
        boolean commits =
                command == Command.COMMIT || (command == Command.AUTO_COMMIT_ON && !connection.getAutoCommit());
        Object result = commits ? commit(call) : command == Command.ROLLBACK ? rollBack(call) : call.make();
        switch (command) {
            case BEGIN, COMMIT, ROLLBACK -> {
                begun = command == Command.BEGIN || control.chain();
                if (begun) {
                    unrecorded.add();
                }
            }
            case SAVEPOINT -> savepointSet(null, control.savepoint());
            case ROLLBACK_TO -> rolledBackTo(null, control.savepoint());
            case RELEASE -> savepointReleased(null, control.savepoint());
            // Connector/J would go on believing what it was last told.
            case AUTO_COMMIT_ON, AUTO_COMMIT_OFF -> connection.setAutoCommit(command == Command.AUTO_COMMIT_ON);
        }
        return result;
    }

    private void requireNoWrites(String subject) throws StatementRefusedException {
        if (branch != null) {
            throw new StatementRefusedException(
                    subject, "it may commit the local transaction's writes unseen", END_IT_FIRST);
        }
    }

    /** A transaction that locks a row and then reads others counts on a snapshot from after the lock. */
    private <T> @Nullable List<T> readAside(Sql query, SqlRunner.Reader<T> rowReader) throws SQLException {
        return isExplicit() ? resource.readIfKept(query, rowReader) : null;
    }

    private boolean isSameSavepoint(String name, String other) {
        return (session == null || session.foldsNames()) ? name.equals(other) : name.equalsIgnoreCase(other);
    }

    private SessionView session() throws SQLException {
        if (session == null) {
            // Learning the database here would commit the application's work, or take its schema for the pool's.
            boolean used = unrecorded.exist() || changedEarly;
            DatabaseModel database = (used ? resource.home() : resource.open(connection)).database();
            session = new SessionView(database, connection, this::readAside);
            if (used) {
                session.changed();
            }
        }
        return session;
    }
}
