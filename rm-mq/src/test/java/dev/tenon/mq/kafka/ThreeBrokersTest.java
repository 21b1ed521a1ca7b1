package dev.tenon.mq.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.client.Status;
import dev.tenon.client.Xid;
import dev.tenon.mq.kafka.PausingProducerFactory.Step;
import dev.tenon.proto.internal.Wire.Resolution.Action;
import dev.tenon.testkit.kafka.KafkaBroker;
import dev.tenon.testkit.kafka.KafkaCluster;
import dev.tenon.testkit.kafka.KafkaTopic;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.TransactionState;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** Part of a cluster fails. Most tests freeze broker 3, and the last kills broker 2. */
@Execution(ExecutionMode.SAME_THREAD)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
@Tag("slow")
class ThreeBrokersTest extends KafkaFixture {
    private static final List<Integer> ON_1 = List.of(1);
    private static final List<Integer> ON_3 = List.of(3);
    private static final List<Integer> ON_1_AND_3 = List.of(1, 3);

    private static KafkaCluster cluster;

    ThreeBrokersTest() {
        super(cluster.broker(1));
    }

    @BeforeAll
    static void startCluster() {
        cluster = KafkaCluster.start();
    }

    @AfterAll
    static void stopCluster() {
        cluster.close();
    }

    @AfterEach
    void thaw() {
        cluster.broker(3).resume();
    }

    @Test
    void stuckPartitionsHoldBackOnlyTheirLanesAreNamedAndCanBeParked() throws Exception {
        KafkaTopic topic = createTopic(1, List.of(ON_1, ON_3));
        KafkaTopic thin = createTopic(2, List.of(ON_1_AND_3));
        KafkaTopic keyless = createTopic(1, List.of(ON_3, ON_3, ON_3, ON_1));
        KafkaTopic gone = createTopic(1, List.of(ON_3));
        Instance app = instance();
        awaitDone(app, app.commit(topic, 0, "before"));

        // The cluster still lists the frozen broker as the leader.
        Xid split = app.tenon().call(() -> {
            app.send(topic, 0, "beside");
            app.send(topic, 1, "held");
            app.producer()
                    .send(new ProducerRecord<>(keyless.name(), "anywhere"))
                    .get();
            app.producer()
                    .sendOffsetsToTransaction(
                            Map.of(topic.partition(0), new OffsetAndMetadata(1)), group(topic.name()));
            cluster.broker(3).pause();
            return app.tenon().current().orElseThrow();
        });
        assertThat(topic.only(0).awaitValues(2)).containsExactly("before", "beside");
        assertThat(keyless.only(3).awaitValues(1)).containsExactly("anywhere");
        patiently().until(() -> topic.committedOffset(topic.name(), 0) == 1);
        awaitTrouble(split, "partition 1 of topic " + topic.name() + ": it has no leader");

        Xid behind = app.commit(topic, 1, "behind");
        awaitTrouble(app.commit(thin, 0, "thin"), thin.name() + ": it has 1 of the 2 in-sync replicas");
        Xid nowhere = app.tenon().call(() -> {
            app.producer().send(new ProducerRecord<>(gone.name(), "nowhere")).get();
            return app.tenon().current().orElseThrow();
        });
        awaitTrouble(nowhere, "partition 0 of topic " + gone.name());
        parkDelayed(nowhere);
        awaitParked(1);
        assertThat(parkings(nowhere).get(0).getBody().toStringUtf8()).isEqualTo("nowhere");
        resolve(nowhere, Action.REDIRECT, topic.name());
        awaitDone(app, nowhere);
        assertThat(app.tenon().status(behind).phaseTwo()).isEqualTo(Status.PhaseTwo.PENDING);

        cluster.broker(3).resume();
        awaitSettled();
        assertThat(topic.awaitValues(5)).containsExactly("before", "beside", "nowhere", "held", "behind");
        assertThat(topic.uncommittedValues()).hasSize(5);
        assertThat(thin.awaitValues(1)).containsExactly("thin");
        assertThat(keyless.uncommittedValues()).containsExactly("anywhere");
        assertThat(gone.uncommittedValues()).isEmpty();
    }

