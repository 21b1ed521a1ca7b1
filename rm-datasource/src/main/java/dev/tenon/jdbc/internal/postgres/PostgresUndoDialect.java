package dev.tenon.jdbc.internal.postgres;

import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.StatementRefusedException;
import dev.tenon.jdbc.internal.undo.capture.CaptureAttempt;
import dev.tenon.jdbc.internal.undo.capture.CapturedWrite;
import dev.tenon.jdbc.internal.undo.capture.Catalogue;
import dev.tenon.jdbc.internal.undo.capture.DerivedImage;
import dev.tenon.jdbc.internal.undo.capture.RestoreDialect;
import dev.tenon.jdbc.internal.undo.capture.UndoDialect;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.DatabaseMetaData;
import java.sql.SQLException;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** PostgreSQL 14 and later. */
public record PostgresUndoDialect(
        Catalogue catalogue, PostgresRowFormat format, RestoreDialect restore, Set<String> volatileFunctions)
        implements UndoDialect {
    private static final int OLDEST_VERSION = 14;

    /** What the versions of servers say that speak the protocol, but store and lock rows in their own way. */
    private static final Pattern OTHER_SERVERS = Pattern.compile(
            "(?i)CockroachDB|-YB-|Yugabyte|Greenplum|Cloudberry|Redshift|openGauss|GaussDB|CrateDB|Materialize|RisingWave|QuestDB|Postgres-X[CL]|Doltgres|CedarDB");

    private static final String VOLATILE_FUNCTIONS =
            "SELECT DISTINCT upper(proname COLLATE \"C\") FROM pg_proc WHERE provolatile = 'v' AND pronamespace = 'pg_catalog'::regnamespace";

    public static PostgresUndoDialect of(SqlRunner runner) throws SQLException {
        String version = runner.one(Sql.of("SELECT version()"), result -> SqlRunner.text(result, 1));
        if (!version.startsWith("PostgreSQL ") || OTHER_SERVERS.matcher(version).find()) {
            throw StatementRefusedException.ofUnverifiedServer(version);
        }
        DatabaseMetaData server = runner.connection().getMetaData();
        if (server.getDatabaseMajorVersion() < OLDEST_VERSION) {
            throw new StatementRefusedException("Tenon needs PostgreSQL " + OLDEST_VERSION + " or later, and this is "
                    + server.getDatabaseProductVersion() + ".");
        }
        PostgresRowFormat format = new PostgresRowFormat();
        return new PostgresUndoDialect(
                new PostgresCatalogue(format),
                format,
                new PostgresRestoreDialect(),
                Set.copyOf(runner.list(Sql.of(VOLATILE_FUNCTIONS), result -> result.getString(1))));
    }

    @Override
    public CapturedWrite insert(CaptureAttempt attempt, Plan.Insert plan) throws SQLException {
        return plan.mode() == Plan.Insert.Mode.MERGE_USING
                ? new PostgresMerge(attempt, plan).run()
                : new PostgresInsert(attempt, format, plan).run();
    }

    @Override
    public CapturedWrite withWrites(CaptureAttempt attempt, Plan.WithWrites plan) throws SQLException {
        return new PostgresWithWrites(attempt, format, plan).run();
    }

    @Override
    public boolean hasWritableLargeObjects() {
        return true;
    }

    @Override
    public boolean noticesNewForeignKeys() {
        return true;
    }

    @Override
    public @Nullable CapturedWrite modifyByKey(
            CaptureAttempt attempt, Plan.Modify plan, Table table, @Nullable DerivedImage derived) throws SQLException {
        return PostgresKeyedWrite.run(attempt, format, plan, table);
    }

    /** A local setting outlives its statement only inside a transaction. Unlike a savepoint, it logs no error. */
    @Override
    public boolean isInTransaction(SqlRunner runner) throws SQLException {
        runner.one(Sql.of("SELECT pg_catalog.set_config('tenon.probe', 'open', true)"), result -> true);
        return runner.one(
                Sql.of("SELECT pg_catalog.current_setting('tenon.probe', true) = 'open'"),
                result -> result.getBoolean(1));
    }

    /** A failed transaction stays open, and may still return to a savepoint. */
    @Override
    public boolean endedTransaction(SQLException failure) {
        return false;
    }

    @Override
    public SQLException lockNotAvailable(String message) {
        return new SQLException(message, "55P03");
    }

    @Override
    public boolean hasReadUncommitted() {
        return false;
    }

    @Override
    public boolean survivesFailure() {
        return false;
    }

    @Override
    public boolean checksAtStatementEnd() {
        return true;
    }
}
