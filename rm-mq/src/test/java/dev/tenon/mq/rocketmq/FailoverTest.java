package dev.tenon.mq.rocketmq;

import static dev.tenon.mq.rocketmq.RocketMqFixture.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.client.CoordinatorUnavailableException;
import dev.tenon.client.Status;
import dev.tenon.client.Tenon;
import dev.tenon.client.Xid;
import dev.tenon.testkit.ChildProcess;
import dev.tenon.testkit.CoordinatorProcess;
import dev.tenon.testkit.rocketmq.RocketMqServer.Version;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.message.MessageQueue;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Another process finishes the delivery that a dead one would have made. */
class FailoverTest {
    @AutoClose
    private final RocketMqFixture fixture = new RocketMqFixture(SharedServers.broker(Version.V5_5));

    @Test
    void aCommittedMessageOutlivesItsProducerAndAKilledCoordinator() throws Exception {
        try (CoordinatorProcess coordinator = CoordinatorProcess.start()) {
            Tenon first = fixture.connect(coordinator.address());
            DefaultMQProducer sender = fixture.producer(first, null);
            Xid xid = fixture.decide(first, () -> {
                sender.send(fixture.message("kept"));
                sender.shutdown();
            });
            first.close();
            coordinator.kill();
            Tenon second = fixture.connect(coordinator.address());
            fixture.producer(second, null);
            assertThat(fixture.delivered()).isEmpty();

            coordinator.restart();

            eventually()
                    .ignoreException(CoordinatorUnavailableException.class)
                    .until(() -> second.status(xid).phaseTwo(), Status.PhaseTwo.DONE::equals);
            assertThat(fixture.delivered()).containsExactly("kept");
        }
    }

    @Test
    @Tag("slow")
    void aDeadBrokerHoldsBackOnlyItsChosenQueuesWhichAreNamedAndCanBeParked() throws Exception {
        String topic = "spread-" + fixture.topic;
        DefaultMQProducer producer = fixture.producer();
        List<String> ids = new ArrayList<>();
        Xid xid;
        try (ChildProcess second = fixture.broker.addBroker("broker-b", topic)) {
            xid = fixture.decide(fixture.tenon, () -> {
                producer.send(new Message(topic, "chosen".getBytes(UTF_8)), new MessageQueue(topic, "broker-b", 0));
                ids.add(producer.send(new Message(topic, "anywhere".getBytes(UTF_8)))
                        .getMsgId());
                fixture.broker.admin().createTopic(topic, 4);
                second.kill();
            });
        }

        eventually().until(() -> !fixture.broker.delivered(topic).isEmpty());
        fixture.commit(() -> ids.add(
                producer.send(new Message(topic, "later".getBytes(UTF_8))).getMsgId()));

        assertThat(fixture.broker.delivered(topic))
                .extracting(MessageExt::getMsgId)
                .isEqualTo(ids);
        assertThat(fixture.tenon.status(xid).phaseTwo()).isEqualTo(Status.PhaseTwo.PENDING);
        eventually()
                .untilAsserted(() ->
                        assertThat(RocketMqFixture.show(xid)).contains("queue 0 of topic " + topic + " on broker-b"));

        // Its queue was valid, so a send to it still commits. An operator can take that message out of the way.
        Xid stuck = fixture.decide(
                fixture.tenon,
                () -> producer.send(
                        new Message(topic, "stuck".getBytes(UTF_8)), new MessageQueue(topic, "broker-b", 1)));
        eventually()
                .untilAsserted(() ->
                        assertThat(RocketMqFixture.show(stuck)).contains("queue 1 of topic " + topic + " on broker-b"));
        Matcher branch = Pattern.compile("\"id\": ?\"([0-9a-f]{16})\"").matcher(RocketMqFixture.show(stuck));
        assertThat(branch.find()).isTrue();
        RocketMqFixture.post(
                "%s/api/v1/transactions/%s/branches/%s/resolve"
                        .formatted(SharedServers.COORDINATOR.adminUrl(), stuck, branch.group(1)),
                "{\"action\": \"park\", \"revision\": 0}");
        fixture.awaitPhaseTwo(stuck, Status.PhaseTwo.PARKED);
    }
}
