package dev.tenon.bench.load;

import com.zaxxer.hikari.HikariDataSource;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import javax.sql.DataSource;

/** Plain JDBC, the same for every contender. */
final class Jdbc {
    /** One for each of 32 threads, and two for background work. */
    private static final int CONNECTIONS = 34;

    interface Work {
        void run(Connection connection) throws SQLException;
    }

    private Jdbc() {}

    static DataSource pool(Setting url) {
        HikariDataSource pool = new HikariDataSource();
        pool.setJdbcUrl(url.text());
        pool.setMaximumPoolSize(CONNECTIONS);
        return pool;
    }

    static void update(DataSource database, String sql, long... values) throws SQLException {
        try (Connection connection = database.getConnection()) {
            update(connection, sql, values);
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

    private static void bind(PreparedStatement statement, long... values) throws SQLException {
        for (int i = 0; i < values.length; i++) {
            statement.setLong(i + 1, values[i]);
        }
    }
}
