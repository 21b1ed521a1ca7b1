package dev.tenon.system.modes;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import dev.tenon.client.Action;
import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.ReadConflictException;
import dev.tenon.client.RolledBackException;
import dev.tenon.client.Status;
import dev.tenon.client.Tenon;
import dev.tenon.client.internal.Client;
import dev.tenon.jdbc.TenonDataSource;
import dev.tenon.jdbc.TenonXADataSource;
import dev.tenon.tcc.TccAction;
import dev.tenon.tcc.TenonTcc;
import dev.tenon.testkit.Database;
import dev.tenon.testkit.Engine;
import dev.tenon.testkit.PoolKind;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import javax.sql.DataSource;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Reads in XA branches and TCC tries, of a database that an undo-log resource writes too. */
class SharedDatabaseReadsTest extends PoolSuite {
    private DataSource undoLog;
    private ExecutorService writerThread;

    @Test
    void xaReadsCount() throws Exception {
        xaReadsCountOn(Engine.MARIADB);
    }

    @Tag("slow")
    @ParameterizedTest
    @EnumSource(names = {"MYSQL", "POSTGRESQL"})
    void xaReadsCountOn(Engine engine) throws Exception {
        open(PoolKind.HIKARI, engine);
        database.execute(
                "CREATE TABLE entry (id INT PRIMARY KEY, amount INT)", "CREATE VIEW rich AS SELECT * FROM account");
        startUndoLog();
        DataSource xa = xa();
        String copy = "INSERT INTO entry SELECT 1, balance FROM account WHERE id = ";

        assertLoses(() -> assertThat(balance(xa, 1)).isEqualTo(600));
        assertLoses(() -> execute(xa, copy + 1));
        assertLoses(() -> execute(xa, "SELECT COUNT(*) FROM rich"));
        assertLoses(() -> execute(xa, "UPDATE account SET balance = 0 WHERE id = 1 AND balance < 200"));
        assertLoses(() -> {
            try (Connection connection = xa.getConnection();
                    PreparedStatement batch =
                            connection.prepareStatement("DELETE FROM account WHERE balance < 200 AND id = ?")) {
                for (int id = 2; id > 0; id--) {
                    batch.setInt(1, id);
                    batch.addBatch();
                }
                batch.executeBatch();
            }
        });
        assertThat(database.number("SELECT COUNT(*) FROM entry")).isZero();

        whileUndecided(writer -> commit(() -> {
            assertThat(balance(xa, 2)).isEqualTo(100);
            execute(xa, copy + 2);
        }));
        assertThat(database.number("SELECT amount FROM entry")).isEqualTo(100);
    }

    @Tag("slow")
    @ParameterizedTest
    @EnumSource(names = {"MARIADB", "POSTGRESQL"})
    void aLockScopeCommitsNothingOnWhatItReadThroughXa(Engine engine) throws Exception {
        open(PoolKind.HIKARI, engine);
        database.execute("CREATE TABLE entry (id INT PRIMARY KEY, amount INT)");
        startUndoLog();
        DataSource xa = xa();

        for (boolean autoCommit : new boolean[] {true, false}) {
            whileUndecided(writer -> assertThatThrownBy(() -> tenon.withGlobalLock(() -> {
                        try (Connection connection = xa.getConnection();
                                Statement statement = connection.createStatement()) {
                            connection.setAutoCommit(autoCommit);
                            int seen = balance(connection, 1);
                            writer.run();
                            statement.execute("INSERT INTO entry VALUES (1, " + seen + ")");
                            connection.commit();
                        }
                    }))
                    .hasCauseInstanceOf(ReadConflictException.class));
        }
        whileUndecided(writer -> {
            ExecutorService scope = Executors.newSingleThreadExecutor();
            closeLater(scope::shutdownNow);
            await().until(() -> Client.of(tenon).census().getLiveTransactions() == 1);
            var copying = scope.submit(() -> catchThrowable(() -> tenon.withGlobalLock(
                    () -> execute(xa, "INSERT INTO entry SELECT 1, balance FROM account WHERE id = 1"))));
            await().until(() -> copying.isDone() || Client.of(tenon).census().getLiveTransactions() > 1);
            writer.run();
            assertThat(copying.get()).hasCauseInstanceOf(ReadConflictException.class);
        });
        assertThat(database.number("SELECT COUNT(*) FROM entry")).isZero();
        tenon.withGlobalLock(() -> execute(xa, "INSERT INTO entry SELECT 1, balance FROM account WHERE id = 1"));
        assertThat(database.number("SELECT amount FROM entry")).isEqualTo(100);
    }

