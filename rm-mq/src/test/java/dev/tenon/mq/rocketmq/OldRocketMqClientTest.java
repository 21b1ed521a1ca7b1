package dev.tenon.mq.rocketmq;

import static dev.tenon.mq.rocketmq.RocketMqFixture.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.Status;
import dev.tenon.client.Tenon;
import dev.tenon.client.Xid;
import dev.tenon.testkit.ChildJvm;
import dev.tenon.testkit.ChildProcess;
import dev.tenon.testkit.ServerClassPath;
import dev.tenon.testkit.rocketmq.RocketMqProxy;
import dev.tenon.testkit.rocketmq.RocketMqServer;
import java.io.File;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.rocketmq.common.attribute.TopicMessageType;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.message.MessageQueue;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Applications bring their own client, and one jar of Tenon serves them all. */
@Tag("slow")
class OldRocketMqClientTest {
    private static final List<String> IN_ORDER = List.of("queue", "selector", "async", "batch 1", "batch 2", "plain");

    @ParameterizedTest
    @ValueSource(strings = {"4.9", "5.1"})
    void bothPrepareModesWorkDirectlyAndThroughTheProxy(String version) {
        RocketMqProxy proxy = RocketMqProxy.shared();
        RocketMqServer broker = proxy.server();
        List<String> topics = new ArrayList<>();
        List<String> arguments = new ArrayList<>(List.of(SharedServers.COORDINATOR.address()));
        for (String address : List.of(broker.nameServerAddress(), proxy.remotingAddress())) {
            for (PrepareMode mode : PrepareMode.values()) {
                String topic = proxy.newTopic("old-client", TopicMessageType.MIXED);
                topics.add(topic);
                arguments.addAll(List.of(address, topic, mode.name()));
            }
        }

        try (ChildProcess service = start(version, arguments)) {
            assertThat(service.awaitLine("outcome")).isEqualTo("outcome: done");
        }

        for (String topic : topics) {
            List<String> expected = new ArrayList<>(IN_ORDER);
            expected.add("anywhere");
            assertThat(broker.deliveredBodies(topic)).isEqualTo(expected);
            assertThat(broker.delivered(topic)).extracting(MessageExt::getMsgId).doesNotHaveDuplicates();
        }
    }

    @Test
    void aClientThatLacksTheInternalsCannotPrepareOnTheBroker() {
        List<String> arguments = List.of(
                SharedServers.COORDINATOR.address(),
                RocketMqServer.shared().nameServerAddress(),
                "unused",
                PrepareMode.ON_BROKER.name());

        try (ChildProcess service = start("4.8", arguments)) {
            assertThat(service.awaitLine("outcome"))
                    .contains("MQClientException", "has no", "endTransaction", "leave prepareOnBroker off");
        }
    }

    private static ChildProcess start(String version, List<String> arguments) {
        String others = Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
                .filter(entry -> !new File(entry).getName().startsWith("rocketmq-"))
                .collect(joining(File.pathSeparator));
        return ChildJvm.of(Service.class)
                .classPath(others + File.pathSeparator + ServerClassPath.of("rocketmq-client-" + version))
                .property("rocketmq.client.logUseSlf4j", true)
                .arguments(arguments.toArray(String[]::new))
                .start("old-rocketmq-client");
    }

    static final class Service {
        private Service() {}

        /** Takes the coordinator's address, and then for each producer a name server, a topic and a form. */
        public static void main(String[] arguments) {
            try {
                Tenon tenon = Tenon.builder()
                        .address(arguments[0])
                        .reconnectWait(Duration.ofMinutes(1))
                        .build();
                for (int i = 1; i < arguments.length; i += 3) {
                    send(tenon, arguments[i], arguments[i + 1], PrepareMode.valueOf(arguments[i + 2]));
                }
                System.out.println("outcome: done");
            } catch (Exception | LinkageError | AssertionError e) {
                e.printStackTrace();
                System.out.println("outcome: " + e);
            }
        }

        @SuppressWarnings("deprecation")
        private static void send(Tenon tenon, String nameServer, String topic, PrepareMode mode) throws Exception {
            TenonRocketMQProducer producer = new TenonRocketMQProducer(tenon, topic, topic);
            producer.setNamesrvAddr(nameServer);
            producer.setSendMsgTimeout(30_000);
            producer.setPrepareOnBroker(mode == PrepareMode.ON_BROKER);
            producer.start();
            MessageQueue queue = new MessageQueue(topic, RocketMqServer.BROKER_NAME, 1);
            List<Message> messages = IN_ORDER.stream()
                    .map(body -> new Message(topic, body.getBytes(UTF_8)))
                    .toList();

            assertThatThrownBy(() -> producer.setTransactionCheckListener(null))
                    .hasMessageContaining("setTransactionListener");
            assertThatThrownBy(() -> tenon.run(() -> producer.send(new Message("no-such-topic", new byte[1]))))
                    .hasMessageContaining("No route info");
            try (GlobalTransaction rolledBack = tenon.begin()) {
                producer.send(new Message(topic, "rolled back".getBytes(UTF_8)));
            }
            tenon.run(() -> {
                producer.sendOneway(messages.get(0), queue);
                producer.send(messages.get(1), (queues, message, key) -> queues.get(1), "key");
                producer.send(messages.get(2), queue, new SendResultFuture());
                producer.send(messages.subList(3, 5), queue);
            });
            producer.send(messages.get(5), (queues, message, key) -> queues.get(1), "key");
            Xid last = tenon.call(() -> {
                producer.send(new Message(topic, "anywhere".getBytes(UTF_8)));
                return tenon.current().orElseThrow();
            });
            eventually().until(() -> tenon.status(last).phaseTwo() == Status.PhaseTwo.DONE);
        }
    }
}
