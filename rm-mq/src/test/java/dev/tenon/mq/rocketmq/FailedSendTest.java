package dev.tenon.mq.rocketmq;

import static dev.tenon.mq.rocketmq.RocketMqFixture.eventually;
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
@EnumSource(PrepareMode.class)
class FailedSendTest {
    @AutoClose
    private final RocketMqFixture fixture;

    private final RequestRecorder requests = new RequestRecorder();
    private DefaultMQProducer producer;

    FailedSendTest(PrepareMode mode) {
        fixture = new RocketMqFixture(SharedServers.broker(Version.V5_5), mode);
    }

    @BeforeEach
    void start() throws Exception {
        producer = fixture.producer(fixture.tenon, requests);
    }

    @Test
    void anUnknownTopicFailsTheSend() {
        Message now = new Message("no-such-topic", new byte[1]);
        Message later = new Message("no-such-topic", new byte[1]);
        later.setDelayTimeLevel(1);
        assertFails("No route info", () -> producer.send(now));
        assertFails("No route info", () -> producer.send(later));
        assertFails("No route info", () -> producer.sendOneway(now));
    }

    @Test
    void anUnknownQueueFailsTheSend() {
        assertFails("There is no queue 99", () -> producer.send(fixture.message("x"), fixture.queue(99)));
        assertFails("There is no queue 99", () -> producer.sendOneway(fixture.message("x"), fixture.queue(99)));
        assertFails(
                "on broker-z",
                () -> producer.send(fixture.message("x"), new MessageQueue(fixture.topic, "broker-z", 0)));
        assertFails("not that of its queue", () -> producer.send(new Message("other", new byte[1]), fixture.queue(0)));
    }

    @Test
    @Tag("slow")
    void aTopicThatWasDeletedFailsTheSend() throws Exception {
        String deleted = fixture.broker.newTopic("deleted");
        fixture.commit(() -> producer.send(new Message(deleted, new byte[1])));
        fixture.broker.admin().deleteTopic(deleted);

        eventually().untilAsserted(() -> {
            try (GlobalTransaction unused = fixture.tenon.begin()) {
                assertThatThrownBy(() -> producer.send(new Message(deleted, new byte[1])))
                        .hasMessageContaining("not exist");
            }
        });
        assertFails("not exist", () -> producer.send(new Message(deleted, new byte[1])));
    }

    @Test
    void propertiesThatAreTooLargeFailTheSend() {
        Message message = fixture.message("x");
        message.putUserProperty("notes", "é".repeat(17_000));
        assertFails("limit of 32 KiB", () -> producer.send(message));
    }

    @Test
    void aMessageTooLargeForTheProducerOrTheCoordinatorFailsTheSend() {
        assertFails("size over max value", () -> producer.send(new Message(fixture.topic, new byte[5 << 20])));
        producer.setMaxMessageSize(8 << 20);
        assertFails("above the limit", () -> producer.send(new Message(fixture.topic, new byte[7 << 20])));
    }

    @Test
    void aMessageTooLargeOnlyForTheBrokerFailsIfPreparedThereAndOtherwiseParks() throws Exception {
        byte[] incompressible = new byte[5 << 20];
        new Random(1).nextBytes(incompressible);
        producer.setMaxMessageSize(8 << 20);
        Action<Exception> send = () -> producer.send(new Message(fixture.topic, incompressible));

        if (fixture.mode == PrepareMode.ON_BROKER) {
            assertFails("the message is illegal", send);
        } else {
            Xid xid = fixture.decide(fixture.tenon, send);
            fixture.awaitPhaseTwo(xid, Status.PhaseTwo.PARKED);
            assertThat(RocketMqFixture.show(xid)).contains("the message is illegal");
        }
    }

    @Test
    void aTimerBeyondTheBrokersLongestOrNotANumberFailsTheSend() {
        Message message = fixture.message("x");
        message.setDeliverTimeMs(
                System.currentTimeMillis() + Duration.ofDays(30).toMillis());
        assertFails("timer message illegal", () -> producer.send(message));
        MessageAccessor.putProperty(message, MessageConst.PROPERTY_TIMER_DELIVER_MS, "tomorrow");
        assertFails("must be a whole number", () -> producer.send(message));
    }

