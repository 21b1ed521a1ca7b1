package dev.tenon.bench.load;

import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.util.Optional;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.message.Message;

/** One way to store an order and announce it, so that both happen or neither does. */
interface Shop {
    void place(Order order) throws Exception;

    /** How many orders the shop still has work for after {@link #place}, apart from their consumption. */
    default long unfinished() throws SQLException {
        return 0;
    }

    /** What is left behind, once nothing is unfinished. */
    default Optional<String> audit() throws SQLException {
        return Optional.empty();
    }

    /** Its message carries the time at which it began, for the consumer in the same JVM. */
    record Order(long id, long beganNanos) {
        static final String INSERT = "INSERT INTO orders (id, quantity) VALUES (?, ?)";
        private static final int BODY_BYTES = 128;

        static Order from(byte[] body) {
            ByteBuffer fields = ByteBuffer.wrap(body);
            return new Order(fields.getLong(), fields.getLong());
        }

        byte[] body() {
            return ByteBuffer.allocate(BODY_BYTES)
                    .putLong(id)
                    .putLong(beganNanos)
                    .array();
        }

        Message message(String topic) {
            return new Message(topic, body());
        }
    }

    static <P extends DefaultMQProducer> P started(Fixture fixture, P producer) throws MQClientException {
        producer.setNamesrvAddr(fixture.text(Setting.BROKER));
        producer.start();
        fixture.own(producer::shutdown);
        return producer;
    }
}
