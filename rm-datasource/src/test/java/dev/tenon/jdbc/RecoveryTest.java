package dev.tenon.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.RolledBackException;
import dev.tenon.client.Status.Decision;
import dev.tenon.client.Tenon;
import dev.tenon.client.TransactionOptions;
import dev.tenon.testkit.ChildJvm;
import dev.tenon.testkit.ChildProcess;
import dev.tenon.testkit.Database;
import dev.tenon.testkit.DatabaseServer;
import dev.tenon.testkit.Engine.Durability;
import dev.tenon.testkit.Ports;
import dev.tenon.testkit.Relay;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import javax.sql.DataSource;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** Phase two against slow commits, repeated deliveries and dead processes. */
@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.Target#onePerEngine")
class RecoveryTest extends AccountSuite {
    private record Instance(Relay relay, Tenon tenon, Tripwire tripwire, DataSource source) {}

    @Test
    void aRollbackOnTimeoutWaitsForTheBranchsSlowLocalCommit() throws Exception {
        assertUndone(() -> autoCommit(ADD_ONE));
        Actor slow = closeLater(
                new Actor(cluster, tenon, TransactionOptions.defaults().withTimeout(Duration.ofMillis(1_500))));
        Tripwire.Pause beforeCommit = closeLater(tripwire.pauseBefore(Tripwire.COMMIT));
        Future<Integer> write = slow.start(() -> localTransaction(ADD_ONE));
        beforeCommit.awaitReached();
        // InnoDB makes the undo's first read wait for the uncommitted record; elsewhere it takes an insert.
        tripwire.before(target.speaksMySql() ? "tenon_undo.*FOR UPDATE" : "INTO \\S*tenon_undo", () -> {});
        Cluster.eventually().until(() -> !tripwire.isSet());

        beforeCommit.close();

        var unused = catchThrowable(() -> Actor.result(write));
        cluster.awaitDone(slow.xid(), Decision.ROLLED_BACK);
        assertThat(balances()).containsExactly(10, 10, 10);
        assertThat(sandbox.snapshot().undoRows()).isZero();
        assertThatThrownBy(slow::commit).isInstanceOf(RolledBackException.class);
    }

    @Test
    void aRegisteredBranchWhoseLocalCommitFailsRollsTheWholeBackEvenIfThatIsSwallowed() throws Exception {
        Actor actor = holding("UPDATE account SET balance = 0 WHERE id = 2");
        tripwire.before(Tripwire.COMMIT, () -> {
            throw new SQLException("The connection broke", "08006");
        });

        assertThatThrownBy(() -> actor.call(() -> localTransaction(ADD_ONE))).isInstanceOf(SQLException.class);

        assertThatThrownBy(actor::commit).isInstanceOf(RolledBackException.class);
        cluster.awaitDone(actor.xid(), Decision.ROLLED_BACK);
        assertThat(balances()).containsExactly(10, 10, 10);
        assertThat(sandbox.snapshot().undoRows()).isZero();
    }

    @Test
    void aBranchThatComesAfterTheEndIsRolledBackLocally() throws Exception {
        try (GlobalTransaction transaction = tenon.begin();
                Connection connection = source.getConnection()) {
            connection.setAutoCommit(false);
            update(connection, ADD_ONE);
            transaction.rollback();

            assertThatThrownBy(connection::commit).isInstanceOf(SQLException.class);

            connection.setAutoCommit(true);
        }
        assertThat(balances()).containsExactly(10, 10, 10);
        assertThat(sandbox.snapshot().undoRows()).isZero();
    }

    @Test
    void branchesOnOneRowAreUndoneInOrderAfterTheCoordinatorRestarts() throws Exception {
        assertUndone(() -> {
            autoCommit(ADD_ONE, ADD_ONE, ADD_ONE);
            assertThat(balances()).containsExactly(13, 10, 10);
            cluster.coordinator().restart();
        });
    }

