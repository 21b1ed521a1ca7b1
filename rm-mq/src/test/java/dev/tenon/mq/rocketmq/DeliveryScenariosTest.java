package dev.tenon.mq.rocketmq;

import static dev.tenon.mq.rocketmq.Rig.eventually;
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

/** Races and deaths of producers, in each form. */
@ParameterizedClass
@EnumSource(Form.class)
class DeliveryScenariosTest {
    @AutoClose
    private final Rig rig;

    private final Requests requests = new Requests();

    DeliveryScenariosTest(Form form) {
        rig = new Rig(Servers.broker(Version.V5_5), form);
    }

    /** Sends in a transaction that it never ends. */
    static final class DoomedProducer {
        public static void main(String[] args) throws Exception {
            Tenon tenon = Tenon.builder()
                    .address(args[0])
                    .reconnectWait(Duration.ofMinutes(1))
                    .build();
            TenonRocketMQProducer producer = new TenonRocketMQProducer(tenon, args[2], args[2]);
            producer.setPrepareOnBroker(Form.valueOf(args[4]) == Form.ON_BROKER);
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
        rig.producer(rig.tenon, requests).send(rig.message("outside"));
        String[] sent;
        try (ChildProcess doomed = ChildJvm.of(DoomedProducer.class)
                .classPath(withoutOtherBrokers())
                .arguments(
                        Servers.COORDINATOR.address(),
                        rig.broker.nameServerAddress(),
                        rig.resource,
                        rig.topic,
                        rig.form.name())
                .start("doomed-producer")) {
            sent = doomed.awaitLine("sent ").split(" ");
            doomed.kill();
        }

        eventually().until(() -> rig.tenon.status(Xid.parse(sent[1])).decision() == Status.Decision.ROLLED_BACK);
        if (rig.form == Form.ON_BROKER) {
            eventually().until(() -> requests.checkBackAnswers(sent[2]).contains("rollback"));
        }
        assertThat(requests.checkBackAnswers(sent[2])).doesNotContain("commit");
        assertThat(rig.delivered()).containsExactly("outside");
    }

    /** A user of this client needs no other broker's jar. */
    private static String withoutOtherBrokers() {
        return Arrays.stream(System.getProperty("java.class.path").split(File.pathSeparator))
                .filter(entry -> !entry.matches(".*(kafka-clients|amqp-client|rocketmq-client-java).*"))
                .collect(joining(File.pathSeparator));
    }

    @Test
    void aCommittedMessageOutlivesItsProducersAndTheDiscardOfItsHalf() throws Exception {
        DefaultMQProducer first = rig.producer();
        List<String> ids = new ArrayList<>();
        Xid xid = rig.decide(rig.tenon, () -> {
            ids.add(first.send(rig.message("patient")).getMsgId());
            first.shutdown();
        });
        if (rig.form == Form.ON_BROKER) {
            awaitDiscard(ids);
        }
        assertThat(rig.delivered()).isEmpty();

        rig.producer(rig.connect(Servers.COORDINATOR.address()), null);

        rig.awaitPhaseTwo(xid, Status.PhaseTwo.DONE);
        assertThat(rig.broker.delivered(rig.topic))
                .extracting(MessageExt::getMsgId)
                .isEqualTo(ids);
    }

    private void awaitDiscard(List<String> ids) {
        rig.broker.admin().configure("transactionCheckMax", 1);
        try {
            eventually()
                    .ignoreExceptions()
                    .untilAsserted(() -> assertThat(
                                    rig.broker.admin().read(TopicValidator.RMQ_SYS_TRANS_CHECK_MAX_TIME_TOPIC, 0))
                            .extracting(MessageExt::getMsgId)
                            .containsAll(ids));
        } finally {
            rig.broker.admin().configure("transactionCheckMax", Servers.CHECKS_BEFORE_DISCARD);
        }
    }

