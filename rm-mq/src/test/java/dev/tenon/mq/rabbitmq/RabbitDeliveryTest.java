package dev.tenon.mq.rabbitmq;

import static dev.tenon.mq.rabbitmq.RabbitRig.KEY;
import static dev.tenon.mq.rabbitmq.RabbitRig.bytes;
import static dev.tenon.mq.rabbitmq.RabbitRig.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.Channel;
import dev.tenon.client.Tenon;
import dev.tenon.client.Xid;
import dev.tenon.proto.internal.Wire;
import dev.tenon.testkit.rabbitmq.RabbitMqServer;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Phase two on a healthy broker: order, and messages that it returns or rejects. */
class RabbitDeliveryTest {
    private static final Map<String, Object> ROOM_FOR_TEN_BYTES =
            Map.of("x-max-length-bytes", 10, "x-overflow", "reject-publish");

    @AutoClose
    private final RabbitRig rig = new RabbitRig(RabbitMqServer.shared());

    @Test
    void m1AMessageWhoseProducerDiesBeforeTheCommitIsNeverDelivered() throws Exception {
        Channel survivor = rig.channel();
        Tenon dying = rig.newInstance();
        Channel channel = rig.connect(dying, rig.broker.connectionFactory()).createChannel();
        assertThatThrownBy(() -> dying.run(() -> {
            rig.publish(channel, "orphan");
            dying.close();
        }));

        rig.commit(() -> rig.publish(survivor, "later"));
        assertThat(rig.take()).containsExactly("later");
    }

    @Test
    void m2IsDeliveredWhenAProducerReturns() throws Exception {
        Channel channel = rig.channel();
        Xid xid = rig.decide(() -> {
            rig.publish(channel, "waiting");
            channel.getConnection().close();
        });
        assertThat(rig.take()).isEmpty();

        rig.connect(rig.newInstance(), rig.broker.connectionFactory());

        rig.awaitDone(xid);
        assertThat(rig.take()).containsExactly("waiting");
    }

    @Test
    void m8TransactionsOnDifferentInstancesArriveInTheOrderOfTheirDecisions() throws Exception {
        List<Tenon> instances = List.of(rig.tenon, rig.newInstance());
        List<Channel> channels = List.of(
                rig.channel(),
                rig.connect(instances.get(1), rig.broker.connectionFactory()).createChannel());
        List<String> sent = new ArrayList<>();
        Xid last = null;
        for (int i = 0; i < 40; i++) {
            Channel channel = channels.get(i % 2);
            last = rig.decide(instances.get(i % 2), () -> {
                for (int part = 0; part < 2; part++) {
                    sent.add("message " + sent.size());
                    rig.publish(channel, sent.get(sent.size() - 1));
                }
            });
        }
        rig.awaitDone(last);
        assertThat(rig.take()).isEqualTo(sent);
    }

    @Test
    void m9APlainPublishDoesNotOvertakeACommittedMessage() throws Exception {
        Channel channel = rig.channel();
        channel.confirmSelect();
        List<String> sent = new ArrayList<>();
        for (int i = 0; i < 25; i++) {
            String committed = "committed " + i;
            rig.decide(() -> rig.publish(channel, committed));
            rig.publish(channel, "plain " + i);
            channel.waitForConfirmsOrDie();
            sent.addAll(List.of(committed, "plain " + i));
        }
        assertThat(rig.take()).isEqualTo(sent);
    }

