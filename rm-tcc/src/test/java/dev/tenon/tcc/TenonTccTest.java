package dev.tenon.tcc;

import static dev.tenon.tcc.FenceTest.soon;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.Status;
import dev.tenon.client.Tenon;
import dev.tenon.client.Xid;
import dev.tenon.tcc.Wallet.Payment;
import dev.tenon.testkit.Database;
import dev.tenon.testkit.Engine;
import dev.tenon.testkit.InProcessCoordinator;
import java.io.IOException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.Statement;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Sagas, and the rules that do not depend on the database. */
class TenonTccTest {
    private static final Payment THIRTY = new Payment(1, 30);

    @AutoClose
    private static final InProcessCoordinator COORDINATOR = InProcessCoordinator.start();

    private final Database database = Engine.H2.createDatabase();
    private final Wallet wallet = new Wallet(COORDINATOR.address(), database);
    private final List<String> compensated = new CopyOnWriteArrayList<>();

    @BeforeEach
    void start() {
        Wallet.createTable(database);
    }

    @AfterEach
    void stop() {
        wallet.close();
        database.close();
    }

    @Test
    void aSagaAcrossServicesIsCompensatedInReverseOrderEvenWhenAStepIsSlow() throws Exception {
        AtomicInteger failures = new AtomicInteger(3);
        TccAction.Step<String, Exception> compensation = (branch, step) -> {
            if (step.equals("fourth") && failures.getAndDecrement() > 0) {
                throw new IOException("not now");
            }
            compensated.add(step);
        };
        try (Database otherDatabase = Engine.H2.createDatabase();
                Wallet other = new Wallet(COORDINATOR.address(), otherDatabase);
                GlobalTransaction transaction = wallet.tenon.begin()) {
            TccAction<String> here = sagaStep(wallet, compensation);
            TccAction<String> there = sagaStep(other, compensation);
            here.run("first", (branch, step) -> {});
            other.tenon.join(transaction.xid(), () -> there.run("second", (branch, step) -> {}));
            here.run("third", (branch, step) -> {});
            other.tenon.join(transaction.xid(), () -> there.run("fourth", (branch, step) -> {}));

            transaction.rollback();
            soon().until(() -> compensated.size() == 4);
            assertThat(compensated).containsExactly("fourth", "third", "second", "first");
        }
    }

    @Test
    void aCommittedSagaOnlyDropsItsFenceRows() throws Exception {
        TccAction<String> book = sagaStep(wallet, (branch, step) -> compensated.add(step));

        assertThat(wallet.tenon.<String, Exception>call(() -> book.call("seat", (branch, what) -> what + " 12A")))
                .isEqualTo("seat 12A");
        soon().until(() -> database.number("SELECT COUNT(*) FROM tenon_tcc_fence") == 0);
        assertThat(compensated).isEmpty();
    }

    @Test
    void aCompensationThatNeedsAnOperatorParksAndHoldsTheEarlierOnes() throws Exception {
        TccAction<String> book = sagaStep(wallet, (branch, step) -> {
            compensated.add(step);
            throw new NeedsOperatorException("the flight has left.");
        });
        try (GlobalTransaction transaction = wallet.tenon.begin()) {
            book.run("hotel", (branch, step) -> {});
            book.run("flight", (branch, step) -> {});
            transaction.rollback();

            soon().until(() -> wallet.tenon.status(transaction.xid()).phaseTwo() == Status.PhaseTwo.PARKED);
            assertThat(compensated).containsExactly("flight");
            assertThat(database.number("SELECT COUNT(*) FROM tenon_tcc_fence")).isEqualTo(2);
        }
    }

    @Test
    void aConfirmThatNeedsAnOperatorHoldsTheLaterOnes() throws Exception {
        TccAction<String> stuck = wallet.tcc
                .action("stuck", String.class)
                .onConfirm((branch, any) -> {
                    throw new NeedsOperatorException("the account is closed.");
                })
                .onCancel((branch, any) -> {})
                .define();
        try (GlobalTransaction transaction = wallet.tenon.begin()) {
            stuck.run("", (branch, any) -> {});
            wallet.pay.run(THIRTY, Wallet::freeze);
            transaction.commit();
            soon().until(() -> wallet.tenon.status(transaction.xid()).phaseTwo() == Status.PhaseTwo.PARKED);
        }

        // Work is handed out oldest first, so this one would come behind the confirm that must wait.
        Xid later = wallet.tenon.call(() -> {
            wallet.pay.run(new Payment(2, 1), Wallet::freeze);
            return wallet.tenon.current().orElseThrow();
        });
        soon().until(() -> wallet.tenon.status(later).phaseTwo() == Status.PhaseTwo.DONE);
        assertThat(database.number("SELECT frozen FROM account WHERE id = 1")).isEqualTo(30);
    }