    @Test
    void aRollbackThatReachesThreeInstancesAtOnceIsDoneOnce() throws Exception {
        source.close();
        Snapshot before = sandbox.snapshot();
        Actor initiator = begin();
        Instance first = instance(name, new Tripwire());
        first.tenon().join(initiator.xid(), () -> {
            try (Connection connection = first.source().getConnection()) {
                connection.setAutoCommit(false);
                update(
                        connection,
                        ADD_ONE,
                        "DELETE FROM account WHERE id = 2",
                        "INSERT INTO account VALUES (4, 'di', 1)");
                connection.commit();
            }
        });
        Tripwire.Pause firstUndo = closeLater(first.tripwire().pauseBefore(Tripwire.COMMIT));
        Future<Throwable> rollback = CompletableFuture.supplyAsync(() -> catchThrowable(initiator::rollBack));
        firstUndo.awaitReached();

        // The coordinator offers the work again each time that it loses the instance that has it.
        Instance previous = first;
        for (int again = 0; again < 2; again++) {
            previous.relay().refuse();
            Tripwire arrival = new Tripwire();
            arrival.before("tenon_undo.*FOR UPDATE|(DELETE FROM|INTO) \\S*tenon_undo", () -> {});
            previous = instance(name, arrival);
            Cluster.eventually().until(() -> !arrival.isSet());
        }
        firstUndo.close();

        Actor.result(rollback);
        cluster.awaitDone(initiator.xid(), Decision.ROLLED_BACK);
        assertThat(sandbox.snapshot()).isEqualTo(before);
    }

    @Test
    @Tag("slow")
    void aReplacementWithAnotherUrlAndTimeZoneFinishesPhaseTwoAfterServiceAndDatabaseAreKilled() throws Exception {
        DatabaseServer server = closeLater(target.engine.start(Durability.OFF));
        Database database = server.createDatabase();
        database.execute(
                "CREATE TABLE t (id INT PRIMARY KEY, at TIMESTAMP NULL)",
                "INSERT INTO t VALUES (1, '2024-03-10 02:30:00'), (2, '2024-03-10 02:30:00')");
        List<List<String>> firstRow = database.rows("SELECT * FROM t WHERE id = 1");
        String resource = Cluster.freshName();
        Actor rollsBack = begin();
        Actor commits = begin();
        try (ChildProcess service = ChildJvm.of(DyingService.class)
                .property("user.timezone", "America/New_York")
                .arguments(cluster.coordinator().address(), resource, database.url())
                .arguments(rollsBack.xid().toString(), "UPDATE t SET at = '2020-01-01 00:00:00' WHERE id = 1")
                .arguments(commits.xid().toString(), "DELETE FROM t WHERE id = 2")
                .start("service")) {
            service.awaitLine(DyingService.READY);
        }
        server.restart();
        assertThat(database.number("SELECT COUNT(*) FROM tenon_undo")).isEqualTo(2);

        Relay moved = closeLater(Relay.to(server.port()));
        Database elsewhere = database.at(database.url().replace(Ports.HOST + ":" + server.port(), moved.address()));
        closeLater(TenonDataSource.wrap(tenon, resource, closeLater(elsewhere.pool(2))));
        rollsBack.rollBack();
        commits.commit();

        assertThat(database.rows("SELECT * FROM t")).isEqualTo(firstRow);
        assertThat(database.number("SELECT COUNT(*) FROM tenon_undo")).isZero();
    }

    @Test
    void anUndoThatFailsHalfWayIsRepeatedWhole() throws Exception {
        assertUndone(() -> {
            localTransaction(ADD_ONE, "DELETE FROM account WHERE id = 2");
            tripwire.before(Tripwire.COMMIT, () -> {
                throw new SQLException("The connection broke", "08006");
            });
        });
        assertThat(tripwire.isSet()).isFalse();
    }

    private Instance instance(String resource, Tripwire wire) {
        Relay relay = closeLater(Relay.to(cluster.coordinator().port()));
        Tenon client = closeLater(
                Tenon.builder().address(relay.address()).holdTime(Duration.ZERO).build());
        DataSource ownPool = wire.over(closeLater(sandbox.database().pool(3)));
        Instance instance =
                new Instance(relay, client, wire, closeLater(TenonDataSource.wrap(client, resource, ownPool)));
        closeLater(relay::heal);
        return instance;
    }
}
