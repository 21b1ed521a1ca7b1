package dev.tenon.mq.rabbitmq;

import static dev.tenon.mq.rabbitmq.RabbitFixture.KEY;
import static dev.tenon.mq.rabbitmq.RabbitFixture.bytes;
import static dev.tenon.mq.rabbitmq.RabbitFixture.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Connection;
import com.rabbitmq.client.ConnectionFactory;
import com.rabbitmq.client.GetResponse;
import dev.tenon.client.Xid;
import dev.tenon.testkit.Relay;
import dev.tenon.testkit.rabbitmq.RabbitMqServer;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A broker that dies, freezes, blocks or refuses. */
@Tag("slow")
class RabbitOutageTest {
    private static final int MAX_MESSAGE_BYTES = 5_500_000;

    private static RabbitMqServer broker;

    @AutoClose
    private final RabbitFixture fixture = new RabbitFixture(broker);

    @BeforeAll
    static void start() {
        broker = RabbitMqServer.start("max_message_size = " + MAX_MESSAGE_BYTES);
    }

    @AfterAll
    static void stop() {
        if (broker != null) {
            broker.close();
        }
    }

    @Test
    void commitsWhileTheBrokerIsDownForAnExchangeThatWasValid() throws Exception {
        String unused = broker.newExchange();
        String quorum = broker.newQueue(fixture.exchange, KEY, Map.of("x-queue-type", "quorum"));
        broker.saveDeclarations();
        Channel channel = fixture.channel();
        Connection connection = channel.getConnection();
        channel.confirmSelect();
        fixture.commit(() -> fixture.publish(channel, "before"));

        broker.kill();
        Xid xid;
        try {
            eventually().until(() -> !connection.isOpen());
            fixture.rollBack(() -> assertThatThrownBy(() -> channel.basicPublish(unused, KEY, null, null))
                    .isInstanceOf(IOException.class)
                    .hasMessageContaining("Cannot connect"));
            xid = fixture.decide(() -> {
                fixture.publish(channel, "old channel");
                channel.waitForConfirmsOrDie();
                try (Channel created = connection.createChannel()) {
                    created.txSelect();
                    fixture.publish(created, "new channel");
                    created.txCommit();
                }
            });
            fixture.awaitShown(xid, fixture.exchange, "Cannot connect");
        } finally {
            broker.restart();
        }

        fixture.awaitDone(xid);
        eventually().ignoreExceptions().until(() -> channel.messageCount(fixture.queue) == 3);
        assertThat(fixture.take()).containsExactly("before", "old channel", "new channel");
        assertThat(broker.takeBodies(quorum)).containsExactly("before", "old channel", "new channel");
    }

    @Test
    void commitsWhileTheBrokerIsFrozenAndDeliversOnce() throws Exception {
        Connection connection = fixture.channel().getConnection();
        fixture.commit(() -> fixture.publish(connection.createChannel(), "before"));

        broker.pause();
        Xid xid;
        try {
            Xid first = fixture.decide(() -> fixture.publish(connection.createChannel(), "first"));
            fixture.awaitShown(first, fixture.exchange, "not confirmed");
            xid = fixture.decide(() -> fixture.publish(connection.createChannel(), "second"));
        } finally {
            broker.resume();
        }

        fixture.awaitDone(xid);
        assertThat(fixture.take()).containsExactly("before", "first", "second");
    }

    @Test
    void anAlarmIsNamedAndStopsNeitherCommitsNorChecks() throws Exception {
        String fresh = broker.newExchange();
        broker.onChannel(admin -> admin.queueBind(fixture.queue, fresh, KEY));
        Channel channel = fixture.channel();

        broker.control("set_vm_memory_high_watermark", "0");
        List<Xid> xids = new ArrayList<>();
        try {
            // More than the socket takes, so the write itself blocks.
            xids.add(fixture.decide(() -> channel.basicPublish(fixture.exchange, KEY, null, new byte[5 << 20])));
            fixture.awaitShown(xids.get(0), fixture.exchange, "blocks publishers: low on memory");
            xids.add(fixture.decide(() -> channel.basicPublish(fresh, KEY, null, bytes("fresh"))));
            fixture.awaitShown(xids.get(1), fresh, "low on memory");
        } finally {
            broker.control("set_vm_memory_high_watermark", "0.4");
        }

        xids.forEach(fixture::awaitDone);
        assertThat(broker.take(fixture.queue))
                .extracting(message -> message.getBody().length)
                .containsExactlyInAnyOrder(5 << 20, 5);
    }

    @Test
    void aLostConfirmRepeatsTheMessageUnderTheSameIdAndInOrder() throws Exception {
        try (Relay relay = Relay.to(broker.port())) {
            ConnectionFactory factory = broker.connectionFactory();
            factory.setPort(relay.port());
            Channel channel = fixture.connect(fixture.tenon, factory).createChannel();
            fixture.commit(() -> fixture.publish(channel, "warm"));
            assertThat(fixture.take()).containsExactly("warm");

            relay.drop(Relay.Direction.TO_CLIENT);
            Xid xid = fixture.decide(() -> {
                fixture.publish(channel, "repeated");
                fixture.publish(channel, "behind");
            });
            eventually().until(() -> broker.onChannel(admin -> admin.messageCount(fixture.queue)) == 1);
            relay.cut();
            relay.heal();

            fixture.awaitDone(xid);
        }
        List<GetResponse> arrived = broker.take(fixture.queue);
        assertThat(arrived)
                .extracting(message -> new String(message.getBody(), UTF_8))
                .containsExactly("repeated", "repeated", "behind");
        assertThat(arrived.get(1).getProps().getMessageId())
                .isEqualTo(arrived.get(0).getProps().getMessageId());
    }

    @Test
    void whatOnlyTheBrokerCanRefuseParksAndLeavesOtherLanesAlone() throws Exception {
        String forbidden = broker.newExchange();
        broker.newQueue(fixture.exchange, "big");
        broker.control("add_user", "writer", "writer");
        broker.control("set_permissions", "writer", "^$", "^" + fixture.exchange + "$", "^$");
        ConnectionFactory factory = broker.connectionFactory();
        factory.setUsername("writer");
        factory.setPassword("writer");
        Channel channel = fixture.connect(fixture.tenon, factory).createChannel();

        Xid tooBig = fixture.decide(
                () -> channel.basicPublish(fixture.exchange, "big", null, new byte[MAX_MESSAGE_BYTES + 1]));
        Xid refused = fixture.decide(() -> channel.basicPublish(forbidden, KEY, null, null));
        fixture.commit(() -> fixture.publish(channel, "beside"));

        assertThat(fixture.awaitParking(tooBig).getReason()).contains("larger than");
        assertThat(fixture.awaitParking(refused).getReason()).contains("ACCESS_REFUSED");
        assertThat(fixture.take()).containsExactly("beside");
    }
}
