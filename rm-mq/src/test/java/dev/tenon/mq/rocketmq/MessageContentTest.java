package dev.tenon.mq.rocketmq;

import static dev.tenon.mq.rocketmq.Rig.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.testkit.rocketmq.RocketMqAdmin;
import dev.tenon.testkit.rocketmq.RocketMqServer.Version;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageAccessor;
import org.apache.rocketmq.common.message.MessageBatch;
import org.apache.rocketmq.common.message.MessageConst;
import org.apache.rocketmq.common.message.MessageExt;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** What arrives, for each kind of message. */
@ParameterizedClass
@EnumSource(Form.class)
class MessageContentTest {
    @AutoClose
    private final Rig rig;

    private DefaultMQProducer producer;

    MessageContentTest(Form form) {
        rig = new Rig(Servers.broker(Version.V5_5), form);
    }

    @BeforeEach
    void start() throws Exception {
        producer = rig.producer();
    }

    @Test
    void arrivesAsSentOnItsOwnAndInABatch() throws Exception {
        // Large enough to be compressed, and to be registered before the commit.
        byte[] large = new byte[3 << 20];
        new Random(1).nextBytes(large);
        List<Message> sent = Stream.of(new byte[] {1}, new byte[] {2}, large, new byte[] {3})
                .map(body -> new Message(rig.topic, "paid", "order-7 customer-9", 42, body, false))
                .toList();
        sent.forEach(message -> message.putUserProperty("città", "北京 = 'x'; \uD83E\uDE9A"));
        List<String> ids = new ArrayList<>();

        rig.commit(() -> {
            for (Message message : sent) {
                ids.add(producer.send(message, rig.queue(0)).getMsgId());
            }
        });

        List<MessageExt> delivered = rig.broker.delivered(rig.topic);
        assertThat(delivered).extracting(MessageExt::getMsgId).isEqualTo(ids);
        assertThat(delivered).zipSatisfy(sent, (message, original) -> {
            assertThat(Arrays.mismatch(message.getBody(), original.getBody())).isEqualTo(-1);
            assertThat(message.getTags()).isEqualTo("paid");
            assertThat(message.getKeys()).isEqualTo("order-7 customer-9");
            assertThat(message.getFlag()).isEqualTo(42);
            assertThat(message.getUserProperty("città")).isEqualTo(original.getUserProperty("città"));
            assertThat(message.isWaitStoreMsgOK()).as("waited for the flush").isTrue();
        });
    }

    @Test
    void theCallersMessageIsUntouchedAndEachSendOfItHasItsOwnId() throws Exception {
        Message message = rig.message("a");
        producer.send(message, rig.queue(0));
        Map<String, String> before = Map.copyOf(message.getProperties());

        rig.commit(() -> {
            message.getBody()[0] = 'b';
            producer.send(message, rig.queue(0), new Outcome());
            message.getBody()[0] = 'c';
            producer.send(message, rig.queue(0));
        });
        assertThat(message.getProperties()).isEqualTo(before);
        assertThat(rig.broker.delivered(rig.topic))
                .extracting(MessageExt::getMsgId)
                .doesNotHaveDuplicates();

        message.getBody()[0] = 'd';
        producer.send(message);
        assertThat(rig.delivered()).containsExactly("a", "b", "c", "d");
    }

    @Test
    void aMessageWithNoPropertiesOrWithThoseOfAnEarlierTransactionIsDelivered() throws Exception {
        Message bare = new Message();
        bare.setTopic(rig.topic);
        bare.setBody("bare".getBytes(UTF_8));
        rig.commit(() -> producer.send(bare));
        MessageExt consumed = rig.broker.delivered(rig.topic).get(0);
        MessageAccessor.putProperty(consumed, MessageConst.PROPERTY_CHECK_IMMUNITY_TIME_IN_SECONDS, "0");
        MessageAccessor.putProperty(consumed, MessageConst.PROPERTY_TRANSACTION_PREPARED, "true");
        MessageAccessor.putProperty(consumed, MessageConst.PROPERTY_PRODUCER_GROUP, "earlier");

        rig.commit(() -> producer.send(consumed));

        assertThat(rig.delivered()).containsExactly("bare", "bare");
    }

    @Test
    void oneTransactionTakesManyMessagesTopicsAndProducers() throws Exception {
        String otherTopic = rig.broker.newTopic("audit");
        DefaultMQProducer other = rig.start(new TenonRocketMQProducer(rig.tenon, rig.resource + "-audit", "audit"));
        List<String> bodies =
                IntStream.range(0, 1100).mapToObj(Integer::toString).toList();

        rig.commit(() -> {
            for (String body : bodies) {
                producer.send(rig.message(body), new Outcome());
            }
            other.send(new Message(otherTopic, "audited".getBytes(UTF_8)));
            producer.send(new Message(otherTopic, "copied".getBytes(UTF_8)));
        });

        assertThat(rig.delivered()).containsExactlyInAnyOrderElementsOf(bodies);
        assertThat(rig.broker.deliveredBodies(otherTopic)).containsExactlyInAnyOrder("audited", "copied");
    }

