package dev.tenon.mq.rabbitmq;

import static dev.tenon.mq.rabbitmq.RabbitRig.KEY;
import static dev.tenon.mq.rabbitmq.RabbitRig.bytes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.Address;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Connection;
import com.rabbitmq.client.ConnectionFactory;
import com.rabbitmq.client.GetResponse;
import com.rabbitmq.client.MessageProperties;
import com.rabbitmq.client.Recoverable;
import com.rabbitmq.client.RpcClient;
import com.rabbitmq.client.RpcClientParams;
import dev.tenon.client.Action;
import dev.tenon.client.RolledBackException;
import dev.tenon.testkit.Ports;
import dev.tenon.testkit.rabbitmq.RabbitMqServer;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Date;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** What a publish does in a global transaction, and what it refuses. */
class RabbitPublishTest {
    @AutoClose
    private final RabbitRig rig = new RabbitRig(RabbitMqServer.shared());

    @Test
    void everyFormOfPublishOnEveryKindOfChannelFollowsTheTransaction() throws Exception {
        Channel first = rig.channel();
        Connection connection = first.getConnection();
        Channel numbered = connection.createChannel(77);
        Channel optional = connection.openChannel().orElseThrow();
        List<Boolean> written = new ArrayList<>();
        Action<Exception> publishes = () -> {
            first.basicPublish(rig.exchange, KEY, null, bytes("a"));
            numbered.basicPublish(rig.exchange, KEY, true, null, bytes("b"));
            optional.basicPublish(rig.exchange, KEY, false, false, null, null);
            try (Channel inner = connection.createChannel()) {
                ByteBuffer buffer = ByteBuffer.wrap(bytes("-c")).position(1);
                inner.basicPublish(rig.exchange, KEY, false, false, null, buffer, (ok, failure) -> written.add(ok));
                buffer.put(1, (byte) 'x');
            }
            assertThat(rig.take()).isEmpty();
        };

        rig.rollBack(publishes);
        rig.commit(publishes);

        assertThat(rig.take()).containsExactly("a", "b", "", "c");
        assertThat(written).containsExactly(true, true);
        assertThat(numbered.getChannelNumber()).isEqualTo(77);
        assertThat(connection).isInstanceOf(Recoverable.class);
        assertThat(first).isInstanceOf(Recoverable.class);
    }

    @Test
    void arrivesAsAPlainPublishDoesButPersistentAndWithAnId() throws Exception {
        Date time = Date.from(Instant.ofEpochSecond(1_700_000_000));
        Map<String, Object> headers = new HashMap<>(Map.of(
                "text",
                "naïve ✓",
                "numbers",
                List.of((byte) -1, (short) 2, 3, 4L, 5.5f, 6.5, new BigDecimal("-12.345")),
                "flag",
                true,
                "time",
                time,
                "bytes",
                new byte[] {0, -1},
                "array",
                new Object[] {"x", null},
                "table",
                Map.of("inner", Map.of("deep", 1))));
        headers.put("nothing", null);
        BasicProperties full = new BasicProperties(
                "text/plain",
                "gzip",
                headers,
                2,
                4,
                "cid",
                "replies",
                "600000",
                "own",
                time,
                "t",
                "guest",
                "app",
                null);
        Channel channel = rig.channel();
        channel.confirmSelect();
        channel.basicPublish(rig.exchange, KEY, full, bytes("full"));
        channel.basicPublish(rig.exchange, KEY, MessageProperties.TEXT_PLAIN, bytes("transient"));
        channel.waitForConfirmsOrDie();

        rig.commit(() -> {
            channel.basicPublish(rig.exchange, KEY, full, bytes("full"));
            channel.basicPublish(rig.exchange, KEY, MessageProperties.TEXT_PLAIN, bytes("transient"));
            rig.publish(channel, "bare");
        });

        List<BasicProperties> got =
                rig.broker.take(rig.queue).stream().map(GetResponse::getProps).toList();
        assertThat(got.get(2)).usingRecursiveComparison().isEqualTo(got.get(0));
        assertThat(got.get(2).getHeaders()).containsOnlyKeys(headers.keySet());
        assertThat(got).extracting(BasicProperties::getDeliveryMode).containsExactly(2, 1, 2, 2, 2);
        assertThat(got.get(1).getMessageId()).isNull();
        assertThat(UUID.fromString(got.get(3).getMessageId()))
                .isNotEqualTo(UUID.fromString(got.get(4).getMessageId()));
    }

