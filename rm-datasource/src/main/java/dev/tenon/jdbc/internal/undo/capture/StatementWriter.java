package dev.tenon.jdbc.internal.undo.capture;

import dev.tenon.jdbc.internal.sql.SqlSavepoint;
import dev.tenon.jdbc.internal.undo.capture.StatementRequest.Keys;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.sql.Statement;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Sends the application's statement, or what stands in for it, and can take it back. It serves one attempt. */
public final class StatementWriter {
    /** Opens the local transaction of a statement in auto-commit. That is put off, as a script can save the round trip. */
    public interface TransactionOpener {
        /** Opens it, unless it is open. */
        void open() throws SQLException;

        /** Returns false if it is open. Otherwise it counts as open from now on, and the caller's next SQL must open it. */
        boolean mustOpenInSql();
    }

    private static final SqlSavepoint SAVEPOINT = SqlSavepoint.named("tenon_statement");

    private final SqlRunner runner;
    private final Connection connection;
    private final UndoDialect dialect;
    private final TransactionFacts transaction;
    private final TransactionOpener opener;
    private final StatementRequest request;

    /** The driver's statement. It stays open for the application to read its results, unless the attempt fails. */
    private @Nullable Statement sent;

    private boolean needsRevert;
    private boolean hasSavepoint;

    StatementWriter(
            SqlRunner runner,
            UndoDialect dialect,
            TransactionFacts transaction,
            TransactionOpener opener,
            StatementRequest request) {
        this.runner = runner;
        this.dialect = dialect;
        this.transaction = transaction;
        this.opener = opener;
        this.request = request;
        connection = runner.connection();
    }

    /** Lets the next write be taken back without the transaction's earlier work. For one that may yet be refused. */
    public void makeRevertible() throws SQLException {
        if (!hasSavepoint && !transaction.hasNothingToLose()) {
            runner.update(SAVEPOINT.set());
            hasSavepoint = true;
        }
    }

    /** Runs a write, with the generated keys that the application asked for. */
    public StatementResult write(Sql sql) throws SQLException {
        return write(sql, request.keys());
    }

    public StatementResult write(Sql sql, Keys keys) throws SQLException {
        return execute(create(sql, keys, false, request.maxRows()), sql, keys, false);
    }

    /**
     * Like {@link #write}, for one that returns no rows. Generated keys may depend on the method that the application called.
     * Without them it is executeUpdate, since Connector/J's execute first asks the server whether the session is read-only.
     */
    public StatementResult writeAsCalled(Sql sql) throws SQLException {
        Keys keys = request.keys();
        return execute(
                create(sql, keys, false, request.maxRows()), sql, keys, request.viaExecuteUpdate() || !keys.wanted());
    }

    /** Runs a query that also writes. A result that is fetched in parts would close with an implicit transaction. */
    public StatementResult writeWithWholeResult(Sql sql) throws SQLException {
        return execute(create(sql, Keys.NONE, true, request.maxRows()), sql, Keys.NONE, false);
    }

    /** Runs a write that returns rows for Tenon alone. */
    public StatementResult writeReturningImage(Sql sql) throws SQLException {
        Statement statement = create(sql, Keys.NONE, false, 0);
        // An error or a warning would come only at the end of a streamed result.
        statement.setFetchSize(0);
        return execute(statement, sql, Keys.NONE, false);
    }

    /** Runs a write whose rows can be read by Tenon, and then again by the application. */
    public StatementResult writeReturning(Sql sql) throws SQLException {
        int maxRows = (int) Math.min(Integer.MAX_VALUE, transaction.limits().rowsLeft() + 1);
        return execute(create(sql, Keys.NONE, true, maxRows), sql, Keys.NONE, false);
    }

    /**
     * Sends several statements in one round trip, behind what opens the local transaction or makes them revertible.
     *
     * @param start the statement that opens a transaction
     * @param frame the template that makes one request of the statements
     * @return the driver's statement, on its first result
     */
    public Statement writeScript(String start, List<Sql> parts, String frame) throws SQLException {
        hasSavepoint = !transaction.hasNothingToLose();
        boolean opens = opener.mustOpenInSql();
        // From here the transaction counts as open, whether or not the script runs. Only a rollback settles that.
        needsRevert |= opens;
        Sql body = new Sql();
        if (opens || hasSavepoint) {
            body.add(opens ? start : SAVEPOINT.set()).add("; ");
        }
        Sql script = Sql.fill(frame, body.add(Sql.join("; ", parts)));
        Statement statement = track(
                script.hasParameters() ? connection.prepareStatement(script.text()) : connection.createStatement());
        try {
            statement.setFetchSize(0);
            if (statement instanceof PreparedStatement prepared) {
                script.bind(prepared);
                prepared.execute();
            } else {
                statement.execute(script.text());
            }
        } catch (SQLException failure) {
            // Only an error from the server proves that the savepoint is this statement's, and not an earlier one's.
            hasSavepoint &= failure.getErrorCode() > 0;
            needsRevert = opens || !dialect.endedTransaction(failure);
            throw failure;
        }
        needsRevert = true;
        return statement;
    }

