package dev.tenon.system.upgrade;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.zaxxer.hikari.HikariDataSource;
import dev.tenon.client.Tenon;
import dev.tenon.jdbc.TenonDataSource;
import dev.tenon.jdbc.TenonXADataSource;
import dev.tenon.mq.kafka.TenonKafkaProducer;
import dev.tenon.mq.rocketmq.TenonRocketMQProducer;
import dev.tenon.tcc.NeedsOperatorException;
import dev.tenon.tcc.TccAction;
import dev.tenon.tcc.TccBranch;
import dev.tenon.tcc.TenonTcc;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import javax.sql.DataSource;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.common.message.Message;

/**
 * A resource of every mode and broker, all named after one database. It runs on every release, so it uses only the
 * first release's public classes. The stored samples depend on its tables, names and arguments.
 */
final class Shop implements AutoCloseable {
    /** No key stops an effect from happening twice: that is for the test to find. */
    static final List<String> TABLES = List.of(
            "CREATE TABLE effect (id CHAR(36) PRIMARY KEY, mode VARCHAR(20), work VARCHAR(100), remark VARCHAR(100))",
            "CREATE TABLE reservation (work VARCHAR(100) PRIMARY KEY)",
            "CREATE TABLE obstacle (work VARCHAR(100) PRIMARY KEY)");

    /** Work with this in its name sends to a topic of its own, which can be spoilt without holding back the rest. */
    static final String PARKED = "parked";

    /** The argument of the TCC and saga steps. */
    record Posting(String id, String work) {}

    private final String name;
    private final HikariDataSource pool = new HikariDataSource();
    private final TenonDataSource undoLog;
    private final TenonXADataSource xa;
    private final TenonTcc actions;
    private final TccAction<Posting> tcc;
    private final TccAction<Posting> saga;
    private final TenonRocketMQProducer rocketMq;
    private final TenonKafkaProducer<String, String> kafka;

    Shop(Tenon tenon, String name, String url, String nameServer, String kafkaAddress) throws MQClientException {
        this.name = name;
        pool.setJdbcUrl(url);
        pool.setMaximumPoolSize(12);
        pool.setMinimumIdle(0);
        undoLog = TenonDataSource.wrap(tenon, name + "-undo", pool);
        xa = TenonXADataSource.wrap(tenon, name + "-xa", pool);
        actions = TenonTcc.open(tenon, name + "-tcc", pool);
        tcc = actions.action("reserve", Posting.class)
                .onConfirm((branch, posting) -> {
                    release(branch, posting);
                    post(branch.connection(), Mode.TCC, posting);
                })
                .onCancel(Shop::release)
                .define();
        saga = actions.action("post", Posting.class)
                .compensateWith((branch, posting) -> {
                    parkAtObstacle(branch, posting);
                    update(branch.connection(), "DELETE FROM effect WHERE id = ?", posting.id());
                })
                .define();
        rocketMq = new TenonRocketMQProducer(tenon, name + "-rocketmq", "upgrade-" + name);
        rocketMq.setNamesrvAddr(nameServer);
        rocketMq.setSendMsgTimeout(30_000);
        rocketMq.setMqClientApiTimeout(30_000);
        rocketMq.start();
        kafka = new TenonKafkaProducer<>(
                tenon,
                name + "-kafka",
                Map.of("bootstrap.servers", kafkaAddress),
                new StringSerializer(),
                new StringSerializer());
    }

    static String topic(String shop, boolean parked) {
        return "upgrade-" + shop + (parked ? "-" + PARKED : "");
    }

    /** In the thread's global transaction. */
    void record(Mode mode, String work) throws Exception {
        Posting posting = new Posting(UUID.randomUUID().toString(), work);
        String topic = topic(name, work.contains(PARKED));
        switch (mode) {
            case UNDO_LOG -> post(undoLog, mode, posting);
            case XA -> post(xa, mode, posting);
            case TCC ->
                tcc.run(
                        posting,
                        (branch, unused) -> update(branch.connection(), "INSERT INTO reservation VALUES (?)", work));
            case SAGA -> saga.run(posting, (branch, unused) -> post(branch.connection(), mode, posting));
            case ROCKETMQ -> rocketMq.send(new Message(topic, work.getBytes(UTF_8)));
            case KAFKA -> kafka.send(new ProducerRecord<>(topic, work)).get();
        }
    }

    @Override
    public void close() {
        kafka.close();
        rocketMq.shutdown();
        actions.close();
        xa.close();
        undoLog.close();
        pool.close();
    }

    private static void release(TccBranch branch, Posting posting) throws SQLException {
        parkAtObstacle(branch, posting);
        update(branch.connection(), "DELETE FROM reservation WHERE work = ?", posting.work());
    }

    private static void parkAtObstacle(TccBranch branch, Posting posting) throws SQLException {
        try (PreparedStatement query = branch.connection().prepareStatement("SELECT 1 FROM obstacle WHERE work = ?")) {
            query.setString(1, posting.work());
            if (query.executeQuery().next()) {
                throw new NeedsOperatorException("there is an obstacle.");
            }
        }
    }

    private static void post(DataSource database, Mode mode, Posting posting) throws SQLException {
        try (Connection connection = database.getConnection()) {
            post(connection, mode, posting);
        }
    }

    private static void post(Connection connection, Mode mode, Posting posting) throws SQLException {
        update(
                connection,
                "INSERT INTO effect (id, mode, work) VALUES (?, ?, ?)",
                posting.id(),
                mode.name(),
                posting.work());
    }

    private static void update(Connection connection, String sql, String... values) throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            for (int i = 0; i < values.length; i++) {
                statement.setString(i + 1, values[i]);
            }
            statement.executeUpdate();
        }
    }
}
