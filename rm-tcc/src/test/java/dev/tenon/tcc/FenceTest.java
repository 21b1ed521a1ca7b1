package dev.tenon.tcc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.RolledBackException;
import dev.tenon.client.Status;
import dev.tenon.client.Tenon;
import dev.tenon.client.Xid;
import dev.tenon.tcc.Wallet.Payment;
import dev.tenon.testkit.Database;
import dev.tenon.testkit.Engine;
import dev.tenon.testkit.InProcessCoordinator;
import dev.tenon.testkit.Relay;
import java.io.IOException;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** What the fence promises, on each database. */
@ParameterizedClass
@EnumSource(Engine.class)
class FenceTest {
    private static final Payment THIRTY = new Payment(1, 30);

    @AutoClose
    private static final InProcessCoordinator COORDINATOR = InProcessCoordinator.start();

    @Parameter
    Engine engine;

    private Database database;
    private Wallet wallet;

    @BeforeEach
    void start() {
        database = engine.createDatabase();
        Wallet.createTable(database);
        wallet = new Wallet(COORDINATOR.address(), database);
    }

    @AfterEach
    void stop() {
        if (wallet != null) {
            wallet.close();
            database.close();
        }
    }

    @Test
    void aCommitConfirmsAndARollbackCancels() throws Exception {
        try (GlobalTransaction transaction = wallet.tenon.begin()) {
            wallet.pay.run(THIRTY, Wallet::freeze);
            assertThat(account()).isEqualTo("70 free, 30 frozen");
            transaction.commit();
            assertEnds(transaction.xid(), "70 free, 0 frozen");
        }
        try (GlobalTransaction transaction = wallet.tenon.begin()) {
            wallet.pay.run(THIRTY, Wallet::freeze);
            wallet.pay.run(THIRTY, Wallet::freeze);
            assertThat(transaction.rollback().phaseTwo()).isEqualTo(Status.PhaseTwo.DONE);
            assertEnds(transaction.xid(), "70 free, 0 frozen");
        }
    }

    @Test
    void aTryThatThrowsGetsNoCancelAndRollsBackEvenIfCaught() {
        try (GlobalTransaction transaction = wallet.tenon.begin()) {
            assertThatThrownBy(() -> wallet.pay.run(THIRTY, (branch, payment) -> {
                        Wallet.freeze(branch, payment);
                        throw new IOException("declined");
                    }))
                    .isExactlyInstanceOf(IOException.class);

            assertThatThrownBy(transaction::commit).isInstanceOf(RolledBackException.class);
            assertEnds(transaction.xid(), "100 free, 0 frozen");
        }
    }

    @Test
    void aCancelThatOvertakesItsTryWaitsForIt() throws Exception {
        try (GlobalTransaction transaction = wallet.tenon.begin()) {
            Xid xid = transaction.xid();
            wallet.pay.run(THIRTY, (branch, payment) -> {
                CompletableFuture.runAsync(() -> wallet.tenon.attach(xid).close())
                        .join();
                // The try holds one connection, and the cancel the other for as long as it waits.
                soon().during(Duration.ofMillis(200))
                        .until(() -> wallet.pool.getHikariPoolMXBean().getActiveConnections() == 2);
                Wallet.freeze(branch, payment);
            });

            assertEnds(xid, "100 free, 0 frozen");
        }
    }

    @Test
    void aTryAfterTheRollbackDoesNotRun() {
        Xid xid;
        try (GlobalTransaction transaction = wallet.tenon.begin()) {
            xid = transaction.xid();
        }
        AtomicInteger tries = new AtomicInteger();

        assertThatThrownBy(() ->
                        wallet.tenon.join(xid, () -> wallet.pay.run(THIRTY, (branch, any) -> tries.incrementAndGet())))
                .isInstanceOf(RolledBackException.class);
        assertThat(tries).hasValue(0);
        assertEnds(xid, "100 free, 0 frozen");
    }

    @Test
    void aConfirmThatReachesTwoInstancesAtOnceRunsOnce() throws Exception {
        AtomicInteger confirms = new AtomicInteger();
        CountDownLatch proceed = new CountDownLatch(1);
        TccAction.Step<Payment, Exception> slowly = (branch, payment) -> {
            confirms.incrementAndGet();
            Wallet.take(branch, payment);
            proceed.await();
        };
        wallet.close();
        try (Relay relay = Relay.to(COORDINATOR.port());
                Wallet first = new Wallet(relay.address(), database)) {
            TccAction<Payment> slow = define(first, slowly, Wallet::release).define();
            Xid xid = first.tenon.call(() -> {
                slow.run(THIRTY, Wallet::freeze);
                return first.tenon.current().orElseThrow();
            });
            soon().until(() -> confirms.get() == 1);
            relay.refuse();
            wallet = new Wallet(COORDINATOR.address(), database);
            define(wallet, slowly, Wallet::release).define();
            soon().until(wallet.pool::isRunning);
            soon().during(Duration.ofMillis(200))
                    .until(() -> wallet.pool.getHikariPoolMXBean().getActiveConnections() == 1);
            proceed.countDown();

            assertEnds(xid, "70 free, 0 frozen");
            assertThat(confirms).hasValue(1);
        }
    }

