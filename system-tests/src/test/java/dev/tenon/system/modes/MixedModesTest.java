package dev.tenon.system.modes;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.RolledBackException;
import dev.tenon.client.Status;
import dev.tenon.client.Tenon;
import dev.tenon.client.Xid;
import dev.tenon.client.internal.Client;
import dev.tenon.jdbc.TenonDataSource;
import dev.tenon.jdbc.TenonXADataSource;
import dev.tenon.mq.rocketmq.TenonRocketMQProducer;
import dev.tenon.proto.internal.Wire;
import dev.tenon.tcc.TccAction;
import dev.tenon.tcc.TenonTcc;
import dev.tenon.testkit.Database;
import dev.tenon.testkit.Engine;
import dev.tenon.testkit.InProcessCoordinator;
import dev.tenon.testkit.rocketmq.RocketMqServer;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import javax.sql.DataSource;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.message.Message;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** One purchase over two services: stock by undo log, a ledger in XA mode, a wallet by TCC, a saga step, a message. */
class MixedModesTest {
    private final Deque<AutoCloseable> owned = new ArrayDeque<>();

    private InProcessCoordinator coordinator;
    private RocketMqServer broker;
    private String topic;
    private Database shopDatabase;
    private Database bankDatabase;
    private Tenon shop;
    private Tenon bank;
    private DataSource stock;
    private DataSource ledger;
    private TccAction<Integer> pay;
    private TccAction<Integer> bookCourier;
    private DefaultMQProducer events;

    @BeforeEach
    void start() throws Exception {
        broker = RocketMqServer.shared();
        topic = broker.newTopic("purchases");
        coordinator = own(InProcessCoordinator.start());
        startShop();
        startBank();
    }

    @AfterEach
    void stop() throws Exception {
        while (!owned.isEmpty()) {
            owned.pop().close();
        }
    }

    @Test
    void everyKindOfBranchFollowsTheOneDecision() throws Exception {
        try (GlobalTransaction transaction = shop.begin()) {
            purchase(transaction.xid(), 11);
            assertThat(state()).isEqualTo("stock 9, couriers 1, wallet 89 + 11 frozen, ledger 0");
            transaction.rollback();
            assertEnds(transaction.xid(), "stock 10, couriers 0, wallet 100 + 0 frozen, ledger 0");
        }

        try (GlobalTransaction transaction = shop.begin()) {
            purchase(transaction.xid(), 12);
            assertThatThrownBy(() -> bank.join(transaction.xid(), () -> freeze(1000)))
                    .isInstanceOf(SQLException.class);
            assertThatThrownBy(transaction::commit).isInstanceOf(RolledBackException.class);
            assertEnds(transaction.xid(), "stock 10, couriers 0, wallet 100 + 0 frozen, ledger 0");
        }

        try (GlobalTransaction transaction = shop.begin()) {
            purchase(transaction.xid(), 13);
            coordinator.restart();
            transaction.commit();
            assertEnds(transaction.xid(), "stock 9, couriers 1, wallet 87 + 0 frozen, ledger 13");
        }
        await().atMost(Duration.ofSeconds(60))
                .untilAsserted(() -> assertThat(broker.deliveredBodies(topic)).containsExactly("paid 13"));
    }

    private void purchase(Xid xid, int price) throws Exception {
        execute(stock, "UPDATE stock SET n = n - 1 WHERE id = 1");
        bookCourier.run(price, (branch, id) -> execute(branch.connection(), "INSERT INTO courier VALUES (" + id + ")"));
        bank.join(xid, () -> {
            freeze(price);
            execute(ledger, "CALL post(" + price + ")");
        });
        events.send(new Message(topic, ("paid " + price).getBytes(UTF_8)));
    }

    private void freeze(int price) throws SQLException {
        pay.run(price, (branch, amount) -> move(branch.connection(), -amount, amount));
    }