    @Test
    void aMissingMessageOrBodyFailsTheSend() {
        assertFails("message is null", () -> producer.send((Message) null));
        assertFails("body length is zero", () -> producer.send(fixture.message("")));
    }

    @Test
    void aBadBatchFailsTheSend() {
        assertFails("has no message", () -> producer.send(List.of()));
        assertFails(
                "should be the same",
                () -> producer.send(List.of(fixture.message("x"), new Message("other", new byte[1]))));
    }

    @Test
    void aSelectorThatThrowsFailsTheSend() {
        assertFails(
                "select message queue threw",
                () -> producer.send(fixture.message("x"), (queues, message, argument) -> queues.get(99), null));
    }

    @Test
    void aReplyToARequestFailsTheSend() {
        Message reply = fixture.message("x");
        MessageAccessor.putProperty(reply, MessageConst.PROPERTY_MESSAGE_TYPE, "reply");
        assertFails("Cannot send a reply", () -> producer.send(reply));
    }

    @Test
    void aProducerThatIsNotRunningFailsTheSend() throws Exception {
        DefaultMQProducer other = new TenonRocketMQProducer(fixture.tenon, fixture.resource + "-other", "other");
        assertFails("Call start() first", () -> other.send(fixture.message("x")));
        fixture.start(other).shutdown();
        assertFails("has shut down", () -> other.send(fixture.message("x")));
        assertFails("has shut down", () -> {
            SendResultFuture outcome = new SendResultFuture();
            other.send(fixture.message("x"), outcome);
            outcome.get();
        });
    }

    @Test
    void prepareOnBrokerCannotChangeAfterTheStart() {
        assertThatThrownBy(() -> ((TenonRocketMQProducer) producer).setPrepareOnBroker(true))
                .hasMessageContaining("before start()");
    }

    @Test
    void aBadResourceNameFailsTheStartAndLeavesNothingRunning() {
        DefaultMQProducer misnamed = new TenonRocketMQProducer(fixture.tenon, "", "misnamed");
        assertThatThrownBy(() -> fixture.start(misnamed)).isInstanceOf(IllegalArgumentException.class);
        assertThatThrownBy(() -> misnamed.send(fixture.message("x"))).hasMessageContaining("SHUTDOWN_ALREADY");
    }

    @Test
    void aBadAsynchronousMessageGoesToTheCallback() {
        assertFails("body length is zero", () -> {
            SendResultFuture outcome = new SendResultFuture();
            producer.send(fixture.message(""), outcome);
            outcome.get();
        });
    }

    @Test
    void theCommitWaitsForAnAsynchronousSend() throws Exception {
        holdTheNextRequestUntilTheCommitWaits();

        fixture.commit(() -> producer.send(fixture.message("slow"), new SendResultFuture()));

        assertThat(fixture.delivered()).containsExactly("slow");
    }

    @Test
    void anAsynchronousSendThatFailsDuringTheCommitRollsItBack() throws Exception {
        SendResultFuture failed = new SendResultFuture();
        SendResultFuture behindIt = new SendResultFuture();
        try (GlobalTransaction transaction = fixture.tenon.begin()) {
            producer.send(fixture.message("good"));
            holdTheNextRequestUntilTheCommitWaits();
            // The first message of a new type costs a round trip in either form.
            Message slow = fixture.message("slow");
            slow.setDelayTimeLevel(0);
            producer.send(slow, fixture.queue(0), new SendResultFuture());
            Message bad = fixture.message("bad");
            bad.setDelayTimeSec(Duration.ofDays(30).toSeconds());
            producer.send(bad, fixture.queue(0), failed);
            producer.send(fixture.message("behind it"), fixture.queue(0), behindIt);

            assertThatThrownBy(transaction::commit)
                    .isInstanceOf(RolledBackException.class)
                    .hasCauseInstanceOf(MQBrokerException.class);
        }

        assertThatThrownBy(failed::get).hasCauseInstanceOf(MQBrokerException.class);
        assertThatThrownBy(behindIt::get).hasMessageContaining("an earlier send in it has failed");
        assertThat(fixture.delivered()).isEmpty();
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
        assertThatThrownBy(() -> fixture.tenon.run(() -> {
                    producer.send(fixture.message("good"));
                    assertThatThrownBy(send::run).hasMessageContaining(complaint);
                }))
                .isInstanceOf(RolledBackException.class);
        assertThat(fixture.delivered()).isEmpty();
    }
}