    @Test
    void aCancelThatThrowsLeavesNothingAndRunsAgain() throws Exception {
        AtomicInteger cancels = new AtomicInteger();
        TccAction<Payment> flaky = define(wallet, Wallet::take, (branch, payment) -> {
                    Wallet.release(branch, payment);
                    if (cancels.incrementAndGet() < 3) {
                        throw new IOException("not now");
                    }
                })
                .define();
        try (GlobalTransaction transaction = wallet.tenon.begin()) {
            flaky.run(THIRTY, Wallet::freeze);
            transaction.rollback();

            assertEnds(transaction.xid(), "100 free, 0 frozen");
            assertThat(cancels).hasValue(3);
        }
    }

    @Test
    void aStepThatOutlivesItsLocalTransactionTakesNoEffect() throws Exception {
        AtomicInteger confirms = new AtomicInteger();
        TccAction<Payment> careless = define(
                        wallet,
                        (branch, payment) -> {
                            Wallet.take(branch, payment);
                            if (confirms.incrementAndGet() == 1) {
                                loseTransaction(branch);
                            }
                        },
                        Wallet::release)
                .define();
        assertThatThrownBy(() -> wallet.tenon.run(() -> careless.run(THIRTY, (branch, payment) -> {
                    loseTransaction(branch);
                    Wallet.freeze(branch, payment);
                })))
                .hasMessageContaining("None of it took effect");
        assertThat(account()).isEqualTo("100 free, 0 frozen");

        try (GlobalTransaction transaction = wallet.tenon.begin()) {
            careless.run(THIRTY, Wallet::freeze);
            transaction.commit();
            assertEnds(transaction.xid(), "70 free, 0 frozen");
        }
    }

    @Test
    void anExternalTryIsCancelledUnderItsKeyEvenIfItThrew() {
        List<String> keys = new CopyOnWriteArrayList<>();
        TccAction<Payment> charge = define(wallet, (branch, any) -> {}, (branch, any) -> keys.add(branch.key()))
                .external()
                .define();
        try (GlobalTransaction transaction = wallet.tenon.begin()) {
            assertThatThrownBy(() -> charge.run(THIRTY, (branch, payment) -> {
                        keys.add(branch.key());
                        throw new IOException("timed out");
                    }))
                    .isExactlyInstanceOf(IOException.class);
            transaction.rollback();

            assertEnds(transaction.xid(), "100 free, 0 frozen");
            assertThat(keys).containsExactly(keys.get(0), keys.get(0));
            assertThat(keys.get(0)).matches("[0-9a-f]{32}");
        }
    }

    @Test
    void anotherInstanceFinishesWhatAStoppedOneTried() throws Exception {
        String text = "naïve '\"\\ \u0000 \uD83D\uDCB6 " + "x".repeat(100_000);
        try (Tenon initiator = Tenon.connect(COORDINATOR.address());
                GlobalTransaction transaction = initiator.begin()) {
            TccAction<String> note = wallet.tcc
                    .action("note", String.class)
                    .compensateWith((branch, any) -> {})
                    .define();
            wallet.tenon.join(transaction.xid(), () -> note.run(text, (branch, any) -> {}));
            wallet.close();

            wallet = new Wallet(COORDINATOR.address(), database);
            List<String> compensated = new CopyOnWriteArrayList<>();
            wallet.tcc
                    .action("note", String.class)
                    .compensateWith((branch, stored) -> compensated.add(stored))
                    .define();
            transaction.rollback();

            assertEnds(transaction.xid(), "100 free, 0 frozen");
            assertThat(compensated).containsExactly(text);
        }
    }

    /** As a deadlock does in MySQL, whose exception the step then swallows. */
    private static void loseTransaction(TccBranch branch) throws SQLException {
        try (Statement statement = branch.connection().createStatement()) {
            statement.execute("ROLLBACK");
        }
    }

    private static TccAction.Builder<Payment> define(
            Wallet instance, TccAction.Step<Payment, Exception> confirm, TccAction.Step<Payment, Exception> cancel) {
        return instance.tcc.action("other", Payment.class).onConfirm(confirm).onCancel(cancel);
    }

    private void assertEnds(Xid xid, String account) {
        soon().until(() -> wallet.tenon.status(xid).phaseTwo() == Status.PhaseTwo.DONE);
        assertThat(account()).isEqualTo(account);
        assertThat(database.number("SELECT COUNT(*) FROM tenon_tcc_fence")).isZero();
    }

    private String account() {
        List<String> row =
                database.rows("SELECT free, frozen FROM account WHERE id = 1").get(0);
        return row.get(0) + " free, " + row.get(1) + " frozen";
    }

    static ConditionFactory soon() {
        return await().pollInterval(Duration.ofMillis(10)).atMost(Duration.ofSeconds(60));
    }
}
