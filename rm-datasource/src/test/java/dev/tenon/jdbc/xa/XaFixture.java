package dev.tenon.jdbc.xa;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.zaxxer.hikari.HikariDataSource;
import dev.tenon.client.Status;
import dev.tenon.client.Tenon;
import dev.tenon.client.Xid;
import dev.tenon.jdbc.TenonXADataSource;
import dev.tenon.testkit.Database;
import dev.tenon.testkit.Engine;
import dev.tenon.testkit.InProcessCoordinator;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;

/** A database with three accounts of 100, and instances of a service that uses it in XA mode. */
abstract class XaFixture {
    @AutoClose
    static InProcessCoordinator coordinator;

    Database database;

    private final Deque<AutoCloseable> owned = new ArrayDeque<>();

    record Instance(Tenon tenon, HikariDataSource pool, TenonXADataSource source) implements AutoCloseable {
        /** In auto-commit, on a connection that is closed again. */
        void add(int account, int amount) throws SQLException {
            try (Connection connection = source.getConnection()) {
                XaFixture.add(connection, account, amount);
            }
        }

        @Override
        public void close() {
            source.close();
            tenon.close();
            pool.close();
        }
    }

    @BeforeAll
    static void startCoordinator() {
        coordinator = InProcessCoordinator.start();
    }

    @AfterEach
    void closeAll() throws Exception {
        while (!owned.isEmpty()) {
            owned.pop().close();
        }
    }

    <T extends AutoCloseable> T own(T resource) {
        owned.push(resource);
        return resource;
    }

    void use(Database fresh) {
        database = own(fresh);
        database.execute(
                "CREATE TABLE account (id INT PRIMARY KEY, balance INT CHECK (balance >= 0))",
                "INSERT INTO account VALUES (1, 100), (2, 100), (3, 100)");
    }

    Instance instance() {
        return instance(coordinator.address(), database.pool(6));
    }

    Instance instance(String address, HikariDataSource pool) {
        Tenon tenon = Tenon.connect(address);
        return own(new Instance(tenon, pool, TenonXADataSource.wrap(tenon, database.name(), pool)));
    }

    static void add(Connection connection, int account, int amount) throws SQLException {
        execute(connection, "UPDATE account SET balance = balance + " + amount + " WHERE id = " + account);
    }

    static void execute(Connection connection, String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.execute(sql);
        }
    }

    static String value(Connection connection, String query) throws SQLException {
        try (Statement statement = connection.createStatement();
                ResultSet row = statement.executeQuery(query)) {
            row.next();
            return row.getString(1);
        }
    }

    List<Integer> balances() {
        return database.rows("SELECT balance FROM account ORDER BY id").stream()
                .map(row -> Integer.valueOf(Objects.requireNonNull(row.get(0))))
                .toList();
    }

    /** The names of the transaction's prepared branches. */
    List<String> prepared(Xid xid) {
        return database
                .rows(database.engine() == Engine.POSTGRESQL ? "SELECT gid FROM pg_prepared_xacts" : "XA RECOVER")
                .stream()
                .map(row -> row.get(row.size() - 1))
                .filter(name -> name.startsWith(xid.toString()))
                .toList();
    }

    /** Also that nothing is left prepared or locked. */
    void assertEnds(Tenon tenon, Xid xid, Integer... balances) {
        soon().until(() -> tenon.status(xid).phaseTwo() == Status.PhaseTwo.DONE);
        assertThat(prepared(xid)).isEmpty();
        assertThat(balances()).containsExactly(balances);
        soon().ignoreExceptions()
                .until(() -> database.rows("SELECT id FROM account FOR UPDATE NOWAIT")
                                .size()
                        == balances.length);
    }

    static ConditionFactory soon() {
        return await().pollInterval(Duration.ofMillis(10)).atMost(Duration.ofSeconds(60));
    }
}