    /** The abort cannot end in those partitions, so the rest goes out under a spare transactional id. */
    @Test
    void partitionsThatFailInMidPublishHoldBackOnlyTheirLanes() {
        KafkaTopic topic = createTopic(1, List.of(ON_1, ON_3));
        KafkaTopic secretive = createTopic(2, List.of(ON_1_AND_3));
        deny(
                new ResourcePattern(ResourceType.TOPIC, secretive.name(), PatternType.LITERAL),
                AclOperation.DESCRIBE_CONFIGS);
        Instance app = instance();
        awaitDone(app, app.commit(topic, 0, "before"));
        app.pauser().freezeAt(Step.BEFORE_BEGIN);
        Xid split = app.tenon().call(() -> {
            app.send(topic, 0, "beside");
            app.send(topic, 1, "held");
            app.send(secretive, 0, "thin");
            return app.tenon().current().orElseThrow();
        });
        app.pauser().awaitFrozen();
        cluster.broker(3).pause();
        app.pauser().wake();

        awaitDone(app, app.commit(topic, 0, "later"));
        assertThat(topic.only(0).awaitValues(3)).containsExactly("before", "beside", "later");
        assertThat(firstIdState()).isEqualTo(TransactionState.PREPARE_ABORT);
        awaitTrouble(split, "Cannot publish to partition");

        cluster.broker(3).resume();
        awaitSettled();
        patiently().until(() -> firstIdState() != TransactionState.PREPARE_ABORT);
        awaitDone(app, app.commit(topic, 1, "after"));
        assertThat(topic.awaitValues(5)).containsExactly("before", "beside", "later", "held", "after");
        assertThat(secretive.awaitValues(1)).containsExactly("thin");
        assertThat(topic.only(0).uncommittedValues()).containsExactly("before", "beside", "beside", "later");
        patiently().until(() -> firstIdState() == TransactionState.COMPLETE_COMMIT);
    }

    /** A stuck commit fences nobody, and neither does the end of a spare's turn. */
    @Test
    void publishersUnderDifferentIdsNeverRepeatEachOther() {
        KafkaTopic topic = createTopic(1, List.of(ON_1, ON_3));
        Instance first = instance();
        awaitDone(first, first.commit(topic, 0, "before"));
        first.pauser().freezeAt(Step.BEFORE_COMMIT);
        Xid stuck = first.commit(topic, 1, "committed");
        first.pauser().awaitFrozen();
        cluster.broker(3).pause();
        first.pauser().wake();
        awaitDone(first, stuck);
        assertThat(firstIdState()).isEqualTo(TransactionState.PREPARE_COMMIT);
        first.link().refuse();

        Instance spare = instance();
        awaitDone(spare, spare.commit(topic, 0, "bypassed"));
        spare.pauser().freezeAt(Step.BEFORE_BEGIN);
        spare.commit(topic, 0, "contested");
        spare.pauser().awaitFrozen();
        spare.link().refuse();
        cluster.broker(3).resume();
        patiently().until(() -> firstIdState() == TransactionState.COMPLETE_COMMIT);
        first.link().heal();
        awaitSettled();
        spare.pauser().wake();
        spare.pauser().awaitPublisherDone();

        awaitDone(first, first.commit(topic, 0, "after"));
        assertThat(topic.awaitValues(5)).containsExactly("before", "bypassed", "contested", "after", "committed");
    }

    /** The first release's publisher trusts its memory of the marker, so nothing may move the marker behind its back. */
    @Test
    void theStuckCommitOfAnOlderReleaseIsNotBypassed() throws Exception {
        KafkaTopic topic = createTopic(1, List.of(ON_1, ON_3));
        Instance app = instance();
        awaitDone(app, app.commit(topic, 0, "before"));
        BatchMarker unsigned = new BatchMarker(BatchMarker.from(marker(broker)).stored().toBuilder()
                .clearRereaderWrittenAt()
                .build());
        Map<String, Object> config = broker.producerConfig();
        config.put("transactional.id", firstId());
        Producer<String, String> older = new KafkaProducer<>(config);
        closeAfterTest(() -> older.close(Duration.ZERO));
        older.initTransactions();
        older.beginTransaction();
        older.send(new ProducerRecord<>(topic.name(), 1, null, "older")).get();
        older.sendOffsetsToTransaction(Map.of(BatchMarker.PARTITION, unsigned.toOffset()), group(firstId()));
        cluster.broker(3).pause();
        older.commitTransaction();

        awaitTrouble(app.commit(topic, 0, "waits"), "cannot end in [" + topic.partition(1) + "]");
        assertThat(topic.only(0).uncommittedValues()).containsExactly("before");

        cluster.broker(3).resume();
        awaitSettled();
        assertThat(topic.awaitValues(3)).containsExactly("before", "waits", "older");
    }