    /** Queues a prepared batch for the caller to execute. It may fail half way, so call {@link #makeRevertible}. */
    public PreparedStatement prepareBatch(List<StatementRequest> entries, Keys keys) throws SQLException {
        PreparedStatement statement = track(keys.prepare(connection, request.sql()));
        for (StatementRequest entry : entries) {
            entry.bind(statement);
            statement.addBatch();
        }
        needsRevert = true;
        return statement;
    }

    /** Forgets a write that has left no row changed, so that the statement can be run in another way. */
    public void forgetWrite() throws SQLException {
        Objects.requireNonNull(sent).close();
        sent = null;
        needsRevert = false;
    }

    /** Takes back what was written. Returns false if only a rollback of the whole local transaction can. */
    public boolean revert(SQLException cause) {
        try {
            if (sent != null) {
                sent.close();
            }
            if (needsRevert && hasSavepoint) {
                runner.update(SAVEPOINT.rollback());
                return true;
            }
        } catch (SQLException e) {
            cause.addSuppressed(e);
        }
        return !needsRevert;
    }

    /** Runs the application's statement with its own text. Its whole result is read at once. */
    public StatementResult runAsGiven() throws SQLException {
        Statement statement = track(
                request.prepared()
                        ? connection.prepareStatement(
                                request.sql(), ResultSet.TYPE_SCROLL_INSENSITIVE, ResultSet.CONCUR_READ_ONLY)
                        : connection.createStatement(ResultSet.TYPE_SCROLL_INSENSITIVE, ResultSet.CONCUR_READ_ONLY));
        try {
            statement.setMaxRows(request.maxRows());
            if (statement instanceof PreparedStatement prepared && request.prepared()) {
                request.bind(prepared);
                return resultOf(statement, prepared.execute(), false);
            }
            return resultOf(statement, statement.execute(request.sql()), false);
        } catch (SQLException | RuntimeException failure) {
            statement.close();
            throw failure;
        }
    }

    /** Runs a locking read whose rows can be read by Tenon, and then again by the application. */
    StatementResult query(Sql sql) throws SQLException {
        Statement statement = create(sql, Keys.NONE, true, request.maxRows());
        return resultOf(statement, send(statement, sql, Keys.NONE, false), false);
    }

    /** Accepts the write for good. */
    public void releaseSavepoint() throws SQLException {
        // Where a transaction survives a failure, the next savepoint of this name replaces this one.
        if (hasSavepoint && !dialect.survivesFailure()) {
            runner.update(SAVEPOINT.release());
        }
    }

    private Statement create(Sql sql, Keys keys, boolean scrollable, int maxRows) throws SQLException {
        int type = scrollable ? ResultSet.TYPE_SCROLL_INSENSITIVE : ResultSet.TYPE_FORWARD_ONLY;
        Statement statement;
        if (!sql.hasParameters() && !request.prepared()) {
            statement = connection.createStatement(type, ResultSet.CONCUR_READ_ONLY);
        } else if (scrollable) {
            statement = connection.prepareStatement(sql.text(), type, ResultSet.CONCUR_READ_ONLY);
        } else {
            statement = keys.prepare(connection, sql.text());
        }
        track(statement);
        if (maxRows > 0) {
            statement.setMaxRows(maxRows);
        }
        return statement;
    }

    private <S extends Statement> S track(S statement) throws SQLException {
        sent = statement;
        runner.beforeExecute(statement);
        return statement;
    }

    private StatementResult execute(Statement statement, Sql sql, Keys keys, boolean asUpdate) throws SQLException {
        boolean hasRows;
        try {
            hasRows = send(statement, sql, keys, asUpdate);
        } catch (SQLException failure) {
            // The server takes back a statement that it rejects. An error from the driver alone proves nothing.
            needsRevert = failure.getErrorCode() == 0 && dialect.survivesFailure() && isTimeout(failure);
            throw failure;
        }
        needsRevert = true;
        return resultOf(statement, hasRows, keys.wanted());
    }

    /** Returns whether the result has rows. */
    private static boolean send(Statement statement, Sql sql, Keys keys, boolean asUpdate) throws SQLException {
        if (!(statement instanceof PreparedStatement prepared)) {
            return (asUpdate && !keys.wanted())
                    ? statement.executeUpdate(sql.text()) < 0
                    : keys.execute(statement, sql.text());
        }
        sql.bind(prepared);
        return asUpdate ? prepared.executeUpdate() < 0 : prepared.execute();
    }

    /** Some drivers fetch warnings on demand, and the next statement would clear them. */
    private static StatementResult resultOf(Statement statement, boolean hasRows, boolean hasKeys) throws SQLException {
        return new StatementResult(
                statement,
                hasRows ? -1 : statement.getUpdateCount(),
                hasRows ? new StatementResult.Rows(statement.getResultSet(), 0) : null,
                hasKeys ? new StatementResult.Rows(statement.getGeneratedKeys(), 0) : null,
                statement.getWarnings());
    }

    /** Connector/J reports a timeout or a cancellation also when the statement had completed. */
    private static boolean isTimeout(SQLException failure) {
        return failure instanceof SQLTimeoutException || failure.getSQLState() == null;
    }
}
