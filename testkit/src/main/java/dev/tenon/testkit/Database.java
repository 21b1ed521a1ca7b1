package dev.tenon.testkit;

import com.zaxxer.hikari.HikariDataSource;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One database on a private server, reached with the bare driver. Closing it drops it. */
public final class Database implements AutoCloseable {
    private final Engine engine;
    private final String name;
    private final String url;
    private final Consumer<Database> drop;

    Database(Engine engine, String name, String url, Consumer<Database> drop) {
        this.engine = engine;
        this.name = name;
        this.url = url;
        this.drop = drop;
    }

    static String freshName() {
        return "db_" + Long.toHexString(UUID.randomUUID().getLeastSignificantBits());
    }

    public Engine engine() {
        return engine;
    }

    public String name() {
        return name;
    }

    /** Includes the user and needs no password, so it is all that a child process needs. */
    public String url() {
        return url;
    }

    /** The same database by another URL. */
    public Database at(String otherUrl) {
        return new Database(engine, name, otherUrl, drop);
    }

    /** The same database with more driver settings, each as {@code name=value}. */
    public Database with(List<String> settings) {
        String separator = engine == Engine.H2 ? ";" : "&";
        return settings.isEmpty() ? this : at(url + separator + String.join(separator, settings));
    }

    public Connection connect() throws SQLException {
        return DriverManager.getConnection(url);
    }

    /** A pool that connects on demand and can still be configured. The caller closes it. */
    public HikariDataSource pool(int size) {
        HikariDataSource pool = new HikariDataSource();
        pool.setJdbcUrl(url);
        pool.setMaximumPoolSize(size);
        pool.setMinimumIdle(0);
        return pool;
    }

    public void execute(String... statements) {
        execute(List.of(statements));
    }

    /** Runs the statements in auto-commit, on one new connection. */
    public void execute(List<String> statements) {
        try (Connection connection = connect();
                Statement statement = connection.createStatement()) {
            for (String sql : statements) {
                statement.execute(sql);
            }
        } catch (SQLException e) {
            throw new IllegalStateException(engine + " failed in " + statements + ": " + e.getMessage(), e);
        }
    }

    /** The query's rows, as text. */
    public List<List<@Nullable String>> rows(String query) {
        try (Connection connection = connect();
                Statement statement = connection.createStatement();
                ResultSet result = statement.executeQuery(query)) {
            List<List<@Nullable String>> rows = new ArrayList<>();
            while (result.next()) {
                List<@Nullable String> row = new ArrayList<>();
                for (int column = 1; column <= result.getMetaData().getColumnCount(); column++) {
                    row.add(result.getString(column));
                }
                rows.add(row);
            }
            return rows;
        } catch (SQLException e) {
            throw new IllegalStateException(engine + " failed in " + query + ": " + e.getMessage(), e);
        }
    }

    /** The whole number that the query yields, such as a count. */
    public long number(String query) {
        return Long.parseLong(String.valueOf(rows(query).get(0).get(0)));
    }

    @Override
    public void close() {
        drop.accept(this);
    }

    @Override
    public String toString() {
        return url;
    }
}
