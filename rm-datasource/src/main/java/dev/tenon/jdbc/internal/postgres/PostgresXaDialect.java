package dev.tenon.jdbc.internal.postgres;

import dev.tenon.jdbc.internal.xa.dialect.XaDialect;
import dev.tenon.jdbc.internal.xa.dialect.XaId;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** PostgreSQL's prepared transactions. */
public final class PostgresXaDialect implements XaDialect {
    private static final String UNDEFINED_OBJECT = "42704";
    private static final String ACTIVE_TRANSACTION = "25001";

    /**
     * A COMMIT in the application's SQL would end the branch for real. It has to run this cursor first, and so fails.
     * Closing the cursor also fails in a spoiled transaction, which PREPARE would roll back without an error.
     */
    private static final String GUARD = "DECLARE tenon_guard CURSOR WITH HOLD FOR"
            + " SELECT CAST('COMMIT is not allowed inside a global transaction' || left(random()::text, 0) AS int)";

    @Override
    public void requireSupport(SqlRunner runner) throws SQLException {
        if (runner.one(Sql.of("SHOW max_prepared_transactions"), row -> row.getInt(1)) == 0) {
            throw new SQLException("XA mode needs prepared transactions, which this PostgreSQL server has turned off."
                    + " Set max_prepared_transactions to twice max_connections, and restart it.");
        }
    }

    @Override
    public boolean failureAborts() {
        return true;
    }

    /** Lock waits have no limit by default, and waiters could keep phase two out of the pool for good. */
    @Override
    public void start(SqlRunner runner, XaId id, Duration timeLeft, boolean mayAdopt) throws SQLException {
        long millis = Math.min(Integer.MAX_VALUE, timeLeft.toMillis() + 1);
        String start = "SELECT pg_current_xact_id_if_assigned() IS NOT NULL, pg_advisory_xact_lock(" + id.branchId()
                + "), CASE WHEN current_setting('lock_timeout') = '0' THEN set_config('lock_timeout', '" + millis
                + "', true) END; " + GUARD;
        try (Statement statement = runner.connection().createStatement()) {
            statement.execute(start);
            ResultSet first = statement.getResultSet();
            if (!mayAdopt && first.next() && first.getBoolean(1)) {
                throw new SQLException("The open transaction has written rows.", ACTIVE_TRANSACTION);
            }
        }
    }

    @Override
    public boolean metOpenTransaction(SQLException failure) {
        return ACTIVE_TRANSACTION.equals(failure.getSQLState());
    }

    /** The guard stops one COMMIT, but goes with the transaction, as it does after a ROLLBACK. */
    @Override
    public boolean wouldLeaveBranch(String sql) {
        return PostgresSyntax.endsTransaction(sql);
    }

    @Override
    public void prepare(SqlRunner runner, XaId id) throws SQLException {
        run(runner, "CLOSE tenon_guard; PREPARE TRANSACTION '" + id + "'");
    }

    @Override
    public void abandon(SqlRunner runner, XaId id) throws SQLException {
        runner.connection().rollback();
    }

    /** A prepared transaction keeps the lock, but with no process. */
    @Override
    public List<Long> owningSessions(SqlRunner runner, XaId id) throws SQLException {
        return runner.list(
                Sql.of("SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1 AND pid IS NOT NULL"
                        + " AND (classid::bigint << 32 | objid::bigint) = " + id.branchId()),
                row -> row.getLong(1));
    }

    @Override
    public void endSession(SqlRunner runner, long session) throws SQLException {
        run(runner, "SELECT pg_terminate_backend(" + session + ")");
    }

    @Override
    public void finish(SqlRunner runner, XaId id, boolean commit) throws SQLException {
        runner.tryUpdate(Sql.of(finishStatement(id, commit)), e -> UNDEFINED_OBJECT.equals(e.getSQLState()));
    }

    @Override
    public String finishStatement(XaId id, boolean commit) {
        return (commit ? "COMMIT" : "ROLLBACK") + " PREPARED '" + id + "'";
    }

    @Override
    public List<XaId> prepared(SqlRunner runner) throws SQLException {
        Sql query = Sql.of("SELECT gid FROM pg_prepared_xacts WHERE database = current_database()");
        List<String> names = runner.list(query, row -> row.getString(1));
        return names.stream().map(XaId::parse).flatMap(Optional::stream).toList();
    }

    private static void run(SqlRunner runner, String sql) throws SQLException {
        try (Statement statement = runner.connection().createStatement()) {
            statement.execute(sql);
        }
    }
}