    /** The saga step's data source is the undo log's, which must not also undo the step. */
    private void startShop() throws Exception {
        shopDatabase = own(Engine.POSTGRESQL.createDatabase());
        shopDatabase.execute(
                "CREATE TABLE stock (id INT PRIMARY KEY, n INT)",
                "INSERT INTO stock VALUES (1, 10)",
                "CREATE TABLE courier (id INT PRIMARY KEY)");
        shop = connect();
        stock = own(TenonDataSource.wrap(shop, "stock", own(shopDatabase.pool(4))));
        bookCourier = own(TenonTcc.open(shop, "shipping", stock))
                .action("book", Integer.class)
                .compensateWith((branch, id) -> execute(branch.connection(), "DELETE FROM courier WHERE id = " + id))
                .define();
        events = new TenonRocketMQProducer(shop, "events", "mixed-modes");
        events.setNamesrvAddr(broker.nameServerAddress());
        events.setSendMsgTimeout(30_000);
        events.start();
        owned.push(events::shutdown);
    }

    /** Likewise, the try must not become part of the XA branch on its data source. */
    private void startBank() {
        bankDatabase = own(Engine.MARIADB.createDatabase());
        bankDatabase.execute(
                "CREATE TABLE wallet (free INT CHECK (free >= 0), frozen INT)",
                "INSERT INTO wallet VALUES (100, 0)",
                "CREATE TABLE entry (amount INT)",
                "CREATE PROCEDURE post(amount INT) INSERT INTO entry VALUES (amount)");
        bank = connect();
        ledger = own(TenonXADataSource.wrap(bank, "ledger", own(bankDatabase.pool(4))));
        pay = own(TenonTcc.open(bank, "wallet", ledger))
                .action("pay", Integer.class)
                .onConfirm((branch, amount) -> move(branch.connection(), 0, -amount))
                .onCancel((branch, amount) -> move(branch.connection(), amount, -amount))
                .define();
    }

    private Tenon connect() {
        return own(Tenon.builder()
                .address(coordinator.address())
                .reconnectWait(Duration.ofSeconds(60))
                .build());
    }

    private void assertEnds(Xid xid, String state) {
        await().atMost(Duration.ofSeconds(60)).until(() -> shop.status(xid).phaseTwo() == Status.PhaseTwo.DONE);
        assertThat(state()).isEqualTo(state);
        assertThat(List.of(
                        shopDatabase.number("SELECT COUNT(*) FROM tenon_undo"),
                        shopDatabase.number("SELECT COUNT(*) FROM tenon_tcc_fence"),
                        bankDatabase.number("SELECT COUNT(*) FROM tenon_tcc_fence")))
                .containsOnly(0L);
        assertThat(bankDatabase.rows("XA RECOVER")).isEmpty();
        assertThat(Client.of(shop).census()).isEqualTo(Wire.Census.getDefaultInstance());
    }

    private String state() {
        return "stock %d, couriers %d, wallet %d + %d frozen, ledger %d"
                .formatted(
                        shopDatabase.number("SELECT n FROM stock"),
                        shopDatabase.number("SELECT COUNT(*) FROM courier"),
                        bankDatabase.number("SELECT free FROM wallet"),
                        bankDatabase.number("SELECT frozen FROM wallet"),
                        bankDatabase.number("SELECT COALESCE(SUM(amount), 0) FROM entry"));
    }

    private static void move(Connection connection, int free, int frozen) throws SQLException {
        execute(connection, "UPDATE wallet SET free = free + " + free + ", frozen = frozen + " + frozen);
    }

    private static void execute(DataSource source, String sql) throws SQLException {
        try (Connection connection = source.getConnection()) {
            execute(connection, sql);
        }
    }

    private static void execute(Connection connection, String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.execute(sql);
        }
    }

    private <T extends AutoCloseable> T own(T resource) {
        owned.push(resource);
        return resource;
    }
}
