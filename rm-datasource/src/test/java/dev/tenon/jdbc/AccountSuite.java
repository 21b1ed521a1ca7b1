package dev.tenon.jdbc;

import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import dev.tenon.client.Action;
import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.Tenon;
import dev.tenon.client.TransactionOptions;
import java.io.IOException;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** Gives each test accounts 1, 2 and 3 with a balance of 10, behind a new {@link TenonDataSource}. */
abstract class AccountSuite extends DatabaseSuite {
    static final List<String> ACCOUNTS = List.of(
            "CREATE TABLE account (id INT PRIMARY KEY, holder VARCHAR(40), balance INT NOT NULL)",
            "INSERT INTO account VALUES (1, 'ann', 10), (2, 'bo', 10), (3, 'cy', 10)");
    static final String ADD_ONE = "UPDATE account SET balance = balance + 1 WHERE id = 1";
    static final int POOL_SIZE = 4;

    private final Deque<AutoCloseable> opened = new ArrayDeque<>();
    Tenon tenon;
    String name;
    Tripwire tripwire;
    HikariDataSource pool;
    TenonDataSource source;

    @BeforeEach
    void wrapAccounts() throws SQLException {
        sandbox.reset(List.of(), ACCOUNTS);
        tenon = client();
        name = Cluster.freshName();
        tripwire = new Tripwire();
        pool = closeLater(sandbox.database().pool(POOL_SIZE));
        source = closeLater(TenonDataSource.builder(tenon, name, tripwire.over(pool))
                .lockWait(Cluster.PATIENCE)
                .build());
    }

    @AfterEach
    void closeOpened() throws Exception {
        while (!opened.isEmpty()) {
            opened.pop().close();
        }
    }

    Tenon client() {
        return cluster.tenon();
    }

    <T extends AutoCloseable> T closeLater(T resource) {
        opened.push(resource);
        return resource;
    }

    /** Adds tables or fixtures past Tenon. */
    void given(String... setup) throws SQLException, IOException {
        sandbox.execute(SqlCases.withFixtures(List.of(setup)).toArray(String[]::new));
    }

    Actor begin() throws Exception {
        return closeLater(new Actor(cluster, tenon, TransactionOptions.defaults()));
    }

    /** A global transaction that has made these writes and stays open. */
    Actor holding(String... writes) throws Exception {
        Actor actor = begin();
        actor.call(() -> autoCommit(writes));
        return actor;
    }

    /** Starts the work, and returns once the coordinator has queued it for a lock. */
    <T> Future<T> blocked(Actor actor, Callable<T> work) throws Exception {
        long waits = cluster.census().getLockWaits();
        Future<T> future = actor.start(work);
        Cluster.eventually().until(() -> future.isDone() || cluster.census().getLockWaits() > waits);
        if (future.isDone()) {
            throw new AssertionError("The work did not wait, and gave " + Actor.result(future));
        }
        return future;
    }

    int autoCommit(String... writes) throws SQLException {
        return autoCommit(source, writes);
    }

    static int autoCommit(DataSource through, String... writes) throws SQLException {
        try (Connection connection = through.getConnection()) {
            return update(connection, writes);
        }
    }

    int localTransaction(String... writes) throws SQLException {
        try (Connection connection = source.getConnection()) {
            connection.setAutoCommit(false);
            int count = update(connection, writes);
            connection.commit();
            return count;
        }
    }

    static int update(Connection connection, String... writes) throws SQLException {
        int count = 0;
        try (Statement statement = connection.createStatement()) {
            for (String sql : writes) {
                count += statement.executeUpdate(sql);
            }
        }
        return count;
    }

    static void execute(Connection connection, String... statements) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            for (String sql : statements) {
                statement.execute(sql);
            }
        }
    }

    static List<String> query(Connection connection, String sql) throws SQLException {
        try (Statement statement = connection.createStatement();
                ResultSet result = statement.executeQuery(sql)) {
            return Sandbox.rows(result);
        }
    }

    /** The committed balances, in the order of the accounts. */
    List<Integer> balances() throws SQLException {
        return sandbox.rows("SELECT balance FROM account ORDER BY id").stream()
                .map(Integer::valueOf)
                .toList();
    }

    /** Runs the work in a global transaction, rolls that back, and requires every table to be as before. */
    void assertUndone(Action<Exception> work) throws Exception {
        Snapshot before = sandbox.snapshot();
        try (GlobalTransaction transaction = tenon.begin()) {
            work.run();
            cluster.rollBack(transaction);
        }
        assertThat(sandbox.snapshot()).isEqualTo(before);
    }

    /** Runs the work in a global transaction, commits that, and requires that no undo row is left. */
    void assertCommitted(Action<Exception> work) throws Exception {
        try (GlobalTransaction transaction = tenon.begin()) {
            work.run();
            cluster.commit(transaction);
        }
        assertThat(sandbox.snapshot().undoRows()).isZero();
    }
}
