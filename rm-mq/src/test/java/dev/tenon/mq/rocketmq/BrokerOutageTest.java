package dev.tenon.mq.rocketmq;

import static dev.tenon.mq.rocketmq.RocketMqFixture.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.Status;
import dev.tenon.client.Tenon;
import dev.tenon.client.TransactionOptions;
import dev.tenon.client.Xid;
import dev.tenon.testkit.rocketmq.RocketMqAdmin;
import dev.tenon.testkit.rocketmq.RocketMqServer;
import dev.tenon.testkit.rocketmq.RocketMqServer.Version;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageDecoder;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.message.MessageQueue;
import org.apache.rocketmq.common.topic.TopicValidator;
import org.apache.rocketmq.remoting.exception.RemotingTimeoutException;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** Faults of the broker. It has stock settings, so no check-back writes to its log between a test's steps. */
@ParameterizedClass
@EnumSource(Version.class)
@Tag("slow")
class BrokerOutageTest {
    private static RocketMqServer broker;

    @AutoClose
    private final RocketMqFixture fixture = new RocketMqFixture(broker);

    /** One fault serves both forms, because restarts are slow. */
    @AutoClose
    private final RocketMqFixture onBroker = new RocketMqFixture(broker, PrepareMode.ON_BROKER);

    private final RequestRecorder requests = new RequestRecorder();

    @Parameter
    Version version;

    @BeforeParameterizedClassInvocation
    static void start(Version version) {
        broker = RocketMqServer.start(
                version, Map.of("transactionCheckInterval", "3600000", "autoCreateTopicEnable", "true"));
    }

    @AfterParameterizedClassInvocation(injectArguments = false)
    static void stop() {
        broker.close();
    }

    @Test
    void ourMessagesOutliveALostLogTailAndTheHalfThatTookOurOffsetIsNotPublished() throws Exception {
        DefaultMQProducer ours = onBroker.producer();
        DefaultMQProducer byDefault = fixture.producer();
        Tenon other = onBroker.connect(SharedServers.COORDINATOR.address());
        DefaultMQProducer theirs = onBroker.producer(other, null);
        TransactionOptions patient = TransactionOptions.defaults().withTimeout(Duration.ofMinutes(5));

        try (GlobalTransaction committed = onBroker.tenon.begin(patient);
                GlobalTransaction committedByDefault = fixture.tenon.begin(patient)) {
            byDefault.send(fixture.message("by default"));
            SendResult lost = ours.send(onBroker.message("ours"));
            broker.killAndLoseLogFrom(
                    MessageDecoder.decodeMessageId(lost.getOffsetMsgId()).getOffset());
            broker.restart();
            try (GlobalTransaction undecided = other.begin()) {
                SendResult usurper = theirs.send(onBroker.message("theirs"));
                assertThat(usurper.getOffsetMsgId()).isEqualTo(lost.getOffsetMsgId());
                assertThat(usurper.getQueueOffset()).isEqualTo(lost.getQueueOffset());

                committed.commit();
                committedByDefault.commit();
                fixture.awaitPhaseTwo(committed.xid(), Status.PhaseTwo.DONE);
                fixture.awaitPhaseTwo(committedByDefault.xid(), Status.PhaseTwo.DONE);
            }

            assertThat(broker.delivered(onBroker.topic))
                    .extracting(MessageExt::getMsgId)
                    .containsExactly(lost.getMsgId());
            assertThat(fixture.delivered()).containsExactly("by default");
        }
    }

