package dev.tenon.mq.rocketmq;

import static dev.tenon.mq.rocketmq.RocketMqFixture.eventually;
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
@EnumSource(PrepareMode.class)
class MessageContentTest {
    @AutoClose
    private final RocketMqFixture fixture;

    private DefaultMQProducer producer;

    MessageContentTest(PrepareMode mode) {
        fixture = new RocketMqFixture(SharedServers.broker(Version.V5_5), mode);
    }

    @BeforeEach
    void start() throws Exception {
        producer = fixture.producer();
    }

    @Test
    void arrivesAsSentOnItsOwnAndInABatch() throws Exception {
        // Large enough to be compressed, and to be registered before the commit.
        byte[] large = new byte[3 << 20];
        new Random(1).nextBytes(large);
        List<Message> sent = Stream.of(new byte[] {1}, new byte[] {2}, large, new byte[] {3})
                .map(body -> new Message(fixture.topic, "paid", "order-7 customer-9", 42, body, false))
                .toList();
        sent.forEach(message -> message.putUserProperty("città", "北京 = 'x'; \uD83E\uDE9A"));
        List<String> ids = new ArrayList<>();

        fixture.commit(() -> {
            for (Message message : sent) {
                ids.add(producer.send(message, fixture.queue(0)).getMsgId());
            }
        });

        List<MessageExt> delivered = fixture.broker.delivered(fixture.topic);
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
        Message message = fixture.message("a");
        producer.send(message, fixture.queue(0));
        Map<String, String> before = Map.copyOf(message.getProperties());

        fixture.commit(() -> {
            message.getBody()[0] = 'b';
            producer.send(message, fixture.queue(0), new SendResultFuture());
            message.getBody()[0] = 'c';
            producer.send(message, fixture.queue(0));
        });
        assertThat(message.getProperties()).isEqualTo(before);
        assertThat(fixture.broker.delivered(fixture.topic))
                .extracting(MessageExt::getMsgId)
                .doesNotHaveDuplicates();

        message.getBody()[0] = 'd';
        producer.send(message);
        assertThat(fixture.delivered()).containsExactly("a", "b", "c", "d");
    }

    @Test
    void aMessageWithNoPropertiesOrWithThoseOfAnEarlierTransactionIsDelivered() throws Exception {
        Message bare = new Message();
        bare.setTopic(fixture.topic);
        bare.setBody("bare".getBytes(UTF_8));
        fixture.commit(() -> producer.send(bare));
        MessageExt consumed = fixture.broker.delivered(fixture.topic).get(0);
        MessageAccessor.putProperty(consumed, MessageConst.PROPERTY_CHECK_IMMUNITY_TIME_IN_SECONDS, "0");
        MessageAccessor.putProperty(consumed, MessageConst.PROPERTY_TRANSACTION_PREPARED, "true");
        MessageAccessor.putProperty(consumed, MessageConst.PROPERTY_PRODUCER_GROUP, "earlier");

        fixture.commit(() -> producer.send(consumed));

        assertThat(fixture.delivered()).containsExactly("bare", "bare");
    }

    @Test
    void oneTransactionTakesManyMessagesTopicsAndProducers() throws Exception {
        String otherTopic = fixture.broker.newTopic("audit");
        DefaultMQProducer other =
                fixture.start(new TenonRocketMQProducer(fixture.tenon, fixture.resource + "-audit", "audit"));
        List<String> bodies =
                IntStream.range(0, 1100).mapToObj(Integer::toString).toList();

        fixture.commit(() -> {
            for (String body : bodies) {
                producer.send(fixture.message(body), new SendResultFuture());
            }
            other.send(new Message(otherTopic, "audited".getBytes(UTF_8)));
            producer.send(new Message(otherTopic, "copied".getBytes(UTF_8)));
        });

        assertThat(fixture.delivered()).containsExactlyInAnyOrderElementsOf(bodies);
        assertThat(fixture.broker.deliveredBodies(otherTopic)).containsExactlyInAnyOrder("audited", "copied");
    }

    @Test
    void synchronousAndAsynchronousSendsToOneQueueArriveInTheOrderOfTheCalls() throws Exception {
        List<String> bodies =
                IntStream.range(0, 200).mapToObj(Integer::toString).toList();

        fixture.commit(() -> {
            for (int i = 0; i < bodies.size(); i++) {
                Message message = fixture.message(bodies.get(i));
                if (i % 50 == 25) {
                    producer.send(message, (queues, unused, argument) -> queues.get(1), null);
                } else {
                    producer.send(message, fixture.queue(1), new SendResultFuture());
                }
            }
        });

        assertThat(fixture.delivered()).isEqualTo(bodies);
    }

