package dev.tenon.mq.rocketmq;

import static dev.tenon.mq.rocketmq.RocketMqFixture.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.testkit.rocketmq.RocketMqProxy;
import java.util.ArrayList;
import java.util.List;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.attribute.TopicMessageType;
import org.apache.rocketmq.common.message.Message;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Through the 5.x proxy, which lets each topic take one type of message. */
@Tag("slow")
class ProxyTest {
    private final RocketMqProxy proxy = RocketMqProxy.shared();

    @ParameterizedTest
    @EnumSource(PrepareMode.class)
    void exactlyTheCommittedMessagesArriveAndInOrder(PrepareMode mode) throws Exception {
        try (RocketMqFixture fixture =
                fixture(mode, mode == PrepareMode.ON_BROKER ? TopicMessageType.MIXED : TopicMessageType.NORMAL)) {
            DefaultMQProducer producer = fixture.producer();
            try (GlobalTransaction rolledBack = fixture.tenon.begin()) {
                producer.send(fixture.message("rolled back"));
            }
            List<String> expected = new ArrayList<>();
            for (int round = 0; round < 20; round++) {
                List<String> bodies = List.of("first " + round, "second " + round, "plain " + round);
                fixture.tenon.run(() -> {
                    producer.send(fixture.message(bodies.get(0)), fixture.queue(1));
                    producer.send(fixture.message(bodies.get(1)), (queues, message, key) -> queues.get(1), "key");
                });
                producer.send(fixture.message(bodies.get(2)), fixture.queue(1));
                expected.addAll(bodies);
            }
            fixture.commit(() -> producer.send(fixture.message("anywhere")));
            expected.add("anywhere");

            assertThat(fixture.delivered()).isEqualTo(expected);
        }
    }

    @Test
    void aDelayedMessageGoesToATopicOfThatType() throws Exception {
        try (RocketMqFixture fixture = fixture(PrepareMode.IN_COORDINATOR, TopicMessageType.DELAY)) {
            DefaultMQProducer producer = fixture.producer();
            Message delayed = fixture.message("delayed");
            delayed.setDelayTimeLevel(1);

            fixture.commit(() -> producer.send(delayed));

            eventually().untilAsserted(() -> assertThat(fixture.delivered()).containsExactly("delayed"));
            assertFails(fixture, producer, fixture.message("ordinary"), "expected type is DELAY");
        }
    }

    @ParameterizedTest
    @EnumSource(PrepareMode.class)
    void aTopicThatWouldRefuseTheCommittedMessageFailsTheSend(PrepareMode mode) throws Exception {
        try (RocketMqFixture fixture = fixture(mode, TopicMessageType.TRANSACTION)) {
            DefaultMQProducer producer = fixture.producer();

            assertFails(fixture, producer, fixture.message("x"), "that message.type, or MIXED");
            assertFails(fixture, producer, new Message("no-such-topic", new byte[1]), "No route info");
        }
    }

    @Test
    void aTopicThatRefusesHalfMessagesFailsTheSendWithTheWayOut() throws Exception {
        try (RocketMqFixture fixture = fixture(PrepareMode.ON_BROKER, TopicMessageType.NORMAL)) {
            assertFails(
                    fixture,
                    fixture.producer(),
                    fixture.message("x"),
                    "message.type MIXED, or leave prepareOnBroker off");
        }
    }

    private RocketMqFixture fixture(PrepareMode mode, TopicMessageType type) {
        return new RocketMqFixture(proxy.server(), mode, proxy.remotingAddress(), proxy.newTopic("proxied", type));
    }

    private static void assertFails(
            RocketMqFixture fixture, DefaultMQProducer producer, Message message, String complaint) {
        assertThatThrownBy(() -> fixture.tenon.run(() -> producer.send(message)))
                .hasMessageContaining(complaint);
    }
}
