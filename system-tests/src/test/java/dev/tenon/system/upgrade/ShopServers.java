package dev.tenon.system.upgrade;

import dev.tenon.testkit.Database;
import dev.tenon.testkit.DatabaseServer;
import dev.tenon.testkit.Engine;
import dev.tenon.testkit.kafka.KafkaBroker;
import dev.tenon.testkit.rocketmq.RocketMqAdmin;
import dev.tenon.testkit.rocketmq.RocketMqServer;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.rocketmq.common.message.MessageClientIDSetter;

/** The database server and the brokers behind the {@link Shop}s. They are not shared, as the samples fix their names. */
final class ShopServers implements AutoCloseable {
    /** The stored coordinators have bound their Kafka resources to it. */
    private static final String KAFKA_CLUSTER_ID = "dGVub24tdXBncmFkZS0wMQ";

    final KafkaBroker kafka;
    final RocketMqServer rocketMq;
    private final DatabaseServer server = Engine.MARIADB.start(Engine.Durability.OFF);
    private final Database anyDatabase = server.createDatabase();

    ShopServers() {
        CompletableFuture<KafkaBroker> starting =
                CompletableFuture.supplyAsync(() -> KafkaBroker.startAs(KAFKA_CLUSTER_ID));
        rocketMq = RocketMqServer.start();
        kafka = starting.join();
    }

    String url(String shop) {
        return anyDatabase.url().replace(anyDatabase.name(), shop);
    }

    Database database(String shop) {
        return anyDatabase.at(url(shop));
    }

    /** Its topics, and a database with no tables. */
    void makeRoomFor(String shop) {
        anyDatabase.execute("CREATE DATABASE " + shop);
        for (String topic : topics(shop)) {
            rocketMq.admin().createTopic(topic, 1);
            kafka.createTopic(topic, 1, Map.of());
        }
    }

    void createShop(String shop) {
        makeRoomFor(shop);
        database(shop).execute(Shop.TABLES);
    }

    /** The work that took effect, once for each time. RocketMQ may repeat a message under the same id. */
    List<String> effects(String shop, Mode mode) {
        Stream<String> work = switch (mode) {
            case KAFKA -> topics(shop).stream().flatMap(topic -> kafka.topic(topic, 1).values().stream());
            case ROCKETMQ ->
                topics(shop).stream()
                        .flatMap(topic -> rocketMq.delivered(topic).stream())
                        .map(message ->
                                Map.entry(MessageClientIDSetter.getUniqID(message), RocketMqAdmin.text(message)))
                        .distinct()
                        .map(Map.Entry::getValue);
            case UNDO_LOG, XA, TCC, SAGA ->
                database(shop).rows("SELECT work FROM effect WHERE mode = '" + mode + "'").stream()
                        .map(row -> Objects.requireNonNull(row.get(0)));
        };
        return work.toList();
    }

    private static List<String> topics(String shop) {
        return List.of(Shop.topic(shop, false), Shop.topic(shop, true));
    }

    @Override
    public void close() {
        server.close();
        rocketMq.close();
        kafka.close();
    }
}
