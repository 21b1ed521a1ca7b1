package dev.tenon.mq.rocketmq;

import static dev.tenon.mq.rocketmq.RocketMqFixture.eventually;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.Status;
import dev.tenon.client.Tenon;
import dev.tenon.client.TransactionOptions;
import dev.tenon.client.Xid;
import dev.tenon.testkit.ChildJvm;
import dev.tenon.testkit.ChildProcess;
import dev.tenon.testkit.rocketmq.RocketMqServer.Version;
import java.io.File;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.MessageQueueSelector;
import org.apache.rocketmq.client.producer.selector.SelectMessageQueueByHash;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.topic.TopicValidator;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** Races and deaths of producers, wherever messages are prepared. */
@ParameterizedClass
@EnumSource(PrepareMode.class)
class DeliveryScenariosTest {
    @AutoClose
    private final RocketMqFixture fixture;

    private final RequestRecorder requests = new RequestRecorder();

    DeliveryScenariosTest(PrepareMode mode) {
        fixture = new RocketMqFixture(SharedServers.broker(Version.V5_5), mode);
    }

    /** Sends in a transaction that it never ends. */
    static final class DoomedProducer {
        public static void main(String[] args) throws Exception {
            Tenon tenon = Tenon.builder()
                    .address(args[0])
                    .reconnectWait(Duration.ofMinutes(1))
                    .build();
            TenonRocketMQProducer producer = new TenonRocketMQProducer(tenon, args[2], args[2]);
            producer.setPrepareOnBroker(PrepareMode.valueOf(args[4]) == PrepareMode.ON_BROKER);
            producer.setNamesrvAddr(args[1]);
            producer.setSendMsgTimeout(60_000);
            producer.start();
            Xid xid = tenon.begin(TransactionOptions.defaults().withTimeout(Duration.ofSeconds(3)))
                    .xid();
            System.out.println("sent " + xid + " "
                    + producer.send(new Message(args[3], new byte[1])).getMsgId());
        }

        private DoomedProducer() {}
    }

    @Test
    void aMessageWhoseProducerDiedBeforeRegisteringIsNeverDelivered() throws Exception {
        fixture.producer(fixture.tenon, requests).send(fixture.message("outside"));
        String[] sent;
        try (ChildProcess doomed = ChildJvm.of(DoomedProducer.class)
                .classPath(withoutOtherBrokers())
                .arguments(
                        SharedServers.COORDINATOR.address(),
                        fixture.broker.nameServerAddress(),
                        fixture.resource,
                        fixture.topic,
                        fixture.mode.name())
                .start("doomed-producer")) {
            sent = doomed.awaitLine("sent ").split(" ");
            doomed.kill();
        }

        eventually().until(() -> fixture.tenon.status(Xid.parse(sent[1])).decision() == Status.Decision.ROLLED_BACK);
        if (fixture.mode == PrepareMode.ON_BROKER) {
            eventually().until(() -> requests.checkBackAnswers(sent[2]).contains("rollback"));
        }
        assertThat(requests.checkBackAnswers(sent[2])).doesNotContain("commit");
        assertThat(fixture.delivered()).containsExactly("outside");
    }

    /** A user of this client needs no other broker's jar. */
    private static String withoutOtherBrokers() {
        return Arrays.stream(System.getProperty("java.class.path").split(File.pathSeparator))
                .filter(entry -> !entry.matches(".*(kafka-clients|amqp-client|rocketmq-client-java).*"))
                .collect(joining(File.pathSeparator));
    }

    @Test
    void aCommittedMessageOutlivesItsProducersAndTheDiscardOfItsHalf() throws Exception {
        DefaultMQProducer first = fixture.producer();
        List<String> ids = new ArrayList<>();
        Xid xid = fixture.decide(fixture.tenon, () -> {
            ids.add(first.send(fixture.message("patient")).getMsgId());
            first.shutdown();
        });
        if (fixture.mode == PrepareMode.ON_BROKER) {
            awaitDiscard(ids);
        }
        assertThat(fixture.delivered()).isEmpty();

        fixture.producer(fixture.connect(SharedServers.COORDINATOR.address()), null);

        fixture.awaitPhaseTwo(xid, Status.PhaseTwo.DONE);
        assertThat(fixture.broker.delivered(fixture.topic))
                .extracting(MessageExt::getMsgId)
                .isEqualTo(ids);
    }

