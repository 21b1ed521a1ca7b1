package dev.tenon.jdbc.internal.undo.branch;

import dev.tenon.jdbc.internal.h2.H2UndoDialect;
import dev.tenon.jdbc.internal.mysql.MySqlUndoDialect;
import dev.tenon.jdbc.internal.postgres.PostgresUndoDialect;
import dev.tenon.jdbc.internal.sql.StatementRefusedException;
import dev.tenon.jdbc.internal.undo.capture.UndoDialect;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.SQLException;

/** Picks the dialect for a database. */
final class Dialects {
    private Dialects() {}

    static UndoDialect of(SqlRunner runner) throws SQLException {
        String product = runner.connection().getMetaData().getDatabaseProductName();
        return switch (product) {
            case "MySQL", "MariaDB" -> new MySqlUndoDialect(runner);
            case "H2" -> new H2UndoDialect(runner);
            case "PostgreSQL" -> new PostgresUndoDialect(runner);
            default ->
                throw new StatementRefusedException("Tenon cannot undo writes to " + product
                        + ". It supports MySQL, MariaDB, PostgreSQL and H2. Nothing was changed.");
        };
    }
}