    /** Each new producer asks a broker of its own choice, so some meet the frozen one. */
    @Test
    void oneFrozenBrokerFailsNoTransactionEvenOfANewProducer() {
        KafkaTopic topic = createTopic(1, List.of(ON_1));
        instance().commit(topic, 0, "sent");
        cluster.broker(3).pause();
        Map<String, Object> frozenOrNot =
                Map.of("bootstrap.servers", cluster.broker(3).address() + "," + broker.address());

        // One admin client in ten keeps picking the frozen broker for as long as a send may wait.
        IntStream.range(0, 20)
                .mapToObj(number -> instance(frozenOrNot))
                .map(app -> CompletableFuture.runAsync(
                        () -> app.commit(topic, 0, "sent"), task -> new Thread(task).start()))
                .toList()
                .forEach(CompletableFuture::join);

        awaitSettled();
        assertThat(topic.awaitValues(21)).hasSize(21);
    }

    @Test
    @Order(Integer.MAX_VALUE)
    void aBrokerThatIsKilledUnderLoadLosesRepeatsAndReordersNothing() {
        KafkaTopic topic =
                createTopic(2, List.of(List.of(2, 1, 3), List.of(2, 3, 1), List.of(1, 2, 3), List.of(3, 1, 2)));
        Map<String, Object> all = Map.of("bootstrap.servers", cluster.addresses());
        List<Instance> instances = List.of(instance(all), instance(all));
        AtomicInteger commits = new AtomicInteger();
        AtomicBoolean stop = new AtomicBoolean();
        closeAfterTest(() -> stop.set(true));
        List<CompletableFuture<List<String>>> senders = IntStream.range(0, 4)
                .mapToObj(partition -> CompletableFuture.supplyAsync(
                        () -> {
                            List<String> sent = new ArrayList<>();
                            while (!stop.get()) {
                                String value = partition + "/" + sent.size();
                                instances.get(sent.size() % 2).commit(topic, partition, value);
                                sent.add(value);
                                commits.incrementAndGet();
                            }
                            return sent;
                        },
                        task -> new Thread(task).start()))
                .toList();

        patiently().until(() -> topic.values().size() > 200);
        cluster.broker(2).kill();
        int beforeTheKill = commits.get();
        patiently().until(() -> commits.get() > beforeTheKill + 200);
        cluster.awaitBrokers(1, 3);
        int beforeTheFailover = commits.get();
        patiently().until(() -> commits.get() - census().getPendingBranches() > beforeTheFailover);
        stop.set(true);

        List<String> expected =
                senders.stream().flatMap(sender -> sender.join().stream()).toList();
        awaitSettled();
        assertThat(topic.awaitValues(expected.size())).isEqualTo(expected);
    }

    private static KafkaTopic createTopic(int minInSyncReplicas, List<List<Integer>> replicas) {
        cluster.awaitBrokers(1, 2, 3);
        return cluster.createTopic(minInSyncReplicas, replicas);
    }

    private static void awaitDone(Instance app, Xid xid) {
        patiently().until(() -> app.tenon().status(xid).phaseTwo() == Status.PhaseTwo.DONE);
    }

    @SuppressWarnings("removal")
    private static ConsumerGroupMetadata group(String name) {
        return new ConsumerGroupMetadata(name);
    }

    private String firstId() {
        return new KafkaResourceNames(clusterId(), resource).publisher();
    }

    private TransactionState firstIdState() {
        return KafkaBroker.await(
                        broker.admin().describeTransactions(Set.of(firstId())).description(firstId()))
                .state();
    }
}
