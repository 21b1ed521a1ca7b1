package dev.tenon.mq.rocketmqgrpc;

import static dev.tenon.mq.rocketmqgrpc.GrpcFixture.branch;
import static dev.tenon.mq.rocketmqgrpc.GrpcFixture.decide;
import static dev.tenon.mq.rocketmqgrpc.GrpcFixture.draft;
import static dev.tenon.mq.rocketmqgrpc.GrpcFixture.eventually;
import static dev.tenon.mq.rocketmqgrpc.GrpcFixture.fifo;
import static dev.tenon.mq.rocketmqgrpc.GrpcFixture.normal;
import static dev.tenon.mq.rocketmqgrpc.GrpcFixture.resolve;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.rocketmq.common.attribute.TopicMessageType.DELAY;
import static org.apache.rocketmq.common.attribute.TopicMessageType.FIFO;
import static org.apache.rocketmq.common.attribute.TopicMessageType.NORMAL;
import static org.apache.rocketmq.common.attribute.TopicMessageType.TRANSACTION;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.Status;
import dev.tenon.client.Tenon;
import dev.tenon.client.TenonException;
import dev.tenon.client.Xid;
import dev.tenon.mq.rocketmq.TenonRocketMQProducer;
import dev.tenon.testkit.ChildJvm;
import dev.tenon.testkit.ChildProcess;
import dev.tenon.testkit.Directories;
import dev.tenon.testkit.ServerClassPath;
import dev.tenon.testkit.rocketmq.RocketMqProxy;
import java.io.File;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.rocketmq.client.apis.ClientConfiguration;
import org.apache.rocketmq.client.apis.ClientException;
import org.apache.rocketmq.client.apis.ClientServiceProvider;
import org.apache.rocketmq.client.apis.message.Message;
import org.apache.rocketmq.client.apis.message.MessageBuilder;
import org.apache.rocketmq.client.apis.producer.Producer;
import org.apache.rocketmq.client.apis.producer.SendReceipt;
import org.apache.rocketmq.client.apis.producer.Transaction;
import org.apache.rocketmq.common.message.MessageExt;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** Against a healthy proxy with its default settings. */
@Tag("slow")
@Execution(ExecutionMode.CONCURRENT)
class GrpcSendTest {
    @AutoClose
    private final GrpcFixture fixture = new GrpcFixture(RocketMqProxy.shared());

    @Test
    void aRollbackStopsWhatTheStockProducerWouldDeliver() throws Exception {
        String topic = fixture.topic(NORMAL);
        Producer producer = fixture.producer();
        try (GlobalTransaction transaction = fixture.tenon.begin()) {
            fixture.stock().send(normal(topic, "stock"));
            producer.send(normal(topic, "rolled back"));
            producer.sendAsync(normal(topic, "rolled back, async")).join();
            assertThat(transaction.rollback().phaseTwo()).isEqualTo(Status.PhaseTwo.DONE);
        }
        producer.sendAsync(normal(topic, "outside")).join();
        fixture.commit(() -> {
            producer.send(normal(topic, "committed"));
            producer.sendAsync(normal(topic, "committed, async")).join();
            assertThat(fixture.delivered(topic)).containsExactly("stock", "outside");
        });
        assertThat(fixture.delivered(topic))
                .containsExactlyInAnyOrder("stock", "outside", "committed", "committed, async");
    }

    @Test
    void aMessageArrivesAsAPlainOneDoesWithTheIdOfItsReceipt() throws Exception {
        String topic = fixture.topic(FIFO);
        Producer producer = fixture.producer();
        Message message = draft(topic, "paid ✓")
                .setTag("paid")
                .setKeys("order-7", "user-3")
                .setMessageGroup("order-7")
                .addProperty("région", "süd")
                .build();
        List<SendReceipt> receipts = new ArrayList<>(List.of(producer.send(message)));
        Xid xid = fixture.commit(() -> receipts.add(producer.send(message)));

        List<MessageExt> both = fixture.proxy.server().delivered(topic);
        assertThat(both)
                .extracting(MessageExt::getMsgId)
                .doesNotHaveDuplicates()
                .isEqualTo(receipts.stream()
                        .map(receipt -> receipt.getMessageId().toString())
                        .toList());
        assertThat(both.get(1).getProperties().remove("TENON_XID")).isEqualTo(xid.toString());
        both.forEach(each -> each.getProperties().keySet().removeAll(List.of("UNIQ_KEY", "BORN_TIMESTAMP")));
        assertThat(both.get(1).getProperties())
                .isEqualTo(both.get(0).getProperties())
                .containsEntry("région", "süd")
                .containsEntry("TAGS", "paid");
        assertThat(both.get(1).getQueueId()).isEqualTo(both.get(0).getQueueId());
        assertThat(fixture.delivered(topic)).containsExactly("paid ✓", "paid ✓");
    }

