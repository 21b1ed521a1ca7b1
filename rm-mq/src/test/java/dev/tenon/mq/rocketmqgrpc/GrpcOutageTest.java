package dev.tenon.mq.rocketmqgrpc;

import static dev.tenon.mq.rocketmqgrpc.GrpcFixture.awaitTrouble;
import static dev.tenon.mq.rocketmqgrpc.GrpcFixture.decide;
import static dev.tenon.mq.rocketmqgrpc.GrpcFixture.fifo;
import static dev.tenon.mq.rocketmqgrpc.GrpcFixture.normal;
import static dev.tenon.mq.rocketmqgrpc.GrpcFixture.resolve;
import static org.apache.rocketmq.common.attribute.TopicMessageType.FIFO;
import static org.apache.rocketmq.common.attribute.TopicMessageType.NORMAL;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tenon.client.Status;
import dev.tenon.client.Xid;
import dev.tenon.testkit.ChildProcess;
import dev.tenon.testkit.Relay;
import dev.tenon.testkit.rocketmq.RocketMqProxy;
import dev.tenon.testkit.rocketmq.RocketMqServer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.rocketmq.client.apis.ClientException;
import org.apache.rocketmq.client.apis.producer.Producer;
import org.apache.rocketmq.common.TopicConfig;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.topic.TopicValidator;
import org.apache.rocketmq.remoting.protocol.route.BrokerData;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("slow")
class GrpcOutageTest {
    @AutoClose
    private static RocketMqServer server;

    @AutoClose
    private static RocketMqProxy proxy;

    @AutoClose
    private final GrpcFixture fixture = new GrpcFixture(proxy);

    @BeforeAll
    static void start() {
        server = RocketMqServer.start(
                RocketMqServer.Version.V5_5, Map.of("brokerRole", "SYNC_MASTER", "slaveTimeout", "100"));
        proxy = RocketMqProxy.start(
                server, Map.of("topicRouteServiceCacheRefreshSeconds", 1, "topicConfigCacheRefreshSeconds", 2));
    }

    @Test
    void withTheBrokerDownAKnownTopicCommitsAndWaits() throws Exception {
        String used = fixture.topic(FIFO);
        String builtWith = fixture.topic(NORMAL);
        String unused = fixture.topic(NORMAL);
        Producer producer = fixture.wrap(fixture.stock(builtWith));
        fixture.commit(() -> producer.send(fifo(used, "a", "before")));

        server.kill();
        Xid early;
        Xid late;
        try {
            early = decide(fixture.tenon, () -> producer.send(fifo(used, "a", "early")));
            // From here on the proxy answers as it does for a topic that does not exist.
            awaitTrouble(early, "no route to topic " + used);
            late = decide(fixture.tenon, () -> {
                producer.send(fifo(used, "a", "late"));
                producer.send(normal(builtWith, "first"));
            });
            assertThatThrownBy(() -> fixture.tenon.run(() -> producer.send(normal(unused, "unknown"))))
                    .isInstanceOf(ClientException.class);
        } finally {
            server.restart();
        }
        fixture.awaitPhaseTwo(early, Status.PhaseTwo.DONE);
        fixture.awaitPhaseTwo(late, Status.PhaseTwo.DONE);
        assertThat(fixture.delivered(used)).containsExactly("before", "early", "late");
        assertThat(fixture.delivered(builtWith)).containsExactly("first");
    }

    @Test
    void withTheProxyOutOfReachAKnownTopicCommitsAndAPlainSendDoesNotOvertake() throws Exception {
        String topic = fixture.topic(FIFO);
        try (Relay relay = Relay.to(proxy.grpcPort())) {
            Producer producer = fixture.wrap(fixture.stock(relay.address(), Duration.ofSeconds(5), topic));
            relay.refuse();
            Xid xid = decide(fixture.tenon, () -> producer.send(fifo(topic, "a", "waited")));
            awaitTrouble(xid, topic);
            assertThatThrownBy(() -> producer.send(fifo(topic, "a", "plain")))
                    .isInstanceOf(ClientException.class)
                    .hasMessageContaining("could overtake");
            relay.heal();
            fixture.awaitPhaseTwo(xid, Status.PhaseTwo.DONE);
        }
        assertThat(fixture.delivered(topic)).containsExactly("waited");
    }

    @Test
    void aReplicaTimeoutIsNotDoneAndEveryCopyHasOneId() throws Exception {
        String topic = fixture.topic(NORMAL);
        Producer producer = fixture.producer();
        List<String> ids = new ArrayList<>();
        Xid xid;
        server.admin().configure("inSyncReplicas", 2);
        try {
            xid = decide(
                    fixture.tenon,
                    () -> ids.add(
                            producer.send(normal(topic, "paid")).getMessageId().toString()));
            awaitTrouble(xid, "FLUSH_SLAVE_TIMEOUT");
            assertThat(fixture.tenon.status(xid).phaseTwo()).isNotEqualTo(Status.PhaseTwo.DONE);
        } finally {
            server.admin().configure("inSyncReplicas", 1);
        }
        fixture.awaitPhaseTwo(xid, Status.PhaseTwo.DONE);
        assertThat(server.delivered(topic))
                .hasSizeGreaterThan(1)
                .extracting(MessageExt::getMsgId)
                .containsOnly(ids.get(0));
    }

    @Test
    void aGroupOnAFrozenBrokerHoldsBackOnlyItselfIsNamedAndCanBeParked() throws Exception {
        String topic = fixture.topic(FIFO);
        try (ChildProcess second = server.addBroker("broker-b", topic)) {
            makeFifoOnEveryBroker(topic);
            Producer producer = fixture.wrap(fixture.stock(proxy.grpcAddress(), Duration.ofSeconds(4)));
            List<String> groups = IntStream.range(0, 12).mapToObj(i -> "g" + i).toList();
            for (String group : groups) {
                producer.send(fifo(topic, group, group));
            }
            List<String> onFirst = fixture.delivered(topic);
            String healthy = onFirst.get(0);
            String frozen = groups.stream()
                    .filter(group -> !onFirst.contains(group))
                    .findFirst()
                    .orElseThrow();

            second.pause();
            Xid stuck = decide(fixture.tenon, () -> {
                producer.send(fifo(topic, frozen, "stuck"));
                producer.send(fifo(topic, healthy, "beside"));
            });
            awaitTrouble(stuck, "message group " + frozen + " of topic " + topic);
            fixture.commit(() -> producer.send(fifo(topic, healthy, "later")));
            assertThat(fixture.delivered(topic)).hasSize(onFirst.size() + 2).endsWith("beside", "later");

            resolve(stuck, Map.of("action", "park"));
            fixture.awaitPhaseTwo(stuck, Status.PhaseTwo.PARKED);
            second.resume();
            resolve(stuck, Map.of("action", "retry"));
            fixture.awaitPhaseTwo(stuck, Status.PhaseTwo.DONE);
        }
    }

    private static void makeFifoOnEveryBroker(String topic) throws Exception {
        TopicConfig config = new TopicConfig(topic, 4, 4);
        config.setAttributes(Map.of("+message.type", "FIFO"));
        var api = server.admin().api();
        for (BrokerData broker :
                api.getTopicRouteInfoFromNameServer(topic, 30_000).getBrokerDatas()) {
            api.createTopic(broker.selectBrokerAddr(), TopicValidator.AUTO_CREATE_TOPIC_KEY_TOPIC, config, 30_000);
        }
    }
}
