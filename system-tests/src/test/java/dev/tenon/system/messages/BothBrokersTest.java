package dev.tenon.system.messages;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.zaxxer.hikari.HikariDataSource;
import dev.tenon.client.Computation;
import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.RolledBackException;
import dev.tenon.client.Tenon;
import dev.tenon.client.internal.Client;
import dev.tenon.jdbc.TenonDataSource;
import dev.tenon.mq.Inbox;
import dev.tenon.mq.kafka.TenonKafkaProducer;
import dev.tenon.mq.rocketmq.TenonRocketMQProducer;
import dev.tenon.proto.internal.Wire;
import dev.tenon.testkit.ChildJvm;
import dev.tenon.testkit.ChildProcess;
import dev.tenon.testkit.Database;
import dev.tenon.testkit.Engine;
import dev.tenon.testkit.InProcessCoordinator;
import dev.tenon.testkit.Ports;
import dev.tenon.testkit.kafka.KafkaBroker;
import dev.tenon.testkit.kafka.KafkaTopic;
import dev.tenon.testkit.rocketmq.RocketMqServer;
import java.io.File;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import javax.sql.DataSource;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.message.Message;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class BothBrokersTest {
    private static final Duration PATIENCE = Duration.ofSeconds(90);

    private static InProcessCoordinator coordinator;
    private static Tenon tenon;
    private static KafkaBroker kafka;
    private static RocketMqServer rocketMq;

    @BeforeAll
    static void startServers() {
        coordinator = InProcessCoordinator.start();
        tenon = Tenon.connect(coordinator.address());
        kafka = KafkaBroker.shared();
        rocketMq = RocketMqServer.shared();
    }

    @AfterAll
    static void stopServers() {
        tenon.close();
        coordinator.close();
    }

    @Test
    void oneTransactionOverTwoDatabasesAndTwoBrokersCommitsAndRollsBack() throws Exception {
        KafkaTopic audit = kafka.createTopic(1);
        String events = rocketMq.newTopic("events");
        DefaultMQProducer eventProducer = new TenonRocketMQProducer(tenon, "events", "events");
        try (Database payer = accountOn(Engine.MARIADB);
                Database payee = accountOn(Engine.POSTGRESQL);
                HikariDataSource payerPool = payer.pool(4);
                HikariDataSource payeePool = payee.pool(4);
                TenonDataSource from = TenonDataSource.wrap(tenon, "payer", payerPool);
                TenonDataSource to = TenonDataSource.wrap(tenon, "payee", payeePool);
                Producer<String, String> auditProducer =
                        new TenonKafkaProducer<>(tenon, "audit", kafka.producerConfig());
                AutoCloseable stopped = eventProducer::shutdown) {
            eventProducer.setNamesrvAddr(rocketMq.nameServerAddress());
            eventProducer.setSendMsgTimeout(30_000);
            eventProducer.start();
            Transfer transfer = amount -> {
                add(from, -amount);
                eventProducer.send(new Message(events, ("moved " + amount).getBytes(UTF_8)));
                auditProducer
                        .send(new ProducerRecord<>(audit.name(), "moved " + amount))
                        .get();
                add(to, amount);
            };

            IOException failure = new IOException("after every write and send");
            assertThatThrownBy(() -> tenon.run(() -> {
                        transfer.move(7);
                        // The last commit is held for a moment.
                        await().atMost(PATIENCE)
                                .untilAsserted(() -> assertThat(List.of(balance(payer), balance(payee)))
                                        .containsExactly(93L, 107L));
                        throw failure;
                    }))
                    .isSameAs(failure);
            awaitSettled();
            assertThat(List.of(balance(payer), balance(payee))).containsExactly(100L, 100L);

            tenon.run(() -> transfer.move(30));
            awaitSettled();
            assertThat(List.of(balance(payer), balance(payee))).containsExactly(70L, 130L);
            assertThat(audit.awaitValues(1)).containsExactly("moved 30");
            assertThat(audit.uncommittedValues()).containsExactly("moved 30");
            awaitDelivered(events, "moved 30");
        }
    }

    @Test
    void aSendToAKafkaBrokerThatIsDownRestoresTheRows() throws Exception {
        Map<String, Object> config = kafka.producerConfig();
        config.putAll(Map.of("bootstrap.servers", Ports.HOST + ":" + Ports.free(), "max.block.ms", 1000));
        try (Database database = accountOn(Engine.H2);
                HikariDataSource pool = database.pool(4);
                TenonDataSource accounts = TenonDataSource.wrap(tenon, "accounts", pool);
                Producer<String, String> producer = new TenonKafkaProducer<>(tenon, "unreachable", config)) {
            assertThatThrownBy(() -> tenon.run(() -> {
                        add(accounts, -7);
                        var unused = producer.send(new ProducerRecord<>("audit", "moved 7"));
                    }))
                    .isInstanceOf(RolledBackException.class)
                    .cause()
                    .isInstanceOf(TimeoutException.class);

            awaitSettled();
            assertThat(balance(database)).isEqualTo(100);
        }
    }

    @Test
    void aTransferOverKafkaIsCreditedOnceThoughItIsReadTwice() throws Exception {
        KafkaTopic transfers = kafka.createTopic(1);
        try (Database payer = accountOn(Engine.H2);
                Database payee = accountOn(Engine.H2);
                HikariDataSource payerPool = payer.pool(4);
                HikariDataSource payeePool = payee.pool(4);
                TenonDataSource from = TenonDataSource.wrap(tenon, "debited", payerPool);
                Producer<String, String> producer =
                        new TenonKafkaProducer<>(tenon, "transfers", kafka.producerConfig())) {
            tenon.run(() -> {
                add(from, -30);
                producer.send(new ProducerRecord<>(transfers.name(), "30")).get();
            });

            Inbox inbox = Inbox.open(payeePool);
            List<Boolean> ran = new ArrayList<>();
            for (int delivery = 0; delivery < 2; delivery++) {
                for (ConsumerRecord<String, String> record : transfers.awaitRecords(1)) {
                    String id = record.topic() + "-" + record.partition() + "@" + record.offset();
                    ran.add(inbox.once("credits", id, connection -> add(connection, Integer.parseInt(record.value()))));
                }
            }

            awaitSettled();
            assertThat(ran).containsExactly(true, false);
            assertThat(List.of(balance(payer), balance(payee))).containsExactly(70L, 130L);
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"H2", "MARIADB", "POSTGRESQL"})
    void anInboxInAGlobalTransactionLetsARedeliveryWaitForTheRollback(Engine engine) throws Exception {
        try (Database database = accountOn(engine);
                HikariDataSource pool = database.pool(4);
                TenonDataSource accounts = TenonDataSource.wrap(tenon, "inbox-" + engine, pool)) {
            Inbox inbox = Inbox.open(accounts);
            Computation<Boolean, SQLException> deliver =
                    () -> inbox.once("credits", "transfer-1", connection -> add(connection, 30));

            FutureTask<Boolean> redelivery = new FutureTask<>(() -> tenon.call(deliver));
            try (GlobalTransaction rolledBack = tenon.begin()) {
                assertThat(deliver.call()).isTrue();
                new Thread(redelivery).start();
                await().atMost(PATIENCE)
                        .until(() ->
                                redelivery.isDone() || Client.of(tenon).census().getLockWaits() > 0);
            }

            assertThat(redelivery.get()).isTrue();
            assertThat(tenon.call(deliver)).isFalse();
            awaitSettled();
            assertThat(balance(database)).isEqualTo(130);
        }
    }

    @Test
    void aKafkaServiceNeedsNoRocketMqJar() {
        KafkaTopic topic = kafka.createTopic(1);
        try (ChildProcess service = startWithout("rocketmq-", KafkaOnlyService.class, kafka.address(), topic.name())) {
            service.awaitLine("Committed.");
            assertThat(topic.awaitValues(1)).containsExactly("alone");
            awaitSettled();
        }
    }

    @Test
    void aRocketMqServiceNeedsNoKafkaJar() {
        String topic = rocketMq.newTopic("alone");
        try (ChildProcess service =
                startWithout("kafka-", RocketMqOnlyService.class, rocketMq.nameServerAddress(), topic)) {
            service.awaitLine("Committed.");
            awaitDelivered(topic, "alone");
            awaitSettled();
        }
    }

    private interface Transfer {
        void move(int amount) throws Exception;
    }

    private static ChildProcess startWithout(String jarPrefix, Class<?> service, String broker, String topic) {
        List<String> all = List.of(System.getProperty("java.class.path").split(File.pathSeparator));
        List<String> kept = all.stream()
                .filter(entry -> !new File(entry).getName().startsWith(jarPrefix))
                .toList();
        assertThat(kept).hasSizeLessThan(all.size());
        return ChildJvm.of(service)
                .classPath(String.join(File.pathSeparator, kept))
                .arguments(coordinator.address(), broker, topic)
                .start(service.getSimpleName());
    }

    private static Database accountOn(Engine engine) {
        Database database = engine.createDatabase();
        database.execute(
                "CREATE TABLE account (id INT PRIMARY KEY, balance INT)", "INSERT INTO account VALUES (1, 100)");
        return database;
    }

    private static void add(DataSource accounts, int amount) throws SQLException {
        try (Connection connection = accounts.getConnection()) {
            add(connection, amount);
        }
    }

    private static void add(Connection connection, int amount) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.executeUpdate("UPDATE account SET balance = balance + (" + amount + ") WHERE id = 1");
        }
    }

    private static long balance(Database database) {
        return database.number("SELECT balance FROM account");
    }

    private static void awaitDelivered(String topic, String body) {
        await().atMost(PATIENCE)
                .untilAsserted(() -> assertThat(rocketMq.deliveredBodies(topic)).containsExactly(body));
    }

    private static void awaitSettled() {
        await().atMost(PATIENCE).until(Client.of(tenon)::census, Wire.Census.getDefaultInstance()::equals);
    }
}
