package dev.tenon.jdbc.xa;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.RolledBackException;
import dev.tenon.client.Status;
import dev.tenon.client.Tenon;
import dev.tenon.client.TransactionOptions;
import dev.tenon.client.Xid;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.testkit.DatabaseServer;
import dev.tenon.testkit.Engine;
import dev.tenon.testkit.Relay;
import java.net.URI;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** A prepared branch is never orphaned or guessed at. */
@ParameterizedClass
@EnumSource(names = {"MARIADB", "MYSQL", "POSTGRESQL"})
class XaFaultTest extends XaFixture {
    @Parameter
    Engine engine;

    @AutoClose("shutdownNow")
    private final ExecutorService threads = Executors.newCachedThreadPool();

    private Tenon initiator;
    private Relay toCoordinator;
    private Relay toDatabase;

    @BeforeEach
    void start() {
        use(engine.createDatabase());
        initiator = own(Tenon.connect(coordinator.address()));
    }

    @Test
    void anotherInstanceFinishesWhileTheOneThatPreparedKeepsItsSession() throws SQLException {
        Instance cutOff = behindRelays();
        try (GlobalTransaction committed = initiator.begin();
                Connection session = cutOff.source().getConnection()) {
            cutOff.tenon().join(committed.xid(), () -> add(session, 1, 1));
            assertThat(prepared(committed.xid())).hasSize(1);
            toCoordinator.refuse();
            instance();
            committed.commit();

            assertEnds(initiator, committed.xid(), 101, 100, 100);
            assertThat(value(session, "SELECT balance FROM account WHERE id = 1"))
                    .isEqualTo("101");
        }
    }

    @Test
    void aRollbackThatOvertakesThePrepareWaitsForIt() throws Exception {
        Instance slow = behindRelays();
        Xid xid = joinWithPrepareHeldUp(slow, Relay.Direction.TO_SERVER);

        soon().during(Duration.ofMillis(300)).until(() -> initiator.status(xid).phaseTwo() == Status.PhaseTwo.PENDING);
        toDatabase.pass(Relay.Direction.TO_SERVER);
        assertEnds(initiator, xid, 100, 100, 100);
    }

    @Test
    void aPrepareThatComesAfterTheRollbackHasFinishedPreparesNothing() throws Exception {
        Instance stuck = behindRelays();
        Xid xid = joinWithPrepareHeldUp(stuck, Relay.Direction.TO_SERVER);
        assertEnds(initiator, xid, 100, 100, 100);

        toDatabase.pass(Relay.Direction.TO_SERVER);
        threads.shutdown();
        soon().until(threads::isTerminated);
        assertEnds(initiator, xid, 100, 100, 100);
    }

    @Test
    void aPrepareThatLosesItsConnectionRollsBack() throws Exception {
        Instance app = behindRelays();
        Xid xid = joinWithPrepareHeldUp(app, Relay.Direction.TO_CLIENT);
        toDatabase.cut();

        assertEnds(initiator, xid, 100, 100, 100);
    }

    @Test
    void aParticipantThatDiesBeforeItPreparesKeepsTheTransactionFromCommitting() throws SQLException {
        Instance dying = behindRelays();
        Tenon impatient = own(Tenon.builder()
                .address(coordinator.address())
                .joinWait(Duration.ofMillis(50))
                .build());
        instance();
        try (GlobalTransaction transaction = impatient.begin()) {
            var unused = dying.tenon().attach(transaction.xid());
            dying.add(1, 1);
            toCoordinator.refuse();
            toDatabase.refuse();

            assertThatThrownBy(transaction::commit).isInstanceOf(RolledBackException.class);
            assertEnds(impatient, transaction.xid(), 100, 100, 100);
        }
    }

    @Test
    void theTimeoutFreesTheRowsOfAnIdleTransaction() throws SQLException {
        Instance app = instance();
        app.tenon().run(() -> app.add(3, 0));
        try (GlobalTransaction transaction =
                app.tenon().begin(TransactionOptions.defaults().withTimeout(Duration.ofSeconds(1)))) {
            // On a slow machine the timeout comes first, with the same end.
            Throwable unused = catchThrowable(() -> app.add(1, 1));

            assertEnds(initiator, transaction.xid(), 100, 100, 100);
            assertThatThrownBy(() -> app.add(2, 1)).isInstanceOf(SQLException.class);
            assertThatThrownBy(transaction::commit).isInstanceOf(RolledBackException.class);
        }
    }

    @Test
    void phaseTwoRunsWhileWaitersForItsRowsFillThePool() throws Exception {
        Instance app = instance(coordinator.address(), database.pool(3));
        List<Future<Throwable>> waiters = new ArrayList<>();
        try (GlobalTransaction transaction = initiator.begin()) {
            app.tenon().join(transaction.xid(), () -> app.add(1, 1));
            for (int i = 0; i < 6; i++) {
                waiters.add(threads.submit(() ->
                        catchThrowable(() -> app.tenon().run(() -> app.add(1, 1)))));
            }
            soon().until(() -> app.pool().getHikariPoolMXBean().getThreadsAwaitingConnection() >= 3);
            transaction.commit();
        }

        for (Future<Throwable> waiter : waiters) {
            assertThat(waiter.get()).isNull();
        }
        soon().until(() -> balances().equals(List.of(107, 100, 100)));
    }

