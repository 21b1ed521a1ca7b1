package dev.tenon.mq.rocketmq;

import static dev.tenon.mq.rocketmq.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.RolledBackException;
import dev.tenon.client.Status;
import dev.tenon.client.Tenon;
import dev.tenon.client.TransactionOptions;
import dev.tenon.client.Xid;
import dev.tenon.testkit.rocketmq.RocketMqAdmin;
import dev.tenon.testkit.rocketmq.RocketMqServer;
import dev.tenon.testkit.rocketmq.RocketMqServer.Version;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.message.MessageDecoder;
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
    private final Rig rig = new Rig(broker);

    private final Requests requests = new Requests();

    @Parameter
    Version version;

    @BeforeParameterizedClassInvocation
    static void start(Version version) {
        broker = RocketMqServer.start(version, Map.of("transactionCheckInterval", "3600000"));
    }

    @AfterParameterizedClassInvocation(injectArguments = false)
    static void stop() {
        broker.close();
    }

    @Test
    void m4_aHalfMessageThatTookOurOffsetIsNotPublished() throws Exception {
        DefaultMQProducer ours = rig.producer(rig.tenon, requests);
        Tenon other = rig.connect(Servers.COORDINATOR.address());
        DefaultMQProducer theirs = rig.producer(other, requests);
        // From here on the producer knows its connection, and would confirm without a look-up.
        rig.commit(() -> ours.send(rig.message("earlier")));

        try (GlobalTransaction committed =
                rig.tenon.begin(TransactionOptions.defaults().withTimeout(Duration.ofMinutes(5)))) {
            SendResult lost = ours.send(rig.message("ours"));
            broker.killAndLoseLogFrom(
                    MessageDecoder.decodeMessageId(lost.getOffsetMsgId()).getOffset());
            broker.restart();
            try (GlobalTransaction undecided = other.begin()) {
                SendResult usurper = theirs.send(rig.message("theirs"));
                assertThat(usurper.getOffsetMsgId()).isEqualTo(lost.getOffsetMsgId());
                assertThat(usurper.getQueueOffset()).isEqualTo(lost.getQueueOffset());

                committed.commit();
                rig.awaitPhaseTwo(committed.xid(), Status.PhaseTwo.DONE);
            }

            assertThat(rig.delivered()).containsExactly("earlier", "ours");
            assertThat(broker.delivered(rig.topic).get(1).getMsgId()).isEqualTo(lost.getMsgId());
        }
    }

    @Test
    void m5_withTheBrokerDownASendThrowsARollbackEndsAndACommitWaits() throws Exception {
        DefaultMQProducer producer = rig.producer();
        Tenon other = rig.connect(Servers.COORDINATOR.address());
        DefaultMQProducer second = rig.producer(other, null);
        Xid committed;
        try (GlobalTransaction rolledBack = other.begin()) {
            second.send(rig.message("rolled back"), rig.queue(0));
            Xid registered = rolledBack.xid();
            committed = rig.decide(rig.tenon, () -> {
                producer.send(rig.message("anywhere"));
                producer.send(List.of(rig.message("1"), rig.message("2")), rig.queue(0));
                broker.kill();
            });
            rolledBack.rollback();
            rig.awaitPhaseTwo(registered, Status.PhaseTwo.DONE);

            assertThatThrownBy(() -> rig.tenon.run(() -> assertThatThrownBy(() -> producer.send(rig.message("refused")))
                            .isInstanceOf(MQClientException.class)))
                    .isInstanceOf(RolledBackException.class);
            assertThat(rig.tenon.status(committed).phaseTwo()).isEqualTo(Status.PhaseTwo.PENDING);
        } finally {
            broker.restart();
        }

        rig.awaitPhaseTwo(committed, Status.PhaseTwo.DONE);
        assertThat(rig.delivered())
                .containsExactlyInAnyOrder("anywhere", "1", "2")
                .containsSubsequence("1", "2");
    }

    @Test
    void aSilentBrokerHoldsUpNoRollbackAndRetriesLeaveNoDuplicates() throws Exception {
        DefaultMQProducer producer = rig.producer(rig.tenon, requests);
        Tenon other = rig.connect(Servers.COORDINATOR.address());
        DefaultMQProducer second = rig.start(new TenonRocketMQProducer(other, rig.resource + "-2", "second"));
        Xid committed;
        try (GlobalTransaction rolledBack = other.begin()) {
            second.send(rig.message("rolled back"), rig.queue(0));
            Xid registered = rolledBack.xid();
            committed = rig.decide(rig.tenon, () -> {
                producer.send(rig.message("committed"));
                producer.setSendMsgTimeout(200);
                broker.pause();
            });
            rolledBack.rollback();
            rig.awaitPhaseTwo(registered, Status.PhaseTwo.DONE);
            eventually().until(() -> requests.lookUps() >= 3);
            producer.setSendMsgTimeout(30_000);
        } finally {
            broker.resume();
        }

        rig.awaitPhaseTwo(committed, Status.PhaseTwo.DONE);
        assertThat(rig.delivered()).containsExactly("committed");
    }

    @Test
    void aSendThatTimesOutRollsBackAndItsLateHalfMessageStaysHidden() throws Exception {
        DefaultMQProducer producer = rig.producer();
        producer.send(rig.message("outside"), rig.queue(0));
        long before = halfMessages();
        broker.pause();
        try {
            assertThatThrownBy(() -> rig.tenon.run(() -> producer.send(rig.message("late"), rig.queue(0), 300)))
                    .isInstanceOf(RemotingTimeoutException.class);
        } finally {
            broker.resume();
        }

        eventually().until(() -> halfMessages() > before);
        assertThat(rig.delivered()).containsExactly("outside");
    }

    @Test
    void aHalfMessageThatTheBrokerCannotReplicateFailsTheSend() throws Exception {
        DefaultMQProducer producer = rig.producer();
        broker.admin().configure("brokerRole", "SYNC_MASTER");
        broker.admin().configure("inSyncReplicas", 2);
        broker.admin().configure("slaveTimeout", 100);
        try {
            assertThatThrownBy(() -> rig.tenon.run(() -> producer.send(rig.message("unsafe"), rig.queue(0))))
                    .hasMessageContaining(version == Version.V4_9 ? "SLAVE_NOT_AVAILABLE" : "FLUSH_SLAVE_TIMEOUT");
        } finally {
            broker.admin().configure("brokerRole", "ASYNC_MASTER");
            broker.admin().configure("inSyncReplicas", 1);
        }

        assertThat(rig.delivered()).isEmpty();
    }

    @Test
    @SuppressWarnings("deprecation")
    void deliveryGoesOnWhileTheNameServerIsSilent() throws Exception {
        DefaultMQProducer producer = new TenonRocketMQProducer(rig.tenon, rig.resource, rig.resource);
        rig.start(producer);
        try {
            rig.commit(() -> {
                producer.send(rig.message("delivered"));
                producer.getDefaultMQProducerImpl()
                        .getMqClientFactory()
                        .getClientConfig()
                        .setMqClientApiTimeout(200);
                broker.nameServerProcess().pause();
            });
        } finally {
            broker.nameServerProcess().resume();
        }

        assertThat(rig.delivered()).containsExactly("delivered");
    }

    private long halfMessages() throws Exception {
        RocketMqAdmin admin = broker.admin();
        // A read waits for the broker's queues to catch up with its log.
        admin.read(rig.topic, 0);
        MessageQueue halves = new MessageQueue(TopicValidator.RMQ_SYS_TRANS_HALF_TOPIC, RocketMqServer.BROKER_NAME, 0);
        return admin.api().getMaxOffset(admin.brokerAddress(), halves, 60_000);
    }
}
