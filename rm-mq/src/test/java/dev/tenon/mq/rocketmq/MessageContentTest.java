package dev.tenon.mq.rocketmq;

import static dev.tenon.mq.rocketmq.Rig.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.testkit.rocketmq.RocketMqAdmin;
import dev.tenon.testkit.rocketmq.RocketMqServer.Version;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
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
import org.apache.rocketmq.common.sysflag.MessageSysFlag;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What arrives, for each kind of message. */
class MessageContentTest {
    @AutoClose
    private final Rig rig = new Rig(Servers.broker(Version.V5_5));

    private final Requests requests = new Requests();
    private DefaultMQProducer producer;

    @BeforeEach
    void start() throws Exception {
        producer = rig.producer(rig.tenon, requests);
    }

    @Test
    void arrivesAsSentFromTheHalfMessageAndFromTheStoredCopy() throws Exception {
        // Large enough to be compressed, and to be registered before the commit.
        byte[] body = new byte[3 << 20];
        new Random(1).nextBytes(body);
        Message fromHalf = new Message(rig.topic, "paid", "order-7 customer-9", 42, body, true);
        fromHalf.putUserProperty("città", "北京 = 'x'; \uD83E\uDE9A");
        Message fromCopy = MessageAccessor.cloneMessage(fromHalf);
        MessageAccessor.setProperties(fromCopy, new HashMap<>(fromHalf.getProperties()));
        // A delay of nothing, which makes phase two send the stored copy.
        fromCopy.setDelayTimeLevel(0);
        List<String> ids = new ArrayList<>();

        rig.commit(() -> {
            ids.add(producer.send(fromHalf, rig.queue(0)).getMsgId());
            ids.add(producer.send(fromCopy, rig.queue(0)).getMsgId());
        });

        List<MessageExt> delivered = rig.broker.delivered(rig.topic);
        assertThat(delivered).extracting(MessageExt::getMsgId).isEqualTo(ids);
        assertThat(delivered)
                .extracting(message -> MessageSysFlag.getTransactionValue(message.getSysFlag()))
                .containsExactly(MessageSysFlag.TRANSACTION_COMMIT_TYPE, MessageSysFlag.TRANSACTION_NOT_TYPE);
        assertThat(delivered).allSatisfy(message -> {
            assertThat(Arrays.mismatch(message.getBody(), body)).isEqualTo(-1);
            assertThat(message.getTags()).isEqualTo("paid");
            assertThat(message.getKeys()).isEqualTo("order-7 customer-9");
            assertThat(message.getFlag()).isEqualTo(42);
            assertThat(message.getUserProperty("città")).isEqualTo(fromHalf.getUserProperty("città"));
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
        List<SendResult> passedOn = new ArrayList<>();

        rig.commit(() -> passedOn.add(producer.send(consumed)));

        assertThat(rig.delivered()).containsExactly("bare", "bare");
        assertThat(requests.endings(passedOn.get(0))).containsExactly("commit");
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
            eventually().until(() -> seen.checkBackAnswers(sent.getMsgId()).contains("unknown"));
        });

        assertThat(rig.broker.deliveredBodies(namespaced))
                .containsExactlyInAnyOrder("any", "chosen", "selected", "batch 1", "batch 2", "copy");
        assertThat(rig.delivered()).isEmpty();
    }

    @Test
    void aRollbackCancelsTheHalfMessage() throws Exception {
        SendResult unregistered;
        SendResult registered;
        try (GlobalTransaction transaction = rig.tenon.begin()) {
            registered = producer.send(rig.message("registered"), rig.queue(0));
            // Handing out the xid registers the messages that have an order to keep.
            assertThat(rig.tenon.current()).isPresent();
            unregistered = producer.send(rig.message("unregistered"));
        }

        eventually().until(() -> requests.endings(registered).contains("rollback"));
        eventually().until(() -> requests.endings(unregistered).contains("rollback"));
        assertThat(rig.delivered()).isEmpty();
    }

    @Test
    void aHalfMessageJustSentOverAKnownConnectionNeedsNoLookUp() throws Exception {
        rig.commit(() -> producer.send(rig.message("first")));
        assertThat(requests.lookUps()).isEqualTo(1);

        // A stall of the machine may cost any one of them its look-up.
        eventually().until(() -> {
            int before = requests.lookUps();
            rig.commit(() -> producer.send(rig.message("later")));
            return requests.lookUps() == before;
        });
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
