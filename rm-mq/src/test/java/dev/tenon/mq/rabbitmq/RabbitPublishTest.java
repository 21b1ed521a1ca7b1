package dev.tenon.mq.rabbitmq;

import static dev.tenon.mq.rabbitmq.RabbitFixture.KEY;
import static dev.tenon.mq.rabbitmq.RabbitFixture.bytes;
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
    private final RabbitFixture fixture = new RabbitFixture(RabbitMqServer.shared());

    @Test
    void everyFormOfPublishOnEveryKindOfChannelFollowsTheTransaction() throws Exception {
        Channel first = fixture.channel();
        Connection connection = first.getConnection();
        Channel numbered = connection.createChannel(77);
        Channel optional = connection.openChannel().orElseThrow();
        List<Boolean> written = new ArrayList<>();
        Action<Exception> publishes = () -> {
            first.basicPublish(fixture.exchange, KEY, null, bytes("a"));
            numbered.basicPublish(fixture.exchange, KEY, true, null, bytes("b"));
            optional.basicPublish(fixture.exchange, KEY, false, false, null, null);
            try (Channel inner = connection.createChannel()) {
                ByteBuffer buffer = ByteBuffer.wrap(bytes("-c")).position(1);
                inner.basicPublish(fixture.exchange, KEY, false, false, null, buffer, (ok, failure) -> written.add(ok));
                buffer.put(1, (byte) 'x');
            }
            assertThat(fixture.take()).isEmpty();
        };

        fixture.rollBack(publishes);
        fixture.commit(publishes);

        assertThat(fixture.take()).containsExactly("a", "b", "", "c");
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
        Channel channel = fixture.channel();
        channel.confirmSelect();
        channel.basicPublish(fixture.exchange, KEY, full, bytes("full"));
        channel.basicPublish(fixture.exchange, KEY, MessageProperties.TEXT_PLAIN, bytes("transient"));
        channel.waitForConfirmsOrDie();

        fixture.commit(() -> {
            channel.basicPublish(fixture.exchange, KEY, full, bytes("full"));
            channel.basicPublish(fixture.exchange, KEY, MessageProperties.TEXT_PLAIN, bytes("transient"));
            fixture.publish(channel, "bare");
        });

        List<BasicProperties> got = fixture.broker.take(fixture.queue).stream()
                .map(GetResponse::getProps)
                .toList();
        assertThat(got.get(2)).usingRecursiveComparison().isEqualTo(got.get(0));
        assertThat(got.get(2).getHeaders()).containsOnlyKeys(headers.keySet());
        assertThat(got).extracting(BasicProperties::getDeliveryMode).containsExactly(2, 1, 2, 2, 2);
        assertThat(got.get(1).getMessageId()).isNull();
        assertThat(UUID.fromString(got.get(3).getMessageId()))
                .isNotEqualTo(UUID.fromString(got.get(4).getMessageId()));
    }

    @Test
    void aBadMessageFailsAtTheSendAndRollsBackEvenIfCaught() throws Exception {
        Channel channel = fixture.channel();
        Map<String, Object> nested = Map.of();
        for (int depth = 0; depth < 40; depth++) {
            nested = Map.of("in", nested);
        }
        Map<String, Object> deep = nested;

        assertFails("no exchange 'missing'", () -> channel.basicPublish("missing", KEY, null, null));
        assertFails("no queue 'missing'", () -> channel.basicPublish("", "missing", null, null));
        assertFails("non-null", () -> channel.basicPublish(fixture.exchange, null, null, null));
        assertFails("255 bytes", () -> fixture.publish(channel, "é".repeat(128), ""));
        assertFails("above the limit", () -> channel.basicPublish(fixture.exchange, KEY, null, new byte[7 << 20]));
        assertFails("immediate", () -> channel.basicPublish(fixture.exchange, KEY, false, true, null, null));
        assertFails("user-id", with(channel, new BasicProperties.Builder().userId("other")));
        assertFails("expiration", with(channel, new BasicProperties.Builder().expiration("soon")));
        assertFails("too long", with(channel, new BasicProperties.Builder().type("t".repeat(256))));
        assertFails("nested", with(channel, new BasicProperties.Builder().headers(deep)));
        assertFails("one frame", withHeader(channel, "big", "x".repeat(140_000)));
        assertFails("nvalid value", withHeader(channel, "id", UUID.randomUUID()));
        assertFails("list of routing keys", withHeader(channel, "CC", "one"));
        assertFails("dead-letter", withHeader(channel, "x-delay", 5000));

        fixture.commit(() -> channel.basicPublish("", fixture.queue, null, bytes("good")));
        assertThat(fixture.take()).containsExactly("good");
    }

    @Test
    void requestsThatWaitAndDirectRepliesAreRefused() throws Exception {
        Channel channel = fixture.channel();
        String replies = channel.queueDeclare().getQueue();
        RpcClientParams toQueue =
                new RpcClientParams().exchange(fixture.exchange).routingKey(KEY).timeout(1000);
        RpcClient direct = new RpcClient(toQueue.channel(channel));
        RpcClient overAQueue = new RpcClient(toQueue.replyTo(replies));

        assertFails("NOT_SUPPORTED", () -> direct.stringCall("direct"));
        assertFails("NOT_SUPPORTED", () -> overAQueue.stringCall("queued"));
        assertFails("after the commit", () -> channel.basicPublish("", "amq.rabbitmq.reply-to.abc", null, null));

        // Another connection's exclusive queue cannot be looked at, but takes messages.
        fixture.commit(() -> channel.basicPublish("", replies, null, bytes("reply")));
        assertThat(fixture.take()).isEmpty();
    }

    @Test
    void aPublishOnWhatTheApplicationHasClosedFails() throws Exception {
        Channel closed = fixture.channel();
        Connection connection = closed.getConnection();
        Channel open = connection.createChannel();
        closed.close();
        assertFails("already closed", () -> fixture.publish(closed, "late"));
        connection.close();
        assertFails("connection is closed", () -> fixture.publish(open, "late"));
    }

    @Test
    void phaseTwoUsesTheAddressesThatWereGiven() throws Exception {
        ConnectionFactory factory = fixture.broker.connectionFactory();
        factory.setPort(Ports.free());
        List<Address> addresses = List.of(new Address(Ports.HOST, fixture.broker.port()));
        for (Connection connection : List.of(
                TenonRabbitMQConnection.open(fixture.tenon, fixture.resource, factory, addresses),
                TenonRabbitMQConnection.open(fixture.tenon, fixture.resource + "2", factory, () -> addresses))) {
            try (connection) {
                fixture.commit(() -> fixture.publish(connection.createChannel(), "found"));
            }
        }
        assertThat(fixture.take()).containsExactly("found", "found");
    }

    private Action<Exception> withHeader(Channel channel, String name, Object value) {
        return with(channel, new BasicProperties.Builder().headers(Map.of(name, value)));
    }

    private Action<Exception> with(Channel channel, BasicProperties.Builder properties) {
        return () -> channel.basicPublish(fixture.exchange, KEY, properties.build(), null);
    }

    private void assertFails(String reason, Action<Exception> publish) {
        assertThatThrownBy(() ->
                        fixture.tenon.run(() -> assertThatThrownBy(publish::run).hasMessageContaining(reason)))
                .isInstanceOf(RolledBackException.class);
    }
}
