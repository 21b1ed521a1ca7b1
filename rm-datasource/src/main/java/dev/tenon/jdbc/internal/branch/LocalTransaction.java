package dev.tenon.jdbc.internal.branch;

import dev.tenon.jdbc.internal.capture.Database;
import dev.tenon.jdbc.internal.capture.Dialect;
import dev.tenon.jdbc.internal.capture.Outcome;
import dev.tenon.jdbc.internal.capture.Request;
import dev.tenon.jdbc.internal.capture.Session;
import dev.tenon.jdbc.internal.capture.Statements;
import dev.tenon.jdbc.internal.sql.Opening;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.Plan.Control.Command;
import dev.tenon.jdbc.internal.sql.Refusal;
import dev.tenon.jdbc.internal.sql.Sql;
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

    private final Resource resource;
    private final PoolLoans.Loan loan;
    private final Connection connection;
    private final Savepoints savepoints = new Savepoints(this::isSameSavepoint);
    private final Traces traces = new Traces();
    private @Nullable Session session;
    private @Nullable Branch branch;
    /** Whether BEGIN was sent as SQL, which not every driver notices. */
    private boolean begun;
    /** Whether a statement has run that may have begun a transaction or switched auto-commit, unknown to Tenon. */
    private boolean unfollowed;
    /** Whether the session may have been changed before the database was known. */
    private boolean changedEarly;

    /** Why Tenon rolled back a local transaction that the application still takes for open. */
    private @Nullable SQLException lost;

    private boolean closed;

    public LocalTransaction(Resource resource, PoolLoans.Loan loan) {
        this.resource = resource;
        this.loan = loan;
        connection = loan.connection();
        Home home = resource.tryOpen(connection);
        session = home == null ? null : new Session(home.database(), connection, this::readAside);
    }

    /** Whether statements must be looked at before they run. */
    public boolean isWatched() {
        return branch != null || resource.isNeeded();
    }

    public Plan plan(String sql, boolean prepared) throws SQLException {
        return session().plan(sql, prepared);
    }

    /** Runs a statement that is not watched. Only one that may change the session or the schema is read at all. */
    public @Nullable Object pass(String sql, boolean prepared, Call call) throws SQLException {
        Opening opening = Opening.of(sql);
        if (session != null && opening == Opening.OTHER) {
            Plan plan = session.classify(sql, prepared);
            if (plan instanceof Plan.Control || plan instanceof Plan.Setting) {
                return run(plan, call);
            }
        }
        try {
            return call.make();
        } finally {
            passed(sql, opening);
        }
    }

    /** Runs a batch of these texts that is not watched. */
    public @Nullable Object passAll(List<String> texts, Call call) throws SQLException {
        try {
            return call.make();
        } finally {
            texts.forEach(sql -> passed(sql, Opening.of(sql)));
        }
    }

    /** Runs a statement that writes no rows. */
    public @Nullable Object run(Plan plan, Call call) throws SQLException {
        if (plan instanceof Plan.Control control) {
            return control(control, call);
        }
        if (plan instanceof Plan.Setting setting) {
            if (setting.mayCommit()) {
                requireNoWrites("this SET");
            }
            session().changed();
        }
        traces.add();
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

    public Outcome capture(Plan.Captured plan, Request request) throws SQLException {
        return recorder().one(plan, request);
    }

    public Batch.Result capture(List<Batch.Entry> entries) throws SQLException {
        return recorder().batch(entries);
    }

    /** Commits by the application's own call. */
    public @Nullable Object commit(Call call) throws SQLException {
        SQLException cause = lost;
        if (cause != null) {
            rollBackQuietly(cause);
            ended();
            throw new SQLTransactionRollbackException(
                    "The local transaction was rolled back earlier: " + cause.getMessage(), "40000", cause);
        }
        Branch committing = branch;
        try {
            if (committing != null) {
                committing.prepare(new Statements(connection), true);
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
            SQLException failure = Failures.translate(e, committing.journal().effects());
            rollBackQuietly(failure);
            committing.fail(failure);
            ended();
            throw failure;
        }
    }

    public @Nullable Object rollBack(Call call) throws SQLException {
        Object result = call.make();
        abandon();
        return result;
    }

    public @Nullable Object setAutoCommit(boolean on, Call call) throws SQLException {
        if (on && !connection.getAutoCommit()) {
            return commit(call);
        }
        if (!on && !begun && !unfollowed && traces.wereSeen() && session != null && connection.getAutoCommit()) {
            ended();
        }
        return call.make();
    }

    /** For a call that H2 answers with a commit. */
    public @Nullable Object setIsolation(Call call) throws SQLException {
        if (branch != null && session().settingsCommit()) {
            requireNoWrites("a change of the isolation level");
        }
        return call.make();
    }

    public @Nullable Object setSchema(Call call) throws SQLException {
        // PostgreSQL's driver sends a SET, which a rollback would take back.
        traces.add();
        sessionChanged();
        return call.make();
    }

    public void expose() {
        traces.expose();
    }

    public void savepointSet(@Nullable Savepoint handle, String name) {
        traces.add();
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

    Traces traces() {
        return traces;
    }

    /** The branch that the calling thread's statement belongs to. */
    Branch join() throws SQLException {
        if (lost != null) {
            throw new SQLTransactionRollbackException(
                    "The local transaction was rolled back, so call rollback: " + lost.getMessage(), "40000", lost);
        }
        if (branch == null) {
            branch = new Branch(resource, resource.client().current());
        } else if (!branch.isCurrent()) {
            throw new Refusal(
                    "this statement",
                    "its local transaction holds writes made for a global transaction or lock scope that this thread"
                            + " is not in",
                    END_IT_FIRST);
        }
        return branch;
    }

    /** A statement in an explicit transaction is over. */
    void statementEnded() {
        traces.add();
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
        boolean hadWork = traces.exist();
        if (begun) {
            // Later statements must not find themselves in auto-commit.
            runQuietly(cause, () -> new Statements(connection).update("ROLLBACK"));
            runQuietly(cause, () -> new Statements(connection).update("BEGIN"));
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
                return new Statements(connection).update("ROLLBACK");
            }
            connection.rollback();
            return null;
        });
    }

    /** A connection that cannot be put right is killed, so that nobody commits what it holds. */
    void runQuietly(SQLException cause, Call call) {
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
        traces.clear();
        lost = null;
        savepoints.clear();
    }

    private void passed(String sql, Opening opening) {
        traces.addUnwatched(opening);
        unfollowed |= opening.mayControl(sql);
        if (session != null && opening == Opening.DEFINITION) {
            session.database().forgetSchema();
        }
        if (opening.mayChangeSession(sql)) {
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

    private Recorder recorder() throws SQLException {
        Session known = session();
        if (branch == null && lost == null && (begun || unfollowed)) {
            askWhetherBegun(known.database().dialect());
        }
        return new Recorder(this, resource, known);
    }

    /**
     * A transaction taken for open would let a write commit with no undo record, and one taken for ended would be
     * committed by the write. Even one whose BEGIN was seen may have ended, by DDL or by a failure.
     */
    private void askWhetherBegun(Dialect dialect) throws SQLException {
        Statements statements = new Statements(connection);
        dialect.correctAutoCommit(statements);
        if (connection.getAutoCommit()) {
            if (dialect.isInTransaction(statements)) {
                begun = true;
                traces.add();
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

    private @Nullable Object control(Plan.Control control, Call call) throws SQLException {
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
                    traces.add();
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

    private void requireNoWrites(String subject) throws Refusal {
        if (branch != null) {
            throw new Refusal(subject, "it may commit the local transaction's writes unseen", END_IT_FIRST);
        }
    }

    /** A transaction that locks a row and then reads others counts on a snapshot from after the lock. */
    private <T> @Nullable List<T> readAside(Sql query, Statements.Reader<T> rowReader) throws SQLException {
        return isExplicit() ? resource.readIfKept(query, rowReader) : null;
    }

    private boolean isSameSavepoint(String name, String other) {
        return (session == null || session.foldsNames()) ? name.equals(other) : name.equalsIgnoreCase(other);
    }

    private Session session() throws SQLException {
        if (session == null) {
            // Learning the database here would commit the application's work, or take its schema for the pool's.
            boolean used = traces.exist() || changedEarly;
            Database database = (used ? resource.home() : resource.open(connection)).database();
            session = new Session(database, connection, this::readAside);
            if (used) {
                session.changed();
            }
        }
        return session;
    }
}
