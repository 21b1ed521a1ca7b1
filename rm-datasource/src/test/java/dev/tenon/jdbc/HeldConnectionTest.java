package dev.tenon.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.zaxxer.hikari.HikariDataSource;
import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.RolledBackException;
import dev.tenon.client.Tenon;
import dev.tenon.client.TransactionOptions;
import dev.tenon.testkit.PoolKind;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import javax.sql.DataSource;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** However a hold ends, its connection goes back to the pool as it came, and the outcome that is reported is true. */
@Tag("slow")
@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.Target#onePerEngine")
class HeldConnectionTest extends TwoBanksSuite {
    @Test
    void everyPoolOfTwoGetsItBack() throws Exception {
        source.close();
        Tenon hasty = closeLater(Cluster.connect(cluster.coordinator().address(), Duration.ofMillis(5)));
        for (PoolKind kind : PoolKind.values()) {
            try (PoolKind.Pool small = kind.open(sandbox.database(), 2, null)) {
                endHoldsInEveryWay(hasty, small.source(), true);
            }
        }
        try (HikariDataSource manual = sandbox.database().pool(2)) {
            manual.setAutoCommit(false);
            endHoldsInEveryWay(hasty, manual, false);
        }
    }

    @Test
    void anInterruptLeavesNothingOpen() throws Exception {
        int added = 0;
        for (boolean commits : List.of(true, false)) {
            try (GlobalTransaction transaction = tenon.begin()) {
                transfer();
                Thread.currentThread().interrupt();
                Throwable failure = catchThrowable(commits ? transaction::commit : transaction::rollback);
                assertThat(Thread.interrupted()).isTrue();
                added += commits && failure == null ? 1 : 0;
            }
            assertSettledAt(10 + added, 10 + added);
            assertAllReturned(pool);
            assertAllReturned(otherPool);
        }
    }

    @Test
    void aClosedPoolRollsBothDatabasesBack() throws Exception {
        assumeTrue(target != Target.H2, "H2 ignores the abort by which the pool ends a borrowed connection.");
        try (GlobalTransaction transaction = tenon.begin()) {
            transfer();
            other.close();
            otherPool.close();
            assertThat(catchThrowable(transaction::commit)).isInstanceOf(RolledBackException.class);
        }
        assertSettledAt(10, 10);
        assertAllReturned(pool);
    }

    @Test
    void aClosedDataSourceLeavesTheRestToAnotherInstance() throws Exception {
        try (GlobalTransaction transaction = tenon.begin()) {
            transfer();
            source.close();
            other.close();
            transaction.commit();
        }
        Instance unused = instance(cluster.coordinator().address(), Duration.ZERO);
        assertSettledAt(11, 11);
        assertThat(pool.getHikariPoolMXBean().getActiveConnections()).isZero();
    }

    @Test
    void aClosedClientFreesTheRows() throws Exception {
        Instance closing = instance(cluster.coordinator().address(), Duration.ofMillis(200));
        Actor actor = closeLater(new Actor(cluster, closing.tenon(), TransactionOptions.defaults()));
        actor.call(() -> autoCommit(closing.first(), ADD_ONE));
        closing.tenon().close();
        // It waits in the database until the timer has rolled the held write back.
        given("UPDATE account SET holder = 'free' WHERE id = 1");
        assertSettledAt(10, 10);
    }

    private void endHoldsInEveryWay(Tenon client, DataSource small, boolean autoCommit) throws Exception {
        try (TenonDataSource through = TenonDataSource.wrap(client, name, small)) {
            for (int way = 0; way < 8; way++) {
                boolean isExplicit = (way & 1) != 0 || !autoCommit;
                boolean outlastsTimer = (way & 2) != 0;
                boolean commits = (way & 4) != 0;
                int before = balances().get(0);
                try (GlobalTransaction transaction = client.begin()) {
                    addOne(through, isExplicit);
                    addOne(through, isExplicit);
                    if (outlastsTimer) {
                        Cluster.eventually().until(() -> balances().get(0) == before + 2);
                    }
                    if (commits) {
                        transaction.commit();
                    }
                }
                try (Connection returned = small.getConnection()) {
                    assertThat(returned.getAutoCommit()).isEqualTo(autoCommit);
                    if (autoCommit) {
                        // It would stay unseen in a transaction that had been left open.
                        update(returned, "UPDATE account SET balance = " + way + " WHERE id = 2");
                        assertThat(balances().get(1)).isEqualTo(way);
                    }
                }
                assertSettledAt(before + (commits ? 2 : 0), 10);
            }
        }
    }

    private static void addOne(DataSource through, boolean isExplicit) throws SQLException {
        try (Connection connection = through.getConnection()) {
            boolean given = connection.getAutoCommit();
            connection.setAutoCommit(!isExplicit);
            update(connection, ADD_ONE);
            if (isExplicit) {
                connection.commit();
            }
            connection.setAutoCommit(given);
        }
    }

    /** Tenon keeps one connection for phase two. */
    private static void assertAllReturned(HikariDataSource used) {
        Cluster.eventually().until(() -> used.getHikariPoolMXBean().getActiveConnections() <= 1);
    }
}
