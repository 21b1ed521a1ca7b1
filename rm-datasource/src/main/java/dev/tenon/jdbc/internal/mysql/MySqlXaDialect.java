package dev.tenon.jdbc.internal.mysql;

import dev.tenon.jdbc.internal.xa.dialect.XaDialect;
import dev.tenon.jdbc.internal.xa.dialect.XaId;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.nio.charset.StandardCharsets;
import java.sql.DatabaseMetaData;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;

/**
 * MySQL and MariaDB. A prepared branch that is still attached to its session is unknown to every other, and takes a
 * pooled connection with it. So the prepare always detaches it, as MySQL does by default.
 */
public final class MySqlXaDialect implements XaDialect {
    private static final int XAER_NOTA = 1397;
    private static final int XAER_OUTSIDE = 1400;
    private static final int XA_RBROLLBACK = 1402;
    private static final int NO_SUCH_THREAD = 1094;

    /** MariaDB's one way to detach without disconnecting. It is how a binary log's XA branches are replayed. */
    private static final String MARIADB_DETACH = "SET pseudo_slave_mode = 1";

    private static final String MARIADB_RESET = "SET pseudo_slave_mode = 0";

    private final boolean mariaDb;

    public MySqlXaDialect(DatabaseMetaData server) throws SQLException {
        // Either driver can reach either server.
        mariaDb = server.getDatabaseProductName().equals("MariaDB")
                || server.getDatabaseProductVersion().contains("MariaDB");
    }

    @Override
    public void requireSupport(SqlRunner runner) throws SQLException {
        if (mariaDb) {
            DatabaseMetaData server = runner.connection().getMetaData();
            String version = server.getDatabaseProductVersion().replaceFirst("^5\\.5\\.5-", "");
            if (version.matches("(5|10\\.[0-4])\\..*")) {
                throw new SQLException("XA mode needs MariaDB 10.5 or later, but this is " + version
                        + ", which drops a prepared branch with its connection.");
            }
            run(runner, List.of(MARIADB_DETACH, MARIADB_RESET));
            return;
        }
        if (!runner.list(Sql.of("SHOW VARIABLES LIKE 'xa_detach_on_prepare'"), row -> row.getString(2))
                .contains("ON")) {
            throw new SQLException("XA mode needs MySQL 8.0.29 or later, with xa_detach_on_prepare left ON.");
        }
        try {
            List<XaId> unused = prepared(runner);
        } catch (SQLException e) {
            String advice =
                    "XA mode must be able to list prepared branches. GRANT XA_RECOVER_ADMIN ON *.* to this account: ";
            throw new SQLException(advice + e.getMessage(), e.getSQLState(), e);
        }
    }

    @Override
    public boolean failureAborts() {
        return false;
    }

    @Override
    public void start(SqlRunner runner, XaId id, Duration timeLeft, boolean mayAdopt) throws SQLException {
        // A batch goes on after a failure, and a lock that a second try took again would outlast one release.
        String take = "DO IF(IS_FREE_LOCK(" + lock(id) + "), GET_LOCK(" + lock(id) + ", 0), 0)";
        run(runner, List.of("XA START " + name(id), take, "SAVEPOINT tenon_branch"));
    }

    @Override
    public boolean metOpenTransaction(SQLException failure) {
        return failure.getErrorCode() == XAER_OUTSIDE;
    }

    @Override
    public void prepare(SqlRunner runner, XaId id) throws SQLException {
        // The savepoint is gone if the server has rolled the work back, whether or not anyone heard of it.
        List<String> sql = new ArrayList<>(List.of("RELEASE SAVEPOINT tenon_branch", "XA END " + name(id)));
        String prepare = "XA PREPARE " + name(id);
        sql.addAll(mariaDb ? List.of(MARIADB_DETACH, prepare, MARIADB_RESET) : List.of(prepare));
        sql.add("DO RELEASE_LOCK(" + lock(id) + ")");
        run(runner, sql);
    }

    @Override
    public void abandon(SqlRunner runner, XaId id) throws SQLException {
        // After a deadlock the branch has ended by itself, and takes nothing but the rollback.
        runner.tryUpdate(
                Sql.of("XA END " + name(id)),
                e -> String.valueOf(e.getSQLState()).startsWith("XA"));
        run(runner, List.of(finishStatement(id, false), "DO RELEASE_LOCK(" + lock(id) + ")"));
    }

    @Override
    public List<Long> owningSessions(SqlRunner runner, XaId id) throws SQLException {
        long session = runner.one(Sql.of("SELECT IS_USED_LOCK(" + lock(id) + ")"), row -> row.getLong(1));
        return session == 0 ? List.of() : List.of(session);
    }

    @Override
    public void endSession(SqlRunner runner, long session) throws SQLException {
        runner.tryUpdate(Sql.of("KILL CONNECTION " + session), e -> e.getErrorCode() == NO_SUCH_THREAD);
    }

    @Override
    public void finish(SqlRunner runner, XaId id, boolean commit) throws SQLException {
        try {
            runner.update(finishStatement(id, commit));
        } catch (SQLException e) {
            // MariaDB reports a branch that wrote nothing as rolled back. A branch is also "unknown" while another
            // session is finishing it, which may yet fail.
            boolean gone = e.getErrorCode() == XAER_NOTA || e.getErrorCode() == XA_RBROLLBACK;
            if (!gone || prepared(runner).contains(id)) {
                throw e;
            }
        }
    }

    @Override
    public String finishStatement(XaId id, boolean commit) {
        return (commit ? "XA COMMIT " : "XA ROLLBACK ") + name(id);
    }

    @Override
    public List<XaId> prepared(SqlRunner runner) throws SQLException {
        List<String> names =
                runner.list(Sql.of("XA RECOVER"), row -> new String(row.getBytes(4), StandardCharsets.US_ASCII));
        return names.stream().map(XaId::parse).flatMap(Optional::stream).toList();
    }

    private static String name(XaId id) {
        return "'" + id.xid() + "', '" + id.qualifier() + "'";
    }

    private static String lock(XaId id) {
        return "'tenon." + HexFormat.of().toHexDigits(id.branchId()) + "'";
    }

    private static void run(SqlRunner runner, List<String> sql) throws SQLException {
        runner.updateAll(sql.stream().map(text -> Sql.of(text)).toList());
    }
}