    @Test
    void aReadyMadeBatchIsSplitToo() throws Exception {
        MessageBatch batch = MessageBatch.generateFromList(List.of(fixture.message("1"), fixture.message("2")));
        batch.setBody(batch.encode());

        fixture.commit(() -> {
            producer.send(batch);
            assertThat(fixture.delivered()).isEmpty();
        });

        assertThat(fixture.delivered()).containsExactly("1", "2");
    }

    @Test
    @Tag("slow")
    void delaysAndTimersRunOnlyAfterACommit() throws Exception {
        try (GlobalTransaction transaction = fixture.tenon.begin()) {
            for (Message message : delayed("rolled back")) {
                producer.send(message);
            }
        }
        long beforeCommit = System.currentTimeMillis();
        fixture.commit(() -> {
            for (Message message : delayed("committed")) {
                assertThat(producer.send(message).getRecallHandle()).isNull();
            }
        });
        // Due after the probes that the timers' sends left with the broker.
        Message last = fixture.message("last");
        last.setDelayTimeMs(RocketMqPayloads.SHORTEST_TIMER_PROBE_MILLIS + 1000);
        producer.send(last);

        eventually().until(() -> fixture.delivered().contains("last"));
        assertThat(fixture.delivered())
                .containsExactlyInAnyOrder("committed", "committed", "committed", "committed", "last");
        assertThat(fixture.broker.delivered(fixture.topic))
                .allSatisfy(
                        message -> assertThat(message.getStoreTimestamp()).isGreaterThanOrEqualTo(beforeCommit + 1000));
    }

    @Test
    void aLightQueueSeesTheMessageOnlyAfterTheCommit() throws Exception {
        String lightQueue = "%LMQ%" + fixture.topic;
        Message message = fixture.message("light");
        MessageAccessor.putProperty(message, MessageConst.PROPERTY_INNER_MULTI_DISPATCH, lightQueue);

        fixture.commit(() -> {
            producer.send(message);
            assertThat(fixture.broker.admin().read(lightQueue, 0)).isEmpty();
        });

        assertThat(fixture.broker.admin().read(lightQueue, 0))
                .extracting(RocketMqAdmin::text)
                .containsExactly("light");
    }

    @Test
    @SuppressWarnings("deprecation")
    void aNamespaceAppliesToEveryPath() throws Exception {
        String namespaced = "tenant%" + fixture.topic;
        fixture.broker.admin().createTopic(namespaced, 4);
        RequestRecorder seen = new RequestRecorder();
        DefaultMQProducer tenant = new TenonRocketMQProducer(fixture.tenon, fixture.resource + "-tenant", "shop", seen);
        tenant.setNamespace("tenant");
        fixture.start(tenant);
        Message copy = fixture.message("copy");
        copy.setDelayTimeLevel(0);

        fixture.commit(() -> {
            SendResult sent = tenant.send(fixture.message("any"));
            assertThat(sent.getMessageQueue().getTopic()).isEqualTo(fixture.topic);
            tenant.send(fixture.message("chosen"), fixture.queue(1));
            tenant.send(fixture.message("selected"), (queues, message, argument) -> queues.get(2), null);
            tenant.send(List.of(fixture.message("batch 1"), fixture.message("batch 2")));
            tenant.send(copy);
            if (fixture.mode == PrepareMode.ON_BROKER) {
                eventually().until(() -> seen.checkBackAnswers(sent.getMsgId()).contains("unknown"));
            }
        });

        assertThat(fixture.broker.deliveredBodies(namespaced))
                .containsExactlyInAnyOrder("any", "chosen", "selected", "batch 1", "batch 2", "copy");
        assertThat(fixture.delivered()).isEmpty();
    }

    private List<Message> delayed(String body) {
        List<Message> messages =
                Stream.generate(() -> fixture.message(body)).limit(4).toList();
        messages.get(0).setDelayTimeLevel(1);
        messages.get(1).setDelayTimeSec(3);
        messages.get(2).setDelayTimeMs(3000);
        messages.get(3).setDeliverTimeMs(System.currentTimeMillis() + 3000);
        return messages;
    }
}
