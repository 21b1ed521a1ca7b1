package dev.tenon.mq.rocketmq;

import static dev.tenon.mq.rocketmq.RocketMqFixture.eventually;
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
    private final RocketMqFixture fixture =
            new RocketMqFixture(SharedServers.broker(Version.V5_5), PrepareMode.ON_BROKER);

    private final RequestRecorder requests = new RequestRecorder();

    @Test
    void aHalfMessageIsCancelledAfterARollbackAndOnceItsCopyIsPublished() throws Exception {
        DefaultMQProducer producer = fixture.producer(fixture.tenon, requests);
        List<SendResult> sent = new ArrayList<>();
        try (GlobalTransaction transaction = fixture.tenon.begin()) {
            sent.add(producer.send(fixture.message("registered"), fixture.queue(0)));
            // Handing out the xid registers the messages that have an order to keep.
            assertThat(fixture.tenon.current()).isPresent();
            sent.add(producer.send(fixture.message("unregistered")));
        }
        fixture.commit(() -> sent.add(producer.send(fixture.message("committed"))));

        // The broker lists the half messages that have ended by their places in its queue of them.
        eventually()
                .ignoreExceptions()
                .untilAsserted(() -> assertThat(
                                fixture.broker.admin().read(TopicValidator.RMQ_SYS_TRANS_OP_HALF_TOPIC, 0).stream()
                                        .flatMap(ended -> Stream.of(new String(ended.getBody(), UTF_8).split(","))))
                        .containsAll(sent.stream()
                                .map(half -> Long.toString(half.getQueueOffset()))
                                .toList()));
        assertThat(sent).allSatisfy(half -> assertThat(requests.endings(half)).containsOnly("rollback"));
        assertThat(fixture.delivered()).containsExactly("committed");
    }

    @Test
    @Tag("slow")
    void aCheckBackIsLeftOpenWhileTheCoordinatorIsOutOfReach() throws Exception {
        try (Relay link = Relay.to(
                        Integer.parseInt(SharedServers.COORDINATOR.address().replaceAll(".*:", "")));
                Tenon cutOff = Tenon.builder()
                        .address(link.address())
                        .reconnectWait(Duration.ofSeconds(2))
                        .build()) {
            DefaultMQProducer producer = fixture.producer(cutOff, requests);
            eventually().ignoreExceptions().until(() -> Client.of(cutOff).census() != null);

            Xid xid = fixture.decide(cutOff, () -> {
                String id = producer.send(fixture.message("kept")).getMsgId();
                link.refuse();
                int answered = requests.checkBackAnswers(id).size();
                eventually().until(() -> requests.checkBackAnswers(id).size() > answered + 1);
                assertThat(requests.checkBackAnswers(id)).containsOnly("unknown");
                link.heal();
                eventually().ignoreExceptions().until(() -> Client.of(cutOff).census() != null);
            });

            fixture.awaitPhaseTwo(xid, Status.PhaseTwo.DONE);
            assertThat(fixture.delivered()).containsExactly("kept");
        }
    }
}
