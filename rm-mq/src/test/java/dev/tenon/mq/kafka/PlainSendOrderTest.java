package dev.tenon.mq.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tenon.testkit.kafka.KafkaTopic;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.UUID;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.errors.TimeoutException;
import org.junit.jupiter.api.Test;

/** Sends outside global transactions, just after a commit. */
class PlainSendOrderTest extends KafkaFixture {
    private static final Map<String, Object> IMPATIENT = Map.of("max.block.ms", 2000);

    @Test
    void aPlainSendArrivesAfterTheCommittedRecordWithItsKeyOrPartition() throws Exception {
        KafkaTopic topic = broker.createTopic(1);
        // The first instance to serve stays the publisher, so the sender has to ask the coordinator.
        instance().warmedUp();
        Instance app = instance();
        List<String> expected = new ArrayList<>();
        for (int round = 0; round < 12; round++) {
            Integer committedTo = round % 2 == 0 ? 0 : null;
            Integer plainTo = round % 4 < 2 ? 0 : null;
            commit(app, new ProducerRecord<>(topic.name(), committedTo, "order", "committed " + round));
            app.producer()
                    .send(new ProducerRecord<>(topic.name(), plainTo, "order", "plain " + round))
                    .get();
            expected.addAll(List.of("committed " + round, "plain " + round));
        }
        assertThat(topic.awaitValues(24)).isEqualTo(expected);
    }

    @Test
    void onlyASendThatWouldOvertakeWaitsAndItTimesOutAsAnyOther() throws Exception {
        KafkaTopic topic = broker.createTopic(1);
        KafkaTopic other = broker.createTopic(2);
        Instance app = instanceWithStalledPublisher(IMPATIENT);
        commit(app, new ProducerRecord<>(topic.name(), "order", "committed"));
        app.commit(other, 0, "committed");

        app.producer()
                .send(new ProducerRecord<>(topic.name(), "another", "other key"))
                .get();
        app.producer().send(new ProducerRecord<>(topic.name(), "no key")).get();
        app.producer()
                .send(new ProducerRecord<>(other.name(), 1, "order", "other partition"))
                .get();
        List<Exception> calledBack = new ArrayList<>();
        var late = app.producer()
                .send(new ProducerRecord<>(topic.name(), "order", "late"), (sent, e) -> calledBack.add(e));

        assertThatThrownBy(late::get)
                .cause()
                .isInstanceOf(TimeoutException.class)
                .hasMessageContaining("partition 0 of topic " + topic.name());
        assertThat(calledBack).singleElement().isInstanceOf(TimeoutException.class);
        app.pauser().wake();
        assertThat(topic.awaitValues(3)).containsExactly("other key", "no key", "committed");
    }

    @Test
    void plainSendsKeepTheirOrderWhenPlugInsPlaceTheRecordsAndEachInterceptorRunsOnce() throws Exception {
        KafkaTopic topic = broker.createTopic(3);
        Queue<String> events = new ConcurrentLinkedQueue<>();
        Instance app = instance(Map.of(
                "partitioner.class",
                UserPlugins.LastPartition.class,
                "interceptor.classes",
                UserPlugins.Exclaiming.class.getName(),
                "events",
                events));
        List<String> expected = new ArrayList<>();
        for (int round = 0; round < 6; round++) {
            String key = round % 2 == 0 ? "order" : null;
            commit(app, new ProducerRecord<>(topic.name(), key, "committed"));
            app.producer()
                    .send(new ProducerRecord<>(topic.name(), key, "plain"))
                    .get();
            expected.addAll(List.of("committed!", "plain!"));
        }

        assertThat(topic.only(2).awaitValues(12)).isEqualTo(expected);
        assertThat(events).hasSize(12);
    }

    @Test
    void aSendInKafkasOwnTransactionThrowsRatherThanDropOutOfIt() {
        KafkaTopic topic = broker.createTopic(1);
        Instance app = instanceWithStalledPublisher(
                Map.of("max.block.ms", 2000, "transactional.id", "own-" + UUID.randomUUID()));
        app.commit(topic, 0, "committed");

        assertThatThrownBy(() -> app.send(topic, 0, "own"))
                .isInstanceOf(TimeoutException.class)
                .hasMessageContaining("overtake");
    }

    private Instance instanceWithStalledPublisher(Map<String, Object> settings) {
        instance().warmedUp().producer().close();
        Instance app = instance(settings);
        app.pauser().freezeAt(PausingProducerFactory.Step.BEFORE_BEGIN);
        return app;
    }

    private static void commit(Instance app, ProducerRecord<String, String> record) throws Exception {
        app.tenon().run(() -> app.producer().send(record).get());
    }
}