    private void awaitDiscard(List<String> ids) {
        fixture.broker.admin().configure("transactionCheckMax", 1);
        try {
            eventually()
                    .ignoreExceptions()
                    .untilAsserted(() -> assertThat(
                                    fixture.broker.admin().read(TopicValidator.RMQ_SYS_TRANS_CHECK_MAX_TIME_TOPIC, 0))
                            .extracting(MessageExt::getMsgId)
                            .containsAll(ids));
        } finally {
            fixture.broker.admin().configure("transactionCheckMax", SharedServers.CHECKS_BEFORE_DISCARD);
        }
    }

    @Test
    void aCommitDuringCheckBacksDeliversOneCopy() throws Exception {
        DefaultMQProducer producer = fixture.producer(fixture.tenon, requests);
        // In the default form the broker has nothing of this message to ask about, so it asks about a neighbour's.
        Tenon other = fixture.connect(SharedServers.COORDINATOR.address());
        TenonRocketMQProducer neighbour =
                new TenonRocketMQProducer(other, fixture.resource + "-2", fixture.resource, requests);
        neighbour.setPrepareOnBroker(true);
        fixture.start(neighbour);
        AtomicReference<String> asked = new AtomicReference<>();
        requests.beforePublication(() -> {
            int answered = requests.checkBackAnswers(asked.get()).size();
            eventually().until(() -> requests.checkBackAnswers(asked.get()).size() > answered);
        });

        try (GlobalTransaction undecided = other.begin()) {
            String undecidedId = neighbour.send(fixture.message("never")).getMsgId();
            fixture.commit(() -> {
                String id = producer.send(fixture.message("once")).getMsgId();
                asked.set(fixture.mode == PrepareMode.ON_BROKER ? id : undecidedId);
            });
        }

        // The check-back has left a second half message, which the end of the first does not reach.
        eventually().until(() -> requests.checkBackAnswers(asked.get()).contains("rollback"));
        assertThat(requests.checkBackAnswers(asked.get())).startsWith("unknown").doesNotContain("commit");
        assertThat(fixture.delivered()).containsExactly("once");
    }

    @Test
    void messagesToOneQueueArriveInTheOrderOfTheDecisions() throws Exception {
        Tenon other = fixture.connect(SharedServers.COORDINATOR.address());
        DefaultMQProducer here = fixture.producer(fixture.tenon, requests);
        DefaultMQProducer there = fixture.producer(other, requests);
        CompletableFuture<Void> allDecided = new CompletableFuture<>();
        requests.beforePublication(allDecided::join);
        List<String> expected = new ArrayList<>();
        Xid last = null;

        try {
            for (int round = 0; round < 10; round++) {
                String first = "first " + round;
                String second = "second " + round;
                // The one that sends first is decided second.
                last = fixture.decide(other, () -> {
                    there.send(fixture.message(second), fixture.queue(3));
                    fixture.tenon.run(() ->
                            here.send(fixture.message(first), (queues, message, key) -> queues.get(3), "order-7"));
                });
                expected.addAll(List.of(first, second));
            }
        } finally {
            allDecided.complete(null);
        }

        fixture.awaitPhaseTwo(last, Status.PhaseTwo.DONE);
        assertThat(fixture.delivered()).isEqualTo(expected);
    }

    @Test
    void aPlainSendAfterTheCommitArrivesAfterTheCommittedMessage() throws Exception {
        DefaultMQProducer producer = fixture.producer();
        MessageQueueSelector byKey = new SelectMessageQueueByHash();
        List<String> expected = new ArrayList<>();

        for (int round = 0; round < 25; round++) {
            String committed = "committed " + round;
            String plain = "plain " + round;
            fixture.tenon.run(() -> producer.send(fixture.message(committed), byKey, "order-7"));
            producer.send(fixture.message(plain), byKey, "order-7");
            expected.addAll(List.of(committed, plain));
        }

        assertThat(fixture.delivered()).isEqualTo(expected);
    }

    @Test
    void aDeliveredMessageThatAConsumerPassesOnArrives() throws Exception {
        DefaultMQProducer producer = fixture.producer();
        DefaultMQProducer stock = fixture.start(new DefaultMQProducer("consumers-own"));
        String next = fixture.broker.newTopic("next");
        fixture.commit(() -> producer.send(fixture.message("passed on")));
        MessageExt message = fixture.broker.delivered(fixture.topic).get(0);

        message.setTopic(next);
        stock.send(message);
        producer.send(message);
        fixture.commit(() -> producer.send(message));

        assertThat(fixture.broker.deliveredBodies(next)).containsExactly("passed on", "passed on", "passed on");
    }
}
