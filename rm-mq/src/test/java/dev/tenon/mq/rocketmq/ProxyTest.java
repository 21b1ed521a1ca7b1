package dev.tenon.mq.rocketmq;

import static dev.tenon.mq.rocketmq.Rig.eventually;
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
    @EnumSource(Form.class)
    void exactlyTheCommittedMessagesArriveAndInOrder(Form form) throws Exception {
        try (Rig rig = rig(form, form == Form.ON_BROKER ? TopicMessageType.MIXED : TopicMessageType.NORMAL)) {
            DefaultMQProducer producer = rig.producer();
            try (GlobalTransaction rolledBack = rig.tenon.begin()) {
                producer.send(rig.message("rolled back"));
            }
            List<String> expected = new ArrayList<>();
            for (int round = 0; round < 20; round++) {
                List<String> bodies = List.of("first " + round, "second " + round, "plain " + round);
                rig.tenon.run(() -> {
                    producer.send(rig.message(bodies.get(0)), rig.queue(1));
                    producer.send(rig.message(bodies.get(1)), (queues, message, key) -> queues.get(1), "key");
                });
                producer.send(rig.message(bodies.get(2)), rig.queue(1));
                expected.addAll(bodies);
            }
            rig.commit(() -> producer.send(rig.message("anywhere")));
            expected.add("anywhere");

            assertThat(rig.delivered()).isEqualTo(expected);
        }
    }

    @Test
    void aDelayedMessageGoesToATopicOfThatType() throws Exception {
        try (Rig rig = rig(Form.IN_COORDINATOR, TopicMessageType.DELAY)) {
            DefaultMQProducer producer = rig.producer();
            Message delayed = rig.message("delayed");
            delayed.setDelayTimeLevel(1);

            rig.commit(() -> producer.send(delayed));

            eventually().untilAsserted(() -> assertThat(rig.delivered()).containsExactly("delayed"));
            assertFails(rig, producer, rig.message("ordinary"), "expected type is DELAY");
        }
    }

    @ParameterizedTest
    @EnumSource(Form.class)
    void aTopicThatWouldRefuseTheCommittedMessageFailsTheSend(Form form) throws Exception {
        try (Rig rig = rig(form, TopicMessageType.TRANSACTION)) {
            DefaultMQProducer producer = rig.producer();

            assertFails(rig, producer, rig.message("x"), "that message.type, or MIXED");
            assertFails(rig, producer, new Message("no-such-topic", new byte[1]), "No route info");
        }
    }

    @Test
    void aTopicThatRefusesHalfMessagesFailsTheSendWithTheWayOut() throws Exception {
        try (Rig rig = rig(Form.ON_BROKER, TopicMessageType.NORMAL)) {
            assertFails(rig, rig.producer(), rig.message("x"), "message.type MIXED, or leave prepareOnBroker off");
        }
    }

    private Rig rig(Form form, TopicMessageType type) {
        return new Rig(proxy.server(), form, proxy.remotingAddress(), proxy.newTopic("proxied", type));
    }

    private static void assertFails(Rig rig, DefaultMQProducer producer, Message message, String complaint) {
        assertThatThrownBy(() -> rig.tenon.run(() -> producer.send(message))).hasMessageContaining(complaint);
    }
}
