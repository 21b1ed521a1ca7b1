package dev.tenon.mq.rocketmq;

import static dev.tenon.mq.rocketmq.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tenon.client.Action;
import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.RolledBackException;
import dev.tenon.client.Status;
import dev.tenon.client.Xid;
import dev.tenon.testkit.rocketmq.RocketMqServer.Version;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.apache.rocketmq.client.exception.MQBrokerException;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageAccessor;
import org.apache.rocketmq.common.message.MessageConst;
import org.apache.rocketmq.common.message.MessageQueue;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** A bad message fails at its send, and the transaction rolls back even if the caller carries on. */
@ParameterizedClass
@EnumSource(Form.class)
class FailedSendTest {
    @AutoClose
    private final Rig rig;

    private final Requests requests = new Requests();
    private DefaultMQProducer producer;

    FailedSendTest(Form form) {
        rig = new Rig(Servers.broker(Version.V5_5), form);
    }

    @BeforeEach
    void start() throws Exception {
        producer = rig.producer(rig.tenon, requests);
    }

    @Test
    void unknownTopic() {
        Message now = new Message("no-such-topic", new byte[1]);
        Message later = new Message("no-such-topic", new byte[1]);
        later.setDelayTimeLevel(1);
        assertFails("No route info", () -> producer.send(now));
        assertFails("No route info", () -> producer.send(later));
        assertFails("No route info", () -> producer.sendOneway(now));
    }

    @Test
    void unknownQueue() {
        assertFails("There is no queue 99", () -> producer.send(rig.message("x"), rig.queue(99)));
        assertFails("There is no queue 99", () -> producer.sendOneway(rig.message("x"), rig.queue(99)));
        assertFails("on broker-z", () -> producer.send(rig.message("x"), new MessageQueue(rig.topic, "broker-z", 0)));
        assertFails("not that of its queue", () -> producer.send(new Message("other", new byte[1]), rig.queue(0)));
    }

    @Test
    @Tag("slow")
    void topicThatWasDeleted() throws Exception {
        String deleted = rig.broker.newTopic("deleted");
        rig.commit(() -> producer.send(new Message(deleted, new byte[1])));
        rig.broker.admin().deleteTopic(deleted);

        eventually().untilAsserted(() -> {
            try (GlobalTransaction unused = rig.tenon.begin()) {
                assertThatThrownBy(() -> producer.send(new Message(deleted, new byte[1])))
                        .hasMessageContaining("not exist");
            }
        });
        assertFails("not exist", () -> producer.send(new Message(deleted, new byte[1])));
    }

    @Test
    void propertiesTooLarge() {
        Message message = rig.message("x");
        message.putUserProperty("notes", "é".repeat(17_000));
        assertFails("limit of 32 KiB", () -> producer.send(message));
    }

    @Test
    void tooLargeForTheProducerOrTheCoordinator() {
        assertFails("size over max value", () -> producer.send(new Message(rig.topic, new byte[5 << 20])));
        producer.setMaxMessageSize(8 << 20);
        assertFails("above the limit", () -> producer.send(new Message(rig.topic, new byte[7 << 20])));
    }

    @Test
    void tooLargeOnlyForTheBrokerFailsIfPreparedThereAndOtherwiseParks() throws Exception {
        byte[] incompressible = new byte[5 << 20];
        new Random(1).nextBytes(incompressible);
        producer.setMaxMessageSize(8 << 20);
        Action<Exception> send = () -> producer.send(new Message(rig.topic, incompressible));

        if (rig.form == Form.ON_BROKER) {
            assertFails("the message is illegal", send);
        } else {
            Xid xid = rig.decide(rig.tenon, send);
            rig.awaitPhaseTwo(xid, Status.PhaseTwo.PARKED);
            assertThat(Rig.show(xid)).contains("the message is illegal");
        }
    }

    @Test
    void timerBeyondTheBrokersLongestOrNotANumber() {
        Message message = rig.message("x");
        message.setDeliverTimeMs(
                System.currentTimeMillis() + Duration.ofDays(30).toMillis());
        assertFails("timer message illegal", () -> producer.send(message));
        MessageAccessor.putProperty(message, MessageConst.PROPERTY_TIMER_DELIVER_MS, "tomorrow");
        assertFails("must be a whole number", () -> producer.send(message));
    }

    @Test
    void missingMessageOrBody() {
        assertFails("message is null", () -> producer.send((Message) null));
        assertFails("body length is zero", () -> producer.send(rig.message("")));
    }

