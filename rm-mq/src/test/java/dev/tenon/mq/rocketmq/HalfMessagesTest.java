package dev.tenon.mq.rocketmq;

import static dev.tenon.mq.rocketmq.Rig.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.Status;
import dev.tenon.client.Tenon;
import dev.tenon.client.Xid;
import dev.tenon.client.internal.Client;
import dev.tenon.testkit.Relay;
import dev.tenon.testkit.rocketmq.RocketMqServer.Version;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.topic.TopicValidator;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What becomes of the half message of a send that is prepared on the broker. */
class HalfMessagesTest {
    @AutoClose
    private final Rig rig = new Rig(Servers.broker(Version.V5_5), Form.ON_BROKER);

    private final Requests requests = new Requests();

    @Test
    void itIsCancelledAfterARollbackAndOnceItsCopyIsPublished() throws Exception {
        DefaultMQProducer producer = rig.producer(rig.tenon, requests);
        List<SendResult> sent = new ArrayList<>();
        try (GlobalTransaction transaction = rig.tenon.begin()) {
            sent.add(producer.send(rig.message("registered"), rig.queue(0)));
            // Handing out the xid registers the messages that have an order to keep.
            assertThat(rig.tenon.current()).isPresent();
            sent.add(producer.send(rig.message("unregistered")));
        }
        rig.commit(() -> sent.add(producer.send(rig.message("committed"))));

        // The broker lists the half messages that have ended by their places in its queue of them.
        eventually()
                .ignoreExceptions()
                .untilAsserted(() -> assertThat(
                                rig.broker.admin().read(TopicValidator.RMQ_SYS_TRANS_OP_HALF_TOPIC, 0).stream()
                                        .flatMap(ended -> Stream.of(new String(ended.getBody(), UTF_8).split(","))))
                        .containsAll(sent.stream()
                                .map(half -> Long.toString(half.getQueueOffset()))
                                .toList()));
        assertThat(sent).allSatisfy(half -> assertThat(requests.endings(half)).containsOnly("rollback"));
        assertThat(rig.delivered()).containsExactly("committed");
    }

    @Test
    @Tag("slow")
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
