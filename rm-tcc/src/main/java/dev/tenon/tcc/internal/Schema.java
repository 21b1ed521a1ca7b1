package dev.tenon.tcc.internal;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.Statement;
import java.util.UUID;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * Creates the tables, and gives each resource name a random identity in its database. With it the coordinator refuses a
 * second database under the name, where a confirm would find no fence row and count as done.
 */
final class Schema {
    private static final String FENCE = "CREATE TABLE IF NOT EXISTS tenon_tcc_fence (xid CHAR(64) NOT NULL,"
            + " branch_id BIGINT NOT NULL, holder BIGINT NOT NULL, format SMALLINT NOT NULL,"
            + " action_name VARCHAR(" + ActionDefinition.MAX_NAME_CHARS + ") NOT NULL, arguments %s NOT NULL,"
            + " PRIMARY KEY (xid, branch_id))%s";
    private static final String RESOURCE = "CREATE TABLE IF NOT EXISTS tenon_tcc_resource"
            + " (name VARCHAR(100) NOT NULL PRIMARY KEY, uuid CHAR(36) NOT NULL)";

    private final LocalTransactions transactions;

    Schema(DataSource dataSource) {
        transactions = new PlainTransactions(dataSource);
    }

    String identify(String name) throws SQLException {
        String product = transactions.run(connection -> connection.getMetaData().getDatabaseProductName());
        String options = product.equals("MySQL") || product.equals("MariaDB") ? " ENGINE=InnoDB CHARSET=ascii" : "";
        String text = switch (product) {
            case "MySQL", "MariaDB" -> "MEDIUMTEXT";
            case "PostgreSQL", "H2" -> "VARCHAR";
            default ->
                throw new SQLFeatureNotSupportedException(
                        "The fence cannot be kept in " + product + ". Use H2, MySQL, MariaDB or PostgreSQL.");
        };
        createIfMissing("tenon_tcc_fence", FENCE.formatted(text, options));
        createIfMissing("tenon_tcc_resource", RESOURCE + options);
        try {
            return transactions.run(connection -> findOrInsert(connection, name));
        } catch (SQLException anotherInstanceWasFirst) {
            return transactions.run(connection -> findOrInsert(connection, name));
        }
    }

    /** An account with no right to create tables can use ones made for it, and two instances may race. */
    private void createIfMissing(String table, String definition) throws SQLException {
        String probe = "SELECT 1 FROM " + table + " WHERE 1 = 0";
        SQLException refusal = failureOf(probe) == null ? null : failureOf(definition);
        if (refusal != null && failureOf(probe) != null) {
            throw new SQLException(
                    "Cannot create the table " + table + ": " + refusal.getMessage()
                            + ". Grant the right to create it, or have this run: " + definition,
                    refusal.getSQLState(),
                    refusal);
        }
    }

    private @Nullable SQLException failureOf(String sql) {
        try {
            transactions.run(connection -> {
                try (Statement statement = connection.createStatement()) {
                    return statement.execute(sql);
                }
            });
            return null;
        } catch (SQLException e) {
            return e;
        }
    }

    private static String findOrInsert(Connection connection, String name) throws SQLException {
        try (PreparedStatement find =
                connection.prepareStatement("SELECT uuid FROM tenon_tcc_resource WHERE name = ?")) {
            find.setString(1, name);
            try (ResultSet row = find.executeQuery()) {
                if (row.next()) {
                    return row.getString(1);
                }
            }
        }
        try (PreparedStatement insert =
                connection.prepareStatement("INSERT INTO tenon_tcc_resource (name, uuid) VALUES (?, ?)")) {
            String uuid = UUID.randomUUID().toString();
            insert.setString(1, name);
            insert.setString(2, uuid);
            insert.executeUpdate();
            return uuid;
        }
    }
}
