package dev.tenon.jdbc.internal.undo.restore;

import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.SQLException;

/** Creates Tenon's tables on first use. */
public final class OwnTable {
    private OwnTable() {}

    /** The connection must be in auto-commit. It needs no right to create a table that exists. */
    public static void open(SqlRunner runner, String table, String columns, String definition) throws SQLException {
        if (exists(runner, table, columns)) {
            return;
        }
        try {
            runner.update("CREATE TABLE IF NOT EXISTS " + table + " " + definition);
        } catch (SQLException e) {
            // Two instances may start at once, and PostgreSQL then fails one of them.
            if (!exists(runner, table, columns)) {
                throw new SQLException(
                        "Cannot create the table " + table + ": " + e.getMessage()
                                + ". Have an administrator create it with the DDL in docs/sql.md.",
                        e.getSQLState(),
                        e);
            }
        }
    }

    private static boolean exists(SqlRunner runner, String table, String columns) throws SQLException {
        try {
            return runner.query(Sql.of("SELECT " + columns + " FROM " + table + " WHERE 1 = 0"), result -> true);
        } catch (SQLException e) {
            if (String.valueOf(e.getSQLState()).startsWith("42")) {
                return false;
            }
            throw e;
        }
    }
}
