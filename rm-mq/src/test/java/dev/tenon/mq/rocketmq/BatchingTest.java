package dev.tenon.mq.rocketmq;

import static dev.tenon.mq.rocketmq.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.testkit.rocketmq.RocketMqServer.Version;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.message.MessageExt;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** How the default form publishes. */
@ParameterizedClass
@EnumSource(Version.class)
class BatchingTest {
    @AutoClose
    private final Rig rig;

    private final Requests requests = new Requests();

    BatchingTest(Version version) {
        rig = new Rig(Servers.broker(version));
    }

    /** A 4.9 broker writes a batch's own id, if it has one, over that of each message. */
    @Test
    void messagesForAnyQueueShareFewRequestsAndKeepTheirIds() throws Exception {
        DefaultMQProducer producer = rig.producer(rig.tenon, requests);
        List<String> ids = new ArrayList<>();

        rig.commit(() -> {
            for (int i = 0; i < 500; i++) {
                ids.add(producer.send(rig.message("x".repeat(128))).getMsgId());
            }
            assertThat(requests.publications()).isZero();
        });

        assertThat(rig.broker.delivered(rig.topic))
                .extracting(MessageExt::getMsgId)
                .containsExactlyInAnyOrderElementsOf(ids);
        assertThat(requests.publications()).isBetween(1, 10);
        assertThat(requests.probes()).isEqualTo(1);
    }

    @Test
    void aCommitCostsOneRequestAndNoneToTheNameServer() throws Exception {
        DefaultMQProducer producer = rig.producer(rig.tenon, requests);

        // Routes are refreshed every few seconds, which may fall into any one round.
        eventually().pollInSameThread().until(() -> {
            int before = requests.routeLookUps() + requests.publications() + requests.probes();
            rig.commit(() -> producer.send(rig.message("x")));
            return requests.routeLookUps() + requests.publications() + requests.probes() == before + 1;
        });
    }

    @Test
    void aBatchStaysWithinTheProducersSizeLimit() throws Exception {
        DefaultMQProducer producer = rig.producer();
        producer.setMaxMessageSize(2000);
        List<String> bodies =
                IntStream.range(0, 20).mapToObj(i -> i + "x".repeat(400)).toList();

        rig.commit(() -> {
            for (String body : bodies) {
                producer.send(rig.message(body), rig.queue(1));
            }
        });

        assertThat(rig.delivered()).isEqualTo(bodies);
    }
}
