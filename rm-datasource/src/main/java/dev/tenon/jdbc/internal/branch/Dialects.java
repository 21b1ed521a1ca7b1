package dev.tenon.jdbc.internal.branch;

import dev.tenon.jdbc.internal.capture.Dialect;
import dev.tenon.jdbc.internal.capture.Statements;
import dev.tenon.jdbc.internal.h2.H2Dialect;
import dev.tenon.jdbc.internal.mysql.MySqlDialect;
import dev.tenon.jdbc.internal.postgres.PostgresDialect;
import dev.tenon.jdbc.internal.sql.Refusal;
import java.sql.SQLException;

/** Picks the dialect for a database. */
final class Dialects {
    private Dialects() {}

    static Dialect of(Statements statements) throws SQLException {
        String product = statements.connection().getMetaData().getDatabaseProductName();
        return switch (product) {
            case "MySQL", "MariaDB" -> new MySqlDialect(statements);
            case "H2" -> new H2Dialect(statements);
            case "PostgreSQL" -> new PostgresDialect(statements);
            default ->
                throw new Refusal("Tenon cannot undo writes to " + product
                        + ". It supports MySQL, MariaDB, PostgreSQL and H2. Nothing was changed.");
        };
    }
}
