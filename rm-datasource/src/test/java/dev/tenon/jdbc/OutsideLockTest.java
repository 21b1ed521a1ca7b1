package dev.tenon.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.Propagation;
import dev.tenon.client.RolledBackException;
import dev.tenon.client.TransactionOptions;
import dev.tenon.testkit.Relay;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransactionRollbackException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import javax.sql.DataSource;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** Instances take turns under a lock that Tenon cannot see, and give it up before their global transactions end. */
@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.Target#onePerEngine")
class OutsideLockTest extends TwoBanksSuite {
    private static final Duration LONG_HOLD = Duration.ofMinutes(1);
    private static final TransactionOptions REQUIRES_NEW =
            TransactionOptions.defaults().withPropagation(Propagation.REQUIRES_NEW);

    @Test
    void noUpdateIsLostBetweenInstancesThatReadAndThenWrite() throws Exception {
        Object outsideLock = new Object();
        List<Future<?>> workers = new ArrayList<>();
        for (int i = 0; i < 2; i++) {
            Instance instance = instance(cluster.coordinator().address(), Duration.ofMillis(5));
            workers.add(actor(instance).start(() -> {
                for (int turn = 0; turn < 10; turn++) {
                    instance.tenon().run(REQUIRES_NEW, () -> {
                        synchronized (outsideLock) {
                            int balance = firstBalance(instance.first());
                            autoCommit(
                                    instance.first(),
                                    "UPDATE account SET balance = " + (balance + 1) + " WHERE id = 1");
                        }
                    });
                }
                return null;
            }));
        }
        for (Future<?> worker : workers) {
            Actor.result(worker);
        }
        assertSettledAt(30, 10);
    }

    @Test
    void anotherInstancesQuerySeesAHeldWriteAndNoLaterOneIsHeld() throws Exception {
        Actor writer = heldAddition(instance(cluster.coordinator().address(), LONG_HOLD));
        Actor reader = actor(remote());
        assertThat(reader.call(() -> firstBalance(remote().first()))).isEqualTo(11);
        writer.commit();
        reader.commit();

        holding(ADD_ONE);
        assertThat(balances()).startsWith(12);
    }

    @Test
    void aLockScopeSeesItToo() throws Exception {
        Actor writer = holding(ADD_ONE);
        remote().tenon().withGlobalLock(() -> {
            assertThat(firstBalance(remote().first())).isEqualTo(11);
            writer.commit();
        });
    }

    @Test
    void aSpanningTransactionSeesItToo() throws Exception {
        Actor writer = holding(ADD_ONE);
        remote().first().runSpanning(connection -> {
            assertThat(query(connection, FIRST_BALANCE)).containsExactly("11");
            writer.commit();
        });
    }

    @Test
    void aWriteThatSearchesFindsAHeldInsert() throws Exception {
        Actor writer = holding("INSERT INTO account VALUES (4, 'di', 7)");
        Actor searcher = actor(remote());
        Future<Integer> count = blocked(
                searcher, () -> autoCommit(remote().first(), "UPDATE account SET balance = 8 WHERE holder = 'di'"));
        writer.commit();
        assertThat(Actor.result(count)).isOne();
    }

    @Test
    void queriesElsewhereAndLockingReadsByKeyLeaveATablesCommitsHeld() throws Exception {
        given("CREATE TABLE branch (id INT PRIMARY KEY)");
        remote().tenon().run(() -> {
            try (Connection connection = remote().first().getConnection()) {
                query(connection, "SELECT id FROM branch");
                query(connection, FIRST_BALANCE + " FOR UPDATE");
            }
            firstBalance(remote().second());
        });
        assertThat(firstBalance(remote().first())).isEqualTo(10);

        holding(ADD_ONE);
        assertThat(balances()).startsWith(10);
    }

    @Test
    void aSnapshotThatBeganDuringAnotherInstancesHoldCannotReadItsTable() throws Exception {
        given("CREATE TABLE branch (id INT PRIMARY KEY)");
        Actor writer = holding(ADD_ONE);
        try (GlobalTransaction transaction = remote().tenon().begin();
                Connection connection = remote().first().getConnection()) {
            connection.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
            connection.setAutoCommit(false);
            assertThat(query(connection, "SELECT id FROM branch")).isEmpty();
            writer.commit();
            assertThatThrownBy(() -> query(connection, FIRST_BALANCE))
                    .isInstanceOf(SQLTransactionRollbackException.class)
                    .hasMessageContaining("snapshot lacks rows");
            connection.rollback();
            assertThat(query(connection, FIRST_BALANCE)).containsExactly("11");
            assertThat(query(connection, FIRST_BALANCE)).containsExactly("11");
        }
    }

    @Test
    @Tag("slow")
    void aHeldWriteThatWaitsForTheReadersLockRollsBack() throws Exception {
        Actor reader = undecided(SET_TWENTY);
        Actor writer = holding(ADD_ONE);
        assertThat(reader.call(() -> firstBalance(remote().first()))).isEqualTo(20);
        reader.commit();
        assertThatThrownBy(writer::commit)
                .isInstanceOf(RolledBackException.class)
                .hasMessageContaining("A query may have missed this write");
        assertSettledAt(20, 10);
    }

    @Test
    void aHeldWriteOutlivesAReconnectionUnlessItsTableWasQueriedMeanwhile() throws Exception {
        try (Relay link = Relay.to(cluster.coordinator().port())) {
            Instance cutOff = instance(link.address(), LONG_HOLD);
            Actor lucky = heldAddition(cutOff);
            link.cut();
            lucky.commit();

            Actor missed = actor(cutOff);
            missed.call(() -> autoCommit(cutOff.first(), ADD_ONE));
            link.refuse();
            link.cut();
            assertThat(remote().tenon().call(() -> firstBalance(remote().first())))
                    .isEqualTo(11);
            link.heal();
            assertThatThrownBy(missed::commit).isInstanceOf(RolledBackException.class);
            assertSettledAt(11, 10);
        }
    }

    private Actor heldAddition(Instance instance) throws Exception {
        Actor writer = actor(instance);
        writer.call(() -> autoCommit(instance.first(), ADD_ONE));
        assertThat(balances()).startsWith(10);
        return writer;
    }

    private Actor actor(Instance instance) throws Exception {
        return closeLater(new Actor(cluster, instance.tenon(), TransactionOptions.defaults()));
    }

    private static int firstBalance(DataSource through) throws SQLException {
        try (Connection connection = through.getConnection()) {
            return Integer.parseInt(query(connection, FIRST_BALANCE).get(0));
        }
    }
}