    @Test
    void aNameIsOpenOnceOnOneTenon() {
        assertThatThrownBy(() -> TenonTcc.open(wallet.tenon, database.name(), wallet.pool))
                .hasMessageContaining("already open");

        wallet.tcc.close();
        TenonTcc.open(wallet.tenon, database.name(), wallet.pool).close();
    }

    @Test
    void aConfirmThatKeepsFailingDoesNotHoldUpOtherTransactions() throws Exception {
        TccAction<Payment> broken = wallet.tcc
                .action("broken", Payment.class)
                .onConfirm((branch, payment) -> {
                    throw new IOException("never");
                })
                .onCancel(Wallet::release)
                .define();
        for (int i = 0; i < 10; i++) {
            wallet.tenon.run(() -> broken.run(new Payment(2, 1), Wallet::freeze));
            wallet.tenon.run(() -> wallet.pay.run(new Payment(1, 1), Wallet::freeze));
        }

        soon().until(() ->
                database.rows("SELECT frozen FROM account ORDER BY id").equals(List.of(List.of("0"), List.of("10"))));
    }

    @Test
    void aSecondDatabaseUnderTheNameIsRefused() throws Exception {
        wallet.tenon.run(() -> wallet.pay.run(THIRTY, Wallet::freeze));
        try (Database otherDatabase = Engine.H2.createDatabase();
                var pool = otherDatabase.pool(2);
                Tenon other = Tenon.connect(COORDINATOR.address());
                TenonTcc impostor = TenonTcc.open(other, database.name(), pool)) {
            TccAction<String> action = impostor.action("any", String.class)
                    .compensateWith((branch, any) -> {})
                    .define();

            assertThatThrownBy(() -> other.run(() -> action.run("", (branch, any) -> {})))
                    .hasMessageContaining("belongs to tcc:");
        }
    }

    @Test
    void everyWayBackFromAStepsStatementsLeadsToItsGuardedConnection() throws Exception {
        wallet.tenon.run(() -> wallet.pay.run(THIRTY, (branch, payment) -> {
            Connection guarded = branch.connection();
            try (Statement statement = guarded.createStatement();
                    PreparedStatement prepared = guarded.prepareStatement("SELECT 1");
                    ResultSet rows = prepared.executeQuery()) {
                assertThat(List.of(
                                statement.getConnection(),
                                prepared.getConnection(),
                                rows.getStatement().getConnection(),
                                guarded.getMetaData().getConnection(),
                                guarded.unwrap(Connection.class)))
                        .allSatisfy(
                                found -> assertThatThrownBy(found::commit).hasMessageContaining("cannot call commit"));
            }
        }));
    }

    @Test
    void aStepRunsOutsideTheGlobalTransactionAndCannotEndItsLocalOne() throws Exception {
        wallet.tenon.run(() -> wallet.pay.run(THIRTY, (branch, payment) -> {
            assertThat(wallet.tenon.current()).isEmpty();
            try (Connection connection = branch.connection()) {
                assertThatThrownBy(connection::commit).hasMessageContaining("cannot call commit");
                assertThatThrownBy(connection::rollback).hasMessageContaining("cannot call rollback");
                assertThatThrownBy(() -> connection.setAutoCommit(true)).hasMessageContaining("cannot call");
                connection.rollback(connection.setSavepoint());
            }
            Wallet.freeze(branch, payment);
        }));

        assertThat(database.number("SELECT free FROM account WHERE id = 1")).isEqualTo(70);
    }

    @Test
    void misuseIsRefusedWithItsCause() {
        assertThatThrownBy(() -> wallet.pay.run(THIRTY, Wallet::freeze))
                .hasMessageContaining("outside a global transaction");
        assertThatThrownBy(() -> wallet.tcc
                        .action("half", Payment.class)
                        .onCancel(Wallet::release)
                        .define())
                .hasMessageContaining("needs either onConfirm and onCancel");
        assertThatThrownBy(() -> wallet.tcc
                        .action("pay", Payment.class)
                        .compensateWith(Wallet::release)
                        .define())
                .hasMessageContaining("already has an action 'pay'");
        assertThatThrownBy(() -> wallet.tcc
                        .action("pay now", Payment.class)
                        .compensateWith(Wallet::release)
                        .define())
                .hasMessageContaining("is not an action name");
    }

    private static TccAction<String> sagaStep(Wallet service, TccAction.Step<String, Exception> compensation) {
        return service.tcc
                .action("step", String.class)
                .compensateWith(compensation)
                .define();
    }
}
