package dev.tenon.jdbc.internal.xa;

import java.sql.DatabaseMetaData;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;

/** Chooses a database's {@link XaDialect}. */
final class XaDialects {
    private XaDialects() {}

    static XaDialect of(DatabaseMetaData database) throws SQLException {
        String product = database.getDatabaseProductName();
        return switch (product) {
            case "PostgreSQL" -> new PostgresXaDialect();
            // Either driver can reach either server.
            case "MySQL", "MariaDB" ->
                new MySqlXaDialect(product.equals("MariaDB")
                        || database.getDatabaseProductVersion().contains("MariaDB"));
            default ->
                throw new SQLFeatureNotSupportedException(
                        "XA mode cannot run on " + product + ". Use MySQL, MariaDB or PostgreSQL.");
        };
    }
}
