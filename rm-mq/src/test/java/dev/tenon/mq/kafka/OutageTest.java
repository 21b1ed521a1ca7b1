package dev.tenon.mq.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tenon.client.RolledBackException;
import dev.tenon.client.Status;
import dev.tenon.client.Xid;
import dev.tenon.mq.internal.KnownDestinations;
import dev.tenon.proto.internal.Wire;
import dev.tenon.testkit.kafka.KafkaBroker;
import dev.tenon.testkit.kafka.KafkaTopic;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** Tests that need a broker of their own, to kill or to configure. */
@Execution(ExecutionMode.SAME_THREAD)
@Tag("slow")
class OutageTest extends KafkaFixture {
    private static KafkaBroker own;

    @BeforeAll
    static void startBroker() {
        own = KafkaBroker.startForOutages(
                "auto.create.topics.enable=true", "transaction.max.timeout.ms=120000", HangingTransaction.SETTING);
    }

    @AfterAll
    static void stopBroker() {
        own.close();
    }

    @Test
    void withTheBrokerDownOnlyASendToATopicThatWasValidCommits() {
        KafkaTopic topic = own.createTopic(1);
        KafkaTopic unused = own.createTopic(1);
        Instance app = instance(Map.of("bootstrap.servers", own.address(), "max.block.ms", 3000));
        app.commit(topic, 0, "before");
        awaitSettled();
        app.pauser().freezeAt(PausingProducerFactory.Step.BEFORE_COMMIT);
        Xid waiting = app.commit(topic, 0, "during");
        app.pauser().awaitFrozen();
        own.kill();
        app.pauser().wake();

        Instance impatient = instance(Map.of("bootstrap.servers", own.address(), "max.block.ms", 1000));
        assertThatThrownBy(() -> impatient.commit(topic, 0, "refused"))
                .isInstanceOf(RolledBackException.class)
                .cause()
                .isInstanceOf(TimeoutException.class);
        assertThatThrownBy(() -> app.commit(unused, 0, "refused"))
                .isInstanceOf(RolledBackException.class)
                .cause()
                .hasMessageContaining("Cannot check the topic '" + unused.name());
        // Those two failures took longer than a topic's description lives.
        app.commit(topic, 0, "deep in the outage");
        assertThat(app.tenon().status(waiting).phaseTwo()).isEqualTo(Status.PhaseTwo.PENDING);

        own.restart();
        awaitSettled();
        app.commit(topic, 0, "after");
        assertThat(topic.awaitValues(4)).containsExactly("before", "during", "deep in the outage", "after");
    }

    @Test
    void sendsToATopicThatWasValidCommitWhileTheBrokerIsFrozen() {
        KafkaTopic topic = own.createTopic(1);
        Instance app = instance(Map.of("bootstrap.servers", own.address()));
        List<String> committed = new CopyOnWriteArrayList<>();
        Callable<Boolean> commitsAnother = () -> {
            String value = Integer.toString(committed.size());
            app.commit(topic, 0, value);
            return committed.add(value);
        };
        patiently().until(commitsAnother);
        own.pause();
        try {
            patiently().during(KnownDestinations.LIFETIME.multipliedBy(2)).until(commitsAnother);
        } finally {
            own.resume();
        }

        awaitSettled();
        assertThat(topic.awaitValues(committed.size())).isEqualTo(committed);
    }

    @Test
    void aLargeBatchIsPublishedThoughTheBrokerAllowsLessTimeThanIsAskedFor() {
        KafkaTopic topic = own.createTopic(1);
        Instance app = instance(Map.of("bootstrap.servers", own.address()));
        String value = "x".repeat(512 << 10);

        app.tenon().run(() -> IntStream.range(0, 6).forEach(n -> app.send(topic, 0, value)));

        assertThat(topic.awaitValues(6).size()).isEqualTo(6);
    }

