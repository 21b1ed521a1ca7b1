package dev.tenon.mq.rabbitmq;

import static dev.tenon.mq.rabbitmq.RabbitFixture.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.rabbitmq.client.Channel;
import com.rabbitmq.client.ConfirmCallback;
import com.rabbitmq.client.Connection;
import com.rabbitmq.client.Return;
import dev.tenon.testkit.rabbitmq.RabbitMqServer;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Publisher confirms and AMQP transactions on the application's own channel. */
class RabbitChannelModesTest {
    @AutoClose
    private final RabbitFixture fixture = new RabbitFixture(RabbitMqServer.shared());

    private final NavigableMap<Long, String> outstanding = new ConcurrentSkipListMap<>();
    private final Map<String, Boolean> accepted = new ConcurrentHashMap<>();

    @Test
    void eachPublishIsConfirmedUnderItsOwnNumberWhetherPreparedOrPlain() throws Exception {
        fixture.broker.newQueue(fixture.exchange, "full", Map.of("x-max-length", 0, "x-overflow", "reject-publish"));
        Channel channel = fixture.channel();
        channel.addConfirmListener(noteAs(true), noteAs(false));
        channel.confirmSelect();

        track(channel, RabbitFixture.KEY, "plain");
        channel.waitForConfirmsOrDie();
        fixture.commit(() -> {
            track(channel, RabbitFixture.KEY, "prepared");
            assertThat(channel.waitForConfirms(30_000)).isTrue();
            assertThat(accepted).containsEntry("prepared", true);
        });
        track(channel, "full", "rejected");
        assertThat(channel.waitForConfirms(30_000)).isFalse();
        fixture.rollBack(() -> assertThatThrownBy(() -> track(channel, "k".repeat(256), "bad")));
        for (int i = 0; i < 50; i++) {
            track(channel, RabbitFixture.KEY, "later " + i);
        }
        channel.waitForConfirmsOrDie();

        assertThat(outstanding).isEmpty();
        assertThat(accepted)
                .hasSize(54)
                .allSatisfy((body, ok) ->
                        assertThat(ok).as(body).isEqualTo(!body.equals("rejected") && !body.equals("bad")));
    }

    @Test
    void aChannelCreatedInATransactionKeepsItsSettingsForLaterUse() throws Exception {
        Connection connection = fixture.channel().getConnection();
        List<Return> returned = new CopyOnWriteArrayList<>();
        Channel channel = fixture.tenon.call(() -> {
            Channel created = connection.createChannel();
            created.confirmSelect();
            created.addConfirmListener(noteAs(true), noteAs(false));
            created.addReturnListener((Return message) -> returned.add(message));
            track(created, RabbitFixture.KEY, "prepared");
            return created;
        });

        track(channel, RabbitFixture.KEY, "plain");
        channel.basicPublish(fixture.exchange, "nowhere", true, null, null);
        channel.waitForConfirmsOrDie();

        assertThat(accepted).isEqualTo(Map.of("prepared", true, "plain", true));
        assertThat(returned).extracting(Return::getRoutingKey).containsExactly("nowhere");
        assertThat(fixture.take()).containsExactly("prepared", "plain");
    }

    @Test
    void aMessageInAChannelTransactionIsWithdrawnByEitherRollback() throws Exception {
        Channel channel = fixture.channel();
        channel.txSelect();

        fixture.rollBack(() -> {
            fixture.publish(channel, "rolled back globally");
            channel.txCommit();
        });
        fixture.commit(() -> {
            fixture.publish(channel, "committed");
            channel.txCommit();
            fixture.publish(channel, "rolled back on the channel");
            channel.txRollback();
            try (Channel unfinished = channel.getConnection().createChannel()) {
                unfinished.txSelect();
                fixture.publish(unfinished, "closed without a commit");
            }
            fixture.publish(channel, "left to the global commit");
        });
        fixture.publish(channel, "plain, rolled back");
        channel.txRollback();
        fixture.publish(channel, "plain");
        channel.txCommit();

        assertThat(fixture.take()).containsExactly("committed", "left to the global commit", "plain");
    }

    @Test
    void aChannelTransactionStillCommitsItsAcknowledgements() throws Exception {
        Channel channel = fixture.channel();
        fixture.commit(() -> fixture.publish(channel, "input"));
        channel.txSelect();

        fixture.commit(() -> {
            channel.basicAck(
                    channel.basicGet(fixture.queue, false).getEnvelope().getDeliveryTag(), false);
            fixture.publish(channel, "output");
            channel.txCommit();
        });
        channel.basicRecover();

        eventually().until(() -> channel.messageCount(fixture.queue) > 0);
        assertThat(fixture.take()).containsExactly("output");
    }

    private void track(Channel channel, String routingKey, String body) throws IOException {
        assertThat(outstanding.put(channel.getNextPublishSeqNo(), body)).isNull();
        fixture.publish(channel, routingKey, body);
    }

    private ConfirmCallback noteAs(boolean outcome) {
        return (number, multiple) -> {
            Map<Long, String> answered = outstanding.subMap(multiple ? 0 : number, true, number, true);
            answered.values().forEach(body -> accepted.put(body, outcome));
            answered.clear();
        };
    }
}