    @Test
    void theReadsOfATryCount() throws Exception {
        theReadsOfATryCountOn(Engine.H2);
    }

    @Tag("slow")
    @ParameterizedTest
    @EnumSource(names = {"MARIADB", "MYSQL", "POSTGRESQL"})
    void theReadsOfATryCountOn(Engine engine) throws Exception {
        open(PoolKind.HIKARI, engine);
        startUndoLog();
        for (DataSource analysed :
                engine == Engine.H2 ? List.<DataSource>of(undoLog, pool) : List.of(undoLog, pool, xa())) {
            TccAction<Integer> action = action(analysed);
            assertLoses(() -> action.run(1, (branch, id) -> balance(branch.connection(), id)));
            assertLoses(() ->
                    action.run(1, (branch, id) -> tenon.withGlobalLock(() -> balance(branch.connection(), id))));
            whileUndecided(writer -> commit(() -> action.run(2, (branch, id) -> balance(branch.connection(), id))));
        }
        TccAction<Integer> bare = action(closeLater(database.pool(2)));
        assertLoses(() -> bare.run(1, (branch, id) -> balance(branch.connection(), id)));
    }

    @Tag("slow")
    @Test
    void anUndoLogThatComesLaterIsNoticedBeforeItsFirstWrite() throws Exception {
        open(PoolKind.HIKARI, Engine.MARIADB);
        DataSource xa = xa();
        TccAction<Integer> bare = action(closeLater(database.pool(2)));
        commit(() -> {
            bare.run(1, (branch, id) -> balance(branch.connection(), id));
            balance(xa, 1);
        });
        try (Connection early = xa.getConnection()) {
            startUndoLog();
            assertLoses(() -> balance(early, 1));
        }
        assertLoses(() -> bare.run(1, (branch, id) -> balance(branch.connection(), id)));
        assertLoses(() -> balance(xa, 1));
    }

    @Tag("slow")
    @ParameterizedTest
    @EnumSource(names = {"MARIADB", "MYSQL"})
    void theReadsOfAnAccountThatCannotSeeTheUndoLogCount(Engine engine) throws Exception {
        open(PoolKind.HIKARI, engine);
        startUndoLog();
        TccAction<Integer> createsTables = action(pool);
        commit(() -> createsTables.run(1, (branch, id) -> {}));
        String login = database.name() + "_tcc";
        String user = "'" + login + "'@'127.0.0.1'";
        database.execute("CREATE USER " + user);
        for (String table : List.of("account", "tenon_tcc_fence", "tenon_tcc_resource")) {
            database.execute("GRANT SELECT, INSERT, UPDATE, DELETE ON " + table + " TO " + user);
        }
        Database limited = database.at(database.url().replace("user=root", "user=" + login));
        TccAction<Integer> action = action(closeLater(limited.pool(2)));

        assertLoses(() -> action.run(1, (branch, id) -> balance(branch.connection(), id)));
    }

    @Tag("slow")
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void anXaBranchAndATryOnABarePoolSeeAnotherInstancesHeldWrite(boolean throughXa) throws Exception {
        open(PoolKind.HIKARI, Engine.MARIADB);
        startUndoLog();
        Tenon holder = closeLater(Tenon.builder()
                .address(coordinator.address())
                .holdTime(Duration.ofMinutes(1))
                .build());
        DataSource held = closeLater(TenonDataSource.wrap(holder, name, closeLater(database.pool(4))));
        GlobalTransaction writer = writerThread.submit(() -> holder.begin()).get();
        writerThread
                .submit(() -> {
                    execute(held, "UPDATE account SET balance = 600 WHERE id = 1");
                    return null;
                })
                .get();
        assertThat(balances()).startsWith("100");

        DataSource xa = xa();
        TccAction<Integer> bare = action(closeLater(database.pool(2)));
        commit(() -> {
            if (throughXa) {
                assertThat(balance(xa, 1)).isEqualTo(600);
            } else {
                bare.run(
                        1,
                        (branch, id) ->
                                assertThat(balance(branch.connection(), id)).isEqualTo(600));
            }
            writerThread.execute(writer::commit);
        });
    }

