package dev.tenon.bench.load;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.List;
import javax.sql.DataSource;

/** Plain JDBC, the same for every contender. */
final class Jdbc {

    interface Work {
        void run(Connection connection) throws SQLException;
    }

    private Jdbc() {}

    static void update(DataSource database, String sql, long... values) throws SQLException {
        try (Connection connection = database.getConnection()) {
            update(connection, sql, values);
            if (!connection.getAutoCommit()) {
                connection.commit();
            }
        }
    }

    static void update(Connection connection, String sql, long... values) throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            bind(statement, values);
            statement.executeUpdate();
        }
    }

    static long number(DataSource database, String sql, long... values) throws SQLException {
        try (Connection connection = database.getConnection();
                PreparedStatement statement = connection.prepareStatement(sql)) {
            bind(statement, values);
            try (ResultSet result = statement.executeQuery()) {
                result.next();
                return result.getLong(1);
            }
        }
    }

    static long total(List<DataSource> databases, String sql) throws SQLException {
        long total = 0;
        for (DataSource database : databases) {
            total += number(database, sql);
        }
        return total;
    }

    /** The pool rolls back what a failure leaves open, and restores auto-commit. */
    static void inTransaction(DataSource database, Work work) throws SQLException {
        try (Connection connection = database.getConnection()) {
            connection.setAutoCommit(false);
            work.run(connection);
            connection.commit();
        }
    }

    /** Commits two writes together, in the fewest round trips that a stock driver allows. Auto-commit must be off. */
    static void commitBoth(DataSource database, String first, String second, long... values) throws SQLException {
        try (Connection connection = database.getConnection()) {
            String both = first + "; " + second + "; COMMIT";
            switch (connection.getMetaData().getDriverName()) {
                case "PostgreSQL JDBC Driver" -> update(connection, both, values);
                case "MariaDB Connector/J" -> update(connection, "BEGIN NOT ATOMIC " + both + "; END", values);
                default -> {
                    int ofFirst = (int) first.chars().filter(c -> c == '?').count();
                    update(connection, first, Arrays.copyOf(values, ofFirst));
                    update(connection, second, Arrays.copyOfRange(values, ofFirst, values.length));
                    connection.commit();
                }
            }
        }
    }

    private static void bind(PreparedStatement statement, long... values) throws SQLException {
        for (int i = 0; i < values.length; i++) {
            statement.setLong(i + 1, values[i]);
        }
    }
}
