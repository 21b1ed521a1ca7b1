package dev.tenon.system.modes;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.tenon.client.Action;
import dev.tenon.client.GlobalTransaction;
import dev.tenon.jdbc.TenonDataSource;
import dev.tenon.jdbc.TenonXADataSource;
import dev.tenon.mq.Inbox;
import dev.tenon.tcc.TccAction;
import dev.tenon.tcc.TenonTcc;
import dev.tenon.testkit.Engine;
import dev.tenon.testkit.PoolKind;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Every mode, and the inbox, on each common pool. */
@ParameterizedClass(name = "{0} on {1}")
@MethodSource("poolsAndEngines")
class PoolsTest extends PoolSuite {
    /** The quick run has each pool and each engine, and Druid with all. */
    static Stream<Arguments> poolsAndEngines() {
        return Stream.of(PoolKind.HIKARI, PoolKind.DRUID, PoolKind.TOMCAT, PoolKind.DBCP2)
                .flatMap(pool -> Stream.of(Engine.values())
                        .filter(engine -> Boolean.getBoolean("tenon.thorough")
                                || pool == PoolKind.DRUID
                                || engine == Engine.POSTGRESQL)
                        .map(engine -> Arguments.of(pool, engine)));
    }

    @Parameter(0)
    PoolKind poolKind;

    @Parameter(1)
    Engine engine;

    @BeforeEach
    void open() throws SQLException {
        open(poolKind, engine);
    }

    @Test
    void theUndoLogFollowsTheDecision() throws Exception {
        followsTheDecision(closeLater(TenonDataSource.wrap(tenon, name, pool)));
    }

    @Test
    void xaFollowsTheDecision() throws Exception {
        assumeFalse(engine == Engine.H2);
        followsTheDecision(closeLater(TenonXADataSource.wrap(tenon, name, pool)));
    }

    @Test
    void aLocalRollbackOrACloseDropsTheUndoLogsWrites() throws Exception {
        dropsUncommittedWrites(closeLater(TenonDataSource.wrap(tenon, name, pool)));
    }

    @Test
    void aLocalRollbackOrACloseDropsXaWrites() throws Exception {
        assumeFalse(engine == Engine.H2);
        dropsUncommittedWrites(closeLater(TenonXADataSource.wrap(tenon, name, pool)));
    }

    @Test
    void aConnectionThatTenonHadToKillIsNotLentAgain() throws Exception {
        assumeFalse(engine == Engine.H2);
        assumeFalse(
                engine == Engine.POSTGRESQL && poolKind == PoolKind.DRUID, "The firewall refuses this way to begin");
        DataSource source = closeLater(TenonXADataSource.wrap(tenon, name, pool));
        try (Connection connection = source.getConnection();
                Statement statement = connection.createStatement()) {
            statement.execute("START TRANSACTION");
            add(connection, 1, 1);
            assertThatThrownBy(() -> commit(() -> add(connection, 2, 1))).hasMessageContaining("the connection closed");
        }

        for (int round = 0; round < 3; round++) {
            try (Connection first = source.getConnection();
                    Connection second = source.getConnection()) {
                add(first, 1, 1);
                add(second, 2, 1);
            }
        }
        assertThat(balances()).containsExactly("103", "103");
    }

    /** Once the table is known, the write can be the only statement in Tenon's own transaction. */
    @Test
    void aWriteThatIsRefusedAfterItRanIsTakenBack() throws Exception {
        DataSource source = closeLater(
                TenonDataSource.builder(tenon, name, pool).maxRowsPerBranch(1).build());

        rollBack(() -> {
            try (Connection connection = source.getConnection();
                    Statement statement = connection.createStatement()) {
                statement.executeUpdate("INSERT INTO account SELECT id + 10, balance FROM account WHERE id = 1");
            }
            try (Connection connection = source.getConnection();
                    Statement statement = connection.createStatement()) {
                assertThatThrownBy(() ->
                                statement.executeUpdate("INSERT INTO account SELECT id + 20, balance FROM account"))
                        .hasMessageContaining("Nothing was changed");
            }
        });

        assertThat(balances()).containsExactly("100", "100");
    }

    @Test
    void tccConfirmsAndCancels() throws Exception {
        TccAction<Integer> pay = closeLater(TenonTcc.open(tenon, name, pool))
                .action("pay", Integer.class)
                .onConfirm((branch, amount) -> add(branch.connection(), 2, amount))
                .onCancel((branch, amount) -> add(branch.connection(), 1, amount))
                .define();

        rollBack(() -> pay.run(5, (branch, amount) -> add(branch.connection(), 1, -amount)));
        assertThat(balances()).containsExactly("100", "100");
        commit(() -> pay.run(7, (branch, amount) -> add(branch.connection(), 1, -amount)));
        assertThat(balances()).containsExactly("93", "107");
    }

    @Test
    void theInboxRunsAMessageOnceAndPurges() throws Exception {
        Inbox inbox = Inbox.open(pool);

        assertThatThrownBy(() -> inbox.once("billing", "m1", connection -> {
                    add(connection, 1, 50);
                    throw new IOException("not now");
                }))
                .isInstanceOf(IOException.class);
        assertThat(inbox.once("billing", "m1", connection -> add(connection, 1, 1)))
                .isTrue();
        assertThat(inbox.once("billing", "m1", connection -> add(connection, 1, 1)))
                .isFalse();

        assertThat(balances()).containsExactly("101", "100");
        assertThat(inbox.purge()).isZero();
        database.execute("UPDATE tenon_inbox SET expires_at = '2001-01-01 00:00:00'");
        inbox.purge();
        awaitNoRowsIn("tenon_inbox");
    }

    @Test
    void theInboxIsUndoneWithItsGlobalTransaction() throws Exception {
        Inbox inbox = Inbox.open(closeLater(TenonDataSource.wrap(tenon, name, pool)));

        rollBack(() -> inbox.once("billing", "m1", connection -> add(connection, 1, 5)));
        commit(() -> inbox.once("billing", "m1", connection -> add(connection, 1, 7)));
        commit(() -> inbox.once("billing", "m1", connection -> add(connection, 1, 9)));

        assertThat(balances()).containsExactly("107", "100");
    }

    private void followsTheDecision(DataSource source) throws Exception {
        Action<SQLException> transfer = () -> {
            try (Connection connection = source.getConnection()) {
                add(connection, 1, -10);
                connection.setAutoCommit(false);
                add(connection, 2, 10);
                connection.commit();
                connection.setAutoCommit(true);
            }
        };

        rollBack(transfer);
        try (GlobalTransaction stillHeld = tenon.begin()) {
            transfer.run();
        }
        assertThat(balances()).containsExactly("100", "100");
        commit(transfer);
        assertThat(balances()).containsExactly("90", "110");
    }

    /** A pool may skip a rollback if it saw no statement, and may commit when it resets a connection. */
    private void dropsUncommittedWrites(DataSource source) throws Exception {
        commit(() -> {
            try (Connection connection = source.getConnection();
                    Statement statement = connection.createStatement()) {
                connection.setAutoCommit(false);
                statement.executeUpdate("UPDATE account SET balance = 1 WHERE balance > 0");
                connection.rollback();
                statement.executeUpdate("UPDATE account SET balance = balance + 2 WHERE id = 2");
                connection.commit();
                statement.executeUpdate("UPDATE account SET balance = 3 WHERE balance > 0");
            }
        });

        assertThat(balances()).containsExactly("100", "102");
        database.execute("UPDATE account SET balance = 0");
    }
}