    /** Both servers' schemas have one name, which is all that the coordinator could go by. */
    @Tag("slow")
    @Test
    void aDatabaseWithNoUndoLogHasNoReadsToConflictWithItsNamesake() throws Exception {
        open(PoolKind.HIKARI, Engine.MARIADB);
        startUndoLog();
        Database other = closeLater(Engine.MYSQL.createDatabase());
        other.execute("CREATE DATABASE " + database.name());
        closeLater(() -> other.execute("DROP DATABASE " + database.name()));
        DataSource namesake = closeLater(
                other.at(other.url().replace(other.name(), database.name())).pool(2));
        TccAction<Integer> bare = action(namesake);

        whileUndecided(writer -> commit(() -> bare.run(1, (branch, id) -> {})));
    }

    private interface Scenario {
        void run(Runnable rollBackWriter) throws Exception;
    }

    /** Runs the scenario while another transaction has added 500 to the first account. */
    private void whileUndecided(Scenario scenario) throws Exception {
        GlobalTransaction writer = writerThread
                .submit(() -> {
                    GlobalTransaction begun = tenon.begin();
                    execute(undoLog, "UPDATE account SET balance = balance + 500 WHERE id = 1");
                    // Ends the hold, so that others see the write.
                    begun.xid();
                    return begun;
                })
                .get();
        try {
            scenario.run(() -> {
                writerThread.execute(writer::rollback);
                await().pollDelay(Duration.ZERO)
                        .pollInterval(Duration.ofMillis(5))
                        .until(() -> tenon.status(writer.xid()).decision() == Status.Decision.ROLLED_BACK);
            });
        } finally {
            writerThread.submit(writer::close).get();
        }
        await().pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(5))
                .until(() -> balances().get(0).equals("100"));
    }

    /** The writer rolls back before the reader commits, and does not wait for an undo that the reader may block. */
    private void assertLoses(Action<Exception> reader) throws Exception {
        whileUndecided(writer -> assertThatThrownBy(() -> tenon.run(() -> {
                    reader.run();
                    writer.run();
                }))
                .isInstanceOf(RolledBackException.class)
                .hasCauseInstanceOf(ReadConflictException.class));
    }

    private void startUndoLog() {
        undoLog = closeLater(TenonDataSource.wrap(tenon, name, pool));
        writerThread = Executors.newSingleThreadExecutor();
        closeLater(writerThread::shutdownNow);
    }

    private DataSource xa() {
        return closeLater(TenonXADataSource.wrap(tenon, name + "-xa", closeLater(database.pool(4))));
    }

    private TccAction<Integer> action(DataSource source) {
        return closeLater(TenonTcc.open(tenon, "tcc-" + UUID.randomUUID(), source))
                .action("check", Integer.class)
                .onConfirm((branch, id) -> {})
                .onCancel((branch, id) -> {})
                .define();
    }

    private static int balance(DataSource source, int account) throws SQLException {
        try (Connection connection = source.getConnection()) {
            return balance(connection, account);
        }
    }

    private static int balance(Connection connection, int account) throws SQLException {
        try (PreparedStatement query = connection.prepareStatement("SELECT balance FROM account WHERE id = ?")) {
            query.setInt(1, account);
            ResultSet rows = query.executeQuery();
            assertThat(rows.next()).isTrue();
            return rows.getInt(1);
        }
    }

    private static void execute(DataSource source, String sql) throws SQLException {
        try (Connection connection = source.getConnection();
                Statement statement = connection.createStatement()) {
            statement.execute(sql);
        }
    }
}