    @Test
    void withTheBrokerDownACommitWaitsAndOnlyTheDefaultModeTakesNewMessages() throws Exception {
        DefaultMQProducer byDefault = fixture.producer(fixture.tenon, requests);
        DefaultMQProducer careful = onBroker.producer();
        String neverUsed = broker.newTopic("never-used");
        fixture.commit(() -> byDefault.send(fixture.message("before")));
        List<Xid> committed = new ArrayList<>();
        try {
            committed.add(fixture.decide(onBroker.tenon, () -> {
                careful.send(onBroker.message("anywhere"));
                careful.send(List.of(onBroker.message("1"), onBroker.message("2")), onBroker.queue(0));
                broker.kill();
            }));
            assertThatThrownBy(() -> onBroker.tenon.run(() -> careful.send(onBroker.message("refused"))))
                    .isInstanceOf(MQClientException.class);

            // The name server forgets the topic with its broker. Sends go on after the producer has heard that.
            eventually()
                    .untilAsserted(() -> assertThatThrownBy(() -> broker.admin().queueCount(fixture.topic))
                            .hasMessageContaining("No topic route"));
            int lookUps = requests.routeLookUps();
            eventually().pollInSameThread().until(() -> {
                try (GlobalTransaction rolledBack = fixture.tenon.begin()) {
                    byDefault.send(fixture.message("rolled back"), fixture.queue(0));
                    assertThat(rolledBack.rollback().phaseTwo()).isEqualTo(Status.PhaseTwo.DONE);
                }
                return requests.routeLookUps() > lookUps + 1;
            });
            committed.add(fixture.decide(fixture.tenon, () -> {
                byDefault.send(fixture.message("anywhere"));
                byDefault.send(fixture.message("1"), fixture.queue(0));
                byDefault.send(fixture.message("2"), (queues, message, key) -> queues.get(0), "key");
            }));
            assertThatThrownBy(() -> fixture.tenon.run(() -> byDefault.send(new Message(neverUsed, new byte[1]))))
                    .hasMessageContaining("No route info");
            for (Xid xid : committed) {
                eventually()
                        .untilAsserted(
                                () -> assertThat(RocketMqFixture.show(xid)).contains("Cannot publish to"));
                assertThat(fixture.tenon.status(xid).phaseTwo()).isEqualTo(Status.PhaseTwo.PENDING);
            }
        } finally {
            broker.restart();
        }

        committed.forEach(xid -> fixture.awaitPhaseTwo(xid, Status.PhaseTwo.DONE));
        assertThat(fixture.delivered())
                .containsExactlyInAnyOrder("before", "anywhere", "1", "2")
                .containsSubsequence("1", "2");
        assertThat(onBroker.delivered())
                .containsExactlyInAnyOrder("anywhere", "1", "2")
                .containsSubsequence("1", "2");
    }

    @Test
    void aSilentBrokerIsSentAMessageOnceAndThenOnlyProbesUntilItAnswers() throws Exception {
        DefaultMQProducer producer = fixture.producer(fixture.tenon, requests);
        Xid committed;
        try {
            committed = fixture.decide(fixture.tenon, () -> {
                producer.send(fixture.message("committed"));
                producer.setSendMsgTimeout(200);
                broker.pause();
            });
            eventually().until(() -> requests.probes() >= 4);
            assertThat(requests.publications()).isEqualTo(1);
            producer.setSendMsgTimeout(30_000);
        } finally {
            broker.resume();
        }

        fixture.awaitPhaseTwo(committed, Status.PhaseTwo.DONE);
        assertThat(fixture.delivered()).containsOnly("committed").hasSizeBetween(1, 2);
        assertThat(broker.delivered(fixture.topic).stream()
                        .map(MessageExt::getMsgId)
                        .distinct())
                .hasSize(1);
    }

    @Test
    void aHalfMessageThatTimesOutRollsBackAndStaysHidden() throws Exception {
        DefaultMQProducer producer = onBroker.producer();
        onBroker.commit(() -> producer.send(onBroker.message("earlier"), onBroker.queue(0)));
        long before = halfMessages();
        broker.pause();
        try {
            assertThatThrownBy(() ->
                            onBroker.tenon.run(() -> producer.send(onBroker.message("late"), onBroker.queue(0), 300)))
                    .isInstanceOf(RemotingTimeoutException.class);
        } finally {
            broker.resume();
        }

        eventually().until(() -> halfMessages() > before);
        assertThat(onBroker.delivered()).containsExactly("earlier");
    }