    @Test
    void synchronousAndAsynchronousSendsToOneQueueArriveInTheOrderOfTheCalls() throws Exception {
        List<String> bodies =
                IntStream.range(0, 200).mapToObj(Integer::toString).toList();

        rig.commit(() -> {
            for (int i = 0; i < bodies.size(); i++) {
                Message message = rig.message(bodies.get(i));
                if (i % 50 == 25) {
                    producer.send(message, (queues, unused, argument) -> queues.get(1), null);
                } else {
                    producer.send(message, rig.queue(1), new Outcome());
                }
            }
        });

        assertThat(rig.delivered()).isEqualTo(bodies);
    }

    @Test
    void aReadyMadeBatchIsSplitToo() throws Exception {
        MessageBatch batch = MessageBatch.generateFromList(List.of(rig.message("1"), rig.message("2")));
        batch.setBody(batch.encode());

        rig.commit(() -> {
            producer.send(batch);
            assertThat(rig.delivered()).isEmpty();
        });

        assertThat(rig.delivered()).containsExactly("1", "2");
    }

    @Test
    @Tag("slow")
    void delaysAndTimersRunOnlyAfterACommit() throws Exception {
        try (GlobalTransaction transaction = rig.tenon.begin()) {
            for (Message message : delayed("rolled back")) {
                producer.send(message);
            }
        }
        long beforeCommit = System.currentTimeMillis();
        rig.commit(() -> {
            for (Message message : delayed("committed")) {
                assertThat(producer.send(message).getRecallHandle()).isNull();
            }
        });
        // Due after the probes that the timers' sends left with the broker.
        Message last = rig.message("last");
        last.setDelayTimeMs(StoredMessages.SHORTEST_TIMER_PROBE_MILLIS + 1000);
        producer.send(last);

        eventually().until(() -> rig.delivered().contains("last"));
        assertThat(rig.delivered())
                .containsExactlyInAnyOrder("committed", "committed", "committed", "committed", "last");
        assertThat(rig.broker.delivered(rig.topic))
                .allSatisfy(
                        message -> assertThat(message.getStoreTimestamp()).isGreaterThanOrEqualTo(beforeCommit + 1000));
    }

    @Test
    void aLightQueueSeesTheMessageOnlyAfterTheCommit() throws Exception {
        String lightQueue = "%LMQ%" + rig.topic;
        Message message = rig.message("light");
        MessageAccessor.putProperty(message, MessageConst.PROPERTY_INNER_MULTI_DISPATCH, lightQueue);

        rig.commit(() -> {
            producer.send(message);
            assertThat(rig.broker.admin().read(lightQueue, 0)).isEmpty();
        });

        assertThat(rig.broker.admin().read(lightQueue, 0))
                .extracting(RocketMqAdmin::text)
                .containsExactly("light");
    }

    @Test
    @SuppressWarnings("deprecation")
    void aNamespaceAppliesToEveryPath() throws Exception {
        String namespaced = "tenant%" + rig.topic;
        rig.broker.admin().createTopic(namespaced, 4);
        Requests seen = new Requests();
        DefaultMQProducer tenant = new TenonRocketMQProducer(rig.tenon, rig.resource + "-tenant", "shop", seen);
        tenant.setNamespace("tenant");
        rig.start(tenant);
        Message copy = rig.message("copy");
        copy.setDelayTimeLevel(0);

        rig.commit(() -> {
            SendResult sent = tenant.send(rig.message("any"));
            assertThat(sent.getMessageQueue().getTopic()).isEqualTo(rig.topic);
            tenant.send(rig.message("chosen"), rig.queue(1));
            tenant.send(rig.message("selected"), (queues, message, argument) -> queues.get(2), null);
            tenant.send(List.of(rig.message("batch 1"), rig.message("batch 2")));
            tenant.send(copy);
            if (rig.form == Form.ON_BROKER) {
                eventually().until(() -> seen.checkBackAnswers(sent.getMsgId()).contains("unknown"));
            }
        });

        assertThat(rig.broker.deliveredBodies(namespaced))
                .containsExactlyInAnyOrder("any", "chosen", "selected", "batch 1", "batch 2", "copy");
        assertThat(rig.delivered()).isEmpty();
    }

    private List<Message> delayed(String body) {
        List<Message> messages =
                Stream.generate(() -> rig.message(body)).limit(4).toList();
        messages.get(0).setDelayTimeLevel(1);
        messages.get(1).setDelayTimeSec(3);
        messages.get(2).setDelayTimeMs(3000);
        messages.get(3).setDeliverTimeMs(System.currentTimeMillis() + 3000);
        return messages;
    }
}
