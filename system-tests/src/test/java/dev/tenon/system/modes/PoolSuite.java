package dev.tenon.system.modes;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.tenon.client.Action;
import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.Status;
import dev.tenon.client.Tenon;
import dev.tenon.testkit.Database;
import dev.tenon.testkit.Engine;
import dev.tenon.testkit.InProcessCoordinator;
import dev.tenon.testkit.PoolKind;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.UUID;
import java.util.function.Consumer;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;

/** Gives each test two accounts of 100, in a database behind a pool. */
abstract class PoolSuite {
    static InProcessCoordinator coordinator;
    static Tenon tenon;

    final String name = "bank-" + UUID.randomUUID();
    Database database;
    DataSource pool;
    private final Deque<AutoCloseable> owned = new ArrayDeque<>();

    @BeforeAll
    static void connect() {
        coordinator = InProcessCoordinator.start();
        tenon = Tenon.builder().address(coordinator.address()).build();
    }

    @AfterAll
    static void disconnect() {
        tenon.close();
        coordinator.close();
    }

    final void open(PoolKind kind, Engine engine) throws SQLException {
        database = closeLater(engine.createDatabase());
        database.execute(
                "CREATE TABLE account (id INT PRIMARY KEY, balance INT NOT NULL)",
                "INSERT INTO account VALUES (1, 100), (2, 100)");
        pool = closeLater(kind.open(database, 4, null)).source();
    }

    @AfterEach
    final void close() throws Exception {
        while (!owned.isEmpty()) {
            owned.pop().close();
        }
    }

    final <T extends AutoCloseable> T closeLater(T resource) {
        owned.push(resource);
        return resource;
    }

    final List<String> balances() {
        return database.rows("SELECT balance FROM account ORDER BY id").stream()
                .map(row -> row.get(0))
                .toList();
    }

    final void awaitNoRowsIn(String table) {
        await().untilAsserted(() ->
                assertThat(database.number("SELECT COUNT(*) FROM " + table)).isZero());
    }

    static void commit(Action<SQLException> work) throws SQLException {
        finish(work, GlobalTransaction::commit);
    }

    /** Sharing the xid commits what is held, so that the rollback has to undo it. */
    static void rollBack(Action<SQLException> work) throws SQLException {
        finish(work, transaction -> {
            transaction.xid();
            transaction.rollback();
        });
    }

    static void add(Connection connection, int account, int amount) throws SQLException {
        try (PreparedStatement update =
                connection.prepareStatement("UPDATE account SET balance = balance + ? WHERE id = ?")) {
            update.setInt(1, amount);
            update.setInt(2, account);
            assertThat(update.executeUpdate()).isOne();
        }
    }

    private static void finish(Action<SQLException> work, Consumer<GlobalTransaction> decision) throws SQLException {
        try (GlobalTransaction transaction = tenon.begin()) {
            work.run();
            decision.accept(transaction);
            await().atMost(Duration.ofSeconds(60))
                    .pollInterval(Duration.ofMillis(5))
                    .until(() -> tenon.status(transaction.xid()).phaseTwo() == Status.PhaseTwo.DONE);
        }
    }
}
