package dev.tenon.mq.rocketmq;

import static dev.tenon.mq.rocketmq.RocketMqFixture.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tenon.client.Status;
import dev.tenon.client.Xid;
import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.PhaseOneOperation;
import dev.tenon.proto.internal.Wire;
import dev.tenon.proto.internal.Wire.Resolution;
import dev.tenon.testkit.Operator;
import dev.tenon.testkit.Operator.ParkedBranch;
import dev.tenon.testkit.rocketmq.RocketMqServer.Version;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.remoting.exception.RemotingTooMuchRequestException;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.CsvSource;

/** A committed message that the broker will no longer take. */
@ParameterizedClass
@CsvSource({"V5_5, IN_COORDINATOR", "V4_9, ON_BROKER"})
class ParkingTest {
    @AutoClose
    private final RocketMqFixture fixture;

    private final Operator operator = new Operator(SharedServers.COORDINATOR);

    ParkingTest(Version version, PrepareMode mode) {
        fixture = new RocketMqFixture(SharedServers.broker(version), mode);
    }

    @Test
    void parksWithItsBodyAndHoldsBackOnlyItsOwnQueueUntilRetried() throws Exception {
        DefaultMQProducer producer = fixture.producer();
        Xid parked = fixture.decide(fixture.tenon, () -> {
            producer.send(new Message(fixture.topic, "paid", "parked".getBytes(UTF_8)), fixture.queue(3));
            fixture.broker.admin().createTopic(fixture.topic, 2);
        });
        Wire.Parking parking = awaitParking(parked).parking();
        assertThat(parking.getBody().toStringUtf8()).isEqualTo("parked");
        assertThat(parking.getReason()).contains("queueId[3] is illegal");
        assertThat(parking.getDetailsMap())
                .containsEntry("topic", fixture.topic)
                .containsEntry("property TAGS", "paid");

        fixture.broker.admin().createTopic(fixture.topic, 4);
        Xid behind = fixture.decide(fixture.tenon, () -> producer.send(fixture.message("behind"), fixture.queue(3)));
        fixture.commit(() -> producer.send(fixture.message("beside"), fixture.queue(0)));
        fixture.commit(() -> producer.send(fixture.message("anywhere")));
        assertThat(fixture.delivered()).containsExactly("beside", "anywhere");

        resolve(parked, Resolution.Action.RETRY, "");

        fixture.awaitPhaseTwo(behind, Status.PhaseTwo.DONE);
        assertThat(fixture.delivered()).containsExactly("beside", "anywhere", "parked", "behind");
    }

    @Test
    void aParkedMessageIsRedirectedWithItsIdAndParksAgainAfterAChoiceThatCannotWork() throws Exception {
        List<String> ids = new ArrayList<>();
        Xid xid = commitIntoADeletedTopic(ids);
        assertThat(awaitParking(xid).parking().getReason()).contains(fixture.topic, "not exist");

        resolve(xid, Resolution.Action.REDIRECT, "not a topic");
        eventually().until(() -> awaitParking(xid).parking().getReason().contains("illegal characters"));
        resolve(xid, Resolution.Action.REDIRECT, "missing");
        eventually().until(() -> awaitParking(xid).parking().getReason().contains("topic[missing] not exist"));

        String rescue = "rescue-" + fixture.topic;
        fixture.broker.admin().createTopic(rescue, 1);
        resolve(xid, Resolution.Action.REDIRECT, " " + rescue + " ");

        fixture.awaitPhaseTwo(xid, Status.PhaseTwo.DONE);
        assertThat(fixture.broker.deliveredBodies(rescue)).containsExactly("orphan");
        assertThat(fixture.broker.delivered(rescue))
                .extracting(MessageExt::getMsgId)
                .isEqualTo(ids);
    }

    @Test
    void aPlainSendDoesNotOvertakeAParkedMessage() throws Exception {
        DefaultMQProducer producer = fixture.producer();
        awaitParking(fixture.decide(fixture.tenon, () -> {
            producer.send(fixture.message("parked"), fixture.queue(3));
            fixture.broker.admin().createTopic(fixture.topic, 2);
        }));
        fixture.broker.admin().createTopic(fixture.topic, 4);

        assertThatThrownBy(() -> producer.send(fixture.message("plain"), fixture.queue(3)))
                .isInstanceOf(RemotingTooMuchRequestException.class)
                .hasMessageContaining("is parked");
        producer.send(fixture.message("beside"), fixture.queue(0));

        assertThat(fixture.delivered()).containsExactly("beside");
    }

    @Test
    void aMessageForAnyQueueLeavesOneThatIsGone() throws Exception {
        DefaultMQProducer producer = fixture.producer();
        List<PhaseOneOperation> sends = new ArrayList<>();
        Client.of(fixture.tenon).onSend(sends::add);

        fixture.commit(() -> {
            while (producer.send(fixture.message("moved")).getMessageQueue().getQueueId() == 0) {
                sends.remove(0).withdraw();
            }
            fixture.broker.admin().createTopic(fixture.topic, 1);
        });

        assertThat(fixture.delivered()).containsExactly("moved");
    }

    @Test
    void aParkedMessageCanBeDiscarded() throws Exception {
        Xid xid = commitIntoADeletedTopic(new ArrayList<>());
        awaitParking(xid);
        fixture.broker.admin().createTopic(fixture.topic, 4);

        resolve(xid, Resolution.Action.DISCARD, "");

        fixture.awaitPhaseTwo(xid, Status.PhaseTwo.DONE);
        assertThat(fixture.delivered()).isEmpty();
    }

    @Test
    void aParkedMessageIsExportedAndRedirectedThroughTheAdminApi() throws Exception {
        List<String> ids = new ArrayList<>();
        Xid xid = commitIntoADeletedTopic(ids);
        ParkedBranch parked = awaitParking(xid);
        String branch = "%s/api/v1/transactions/%s/branches/%016x"
                .formatted(SharedServers.COORDINATOR.adminUrl(), xid, parked.id());
        String rescue = fixture.broker.newTopic("rescue");

        assertThat(RocketMqFixture.post(branch + "/export", "{}"))
                .contains(fixture.topic, ids.get(0), Base64.getEncoder().encodeToString("orphan".getBytes(UTF_8)));
        RocketMqFixture.post(
                branch + "/resolve",
                "{\"action\": \"redirect\", \"revision\": %d, \"topic\": \"%s\"}".formatted(parked.revision(), rescue));

        fixture.awaitPhaseTwo(xid, Status.PhaseTwo.DONE);
        assertThat(fixture.broker.deliveredBodies(rescue)).containsExactly("orphan");
    }

    /** Phase two falls to a new instance, which has never had a route to the topic or its broker. */
    private Xid commitIntoADeletedTopic(List<String> ids) throws Exception {
        DefaultMQProducer sender = fixture.producer();
        Xid xid = fixture.decide(fixture.tenon, () -> {
            ids.add(sender.send(fixture.message("orphan"), fixture.queue(3)).getMsgId());
            sender.shutdown();
        });
        fixture.broker.admin().deleteTopic(fixture.topic);
        fixture.producer();
        return xid;
    }

    private ParkedBranch awaitParking(Xid xid) {
        fixture.awaitPhaseTwo(xid, Status.PhaseTwo.PARKED);
        return operator.parkedBranches(xid.toString()).get(0);
    }

    private void resolve(Xid xid, Resolution.Action action, String target) {
        operator.resolve(xid.toString(), awaitParking(xid), action, target);
    }
}
