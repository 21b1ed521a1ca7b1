package dev.tenon.mq.rabbitmq;

import static dev.tenon.mq.rabbitmq.RabbitRig.KEY;
import static dev.tenon.mq.rabbitmq.RabbitRig.bytes;
import static dev.tenon.mq.rabbitmq.RabbitRig.eventually;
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
    private final RabbitRig rig = new RabbitRig(broker);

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
    void m5CommitsWhileTheBrokerIsDownForAnExchangeThatWasValid() throws Exception {
        String unused = broker.newExchange();
        String quorum = broker.newQueue(rig.exchange, KEY, Map.of("x-queue-type", "quorum"));
        broker.saveDeclarations();
        Channel channel = rig.channel();
        Connection connection = channel.getConnection();
        channel.confirmSelect();
        rig.commit(() -> rig.publish(channel, "before"));

        broker.kill();
        Xid xid;
        try {
            eventually().until(() -> !connection.isOpen());
            rig.rollBack(() -> assertThatThrownBy(() -> channel.basicPublish(unused, KEY, null, null))
                    .isInstanceOf(IOException.class)
                    .hasMessageContaining("Cannot connect"));
            xid = rig.decide(() -> {
                rig.publish(channel, "old channel");
                channel.waitForConfirmsOrDie();
                try (Channel created = connection.createChannel()) {
                    created.txSelect();
                    rig.publish(created, "new channel");
                    created.txCommit();
                }
            });
            rig.awaitShown(xid, rig.exchange, "Cannot connect");
        } finally {
            broker.restart();
        }

        rig.awaitDone(xid);
        eventually().ignoreExceptions().until(() -> channel.messageCount(rig.queue) == 3);
        assertThat(rig.take()).containsExactly("before", "old channel", "new channel");
        assertThat(broker.takeBodies(quorum)).containsExactly("before", "old channel", "new channel");
    }

    @Test
    void m5CommitsWhileTheBrokerIsFrozenAndDeliversOnce() throws Exception {
        Connection connection = rig.channel().getConnection();
        rig.commit(() -> rig.publish(connection.createChannel(), "before"));

        broker.pause();
        Xid xid;
        try {
            Xid first = rig.decide(() -> rig.publish(connection.createChannel(), "first"));
            rig.awaitShown(first, rig.exchange, "not confirmed");
            xid = rig.decide(() -> rig.publish(connection.createChannel(), "second"));
        } finally {
            broker.resume();
        }

        rig.awaitDone(xid);
        assertThat(rig.take()).containsExactly("before", "first", "second");
    }

    @Test
    void anAlarmIsNamedAndStopsNeitherCommitsNorChecks() throws Exception {
        String fresh = broker.newExchange();
        broker.onChannel(admin -> admin.queueBind(rig.queue, fresh, KEY));
        Channel channel = rig.channel();

        broker.control("set_vm_memory_high_watermark", "0");
        List<Xid> xids = new ArrayList<>();
        try {
            // More than the socket takes, so the write itself blocks.
            xids.add(rig.decide(() -> channel.basicPublish(rig.exchange, KEY, null, new byte[5 << 20])));
            rig.awaitShown(xids.get(0), rig.exchange, "blocks publishers: low on memory");
            xids.add(rig.decide(() -> channel.basicPublish(fresh, KEY, null, bytes("fresh"))));
            rig.awaitShown(xids.get(1), fresh, "low on memory");
        } finally {
            broker.control("set_vm_memory_high_watermark", "0.4");
        }

        xids.forEach(rig::awaitDone);
        assertThat(broker.take(rig.queue))
                .extracting(message -> message.getBody().length)
                .containsExactlyInAnyOrder(5 << 20, 5);
    }

    @Test
    void aLostConfirmRepeatsTheMessageUnderTheSameIdAndInOrder() throws Exception {
        try (Relay relay = Relay.to(broker.port())) {
            ConnectionFactory factory = broker.connectionFactory();
            factory.setPort(relay.port());
            Channel channel = rig.connect(rig.tenon, factory).createChannel();
            rig.commit(() -> rig.publish(channel, "warm"));
            assertThat(rig.take()).containsExactly("warm");

            relay.drop(Relay.Direction.TO_CLIENT);
            Xid xid = rig.decide(() -> {
                rig.publish(channel, "repeated");
                rig.publish(channel, "behind");
            });
            eventually().until(() -> broker.onChannel(admin -> admin.messageCount(rig.queue)) == 1);
            relay.cut();
            relay.heal();

            rig.awaitDone(xid);
        }
        List<GetResponse> arrived = broker.take(rig.queue);
        assertThat(arrived)
                .extracting(message -> new String(message.getBody(), UTF_8))
                .containsExactly("repeated", "repeated", "behind");
        assertThat(arrived.get(1).getProps().getMessageId())
                .isEqualTo(arrived.get(0).getProps().getMessageId());
    }

    @Test
    void whatOnlyTheBrokerCanRefuseParksAndLeavesOtherLanesAlone() throws Exception {
        String forbidden = broker.newExchange();
        broker.newQueue(rig.exchange, "big");
        broker.control("add_user", "writer", "writer");
        broker.control("set_permissions", "writer", "^$", "^" + rig.exchange + "$", "^$");
        ConnectionFactory factory = broker.connectionFactory();
        factory.setUsername("writer");
        factory.setPassword("writer");
        Channel channel = rig.connect(rig.tenon, factory).createChannel();

        Xid tooBig = rig.decide(() -> channel.basicPublish(rig.exchange, "big", null, new byte[MAX_MESSAGE_BYTES + 1]));
        Xid refused = rig.decide(() -> channel.basicPublish(forbidden, KEY, null, null));
        rig.commit(() -> rig.publish(channel, "beside"));

        assertThat(rig.awaitParking(tooBig).getReason()).contains("larger than");
        assertThat(rig.awaitParking(refused).getReason()).contains("ACCESS_REFUSED");
        assertThat(rig.take()).containsExactly("beside");
    }
}
