package dev.tenon.jdbc.internal.mysql;

import dev.tenon.jdbc.internal.capture.Statements;
import dev.tenon.jdbc.internal.sql.Sql;
import java.sql.SQLException;

/** What differs between MySQL and MariaDB servers, and between their settings. */
record Server(
        boolean mariaDb,
        long maxPacketBytes,
        boolean rollsBackOnTimeout,
        boolean checksForeignKeys,
        boolean foldsTableNames) {
    static Server of(Statements statements) throws SQLException {
        return statements.one(
                Sql.of("SELECT VERSION(), @@max_allowed_packet, @@innodb_rollback_on_timeout + 0,"
                        + " @@foreign_key_checks + 0, @@lower_case_table_names LIMIT 1"),
                result -> new Server(
                        Statements.text(result, 1).contains("MariaDB"),
                        result.getLong(2),
                        result.getInt(3) != 0,
                        result.getInt(4) != 0,
                        result.getInt(5) != 0));
    }
}