    @Test
    void aDelayedMessageKeepsItsTimeAndOneThatIsDueComesAtOnce() throws Exception {
        String topic = fixture.topic(DELAY);
        Producer producer = fixture.producer();
        long soon = System.currentTimeMillis() + 4000;
        fixture.commit(() -> {
            producer.send(delayed(topic, "in an hour", soon + 3_600_000));
            SendReceipt receipt = producer.send(delayed(topic, "soon", soon));
            assertThatThrownBy(receipt::getRecallHandle).hasMessageContaining("no recall handle");
            producer.send(delayed(topic, "overdue", 1));
        });
        eventually()
                .untilAsserted(() -> assertThat(fixture.delivered(topic)).containsExactlyInAnyOrder("overdue", "soon"));
        assertThat(fixture.proxy.server().delivered(topic))
                .extracting(message -> message.getProperty("TIMER_DELIVER_MS"))
                .containsExactlyInAnyOrder("1", Long.toString(soon));
    }

    @Test
    void whatThePlainSendRejectsFailsAtTheSendAndRollsBackEvenIfIgnored() throws Exception {
        String topic = fixture.topic(NORMAL);
        String ordered = fixture.topic(FIFO);
        String timed = fixture.topic(DELAY);
        MessageBuilder crowded = draft(topic, "x");
        IntStream.range(0, 129).forEach(i -> crowded.addProperty("p" + i, "v"));
        Map<Message, String> bad = Map.ofEntries(
                Map.entry(normal("missing-" + topic, "x"), "missing-" + topic),
                Map.entry(normal(ordered, "x"), "takes messages of type FIFO, but this one has type NORMAL"),
                Map.entry(fifo(topic, "group", "x"), "this one has type FIFO"),
                Map.entry(delayed(topic, "x", 1), "this one has type DELAY"),
                Map.entry(normal(fixture.topic(TRANSACTION), "x"), "takes messages of type TRANSACTION"),
                Map.entry(draft(topic, "x").setPriority(1).build(), "has type PRIORITY"),
                Map.entry(normal(topic, "x".repeat((4 << 20) + 1)), "size exceeds"),
                Map.entry(fifo(ordered, "é".repeat(32), "x"), "group exceeds 63 bytes"),
                Map.entry(draft(topic, "x").setKeys("a\tb").build(), "control character"),
                Map.entry(draft(topic, "x").addProperty("a", "b\nc").build(), "control character"),
                Map.entry(draft(topic, "x").addProperty("TAGS", "b").build(), "property name TAGS"),
                Map.entry(draft(topic, "x").addProperty("a", "b".repeat(16_384)).build(), "exceed 16384 bytes"),
                Map.entry(crowded.build(), "more than 128 properties"),
                Map.entry(delayed(timed, "x", System.currentTimeMillis() + 25 * 3_600_000), "more than PT24H ahead"));
        Producer producer = fixture.producer();
        bad.forEach((message, reason) -> {
            assertThat(producer.sendAsync(message)).as(reason).failsWithin(Duration.ofMinutes(1));
            assertThatThrownBy(() -> fixture.tenon.run(() -> {
                        producer.send(normal(topic, "good"));
                        assertThat(producer.sendAsync(message)).isCompletedExceptionally();
                    }))
                    .isInstanceOf(TenonException.class)
                    .hasMessageContaining(reason);
        });
        fixture.commit(() -> {
            producer.send(fifo(ordered, "g".repeat(63), "longest group"));
            producer.send(normal(topic, "last"));
        });
        assertThat(fixture.delivered(topic)).containsExactly("last");
        assertThat(fixture.delivered(ordered)).containsExactly("longest group");
    }

    @Test
    void aMessageThatOnlyTheProxyRejectsParksAndHoldsBackNoOther() throws Exception {
        String topic = fixture.topic(DELAY);
        Producer producer =
                TenonRocketMQGrpcProducer.wrap(fixture.tenon, fixture.resource, fixture.stock(), Duration.ofDays(9));
        Xid xid = decide(fixture.tenon, () -> {
            producer.send(delayed(topic, "too late", System.currentTimeMillis() + 48 * 3_600_000));
            producer.send(delayed(topic, "due", 1));
        });
        fixture.awaitPhaseTwo(xid, Status.PhaseTwo.PARKED);
        assertThat(branch(xid).getJSONObject("parking").getString("reason")).contains("max delay time");
        resolve(xid, Map.of("action", "discard"));
        fixture.awaitPhaseTwo(xid, Status.PhaseTwo.DONE);
        assertThat(fixture.delivered(topic)).containsExactly("due");
    }