    @Test
    void aCrowdAtANewDataSourceLeavesAConnectionForPhaseTwo() throws Exception {
        Instance app = instance(coordinator.address(), database.pool(3));
        AtomicInteger served = new AtomicInteger();
        CountDownLatch counted = new CountDownLatch(1);
        List<Future<Boolean>> crowd = new ArrayList<>();
        for (int i = 0; i < 5; i++) {
            crowd.add(threads.submit(() -> app.tenon().call(() -> {
                try (Connection connection = app.source().getConnection()) {
                    served.incrementAndGet();
                    return counted.await(1, TimeUnit.MINUTES);
                }
            })));
        }

        soon().until(() -> served.get() >= 2 && app.pool().getHikariPoolMXBean().getActiveConnections() == 3);
        soon().until(() -> served.get() + app.pool().getHikariPoolMXBean().getThreadsAwaitingConnection() >= 5);
        assertThat(served).hasValue(2);
        counted.countDown();
        for (Future<Boolean> member : crowd) {
            assertThat(member.get()).isTrue();
        }
    }

    @Test
    void preparedBranchesOutliveTheDatabaseAndTheApplication() throws Exception {
        DatabaseServer server = own(engine.start(Engine.Durability.OFF));
        use(server.createDatabase());
        Instance app = instance();
        try (Tenon second = Tenon.connect(coordinator.address());
                GlobalTransaction committed = initiator.begin();
                GlobalTransaction rolledBack = second.begin()) {
            app.tenon().join(committed.xid(), () -> app.add(1, 1));
            app.tenon().join(rolledBack.xid(), () -> app.add(2, 1));
            app.close();
            server.restart();
            committed.commit();
            assertThat(prepared(committed.xid())).hasSize(1);

            instance();
            rolledBack.rollback();
            soon().until(() -> prepared(committed.xid()).isEmpty());
            assertEnds(initiator, rolledBack.xid(), 101, 100, 100);
        }
    }

    @Test
    void aBranchThatComesBackFollowsItsOutcomeAndIsLeftAloneIfThereIsNone() throws Exception {
        Instance app = instance();
        String committed = finishedBranch(app, true);
        String rolledBack = finishedBranch(app, false);
        app.close();
        RawXid xid = RawXid.parse(committed.substring(0, 64));
        String agedOut = new RawXid(0, xid.clusterId(), 1, 1) + committed.substring(64);
        String foreign = new RawXid(xid.deadline(), ~xid.clusterId(), 1, 1) + committed.substring(64);
        prepareByHand(agedOut, "INSERT INTO account VALUES (4, 4)");
        prepareByHand(foreign, "INSERT INTO account VALUES (5, 5)");
        prepareByHand(committed, "UPDATE account SET balance = 1 WHERE id = 1");
        prepareByHand(rolledBack, "UPDATE account SET balance = 2 WHERE id = 2");

        Instance next = instance();
        soon().during(Duration.ofMillis(200))
                .until(() -> isPrepared(agedOut)
                        && isPrepared(foreign)
                        && !isPrepared(committed)
                        && !isPrepared(rolledBack));
        next.close();
        assertThat(balances()).containsExactly(1, 100, 100);
        for (String name : List.of(agedOut, foreign)) {
            database.execute(
                    engine == Engine.POSTGRESQL ? "ROLLBACK PREPARED '" + name + "'" : "XA ROLLBACK " + xa(name));
        }
    }

    /** Leaves the join's prepare stuck on the wire, and has the transaction rolled back through another instance. */
    private Xid joinWithPrepareHeldUp(Instance app, Relay.Direction direction) {
        try (Tenon hasty = Tenon.builder()
                        .address(coordinator.address())
                        .rollbackWait(Duration.ofMillis(1))
                        .build();
                GlobalTransaction transaction = hasty.begin()) {
            Xid xid = transaction.xid();
            Future<?> unused =
                    threads.submit(() -> catchThrowable(() -> app.tenon().join(xid, () -> {
                        app.add(1, 1);
                        toCoordinator.refuse();
                        toDatabase.hold(direction);
                    })));
            soon().until(() -> toDatabase.intercepted(direction) > 0);
            instance();
            threads.execute(() -> {
                soon().until(() -> initiator.status(xid).phaseTwo() == Status.PhaseTwo.DONE);
                toCoordinator.heal();
            });
            return xid;
        }
    }

    private Instance behindRelays() {
        int port = URI.create(database.url().substring("jdbc:".length())).getPort();
        toDatabase = own(Relay.to(port));
        toCoordinator = own(Relay.to(coordinator.port()));
        String url = database.url().replace(":" + port + "/", ":" + toDatabase.port() + "/");
        return instance(toCoordinator.address(), database.at(url).pool(3));
    }

    private String finishedBranch(Instance app, boolean commit) throws SQLException {
        try (GlobalTransaction transaction = initiator.begin()) {
            app.tenon().join(transaction.xid(), () -> app.add(3, 0));
            String name = prepared(transaction.xid()).get(0);
            if (commit) {
                transaction.commit();
            } else {
                transaction.rollback();
            }
            assertEnds(initiator, transaction.xid(), 100, 100, 100);
            return name;
        }
    }

    /** As a database that was restored, or lost the end of its log, would have it. */
    private void prepareByHand(String name, String sql) {
        if (engine == Engine.POSTGRESQL) {
            database.execute("BEGIN", sql, "PREPARE TRANSACTION '" + name + "'");
        } else {
            String detach = engine == Engine.MARIADB ? "SET pseudo_slave_mode = 1" : "DO 0";
            database.execute("XA START " + xa(name), sql, "XA END " + xa(name), detach, "XA PREPARE " + xa(name));
        }
    }

    private boolean isPrepared(String name) {
        return prepared(Xid.parse(name.substring(0, 64))).contains(name);
    }

    private static String xa(String name) {
        return "'" + name.substring(0, 64) + "', '" + name.substring(64) + "'";
    }
}
