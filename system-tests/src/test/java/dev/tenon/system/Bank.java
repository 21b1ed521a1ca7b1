package dev.tenon.system;

import com.zaxxer.hikari.HikariDataSource;
import dev.tenon.testkit.Database;
import dev.tenon.testkit.Engine;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.IntStream;
import javax.sql.DataSource;

/** A database of accounts. */
final class Bank implements AutoCloseable {
    static final long OPENING_BALANCE = 1000;

    final Database database;
    final HikariDataSource pool;

    Bank(Engine engine, int accounts) {
        database = engine.createDatabase();
        database.execute(
                "CREATE TABLE account (id INT PRIMARY KEY, balance BIGINT NOT NULL)",
                "INSERT INTO account VALUES "
                        + String.join(
                                ", ",
                                IntStream.range(0, accounts)
                                        .mapToObj(id -> "(" + id + ", " + OPENING_BALANCE + ")")
                                        .toList()));
        pool = database.pool(16);
    }

    static void add(DataSource bank, int account, long amount) throws SQLException {
        try (Connection connection = bank.getConnection()) {
            add(connection, account, amount);
        }
    }

    static void add(Connection connection, int account, long amount) throws SQLException {
        try (PreparedStatement update =
                connection.prepareStatement("UPDATE account SET balance = balance + ? WHERE id = ?")) {
            update.setLong(1, amount);
            update.setInt(2, account);
            update.executeUpdate();
        }
    }

    List<Long> balances() {
        return database.rows("SELECT balance FROM account ORDER BY id").stream()
                .map(row -> Long.valueOf(row.get(0)))
                .toList();
    }

    long undoRows() {
        return database.number("SELECT COUNT(*) FROM tenon_undo");
    }

    @Override
    public void close() {
        pool.close();
        database.close();
    }
}
