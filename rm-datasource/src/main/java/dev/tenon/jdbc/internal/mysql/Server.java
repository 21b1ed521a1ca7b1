package dev.tenon.jdbc.internal.mysql;

import dev.tenon.jdbc.internal.capture.Stale;
import dev.tenon.jdbc.internal.capture.Statements;
import dev.tenon.jdbc.internal.sql.Sql;
import java.sql.SQLException;

/**
 * What differs between MySQL and MariaDB servers, and between their settings.
 *
 * @param takesScripts whether one prepared statement may hold several, as with allowMultiQueries
 */
record Server(
        boolean mariaDb,
        boolean mariaDbDriver,
        long maxPacketBytes,
        boolean rollsBackOnTimeout,
        boolean checksForeignKeys,
        boolean foldsTableNames,
        boolean takesScripts) {
    static Server of(Statements statements) throws SQLException {
        boolean takesScripts = takesScripts(statements);
        String driver = statements.connection().getMetaData().getDriverName();
        return statements.one(
                Sql.of("SELECT VERSION(), @@max_allowed_packet, @@innodb_rollback_on_timeout + 0,"
                        + " @@foreign_key_checks + 0, @@lower_case_table_names LIMIT 1"),
                result -> new Server(
                        Statements.text(result, 1).contains("MariaDB"),
                        driver.contains("MariaDB"),
                        result.getLong(2),
                        result.getInt(3) != 0,
                        result.getInt(4) != 0,
                        result.getInt(5) != 0,
                        takesScripts));
    }

    private static boolean takesScripts(Statements statements) throws SQLException {
        try {
            return statements.query(Sql.of("SELECT ?; SELECT 2", 1), result -> true);
        } catch (SQLException e) {
            if (!Stale.mayExplain(e)) {
                throw e;
            }
            return false;
        }
    }
}
