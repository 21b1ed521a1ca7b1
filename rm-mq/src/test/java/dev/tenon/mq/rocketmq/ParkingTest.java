package dev.tenon.mq.rocketmq;

import static dev.tenon.mq.rocketmq.Rig.eventually;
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
    private final Rig rig;

    private final Operator operator = new Operator(Servers.COORDINATOR);

    ParkingTest(Version version, Form form) {
        rig = new Rig(Servers.broker(version), form);
    }

    @Test
    void parksWithItsBodyAndHoldsBackOnlyItsOwnQueueUntilRetried() throws Exception {
        DefaultMQProducer producer = rig.producer();
        Xid parked = rig.decide(rig.tenon, () -> {
            producer.send(new Message(rig.topic, "paid", "parked".getBytes(UTF_8)), rig.queue(3));
            rig.broker.admin().createTopic(rig.topic, 2);
        });
        Wire.Parking parking = awaitParking(parked).parking();
        assertThat(parking.getBody().toStringUtf8()).isEqualTo("parked");
        assertThat(parking.getReason()).contains("queueId[3] is illegal");
        assertThat(parking.getDetailsMap()).containsEntry("topic", rig.topic).containsEntry("property TAGS", "paid");

        rig.broker.admin().createTopic(rig.topic, 4);
        Xid behind = rig.decide(rig.tenon, () -> producer.send(rig.message("behind"), rig.queue(3)));
        rig.commit(() -> producer.send(rig.message("beside"), rig.queue(0)));
        rig.commit(() -> producer.send(rig.message("anywhere")));
        assertThat(rig.delivered()).containsExactly("beside", "anywhere");

        resolve(parked, Resolution.Action.RETRY, "");

        rig.awaitPhaseTwo(behind, Status.PhaseTwo.DONE);
        assertThat(rig.delivered()).containsExactly("beside", "anywhere", "parked", "behind");
    }

    @Test
    void isRedirectedWithItsIdAndParksAgainAfterAChoiceThatCannotWork() throws Exception {
        List<String> ids = new ArrayList<>();
        Xid xid = commitIntoADeletedTopic(ids);
        assertThat(awaitParking(xid).parking().getReason()).contains(rig.topic, "not exist");

        resolve(xid, Resolution.Action.REDIRECT, "not a topic");
        eventually().until(() -> awaitParking(xid).parking().getReason().contains("illegal characters"));
        resolve(xid, Resolution.Action.REDIRECT, "missing");
        eventually().until(() -> awaitParking(xid).parking().getReason().contains("topic[missing] not exist"));

        String rescue = "rescue-" + rig.topic;
        rig.broker.admin().createTopic(rescue, 1);
        resolve(xid, Resolution.Action.REDIRECT, " " + rescue + " ");

        rig.awaitPhaseTwo(xid, Status.PhaseTwo.DONE);
        assertThat(rig.broker.deliveredBodies(rescue)).containsExactly("orphan");
        assertThat(rig.broker.delivered(rescue))
                .extracting(MessageExt::getMsgId)
                .isEqualTo(ids);
    }

    @Test
    void aPlainSendDoesNotOvertakeAParkedMessage() throws Exception {
        DefaultMQProducer producer = rig.producer();
        awaitParking(rig.decide(rig.tenon, () -> {
            producer.send(rig.message("parked"), rig.queue(3));
            rig.broker.admin().createTopic(rig.topic, 2);
        }));
        rig.broker.admin().createTopic(rig.topic, 4);

        assertThatThrownBy(() -> producer.send(rig.message("plain"), rig.queue(3)))
                .isInstanceOf(RemotingTooMuchRequestException.class)
                .hasMessageContaining("is parked");
        producer.send(rig.message("beside"), rig.queue(0));

        assertThat(rig.delivered()).containsExactly("beside");
    }

    @Test
    void aMessageForAnyQueueLeavesOneThatIsGone() throws Exception {
        DefaultMQProducer producer = rig.producer();
        List<PhaseOneOperation> sends = new ArrayList<>();
        Client.of(rig.tenon).onSend(sends::add);

        rig.commit(() -> {
            while (producer.send(rig.message("moved")).getMessageQueue().getQueueId() == 0) {
                sends.remove(0).withdraw();
            }
            rig.broker.admin().createTopic(rig.topic, 1);
        });

        assertThat(rig.delivered()).containsExactly("moved");
    }

    @Test
    void isDiscarded() throws Exception {
        Xid xid = commitIntoADeletedTopic(new ArrayList<>());
        awaitParking(xid);
        rig.broker.admin().createTopic(rig.topic, 4);

        resolve(xid, Resolution.Action.DISCARD, "");

        rig.awaitPhaseTwo(xid, Status.PhaseTwo.DONE);
        assertThat(rig.delivered()).isEmpty();
    }

    @Test
    void isExportedAndRedirectedThroughTheAdminApi() throws Exception {
        List<String> ids = new ArrayList<>();
        Xid xid = commitIntoADeletedTopic(ids);
        ParkedBranch parked = awaitParking(xid);
        String branch =
                "%s/api/v1/transactions/%s/branches/%016x".formatted(Servers.COORDINATOR.adminUrl(), xid, parked.id());
        String rescue = rig.broker.newTopic("rescue");

        assertThat(Rig.post(branch + "/export", "{}"))
                .contains(rig.topic, ids.get(0), Base64.getEncoder().encodeToString("orphan".getBytes(UTF_8)));
        Rig.post(
                branch + "/resolve",
                "{\"action\": \"redirect\", \"revision\": %d, \"topic\": \"%s\"}".formatted(parked.revision(), rescue));

        rig.awaitPhaseTwo(xid, Status.PhaseTwo.DONE);
        assertThat(rig.broker.deliveredBodies(rescue)).containsExactly("orphan");
    }

    /** Phase two falls to a new instance, which has never had a route to the topic or its broker. */
    private Xid commitIntoADeletedTopic(List<String> ids) throws Exception {
        DefaultMQProducer sender = rig.producer();
        Xid xid = rig.decide(rig.tenon, () -> {
            ids.add(sender.send(rig.message("orphan"), rig.queue(3)).getMsgId());
            sender.shutdown();
        });
        rig.broker.admin().deleteTopic(rig.topic);
        rig.producer();
        return xid;
    }

    private ParkedBranch awaitParking(Xid xid) {
        rig.awaitPhaseTwo(xid, Status.PhaseTwo.PARKED);
        return operator.parkedBranches(xid.toString()).get(0);
    }

    private void resolve(Xid xid, Resolution.Action action, String target) {
        operator.resolve(xid.toString(), awaitParking(xid), action, target);
    }
}
