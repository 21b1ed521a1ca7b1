package dev.tenon.system.messages;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.rabbitmq.client.Channel;
import com.zaxxer.hikari.HikariDataSource;
import dev.tenon.client.Action;
import dev.tenon.client.Tenon;
import dev.tenon.jdbc.TenonDataSource;
import dev.tenon.jdbc.TenonXADataSource;
import dev.tenon.mq.kafka.TenonKafkaProducer;
import dev.tenon.mq.rabbitmq.TenonRabbitMQConnection;
import dev.tenon.mq.rocketmq.TenonRocketMQProducer;
import dev.tenon.tcc.TccAction;
import dev.tenon.tcc.TenonTcc;
import dev.tenon.testkit.Database;
import dev.tenon.testkit.Engine;
import dev.tenon.testkit.InProcessCoordinator;
import dev.tenon.testkit.Relay;
import dev.tenon.testkit.kafka.KafkaBroker;
import dev.tenon.testkit.kafka.KafkaTopic;
import dev.tenon.testkit.rabbitmq.RabbitMqServer;
import dev.tenon.testkit.rocketmq.RocketMqServer;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.function.Supplier;
import javax.sql.DataSource;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.rocketmq.common.message.Message;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A consumer finds the row that a message announces, though the service that wrote it is slow in phase two. */
@Tag("slow")
class AnnouncedRowsTest {
    private static final Duration PATIENCE = Duration.ofSeconds(90);

    private interface Sender {
        void send(String body) throws Exception;
    }

    private record Feed(String name, Sender sender, Supplier<List<String>> delivered) {}

    private final Deque<AutoCloseable> owned = new ArrayDeque<>();

    @AfterEach
    void stop() throws Exception {
        while (!owned.isEmpty()) {
            owned.pop().close();
        }
    }

    @ParameterizedTest
    @CsvSource({"xa, POSTGRESQL", "xa, MARIADB", "tcc, POSTGRESQL", "undo, POSTGRESQL"})
    void theRowIsThereWhenItsMessageArrives(String mode, Engine engine) throws Exception {
        InProcessCoordinator coordinator = own(InProcessCoordinator.start());
        Tenon shop = own(Tenon.connect(coordinator.address()));
        Relay link = own(Relay.to(coordinator.port()));
        Tenon ledger = own(Tenon.connect(link.address()));
        Database database = own(engine.createDatabase());
        database.execute("CREATE TABLE entry (id INT PRIMARY KEY)");
        Action<SQLException> write = writer(mode, ledger, own(database.pool(4)));
        List<Feed> feeds = List.of(rocketMq(shop, false), rocketMq(shop, true), kafka(shop), rabbitMq(shop));

        shop.run(() -> {
            ledger.join(shop.current().orElseThrow(), write);
            send(feeds, "announced");
            link.hold(Relay.Direction.TO_CLIENT);
        });
        // Once a later message has arrived, the first has had its chance.
        shop.run(() -> send(feeds, "later"));
        awaitRowWith("later", feeds, database);

        link.cut();
        link.heal();
        awaitRowWith("announced", feeds, database);
    }

    private static void awaitRowWith(String body, List<Feed> feeds, Database database) {
        for (Feed feed : feeds) {
            await(feed.name()).atMost(PATIENCE).until(() -> {
                List<String> delivered = feed.delivered().get();
                if (delivered.contains("announced")) {
                    assertThat(database.number("SELECT COUNT(*) FROM entry"))
                            .as("rows, with the message on %s", feed.name())
                            .isOne();
                }
                return delivered.contains(body);
            });
        }
    }

    private static void send(List<Feed> feeds, String body) throws Exception {
        for (Feed feed : feeds) {
            feed.sender().send(body);
        }
    }

    private Action<SQLException> writer(String mode, Tenon tenon, HikariDataSource pool) {
        if (mode.equals("tcc")) {
            TccAction<Integer> post = own(TenonTcc.open(tenon, "ledger", pool))
                    .action("post", Integer.class)
                    .onConfirm((branch, id) -> insert(branch.connection()))
                    .onCancel((branch, id) -> {})
                    .define();
            return () -> post.run(1, (branch, id) -> {});
        }
        DataSource source = mode.equals("xa")
                ? own(TenonXADataSource.wrap(tenon, "ledger", pool))
                : own(TenonDataSource.wrap(tenon, "ledger", pool));
        return () -> {
            try (Connection connection = source.getConnection()) {
                insert(connection);
            }
        };
    }

    private static void insert(Connection connection) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.executeUpdate("INSERT INTO entry VALUES (1)");
        }
    }

    private Feed rocketMq(Tenon tenon, boolean prepareOnBroker) throws Exception {
        RocketMqServer broker = RocketMqServer.shared();
        String topic = broker.newTopic("entries");
        TenonRocketMQProducer producer = new TenonRocketMQProducer(tenon, topic, topic);
        producer.setNamesrvAddr(broker.nameServerAddress());
        producer.setSendMsgTimeout(30_000);
        producer.setPrepareOnBroker(prepareOnBroker);
        producer.start();
        owned.push(producer::shutdown);
        return new Feed(
                prepareOnBroker ? "half messages" : "RocketMQ",
                body -> producer.send(new Message(topic, body.getBytes(UTF_8))),
                () -> broker.deliveredBodies(topic));
    }

    private Feed kafka(Tenon tenon) {
        KafkaTopic topic = KafkaBroker.shared().createTopic(1);
        Producer<String, String> producer = own(
                new TenonKafkaProducer<>(tenon, "kafka", KafkaBroker.shared().producerConfig()));
        return new Feed(
                "Kafka",
                body -> producer.send(new ProducerRecord<>(topic.name(), body)).get(),
                topic::uncommittedValues);
    }

    private Feed rabbitMq(Tenon tenon) throws Exception {
        RabbitMqServer broker = RabbitMqServer.shared();
        String exchange = broker.newExchange();
        String queue = broker.newQueue(exchange, "announced");
        broker.onChannel(channel -> channel.queueBind(queue, exchange, "later"));
        Channel channel = own(TenonRabbitMQConnection.open(tenon, "rabbitmq", broker.connectionFactory()))
                .createChannel();
        List<String> taken = new ArrayList<>();
        return new Feed("RabbitMQ", body -> channel.basicPublish(exchange, body, null, body.getBytes(UTF_8)), () -> {
            taken.addAll(broker.takeBodies(queue));
            return taken;
        });
    }

    private <T extends AutoCloseable> T own(T part) {
        owned.push(part);
        return part;
    }
}