    @Test
    void aBadMessageFailsAtTheSendAndRollsBackEvenIfCaught() throws Exception {
        Channel channel = rig.channel();
        Map<String, Object> nested = Map.of();
        for (int depth = 0; depth < 40; depth++) {
            nested = Map.of("in", nested);
        }
        Map<String, Object> deep = nested;

        assertFails("no exchange 'missing'", () -> channel.basicPublish("missing", KEY, null, null));
        assertFails("no queue 'missing'", () -> channel.basicPublish("", "missing", null, null));
        assertFails("non-null", () -> channel.basicPublish(rig.exchange, null, null, null));
        assertFails("255 bytes", () -> rig.publish(channel, "é".repeat(128), ""));
        assertFails("above the limit", () -> channel.basicPublish(rig.exchange, KEY, null, new byte[7 << 20]));
        assertFails("immediate", () -> channel.basicPublish(rig.exchange, KEY, false, true, null, null));
        assertFails("user-id", with(channel, new BasicProperties.Builder().userId("other")));
        assertFails("expiration", with(channel, new BasicProperties.Builder().expiration("soon")));
        assertFails("too long", with(channel, new BasicProperties.Builder().type("t".repeat(256))));
        assertFails("nested", with(channel, new BasicProperties.Builder().headers(deep)));
        assertFails("one frame", withHeader(channel, "big", "x".repeat(140_000)));
        assertFails("nvalid value", withHeader(channel, "id", UUID.randomUUID()));
        assertFails("list of routing keys", withHeader(channel, "CC", "one"));
        assertFails("dead-letter", withHeader(channel, "x-delay", 5000));

        rig.commit(() -> channel.basicPublish("", rig.queue, null, bytes("good")));
        assertThat(rig.take()).containsExactly("good");
    }

    @Test
    void requestsThatWaitAndDirectRepliesAreRefused() throws Exception {
        Channel channel = rig.channel();
        String replies = channel.queueDeclare().getQueue();
        RpcClientParams toQueue =
                new RpcClientParams().exchange(rig.exchange).routingKey(KEY).timeout(1000);
        RpcClient direct = new RpcClient(toQueue.channel(channel));
        RpcClient overAQueue = new RpcClient(toQueue.replyTo(replies));

        assertFails("NOT_SUPPORTED", () -> direct.stringCall("direct"));
        assertFails("NOT_SUPPORTED", () -> overAQueue.stringCall("queued"));
        assertFails("after the commit", () -> channel.basicPublish("", "amq.rabbitmq.reply-to.abc", null, null));

        // Another connection's exclusive queue cannot be looked at, but takes messages.
        rig.commit(() -> channel.basicPublish("", replies, null, bytes("reply")));
        assertThat(rig.take()).isEmpty();
    }

    @Test
    void aPublishOnWhatTheApplicationHasClosedFails() throws Exception {
        Channel closed = rig.channel();
        Connection connection = closed.getConnection();
        Channel open = connection.createChannel();
        closed.close();
        assertFails("already closed", () -> rig.publish(closed, "late"));
        connection.close();
        assertFails("connection is closed", () -> rig.publish(open, "late"));
    }

    @Test
    void phaseTwoUsesTheAddressesThatWereGiven() throws Exception {
        ConnectionFactory factory = rig.broker.connectionFactory();
        factory.setPort(Ports.free());
        List<Address> addresses = List.of(new Address(Ports.HOST, rig.broker.port()));
        for (Connection connection : List.of(
                TenonRabbitMQConnection.open(rig.tenon, rig.resource, factory, addresses),
                TenonRabbitMQConnection.open(rig.tenon, rig.resource + "2", factory, () -> addresses))) {
            try (connection) {
                rig.commit(() -> rig.publish(connection.createChannel(), "found"));
            }
        }
        assertThat(rig.take()).containsExactly("found", "found");
    }

    private Action<Exception> withHeader(Channel channel, String name, Object value) {
        return with(channel, new BasicProperties.Builder().headers(Map.of(name, value)));
    }

    private Action<Exception> with(Channel channel, BasicProperties.Builder properties) {
        return () -> channel.basicPublish(rig.exchange, KEY, properties.build(), null);
    }

    private void assertFails(String reason, Action<Exception> publish) {
        assertThatThrownBy(() ->
                        rig.tenon.run(() -> assertThatThrownBy(publish::run).hasMessageContaining(reason)))
                .isInstanceOf(RolledBackException.class);
    }
}
