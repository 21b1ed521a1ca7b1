package dev.tenon.system.faults.bank;

import static java.util.stream.Collectors.joining;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.IntStream;
import javax.sql.DataSource;

/** The bank's SQL. */
public final class BankSql {
    /** The last transfer of an account that has had none. */
    public static final long NO_TRANSFER = 0;

    /** So few that transfers often wait for each other there. */
    public static final int TURNOVER_ROWS = 3;

    private static final String RESOURCE_PREFIX = "ledger-";

    private BankSql() {}

    static String resourceOf(int database) {
        return RESOURCE_PREFIX + database;
    }

    public static int databaseOf(String resource) {
        return Integer.parseInt(resource.substring(RESOURCE_PREFIX.length()));
    }

    /** No key stops a transfer from being entered twice: that is for the audit to find. */
    public static List<String> schema(int database) {
        return List.of(
                "CREATE TABLE account (id INT PRIMARY KEY, balance BIGINT NOT NULL, turn BIGINT, reserved BIGINT,"
                        + " last_transfer BIGINT)",
                "CREATE TABLE entry (id BIGINT PRIMARY KEY, transfer BIGINT, account INT, amount BIGINT)",
                "CREATE TABLE underway (transfer BIGINT PRIMARY KEY)",
                "CREATE TABLE turnover (id INT PRIMARY KEY, amount BIGINT)",
                IntStream.range(0, TURNOVER_ROWS)
                        .mapToObj(id -> "(" + id + ", 0)")
                        .collect(joining(", ", "INSERT INTO turnover VALUES ", "")),
                "CREATE TABLE deposit (account INT, amount BIGINT)",
                "CREATE TABLE suspense (id BIGINT PRIMARY KEY, transfer BIGINT, account INT, amount BIGINT)",
                Account.allIn(database).stream()
                        .map(account ->
                                "(" + account.id() + ", " + Account.OPENING_BALANCE + ", 0, 0, " + NO_TRANSFER + ")")
                        .collect(joining(", ", "INSERT INTO account VALUES ", "")));
    }

    /** Posts the entry on a connection of its own, and returns the account's turn. */
    static long post(DataSource database, AccountEntry entry, boolean explicit) throws SQLException {
        try (Connection connection = database.getConnection()) {
            if (!explicit) {
                // The two statements on this row cancel out only if they are undone in reverse order.
                execute(connection, "INSERT INTO underway (transfer) VALUES (?)", entry.transfer());
                post(connection, entry);
                long turn = turn(connection, entry.account());
                // A write comes last, so that its commit can be held.
                execute(connection, "DELETE FROM underway WHERE transfer = ?", entry.transfer());
                return turn;
            }
            connection.setAutoCommit(false);
            post(connection, entry);
            long turn = turn(connection, entry.account());
            connection.commit();
            return turn;
        }
    }

    static void post(Connection connection, AccountEntry entry) throws SQLException {
        post(connection, ThreadLocalRandom.current().nextLong(), entry);
    }

    static void post(Connection connection, long entryId, AccountEntry entry) throws SQLException {
        execute(
                connection,
                "UPDATE account SET balance = balance + ?, turn = turn + 1, last_transfer = ? WHERE id = ?",
                entry.amount(),
                entry.transfer(),
                entry.account().id());
        enter(connection, entryId, entry);
    }

    static void enter(Connection connection, long entryId, AccountEntry entry) throws SQLException {
        execute(
                connection,
                "INSERT INTO entry (id, transfer, account, amount) VALUES (?, ?, ?, ?)",
                entryId,
                entry.transfer(),
                entry.account().id(),
                entry.amount());
    }

    /** No transaction queries this table, so its commits can be held. */
    static void countTurnover(DataSource database, Transfer transfer) throws SQLException {
        try (Connection connection = database.getConnection()) {
            execute(
                    connection,
                    "UPDATE turnover SET amount = amount + ? WHERE id = ?",
                    transfer.amount(),
                    transfer.turnoverRow());
        }
    }

    static void reserve(Connection connection, Account account, long amount) throws SQLException {
        execute(connection, "UPDATE account SET reserved = reserved + ? WHERE id = ?", amount, account.id());
    }

    /** Takes back an entry that was posted under {@code entryId}. */
    static void reverse(Connection connection, long entryId, AccountEntry entry) throws SQLException {
        execute(
                connection,
                "UPDATE account SET balance = balance - ? WHERE id = ?",
                entry.amount(),
                entry.account().id());
        execute(connection, "DELETE FROM entry WHERE id = ?", entryId);
    }

    /** The transfer that last wrote each of {@code count} accounts, by the account's id. */
    public static Map<Integer, Long> lastTransfers(Connection connection, int first, int count, boolean locking)
            throws SQLException {
        String filter = count == 1 ? "id = ?" : "id >= ? AND id < " + (first + count) + " ORDER BY id";
        try (PreparedStatement statement = connection.prepareStatement(
                "SELECT id, last_transfer FROM account WHERE " + filter + (locking ? " FOR UPDATE" : ""))) {
            statement.setInt(1, first);
            Map<Integer, Long> transfers = new TreeMap<>();
            try (ResultSet row = statement.executeQuery()) {
                while (row.next()) {
                    transfers.put(row.getInt(1), row.getLong(2));
                }
            }
            return transfers;
        }
    }

    static long turn(Connection connection, Account account) throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement("SELECT turn FROM account WHERE id = ?")) {
            statement.setInt(1, account.id());
            try (ResultSet row = statement.executeQuery()) {
                row.next();
                return row.getLong(1);
            }
        }
    }

    /** Returns the update count. */
    public static int execute(Connection connection, String sql, long... values) throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            for (int i = 0; i < values.length; i++) {
                statement.setLong(i + 1, values[i]);
            }
            return statement.executeUpdate();
        }
    }
}
