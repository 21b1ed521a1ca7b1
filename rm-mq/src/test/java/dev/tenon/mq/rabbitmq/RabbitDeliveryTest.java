package dev.tenon.mq.rabbitmq;

import static dev.tenon.mq.rabbitmq.RabbitFixture.KEY;
import static dev.tenon.mq.rabbitmq.RabbitFixture.bytes;
import static dev.tenon.mq.rabbitmq.RabbitFixture.eventually;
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
    private final RabbitFixture fixture = new RabbitFixture(RabbitMqServer.shared());

    @Test
    void aMessageWhoseProducerDiesBeforeTheCommitIsNeverDelivered() throws Exception {
        Channel survivor = fixture.channel();
        Tenon dying = fixture.newInstance();
        Channel channel =
                fixture.connect(dying, fixture.broker.connectionFactory()).createChannel();
        assertThatThrownBy(() -> dying.run(() -> {
            fixture.publish(channel, "orphan");
            dying.close();
        }));

        fixture.commit(() -> fixture.publish(survivor, "later"));
        assertThat(fixture.take()).containsExactly("later");
    }

    @Test
    void aCommittedMessageIsDeliveredWhenAProducerReturns() throws Exception {
        Channel channel = fixture.channel();
        Xid xid = fixture.decide(() -> {
            fixture.publish(channel, "waiting");
            channel.getConnection().close();
        });
        assertThat(fixture.take()).isEmpty();

        fixture.connect(fixture.newInstance(), fixture.broker.connectionFactory());

        fixture.awaitDone(xid);
        assertThat(fixture.take()).containsExactly("waiting");
    }

    @Test
    void transactionsOnDifferentInstancesArriveInTheOrderOfTheirDecisions() throws Exception {
        List<Tenon> instances = List.of(fixture.tenon, fixture.newInstance());
        List<Channel> channels = List.of(
                fixture.channel(),
                fixture.connect(instances.get(1), fixture.broker.connectionFactory())
                        .createChannel());
        List<String> sent = new ArrayList<>();
        Xid last = null;
        for (int i = 0; i < 40; i++) {
            Channel channel = channels.get(i % 2);
            last = fixture.decide(instances.get(i % 2), () -> {
                for (int part = 0; part < 2; part++) {
                    sent.add("message " + sent.size());
                    fixture.publish(channel, sent.get(sent.size() - 1));
                }
            });
        }
        fixture.awaitDone(last);
        assertThat(fixture.take()).isEqualTo(sent);
    }

    @Test
    void aPlainPublishDoesNotOvertakeACommittedMessage() throws Exception {
        Channel channel = fixture.channel();
        channel.confirmSelect();
        List<String> sent = new ArrayList<>();
        for (int i = 0; i < 25; i++) {
            String committed = "committed " + i;
            fixture.decide(() -> fixture.publish(channel, committed));
            fixture.publish(channel, "plain " + i);
            channel.waitForConfirmsOrDie();
            sent.addAll(List.of(committed, "plain " + i));
        }
        assertThat(fixture.take()).isEqualTo(sent);
    }

    @Test
    void aReturnedMessageParksAndHoldsBackOneThatWouldBeRouted() throws Exception {
        String byHeader = fixture.exchange + "-headers";
        Channel channel = fixture.channel();
        channel.exchangeDeclare(byHeader, "headers", true);
        channel.queueBind(fixture.queue, byHeader, "", Map.of("kind", "known"));
        Xid xid = fixture.decide(() -> {
            channel.basicPublish(byHeader, KEY, kind("new"), bytes("returned"));
            channel.basicPublish(byHeader, KEY, kind("known"), bytes("behind"));
        });

        Wire.Parking parking = fixture.awaitParking(xid);
        assertThat(parking.getReason()).contains("NO_ROUTE");
        assertThat(parking.getBody().toStringUtf8()).isEqualTo("returned");
        assertThat(parking.getDetailsMap())
                .containsAllEntriesOf(Map.of("exchange", byHeader, "routing key", KEY, "header kind", "new"));
        fixture.commit(() -> channel.basicPublish(byHeader, "other", kind("known"), bytes("beside")));
        assertThatThrownBy(() -> channel.basicPublish(byHeader, KEY, kind("known"), bytes("plain")))
                .isInstanceOf(IOException.class)
                .hasMessageContaining("parked");
        assertThat(fixture.take()).containsExactly("beside");

        channel.queueBind(fixture.queue, byHeader, "", Map.of("kind", "new"));
        fixture.resolve(xid, "retry", "");

        fixture.awaitDone(xid);
        assertThat(fixture.take()).containsExactly("returned", "behind");
    }

    @Test
    void aRejectedMessageIsNamedAndHoldsBackOnlyItsLaneUntilThereIsRoom() throws Exception {
        String small = fixture.broker.newQueue(fixture.exchange, "small", ROOM_FOR_TEN_BYTES);
        Channel channel = fixture.channel();
        fixture.commit(() -> fixture.publish(channel, "small", "first"));
        Xid xid = fixture.decide(() -> {
            fixture.publish(channel, "small", "too big");
            fixture.publish(channel, "small", "ok");
        });

        fixture.awaitShown(xid, "small", fixture.exchange, "nack");
        fixture.commit(() -> fixture.publish(channel, "beside"));
        assertThat(fixture.take()).containsExactly("beside");
        assertThat(channel.messageCount(small)).isEqualTo(1);

        List<String> arrived = new ArrayList<>();
        eventually().until(() -> arrived.addAll(fixture.broker.takeBodies(small)) && arrived.size() >= 3);
        fixture.awaitDone(xid);
        assertThat(arrived).containsExactly("first", "too big", "ok");
    }

    @Test
    void aStuckMessageCanBeParkedAndDiscarded() throws Exception {
        String small = fixture.broker.newQueue(fixture.exchange, "small", ROOM_FOR_TEN_BYTES);
        Channel channel = fixture.channel();
        Xid stuck = fixture.decide(() -> fixture.publish(channel, "small", "never fits the queue"));
        Xid behind = fixture.decide(() -> fixture.publish(channel, "small", "ok"));
        fixture.awaitShown(stuck, "nack");

        fixture.resolve(stuck, "park", "");
        assertThat(fixture.awaitParking(stuck).getBody().toStringUtf8()).isEqualTo("never fits the queue");
        fixture.resolve(stuck, "discard", "");

        fixture.awaitDone(behind);
        assertThat(fixture.broker.takeBodies(small)).containsExactly("ok");
    }

    @Test
    void aMessageToADeletedExchangeParksAndIsRedirectedWithItsId() throws Exception {
        Channel channel = fixture.channel();
        for (String target : List.of(fixture.exchange, fixture.exchange + "/" + KEY, "/" + fixture.queue)) {
            String doomed = fixture.broker.newExchange();
            Xid xid = fixture.decide(() -> {
                channel.basicPublish(doomed, target.contains("/") ? "old" : KEY, null, bytes("orphan"));
                channel.exchangeDelete(doomed);
            });
            Wire.Parking parking = fixture.awaitParking(xid);
            assertThat(parking.getReason()).contains("no exchange '" + doomed);
            fixture.rollBack(() -> assertThatThrownBy(() -> channel.basicPublish(doomed, KEY, null, null))
                    .hasMessageContaining("no exchange"));
            fixture.resolve(xid, "redirect", "x".repeat(256));
            eventually().until(() -> fixture.awaitParking(xid).getReason().contains("255 bytes"));

            fixture.resolve(xid, "redirect", target);

            fixture.awaitDone(xid);
            assertThat(fixture.broker.take(fixture.queue))
                    .extracting(message -> message.getProps().getMessageId())
                    .containsExactly(parking.getDetailsOrThrow("message id"));
        }
    }

    private static BasicProperties kind(String kind) {
        return new BasicProperties.Builder().headers(Map.of("kind", kind)).build();
    }
}