    @Test
    void aMarkerThatTheBrokerLeavesHangingParksTheBatchInHandAndLaterOnesGoOn() throws Exception {
        KafkaTopic topic = own.createTopic(1);
        Instance first = instance(Map.of("bootstrap.servers", own.address()));
        first.commit(topic, 0, "before");
        awaitSettled();
        first.pauser().freezeAt(PausingProducerFactory.Step.AFTER_COMMIT);
        Xid unreported = first.commit(topic, 0, "in doubt");
        first.pauser().awaitFrozen();
        HangingTransaction.holdMarker(own, new KafkaResourceNames(clusterId(), resource).publisher());
        first.link().refuse();

        Instance second = instance(Map.of("bootstrap.servers", own.address(), "max.block.ms", 3000));

        awaitParked(1);
        assertThat(parkings(unreported).get(0).getReason()).contains("may or may not have been published");
        resolve(unreported, Wire.Resolution.Action.DISCARD, "");
        second.commit(topic, 0, "after");
        awaitSettled();
        assertThat(topic.awaitValues(3)).containsExactly("before", "in doubt", "after");
    }

    @Test
    void aMarkerThatHangsWithNoBatchInHandParksNothingThoughInstancesTakeTurnsAtFencing() throws Exception {
        KafkaTopic topic = own.createTopic(1);
        Instance first = instance(Map.of("bootstrap.servers", own.address()));
        first.commit(topic, 0, "before");
        awaitSettled();
        first.producer().close();
        HangingTransaction.holdMarker(own, new KafkaResourceNames(clusterId(), resource).publisher());

        // Spread evenly over two waits, each one's fencing falls into another's wait.
        List<CompletableFuture<Xid>> sends = IntStream.range(0, 3)
                .mapToObj(turn -> {
                    Instance app = instance(Map.of("bootstrap.servers", own.address(), "max.block.ms", 3000));
                    Executor later = CompletableFuture.delayedExecutor(
                            2L * turn, TimeUnit.SECONDS, task -> new Thread(task).start());
                    return CompletableFuture.supplyAsync(() -> app.commit(topic, 0, "after"), later);
                })
                .toList();

        sends.forEach(CompletableFuture::join);
        awaitSettled();
        assertThat(topic.awaitValues(4)).containsExactly("before", "after", "after", "after");
    }

    @Test
    void aSuccessorThatDiesOverAHangingMarkerDoesNotUncoverTheOneBefore() throws Exception {
        KafkaTopic topic = own.createTopic(1);
        Instance first = instance(Map.of("bootstrap.servers", own.address()));
        first.commit(topic, 0, "before");
        awaitSettled();
        String publisher = new KafkaResourceNames(clusterId(), resource).publisher();
        Map<TopicPartition, OffsetAndMetadata> earlier = Map.of(BatchMarker.PARTITION, marker(own));
        first.pauser().freezeAt(PausingProducerFactory.Step.AFTER_COMMIT);
        first.commit(topic, 0, "in doubt");
        first.pauser().awaitFrozen();
        KafkaBroker.await(
                own.admin().alterConsumerGroupOffsets(publisher, earlier).all());
        HangingTransaction.holdMarker(own, publisher);
        Map<String, Object> settings = Map.of("bootstrap.servers", own.address(), "max.block.ms", 1000);
        first.link().refuse();
        instanceFrozenAt(PausingProducerFactory.Step.BEFORE_COMMIT, 1, settings)
                .link()
                .refuse();

        instance(settings);

        awaitParked(1);
        assertThat(topic.awaitValues(2)).containsExactly("before", "in doubt");
    }

    @Test
    void aBrokerThatCreatesTopicsOnDemandDoesSoInAGlobalTransactionToo() throws Exception {
        Instance app = instance(Map.of("bootstrap.servers", own.address()));
        app.tenon()
                .run(() -> app.producer()
                        .send(new ProducerRecord<>("on-demand", "first"))
                        .get());
        assertThat(own.topic("on-demand", 1).awaitValues(1)).containsExactly("first");
    }

    @Test
    void oneResourceNameCannotServeTwoKafkaClusters() {
        instance().warmedUp();
        Instance stray = instance(Map.of("bootstrap.servers", own.address()));
        KafkaTopic topic = own.createTopic(1);

        assertThatThrownBy(() -> stray.commit(topic, 0, "misrouted")).hasMessageContaining(resource);
        awaitSettled();
        assertThat(topic.uncommittedValues()).isEmpty();
    }
}
