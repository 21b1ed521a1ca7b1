package dev.tenon.jdbc.internal.mysql;

import dev.tenon.jdbc.internal.pool.PoolAdapter;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.PreparedStatement;
import java.sql.SQLException;

/**
 * What differs between MySQL and MariaDB servers, and between their settings.
 *
 * @param takesScripts whether one prepared statement may hold several, as with allowMultiQueries
 * @param takesBlocks whether a write may go in an anonymous block
 * @param takesReturning whether an INSERT may be given a RETURNING clause
 * @param isolatesSnapshots whether InnoDB refuses to lock a row that is newer than the transaction's snapshot
 * @param cachesMetadata whether the driver remembers a query's columns by its text, as with cacheResultSetMetadata
 */
record ServerTraits(
        boolean mariaDb,
        boolean mariaDbDriver,
        boolean connectorJ,
        long maxPacketBytes,
        boolean rollsBackOnTimeout,
        boolean checksForeignKeys,
        boolean foldsTableNames,
        boolean takesScripts,
        boolean takesBlocks,
        boolean takesReturning,
        boolean isolatesSnapshots,
        boolean cachesMetadata) {
    static ServerTraits of(SqlRunner runner) throws SQLException {
        boolean isolatesSnapshots = "ON".equals(ServerCheck.require(runner).get("innodb_snapshot_isolation"));
        boolean cachesMetadata = typeOfVariable(runner, "1") == typeOfVariable(runner, "1.5");
        boolean takesScripts = runs(runner, Sql.of("SELECT ?; SELECT 2", 1));
        boolean mariaDb = isMariaDb(runner);
        boolean mayRewrite = mariaDb && !PoolAdapter.watchesWrites(runner.connection());
        boolean takesBlocks = mayRewrite && runs(runner, Sql.fill(SingleRowScript.BLOCK, Sql.of("SELECT ?", 1)));
        String driver = runner.connection().getMetaData().getDriverName();
        return runner.one(
                Sql.of("SELECT @@max_allowed_packet, @@innodb_rollback_on_timeout + 0,"
                        + " @@foreign_key_checks + 0, @@lower_case_table_names LIMIT 1"),
                result -> new ServerTraits(
                        mariaDb,
                        driver.contains("MariaDB"),
                        driver.startsWith("MySQL"),
                        result.getLong(1),
                        result.getInt(2) != 0,
                        result.getInt(3) != 0,
                        result.getInt(4) != 0,
                        takesScripts,
                        takesBlocks,
                        mayRewrite,
                        isolatesSnapshots,
                        cachesMetadata));
    }

    private static int typeOfVariable(SqlRunner runner, String value) throws SQLException {
        runner.update("SET @tenon_probe = " + value);
        return runner.query(
                Sql.of("SELECT @tenon_probe LIMIT 1"),
                result -> result.getMetaData().getColumnType(1));
    }

    private static boolean isMariaDb(SqlRunner runner) throws SQLException {
        return runner.one(
                Sql.of("SELECT VERSION() LIMIT 1"),
                result -> SqlRunner.text(result, 1).contains("MariaDB"));
    }

    private static boolean runs(SqlRunner runner, Sql probe) throws SQLException {
        try (PreparedStatement statement = runner.connection().prepareStatement(probe.text())) {
            probe.bind(statement);
            return statement.execute();
        } catch (SQLException e) {
            // A proxy may refuse it in any way. Class 08 is that of a lost connection.
            if (String.valueOf(e.getSQLState()).startsWith("08")) {
                throw e;
            }
            return false;
        }
    }
}