    @Test
    void m8AReturnedMessageParksAndHoldsBackOneThatWouldBeRouted() throws Exception {
        String byHeader = rig.exchange + "-headers";
        Channel channel = rig.channel();
        channel.exchangeDeclare(byHeader, "headers", true);
        channel.queueBind(rig.queue, byHeader, "", Map.of("kind", "known"));
        Xid xid = rig.decide(() -> {
            channel.basicPublish(byHeader, KEY, kind("new"), bytes("returned"));
            channel.basicPublish(byHeader, KEY, kind("known"), bytes("behind"));
        });

        Wire.Parking parking = rig.awaitParking(xid);
        assertThat(parking.getReason()).contains("NO_ROUTE");
        assertThat(parking.getBody().toStringUtf8()).isEqualTo("returned");
        assertThat(parking.getDetailsMap())
                .containsAllEntriesOf(Map.of("exchange", byHeader, "routing key", KEY, "header kind", "new"));
        rig.commit(() -> channel.basicPublish(byHeader, "other", kind("known"), bytes("beside")));
        assertThatThrownBy(() -> channel.basicPublish(byHeader, KEY, kind("known"), bytes("plain")))
                .isInstanceOf(IOException.class)
                .hasMessageContaining("parked");
        assertThat(rig.take()).containsExactly("beside");

        channel.queueBind(rig.queue, byHeader, "", Map.of("kind", "new"));
        rig.resolve(xid, "retry", "");

        rig.awaitDone(xid);
        assertThat(rig.take()).containsExactly("returned", "behind");
    }

    @Test
    void m8ARejectedMessageIsNamedAndHoldsBackOnlyItsLaneUntilThereIsRoom() throws Exception {
        String small = rig.broker.newQueue(rig.exchange, "small", ROOM_FOR_TEN_BYTES);
        Channel channel = rig.channel();
        rig.commit(() -> rig.publish(channel, "small", "first"));
        Xid xid = rig.decide(() -> {
            rig.publish(channel, "small", "too big");
            rig.publish(channel, "small", "ok");
        });

        rig.awaitShown(xid, "small", rig.exchange, "nack");
        rig.commit(() -> rig.publish(channel, "beside"));
        assertThat(rig.take()).containsExactly("beside");
        assertThat(channel.messageCount(small)).isEqualTo(1);

        List<String> arrived = new ArrayList<>();
        eventually().until(() -> arrived.addAll(rig.broker.takeBodies(small)) && arrived.size() >= 3);
        rig.awaitDone(xid);
        assertThat(arrived).containsExactly("first", "too big", "ok");
    }

    @Test
    void aStuckMessageCanBeParkedAndDiscarded() throws Exception {
        String small = rig.broker.newQueue(rig.exchange, "small", ROOM_FOR_TEN_BYTES);
        Channel channel = rig.channel();
        Xid stuck = rig.decide(() -> rig.publish(channel, "small", "never fits the queue"));
        Xid behind = rig.decide(() -> rig.publish(channel, "small", "ok"));
        rig.awaitShown(stuck, "nack");

        rig.resolve(stuck, "park", "");
        assertThat(rig.awaitParking(stuck).getBody().toStringUtf8()).isEqualTo("never fits the queue");
        rig.resolve(stuck, "discard", "");

        rig.awaitDone(behind);
        assertThat(rig.broker.takeBodies(small)).containsExactly("ok");
    }

    @Test
    void aMessageToADeletedExchangeParksAndIsRedirectedWithItsId() throws Exception {
        Channel channel = rig.channel();
        for (String target : List.of(rig.exchange, rig.exchange + "/" + KEY, "/" + rig.queue)) {
            String doomed = rig.broker.newExchange();
            Xid xid = rig.decide(() -> {
                channel.basicPublish(doomed, target.contains("/") ? "old" : KEY, null, bytes("orphan"));
                channel.exchangeDelete(doomed);
            });
            Wire.Parking parking = rig.awaitParking(xid);
            assertThat(parking.getReason()).contains("no exchange '" + doomed);
            rig.rollBack(() -> assertThatThrownBy(() -> channel.basicPublish(doomed, KEY, null, null))
                    .hasMessageContaining("no exchange"));
            rig.resolve(xid, "redirect", "x".repeat(256));
            eventually().until(() -> rig.awaitParking(xid).getReason().contains("255 bytes"));

            rig.resolve(xid, "redirect", target);

            rig.awaitDone(xid);
            assertThat(rig.broker.take(rig.queue))
                    .extracting(message -> message.getProps().getMessageId())
                    .containsExactly(parking.getDetailsOrThrow("message id"));
        }
    }

    private static BasicProperties kind(String kind) {
        return new BasicProperties.Builder().headers(Map.of("kind", kind)).build();
    }
}
