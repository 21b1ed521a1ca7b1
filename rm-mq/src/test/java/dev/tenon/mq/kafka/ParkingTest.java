package dev.tenon.mq.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.Status;
import dev.tenon.client.Xid;
import dev.tenon.proto.internal.Wire.Resolution.Action;
import dev.tenon.testkit.kafka.KafkaTopic;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Records that were good at the send and cannot be published after the decision. */
class ParkingTest extends KafkaFixture {
    @Test
    void aParkedRecordKeepsItsBodyAndHoldsBackOnlyItsOwnPartition() {
        Instance app = instance();
        KafkaTopic topic = broker.createTopic(2);
        String large = "x".repeat(5000);
        Xid xid = app.tenon().call(() -> {
            app.send(topic, 0, "ahead");
            app.send(topic, 0, large);
            app.send(topic, 0, "behind");
            app.send(topic, 1, "beside");
            configure(topic, "max.message.bytes", "1000");
            return app.tenon().current().orElseThrow();
        });
        awaitParked(1);
        app.commit(topic, 0, "far behind");
        app.commit(topic, 1, "later beside");

        assertThat(topic.awaitValues(3)).containsExactly("ahead", "beside", "later beside");
        assertThat(app.tenon().status(xid).phaseTwo()).isEqualTo(Status.PhaseTwo.PARKED);
        assertThat(parkings(xid)).singleElement().satisfies(parking -> {
            assertThat(parking.getReason()).contains("max.message.bytes");
            assertThat(parking.getBody().toStringUtf8()).isEqualTo(large);
            assertThat(parking.getDetailsMap())
                    .containsEntry("topic", topic.name())
                    .containsEntry("partition", "0");
        });

        configure(topic, "max.message.bytes", "100000");
        resolve(xid, Action.RETRY, "");
        awaitSettled();
        assertThat(topic.awaitValues(6))
                .containsExactly("ahead", large, "behind", "far behind", "beside", "later beside");
    }

    @Test
    void aRecordForADeletedTopicCanBeRedirected() throws Exception {
        Instance app = instance();
        KafkaTopic doomed = broker.createTopic(2);
        KafkaTopic other = broker.createTopic(7);
        ProducerRecord<String, String> record = new ProducerRecord<>(doomed.name(), "order-7", "placed");
        record.headers().add("trace", "t1".getBytes(UTF_8));
        Xid xid = app.tenon().call(() -> {
            app.producer().send(record).get();
            broker.deleteTopic(doomed.name());
            return app.tenon().current().orElseThrow();
        });
        awaitParked(1);
        assertThat(parkings(xid).get(0).getDetailsMap())
                .containsAllEntriesOf(Map.of("key", "order-7", "headers", "trace=t1"));

        resolve(xid, Action.REDIRECT, "a-typo");
        patiently()
                .until(() -> parkings(xid).stream()
                        .anyMatch(parking -> parking.getReason().contains("a-typo")));
        resolve(xid, Action.REDIRECT, other.name());

        awaitSettled();
        ConsumerRecord<String, String> arrived = other.awaitRecords(1).get(0);
        assertThat(arrived.value()).isEqualTo("placed");
        assertThat(arrived.headers()).containsExactlyElementsOf(record.headers());
        assertThat(arrived.partition())
                .isEqualTo(app.producer()
                        .send(new ProducerRecord<>(other.name(), "order-7", "stock"))
                        .get()
                        .partition());
    }

    /** The publisher does not judge timestamps, so only the broker refuses this one, and fails its neighbours too. */
    @Test
    void aRefusalThatOnlyTheBrokerMakesParksTheRightRecord() throws Exception {
        Instance app = instance();
        KafkaTopic topic = broker.createTopic(2);
        Xid xid;
        try (GlobalTransaction transaction = app.tenon().begin()) {
            xid = transaction.xid();
            app.send(topic, 0, "ahead");
            app.send(topic, 1, "beside");
            app.producer()
                    .send(new ProducerRecord<>(topic.name(), 0, 1L, null, "ancient"))
                    .get();
            app.send(topic, 0, "behind");
            app.send(topic, 1, "later beside");
            configure(topic, "message.timestamp.before.max.ms", "3600000");
            transaction.commit();
        }
        awaitParked(1);

        assertThat(topic.awaitValues(3)).containsExactly("ahead", "beside", "later beside");
        assertThat(parkings(xid))
                .singleElement()
                .satisfies(
                        parking -> assertThat(parking.getBody().toStringUtf8()).isEqualTo("ancient"));
        resolve(xid, Action.DISCARD, "");
        awaitSettled();
        assertThat(topic.awaitValues(4)).containsExactly("ahead", "behind", "beside", "later beside");
    }

    @Test
    @Tag("slow")
    void aRefusalDeepInALargeTransactionIsFoundOverSeveralBatches() {
        Instance app = instance();
        KafkaTopic topic = broker.createTopic(1);
        KafkaTopic strict = broker.createTopic(1);
        List<String> values =
                IntStream.range(0, 1030).mapToObj(Integer::toString).toList();

        app.tenon().run(() -> {
            values.forEach(value -> app.send(topic, 0, value));
            var unused = app.producer().send(new ProducerRecord<>(strict.name(), 0, 1L, null, "ancient"));
            configure(strict, "message.timestamp.before.max.ms", "3600000");
        });

        awaitParked(1);
        assertThat(topic.awaitValues(values.size())).isEqualTo(values);
    }
}
