package dev.tenon.jdbc.internal.mysql;

import dev.tenon.jdbc.internal.schema.StaleTableMetadataException;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.SQLException;

/**
 * What differs between MySQL and MariaDB servers, and between their settings.
 *
 * @param takesScripts whether one prepared statement may hold several, as with allowMultiQueries
 */
record ServerTraits(
        boolean mariaDb,
        boolean mariaDbDriver,
        boolean connectorJ,
        long maxPacketBytes,
        boolean rollsBackOnTimeout,
        boolean checksForeignKeys,
        boolean foldsTableNames,
        boolean takesScripts) {
    static ServerTraits of(SqlRunner runner) throws SQLException {
        boolean takesScripts = takesScripts(runner);
        String driver = runner.connection().getMetaData().getDriverName();
        return runner.one(
                Sql.of("SELECT VERSION(), @@max_allowed_packet, @@innodb_rollback_on_timeout + 0,"
                        + " @@foreign_key_checks + 0, @@lower_case_table_names LIMIT 1"),
                result -> new ServerTraits(
                        SqlRunner.text(result, 1).contains("MariaDB"),
                        driver.contains("MariaDB"),
                        driver.startsWith("MySQL"),
                        result.getLong(2),
                        result.getInt(3) != 0,
                        result.getInt(4) != 0,
                        result.getInt(5) != 0,
                        takesScripts));
    }

    private static boolean takesScripts(SqlRunner runner) throws SQLException {
        try {
            return runner.query(Sql.of("SELECT ?; SELECT 2", 1), result -> true);
        } catch (SQLException e) {
            if (!StaleTableMetadataException.mayExplain(e)) {
                throw e;
            }
            return false;
        }
    }
}