    @Test
    void aCommitDuringCheckBacksDeliversOneCopy() throws Exception {
        DefaultMQProducer producer = rig.producer(rig.tenon, requests);
        // In the default form the broker has nothing of this message to ask about, so it asks about a neighbour's.
        Tenon other = rig.connect(Servers.COORDINATOR.address());
        TenonRocketMQProducer neighbour = new TenonRocketMQProducer(other, rig.resource + "-2", rig.resource, requests);
        neighbour.setPrepareOnBroker(true);
        rig.start(neighbour);
        AtomicReference<String> asked = new AtomicReference<>();
        requests.beforePublication(() -> {
            int answered = requests.checkBackAnswers(asked.get()).size();
            eventually().until(() -> requests.checkBackAnswers(asked.get()).size() > answered);
        });

        try (GlobalTransaction undecided = other.begin()) {
            String undecidedId = neighbour.send(rig.message("never")).getMsgId();
            rig.commit(() -> {
                String id = producer.send(rig.message("once")).getMsgId();
                asked.set(rig.form == Form.ON_BROKER ? id : undecidedId);
            });
        }

        // The check-back has left a second half message, which the end of the first does not reach.
        eventually().until(() -> requests.checkBackAnswers(asked.get()).contains("rollback"));
        assertThat(requests.checkBackAnswers(asked.get())).startsWith("unknown").doesNotContain("commit");
        assertThat(rig.delivered()).containsExactly("once");
    }

    @Test
    void messagesToOneQueueArriveInTheOrderOfTheDecisions() throws Exception {
        Tenon other = rig.connect(Servers.COORDINATOR.address());
        DefaultMQProducer here = rig.producer(rig.tenon, requests);
        DefaultMQProducer there = rig.producer(other, requests);
        CompletableFuture<Void> allDecided = new CompletableFuture<>();
        requests.beforePublication(allDecided::join);
        List<String> expected = new ArrayList<>();
        Xid last = null;

        try {
            for (int round = 0; round < 10; round++) {
                String first = "first " + round;
                String second = "second " + round;
                // The one that sends first is decided second.
                last = rig.decide(other, () -> {
                    there.send(rig.message(second), rig.queue(3));
                    rig.tenon.run(
                            () -> here.send(rig.message(first), (queues, message, key) -> queues.get(3), "order-7"));
                });
                expected.addAll(List.of(first, second));
            }
        } finally {
            allDecided.complete(null);
        }

        rig.awaitPhaseTwo(last, Status.PhaseTwo.DONE);
        assertThat(rig.delivered()).isEqualTo(expected);
    }

    @Test
    void aPlainSendAfterTheCommitArrivesAfterTheCommittedMessage() throws Exception {
        DefaultMQProducer producer = rig.producer();
        MessageQueueSelector byKey = new SelectMessageQueueByHash();
        List<String> expected = new ArrayList<>();

        for (int round = 0; round < 25; round++) {
            String committed = "committed " + round;
            String plain = "plain " + round;
            rig.tenon.run(() -> producer.send(rig.message(committed), byKey, "order-7"));
            producer.send(rig.message(plain), byKey, "order-7");
            expected.addAll(List.of(committed, plain));
        }

        assertThat(rig.delivered()).isEqualTo(expected);
    }

    @Test
    void aDeliveredMessageThatAConsumerPassesOnArrives() throws Exception {
        DefaultMQProducer producer = rig.producer();
        DefaultMQProducer stock = rig.start(new DefaultMQProducer("consumers-own"));
        String next = rig.broker.newTopic("next");
        rig.commit(() -> producer.send(rig.message("passed on")));
        MessageExt message = rig.broker.delivered(rig.topic).get(0);

        message.setTopic(next);
        stock.send(message);
        producer.send(message);
        rig.commit(() -> producer.send(message));

        assertThat(rig.broker.deliveredBodies(next)).containsExactly("passed on", "passed on", "passed on");
    }
}
