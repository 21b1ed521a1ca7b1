package dev.tenon.bench.load;

import dev.tenon.jdbc.TenonDataSource;
import dev.tenon.mq.kafka.TenonKafkaProducer;
import dev.tenon.mq.rocketmq.TenonRocketMQProducer;
import java.sql.SQLException;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Future;
import javax.sql.DataSource;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.DefaultMQProducer;

/** A plain insert and a plain send in one global transaction. */
final class TenonShop implements Shop {
    private final TenonCoordination coordination;
    private final TenonDataSource orders;
    private final boolean spans;
    private final Sender sender;

    private interface Sender {
        void send(Order order) throws Exception;
    }

    private TenonShop(Fixture fixture, TenonCoordination coordination, DataSource pool, Sender sender) {
        spans = fixture.has(Setting.SPANNING);
        this.coordination = coordination;
        this.orders = coordination.wrap("orders", pool);
        this.sender = sender;
    }

    static Shop onRocketMq(Fixture fixture, DataSource pool) throws MQClientException {
        TenonCoordination coordination = new TenonCoordination(fixture);
        String name = fixture.ownName("events");
        DefaultMQProducer producer = Shop.started(fixture, new TenonRocketMQProducer(coordination.tenon(), name, name));
        String topic = fixture.text(Setting.TOPIC);
        return new TenonShop(fixture, coordination, pool, order -> producer.send(order.message(topic)));
    }

    static Shop onKafka(Fixture fixture, DataSource pool) {
        TenonCoordination coordination = new TenonCoordination(fixture);
        Producer<byte[], byte[]> producer = new TenonKafkaProducer<>(
                coordination.tenon(),
                fixture.ownName("events"),
                Map.of("bootstrap.servers", fixture.text(Setting.BROKER)),
                new ByteArraySerializer(),
                new ByteArraySerializer());
        fixture.own(producer);
        String topic = fixture.text(Setting.TOPIC);
        return new TenonShop(fixture, coordination, pool, order -> {
            // A send that fails makes the commit throw.
            Future<?> unused = producer.send(new ProducerRecord<>(topic, order.body()));
        });
    }

    @Override
    public void place(Order order) throws Exception {
        if (spans) {
            orders.runSpanning(connection -> {
                Jdbc.update(connection, Order.INSERT, order.id(), 1);
                sender.send(order);
            });
        } else {
            coordination.run(() -> {
                Jdbc.update(orders, Order.INSERT, order.id(), 1);
                sender.send(order);
            });
        }
    }

    @Override
    public long unfinished() {
        return coordination.unfinished();
    }

    @Override
    public Optional<String> audit() throws SQLException {
        return coordination.audit();
    }
}