    @Test
    void badBatch() {
        assertFails("has no message", () -> producer.send(List.of()));
        assertFails(
                "should be the same",
                () -> producer.send(List.of(rig.message("x"), new Message("other", new byte[1]))));
    }

    @Test
    void selectorThatThrows() {
        assertFails(
                "select message queue threw",
                () -> producer.send(rig.message("x"), (queues, message, argument) -> queues.get(99), null));
    }

    @Test
    void replyToARequest() {
        Message reply = rig.message("x");
        MessageAccessor.putProperty(reply, MessageConst.PROPERTY_MESSAGE_TYPE, "reply");
        assertFails("Cannot send a reply", () -> producer.send(reply));
    }

    @Test
    void producerThatIsNotRunning() throws Exception {
        DefaultMQProducer other = new TenonRocketMQProducer(rig.tenon, rig.resource + "-other", "other");
        assertFails("Call start() first", () -> other.send(rig.message("x")));
        rig.start(other).shutdown();
        assertFails("has shut down", () -> other.send(rig.message("x")));
        assertFails("has shut down", () -> {
            Outcome outcome = new Outcome();
            other.send(rig.message("x"), outcome);
            outcome.get();
        });
    }

    @Test
    void theFormCannotChangeAfterTheStart() {
        assertThatThrownBy(() -> ((TenonRocketMQProducer) producer).setPrepareOnBroker(true))
                .hasMessageContaining("before start()");
    }

    @Test
    void aBadResourceNameFailsTheStartAndLeavesNothingRunning() {
        DefaultMQProducer misnamed = new TenonRocketMQProducer(rig.tenon, "", "misnamed");
        assertThatThrownBy(() -> rig.start(misnamed)).isInstanceOf(IllegalArgumentException.class);
        assertThatThrownBy(() -> misnamed.send(rig.message("x"))).hasMessageContaining("SHUTDOWN_ALREADY");
    }

    @Test
    void aBadAsynchronousMessageGoesToTheCallback() {
        assertFails("body length is zero", () -> {
            Outcome outcome = new Outcome();
            producer.send(rig.message(""), outcome);
            outcome.get();
        });
    }

    @Test
    void theCommitWaitsForAnAsynchronousSend() throws Exception {
        holdTheNextRequestUntilTheCommitWaits();

        rig.commit(() -> producer.send(rig.message("slow"), new Outcome()));

        assertThat(rig.delivered()).containsExactly("slow");
    }

    @Test
    void anAsynchronousSendThatFailsDuringTheCommitRollsItBack() throws Exception {
        Outcome failed = new Outcome();
        Outcome behindIt = new Outcome();
        try (GlobalTransaction transaction = rig.tenon.begin()) {
            producer.send(rig.message("good"));
            holdTheNextRequestUntilTheCommitWaits();
            // The first message of a new type costs a round trip in either form.
            Message slow = rig.message("slow");
            slow.setDelayTimeLevel(0);
            producer.send(slow, rig.queue(0), new Outcome());
            Message bad = rig.message("bad");
            bad.setDelayTimeSec(Duration.ofDays(30).toSeconds());
            producer.send(bad, rig.queue(0), failed);
            producer.send(rig.message("behind it"), rig.queue(0), behindIt);

            assertThatThrownBy(transaction::commit)
                    .isInstanceOf(RolledBackException.class)
                    .hasCauseInstanceOf(MQBrokerException.class);
        }

        assertThatThrownBy(failed::get).hasCauseInstanceOf(MQBrokerException.class);
        assertThatThrownBy(behindIt::get).hasMessageContaining("an earlier send in it has failed");
        assertThat(rig.delivered()).isEmpty();
    }

    private void holdTheNextRequestUntilTheCommitWaits() {
        Thread committer = Thread.currentThread();
        requests.beforeSend(() -> {
            requests.beforeSend(() -> {});
            eventually()
                    .until(() -> Arrays.stream(committer.getStackTrace())
                            .anyMatch(frame -> frame.getClassName().equals(GlobalTransaction.class.getName())));
        });
    }

    private void assertFails(String complaint, Action<Exception> send) {
        assertThatThrownBy(() -> rig.tenon.run(() -> {
                    producer.send(rig.message("good"));
                    assertThatThrownBy(send::run).hasMessageContaining(complaint);
                }))
                .isInstanceOf(RolledBackException.class);
        assertThat(rig.delivered()).isEmpty();
    }
}