    @Test
    void aMessageToADeletedTopicParksAndIsRedirectedWithItsId() throws Exception {
        String topic = fixture.topic(FIFO);
        String rescue = fixture.topic(FIFO);
        Producer producer = fixture.producer();
        List<String> ids = new ArrayList<>();
        Xid xid = decide(fixture.tenon, () -> {
            ids.add(producer.send(fifo(topic, "order-7", "orphan"))
                    .getMessageId()
                    .toString());
            fixture.proxy.server().admin().deleteTopic(topic);
        });
        fixture.awaitPhaseTwo(xid, Status.PhaseTwo.PARKED);
        assertThat(branch(xid).getJSONObject("parking").toString()).contains(topic + " no longer exists", "order-7");
        assertThatThrownBy(() -> producer.send(fifo(topic, "order-7", "plain"))).hasMessageContaining("is parked");
        assertThatThrownBy(() -> fixture.tenon.run(() -> producer.send(fifo(topic, "order-8", "late"))))
                .hasMessageContaining(topic);

        resolve(xid, Map.of("action", "redirect", "topic", fixture.topic(NORMAL)));
        eventually().until(() -> String.valueOf(branch(xid).get("parking")).contains("this one has type FIFO"));
        resolve(xid, Map.of("action", "redirect", "topic", rescue));
        fixture.awaitPhaseTwo(xid, Status.PhaseTwo.DONE);
        assertThat(fixture.proxy.server().delivered(rescue))
                .extracting(MessageExt::getMsgId)
                .isEqualTo(ids);
    }

    @Test
    void theClientsOwnTransactionsAndRecallWorkOnlyOutside() throws Exception {
        String topic = fixture.topic(TRANSACTION);
        String timed = fixture.topic(DELAY);
        Producer producer = fixture.producer();
        Transaction own = producer.beginTransaction();
        fixture.commit(() -> {
            String refusal = "Inside a global transaction";
            assertThatThrownBy(producer::beginTransaction).hasMessageContaining(refusal);
            assertThatThrownBy(() -> producer.send(normal(topic, "inside"), own))
                    .isInstanceOf(ClientException.class)
                    .hasMessageContaining(refusal);
            assertThatThrownBy(() -> producer.recallMessage(timed, "handle")).hasMessageContaining(refusal);
            assertThatThrownBy(producer.recallMessageAsync(timed, "handle")::join)
                    .hasMessageContaining(refusal);
        });
        producer.send(normal(topic, "outside"), own);
        own.commit();
        eventually().untilAsserted(() -> assertThat(fixture.delivered(topic)).containsExactly("outside"));
    }

    @Test
    void anInstanceThatNeverKnewTheTopicDeliversWhatAClosedOneLeft() throws Exception {
        String topic = fixture.topic(NORMAL);
        Producer sender = fixture.producer();
        List<String> ids = new ArrayList<>();
        Xid xid = decide(fixture.tenon, () -> {
            ids.add(sender.send(normal(topic, "left")).getMessageId().toString());
            sender.close();
        });
        assertThatThrownBy(() -> fixture.tenon.run(() -> sender.send(normal(topic, "closed"))))
                .hasMessageContaining("closed");
        assertThat(fixture.delivered(topic)).isEmpty();

        TenonRocketMQGrpcProducer.wrap(fixture.connect(), fixture.resource, fixture.stock(fixture.topic(FIFO)));
        fixture.awaitPhaseTwo(xid, Status.PhaseTwo.DONE);
        assertThat(fixture.proxy.server().delivered(topic))
                .extracting(MessageExt::getMsgId)
                .isEqualTo(ids);
    }

    @Test
    void aGroupKeepsTheOrderOfDecisionsAcrossInstances() throws Exception {
        String topic = fixture.topic(FIFO);
        List<Tenon> instances = List.of(fixture.tenon, fixture.connect());
        List<Producer> producers = List.of(
                fixture.producer(),
                TenonRocketMQGrpcProducer.wrap(instances.get(1), fixture.resource, fixture.stock()));
        List<Xid> xids = new ArrayList<>();
        for (int i = 0; i < 40; i++) {
            int turn = i;
            xids.add(decide(instances.get(turn % 2), () -> {
                for (int part = 0; part < 6; part++) {
                    String group = part % 2 == 0 ? "a" : "b";
                    producers.get(turn % 2).send(fifo(topic, group, group + (turn * 3 + part / 2)));
                }
            }));
        }
        xids.forEach(xid -> fixture.awaitPhaseTwo(xid, Status.PhaseTwo.DONE));
        for (String group : List.of("a", "b")) {
            assertThat(fixture.delivered(topic))
                    .filteredOn(body -> body.startsWith(group))
                    .isEqualTo(IntStream.range(0, 120).mapToObj(i -> group + i).toList());
        }
    }