    @Test
    void aMasterThatLacksItsReplicaIsNotReportedDoneAndGetsNoCopyForEachRetry() throws Exception {
        String status = version == Version.V4_9 ? "SLAVE_NOT_AVAILABLE" : "FLUSH_SLAVE_TIMEOUT";
        DefaultMQProducer byDefault = fixture.producer(fixture.tenon, requests);
        DefaultMQProducer careful = onBroker.producer();
        List<Xid> committed = new ArrayList<>();
        try {
            committed.add(fixture.decide(onBroker.tenon, () -> {
                careful.send(onBroker.message("unsafe"));
                broker.admin().configure("slaveTimeout", 100);
                broker.admin().configure("inSyncReplicas", 2);
                broker.admin().configure("brokerRole", "SYNC_MASTER");
            }));
            Message hasty = fixture.message("unsafe");
            hasty.setWaitStoreMsgOK(false);
            committed.add(fixture.decide(fixture.tenon, () -> byDefault.send(hasty)));
            assertThatThrownBy(() -> onBroker.tenon.run(() -> careful.send(onBroker.message("refused"))))
                    .hasMessageContaining(status);

            eventually().until(() -> requests.probes() >= 6);
            for (Xid xid : committed) {
                eventually()
                        .untilAsserted(
                                () -> assertThat(RocketMqFixture.show(xid)).contains(status));
                assertThat(fixture.tenon.status(xid).phaseTwo()).isEqualTo(Status.PhaseTwo.PENDING);
            }
        } finally {
            broker.admin().configure("brokerRole", "ASYNC_MASTER");
            broker.admin().configure("inSyncReplicas", 1);
        }

        committed.forEach(xid -> fixture.awaitPhaseTwo(xid, Status.PhaseTwo.DONE));
        assertThat(fixture.delivered()).containsExactly("unsafe", "unsafe");
        assertThat(onBroker.delivered()).containsExactly("unsafe", "unsafe");
    }

    @Test
    void sendsAndDeliveryGoOnWhileTheNameServerIsSilent() throws Exception {
        DefaultMQProducer producer = fixture.producer(fixture.tenon, requests);
        fixture.commit(() -> producer.send(fixture.message("x")));
        int lookUps = requests.routeLookUps();
        broker.nameServerProcess().pause();
        try {
            eventually().pollInSameThread().until(() -> {
                fixture.commit(() -> producer.send(fixture.message("x")));
                return requests.routeLookUps() > lookUps;
            });
            fixture.commit(() -> producer.send(fixture.message("last")));
        } finally {
            broker.nameServerProcess().resume();
        }

        assertThat(fixture.delivered()).endsWith("last");
    }

    @Test
    void aTopicThatTheBrokerCreatesOnDemandIsValid() throws Exception {
        for (RocketMqFixture form : List.of(fixture, onBroker)) {
            DefaultMQProducer producer = form.producer();
            String topic = "new-" + form.topic;

            form.commit(() -> producer.send(new Message(topic, "first".getBytes(UTF_8))));

            eventually()
                    .ignoreExceptions()
                    .untilAsserted(
                            () -> assertThat(broker.deliveredBodies(topic)).containsExactly("first"));
        }
    }

    private long halfMessages() throws Exception {
        RocketMqAdmin admin = broker.admin();
        // A read waits for the broker's queues to catch up with its log.
        admin.read(fixture.topic, 0);
        MessageQueue halves = new MessageQueue(TopicValidator.RMQ_SYS_TRANS_HALF_TOPIC, RocketMqServer.BROKER_NAME, 0);
        return admin.api().getMaxOffset(admin.brokerAddress(), halves, 60_000);
    }
}
