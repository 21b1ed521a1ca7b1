package dev.tenon.mq.rocketmq;

import static dev.tenon.mq.rocketmq.Rig.eventually;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.Status;
import dev.tenon.client.Tenon;
import dev.tenon.client.TransactionOptions;
import dev.tenon.client.Xid;
import dev.tenon.client.internal.Client;
import dev.tenon.testkit.ChildJvm;
import dev.tenon.testkit.ChildProcess;
import dev.tenon.testkit.Relay;
import dev.tenon.testkit.rocketmq.RocketMqServer.Version;
import java.io.File;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.topic.TopicValidator;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** Races and deaths of producers, on each version of the broker. */
@ParameterizedClass
@EnumSource(Version.class)
class DeliveryScenariosTest {
    @AutoClose
    private final Rig rig;

    private final Requests requests = new Requests();

    DeliveryScenariosTest(Version version) {
        rig = new Rig(Servers.broker(version));
    }

    /** Sends in a transaction that it never ends. */
    static final class DoomedProducer {
        public static void main(String[] args) throws Exception {
            Tenon tenon = Tenon.builder()
                    .address(args[0])
                    .reconnectWait(Duration.ofMinutes(1))
                    .build();
            DefaultMQProducer producer = new TenonRocketMQProducer(tenon, args[2], args[2]);
            producer.setNamesrvAddr(args[1]);
            producer.setSendMsgTimeout(60_000);
            producer.start();
            GlobalTransaction unused = tenon.begin(TransactionOptions.defaults().withTimeout(Duration.ofSeconds(3)));
            System.out.println(
                    "sent " + producer.send(new Message(args[3], new byte[1])).getMsgId());
        }

        private DoomedProducer() {}
    }

    @Test
    void m1_aHalfMessageWhoseProducerDiedBeforeRegisteringIsNeverDelivered() throws Exception {
        rig.producer(rig.tenon, requests).send(rig.message("outside"));
        String id;
        try (ChildProcess doomed = ChildJvm.of(DoomedProducer.class)
                .classPath(withoutKafka())
                .arguments(Servers.COORDINATOR.address(), rig.broker.nameServerAddress(), rig.resource, rig.topic)
                .start("doomed-producer")) {
            id = doomed.awaitLine("sent ").substring("sent ".length());
            doomed.kill();
        }

        eventually().until(() -> requests.checkBackAnswers(id).contains("rollback"));
        assertThat(requests.checkBackAnswers(id)).doesNotContain("commit");
        assertThat(rig.delivered()).containsExactly("outside");
    }

    /** A RocketMQ user needs no Kafka jar. */
    private static String withoutKafka() {
        return Arrays.stream(System.getProperty("java.class.path").split(File.pathSeparator))
                .filter(entry -> !entry.contains("kafka-clients"))
                .collect(joining(File.pathSeparator));
    }

    @Test
    void m2_aCommittedMessageOutlivesTheDiscardOfItsHalf() throws Exception {
        DefaultMQProducer first = rig.producer();
        List<String> ids = new ArrayList<>();
        Xid xid = rig.decide(rig.tenon, () -> {
            ids.add(first.send(rig.message("patient")).getMsgId());
            first.shutdown();
        });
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
        assertThat(rig.delivered()).isEmpty();

        rig.producer(rig.connect(Servers.COORDINATOR.address()), null);

        rig.awaitPhaseTwo(xid, Status.PhaseTwo.DONE);
        assertThat(rig.broker.delivered(rig.topic))
                .extracting(MessageExt::getMsgId)
                .isEqualTo(ids);
    }

    @Test
    void m3_aCommitDuringCheckBacksDeliversOneCopy() throws Exception {
        DefaultMQProducer producer = rig.producer(rig.tenon, requests);
        AtomicReference<String> id = new AtomicReference<>();
        requests.beforeConfirmation(() -> {
            int answered = requests.checkBackAnswers(id.get()).size();
            eventually().until(() -> requests.checkBackAnswers(id.get()).size() > answered);
            assertThat(requests.checkBackAnswers(id.get())).containsOnly("unknown");
        });

        rig.commit(() -> id.set(producer.send(rig.message("once")).getMsgId()));

        // The check-back has left a second half message, which the commit of the first does not end.
        eventually().until(() -> requests.checkBackAnswers(id.get()).contains("rollback"));
        assertThat(requests.checkBackAnswers(id.get())).startsWith("unknown").doesNotContain("commit");
        assertThat(rig.delivered()).containsExactly("once");
    }

    @Test
    void m8_messagesToOneQueueArriveInTheOrderOfTheDecisions() throws Exception {
        Tenon other = rig.connect(Servers.COORDINATOR.address());
        DefaultMQProducer here = rig.producer(rig.tenon, requests);
        DefaultMQProducer there = rig.producer(other, requests);
        CompletableFuture<Void> allDecided = new CompletableFuture<>();
        requests.beforeConfirmation(allDecided::join);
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
    void aCheckBackIsLeftOpenWhileTheCoordinatorIsOutOfReach() throws Exception {
        try (Relay link =
                        Relay.to(Integer.parseInt(Servers.COORDINATOR.address().replaceAll(".*:", "")));
                Tenon cutOff = Tenon.builder()
                        .address(link.address())
                        .reconnectWait(Duration.ofSeconds(2))
                        .build()) {
            DefaultMQProducer producer = rig.producer(cutOff, requests);
            eventually().ignoreExceptions().until(() -> Client.of(cutOff).census() != null);

            Xid xid = rig.decide(cutOff, () -> {
                String id = producer.send(rig.message("kept")).getMsgId();
                link.refuse();
                int answered = requests.checkBackAnswers(id).size();
                eventually().until(() -> requests.checkBackAnswers(id).size() > answered + 1);
                assertThat(requests.checkBackAnswers(id)).containsOnly("unknown");
                link.heal();
                eventually().ignoreExceptions().until(() -> Client.of(cutOff).census() != null);
            });

            rig.awaitPhaseTwo(xid, Status.PhaseTwo.DONE);
            assertThat(rig.delivered()).containsExactly("kept");
        }
    }
}