    @Test
    void aPlainSendDoesNotOvertakeItsGroup() throws Exception {
        String topic = fixture.topic(FIFO);
        Producer producer = fixture.producer();
        List<String> expected = new ArrayList<>();
        for (int i = 0; i < 30; i++) {
            List<String> bodies = List.of("first " + i, "second " + i, "plain " + i);
            expected.addAll(bodies);
            fixture.tenon.run(() -> {
                producer.send(fifo(topic, "order-7", bodies.get(0)));
                producer.send(fifo(topic, "order-7", bodies.get(1)));
            });
            Message plain = fifo(topic, "order-7", bodies.get(2));
            if (i % 2 == 0) {
                producer.send(plain);
            } else {
                producer.sendAsync(plain).join();
            }
        }
        assertThat(fixture.delivered(topic)).isEqualTo(expected);
    }

    @Test
    void aResourceNameCannotBeSharedWithTheRemotingProducer() throws Exception {
        String topic = fixture.topic(NORMAL);
        Producer producer = fixture.producer();
        fixture.commit(() -> producer.send(normal(topic, "gRPC")));
        Tenon other = fixture.connect();
        TenonRocketMQProducer remoting = new TenonRocketMQProducer(other, fixture.resource, fixture.resource);
        remoting.setNamesrvAddr(fixture.proxy.server().nameServerAddress());
        remoting.setSendMsgTimeout(30_000);
        remoting.start();
        try {
            assertThatThrownBy(() -> other.run(
                            () -> remoting.send(new org.apache.rocketmq.common.message.Message(topic, new byte[1]))))
                    .hasMessageContaining("rocketmq-grpc");
        } finally {
            remoting.shutdown();
        }
        assertThatThrownBy(() -> fixture.wrap(producer)).hasMessageContaining("ProducerBuilder returned");
    }

    @Test
    void theOldestClientWorksWithNoOtherBrokersJar() {
        String topic = fixture.topic(FIFO);
        String others = Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
                .filter(entry -> !new File(entry).getName().matches("(rocketmq|kafka|amqp)-.*\\.jar"))
                .collect(Collectors.joining(File.pathSeparator));
        try (ChildProcess service = ChildJvm.of(Service.class)
                .classPath(others + File.pathSeparator + ServerClassPath.of("rocketmq-grpc-client-5.0"))
                .property("rocketmq.log.root", Directories.target("testkit-logs"))
                .arguments(GrpcFixture.COORDINATOR.address(), fixture.proxy.grpcAddress(), topic)
                .start("old-grpc-client")) {
            String receipt = service.awaitLine("Committed ");
            assertThat(fixture.proxy.server().delivered(topic)).singleElement().satisfies(message -> {
                assertThat(receipt).endsWith("Committed " + message.getMsgId());
                assertThat(message.getBody()).asString(UTF_8).isEqualTo("kept");
            });
        }
    }

    private static Message delayed(String topic, String body, long timestamp) {
        return draft(topic, body).setDeliveryTimestamp(timestamp).build();
    }

    static final class Service {
        private Service() {}

        /** Takes the coordinator's address, the proxy's and a topic. */
        public static void main(String[] arguments) throws Exception {
            ClientServiceProvider provider = ClientServiceProvider.loadService();
            Producer stock = provider.newProducerBuilder()
                    .setClientConfiguration(ClientConfiguration.newBuilder()
                            .setEndpoints(arguments[1])
                            .setRequestTimeout(Duration.ofSeconds(30))
                            .build())
                    .build();
            Tenon tenon = Tenon.connect(arguments[0]);
            MessageBuilder message =
                    provider.newMessageBuilder().setTopic(arguments[2]).setMessageGroup("order-7");
            SendReceipt receipt;
            try (Producer producer = TenonRocketMQGrpcProducer.wrap(tenon, arguments[2], stock)) {
                try (GlobalTransaction transaction = tenon.begin()) {
                    producer.send(message.setBody("dropped".getBytes(UTF_8)).build());
                    transaction.rollback();
                }
                receipt = tenon.call(() ->
                        producer.send(message.setBody("kept".getBytes(UTF_8)).build()));
            }
            System.out.println("Committed " + receipt.getMessageId());
        }
    }
}
