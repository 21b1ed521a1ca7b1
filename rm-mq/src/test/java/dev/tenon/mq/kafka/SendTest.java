package dev.tenon.mq.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.RolledBackException;
import dev.tenon.client.Tenon;
import dev.tenon.client.TransactionOptions;
import dev.tenon.client.internal.Client;
import dev.tenon.testkit.CoordinatorProcess;
import dev.tenon.testkit.kafka.KafkaBroker;
import dev.tenon.testkit.kafka.KafkaTopic;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Queue;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.InvalidRecordException;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.errors.InvalidTimestampException;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.errors.SerializationException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.apache.kafka.common.serialization.IntegerSerializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class SendTest extends KafkaFixture {
    @Test
    void sendsToManyTopicsAppearTogetherAndOnlyAfterTheCommit() {
        Instance app = instance().warmedUp();
        KafkaTopic orders = broker.createTopic(2);
        KafkaTopic audit = broker.createTopic(1);
        int commitsBefore = app.pauser().commits();
        app.pauser().freezeAt(PausingProducerFactory.Step.BEFORE_COMMIT);

        try (GlobalTransaction transaction = app.tenon().begin()) {
            app.send(orders, 1, "b");
            app.send(audit, 0, "x");
            app.send(orders, 0, "a");
            app.send(orders, 1, "c");
            app.producer().flush();
            assertThat(orders.uncommittedValues()).isEmpty();
            transaction.commit();
        }
        app.pauser().awaitFrozen();
        assertThat(orders.uncommittedValues()).containsExactly("a", "b", "c");
        assertThat(audit.uncommittedValues()).containsExactly("x");
        assertThat(orders.values()).isEmpty();
        assertThat(audit.values()).isEmpty();

        app.pauser().wake();
        awaitSettled();
        assertThat(orders.awaitValues(3)).containsExactly("a", "b", "c");
        assertThat(audit.awaitValues(1)).containsExactly("x");
        assertThat(app.pauser().commits()).isEqualTo(commitsBefore + 1);
    }

    @Test
    void aRolledBackSendNeverReachesKafka() {
        Instance app = instance();
        KafkaTopic topic = broker.createTopic(1);
        try (GlobalTransaction transaction = app.tenon().begin()) {
            app.send(topic, 0, "cancelled");
            // Sharing the xid registers the branch, so that the coordinator has something to drop.
            assertThat(operator().branches(transaction.xid().toString())).hasSize(1);
        }
        app.commit(topic, 0, "kept");

        awaitSettled();
        assertThat(topic.uncommittedValues()).containsExactly("kept");
    }

    @Test
    void theFutureAndTheCallbackCompleteAtOnceWithNoOffset() throws Exception {
        Instance app = instance();
        KafkaTopic topic = broker.createTopic(3);
        List<RecordMetadata> calledBack = new ArrayList<>();

        RecordMetadata metadata = app.tenon()
                .call(() -> app.producer()
                        .send(new ProducerRecord<>(topic.name(), "key", "value"), (sent, e) -> calledBack.add(sent))
                        .get());

        ConsumerRecord<String, String> record = topic.awaitRecords(1).get(0);
        assertThat(calledBack).containsExactly(metadata);
        assertThat(metadata.hasOffset()).isFalse();
        assertThat(metadata.partition()).isEqualTo(record.partition());
        assertThat(metadata.timestamp()).isEqualTo(record.timestamp());
        assertThat(metadata.serializedKeySize()).isEqualTo(3);
        assertThat(metadata.serializedValueSize()).isEqualTo(5);
    }

    @Test
    void keysGoWhereTheStockProducerSendsThemAndKeylessRecordsKeepTheirOrder() throws Exception {
        Instance app = instance();
        KafkaTopic keyed = broker.createTopic(7);
        KafkaTopic keyless = broker.createTopic(7);
        List<String> keys = IntStream.range(0, 40).mapToObj(n -> "key-" + n).toList();
        for (String key : keys) {
            ProducerRecord<String, String> record = new ProducerRecord<>(keyed.name(), key, "");
            int stock = app.producer().send(record).get().partition();
            assertThat(app.tenon().call(() -> app.producer().send(record).get().partition()))
                    .isEqualTo(stock);
        }

        app.tenon().run(() -> {
            for (String value : keys) {
                app.producer().send(new ProducerRecord<>(keyless.name(), value)).get();
            }
        });
        assertThat(keyless.awaitValues(40)).isEqualTo(keys);
    }

    @Test
    void nullAndEmptyPartsArriveAsSent() throws Exception {
        Instance app = instance();
        KafkaTopic topic = broker.createTopic(1);
        ProducerRecord<String, String> tombstone = new ProducerRecord<>(topic.name(), 0, 1234L, "", null, List.of());
        tombstone.headers().add("h", null).add("h", new byte[0]).add("é", new byte[] {-1});

        app.tenon().run(() -> {
            app.producer().send(tombstone).get();
            app.send(topic, 0, "");
        });

        List<ConsumerRecord<String, String>> records = topic.awaitRecords(2);
        assertThat(records).extracting(ConsumerRecord::key).containsExactly("", null);
        assertThat(records).extracting(ConsumerRecord::value).containsExactly(null, "");
        assertThat(records.get(0).timestamp()).isEqualTo(1234L);
        assertThat(records.get(0).headers()).containsExactlyElementsOf(tombstone.headers());
    }

    @Test
    void theUsersSerializerPartitionerAndInterceptorEachRunOnce() throws Exception {
        KafkaTopic topic = broker.createTopic(4);
        Queue<String> events = new ConcurrentLinkedQueue<>();
        Properties config = new Properties();
        config.put("bootstrap.servers", broker.address());
        config.put("partitioner.class", UserPlugins.LastPartition.class.getName());
        config.put("interceptor.classes", UserPlugins.Exclaiming.class.getName());
        config.put("events", events);
        Tenon tenon = connect();
        try (Producer<String, String> producer =
                new TenonKafkaProducer<>(tenon, resource, config, new StringSerializer(), new UserPlugins.Shouting())) {
            tenon.run(() ->
                    producer.send(new ProducerRecord<>(topic.name(), "in")).get());
            awaitSettled();
            producer.send(new ProducerRecord<>(topic.name(), "out")).get();
        }

        List<ConsumerRecord<String, String>> records = topic.awaitRecords(2);
        assertThat(records).extracting(ConsumerRecord::value).containsExactly("IN!", "OUT!");
        assertThat(records).allSatisfy(record -> {
            assertThat(record.partition()).isEqualTo(3);
            assertThat(record.headers().headers("style")).hasSize(1);
        });
        assertThat(events).containsExactly("acknowledged 3", "acknowledged 3", "closed", "closed");
    }

    @Test
    void outsideAGlobalTransactionItIsTheStockProducerWithKafkasOwnTransactions() throws Exception {
        KafkaTopic topic = broker.createTopic(1);
        Instance app = instance(Map.of("transactional.id", "own-" + UUID.randomUUID(), "linger.ms", 0));
        Producer<String, String> producer = app.producer();
        producer.initTransactions();
        producer.beginTransaction();
        assertThat(producer.send(new ProducerRecord<>(topic.name(), "aborted"))
                        .get()
                        .offset())
                .isZero();
        producer.abortTransaction();
        producer.beginTransaction();
        app.send(topic, 0, "own");
        producer.commitTransaction();

        app.tenon().run(() -> {
            app.send(topic, 0, "global");
            assertThatIllegalStateException()
                    .isThrownBy(producer::beginTransaction)
                    .withMessageContaining("just send");
            assertThatIllegalStateException()
                    .isThrownBy(producer::commitTransaction)
                    .withMessageContaining("GlobalTransaction.commit()");
            assertThatIllegalStateException()
                    .isThrownBy(producer::abortTransaction)
                    .withMessageContaining("GlobalTransaction.rollback()");
        });
        assertThat(topic.awaitValues(2)).containsExactly("own", "global");
    }

    @Test
    void aBadRecordFailsAtTheSendAndTakesTheTransactionWithIt() {
        Instance app = instance(Map.of("max.request.size", 100_000)).warmedUp();
        KafkaTopic good = broker.createTopic(1);
        String small = topicWith("max.message.bytes", "1000").name();
        String compacted = topicWith("cleanup.policy", "compact").name();
        KafkaTopic forbidden = broker.createTopic(1);
        denyWrites(forbidden);
        Map<ProducerRecord<String, String>, Class<? extends Exception>> cases = Map.of(
                new ProducerRecord<>(good.name(), "x".repeat(100_000)), RecordTooLargeException.class,
                new ProducerRecord<>(small, "x".repeat(1000)), RecordTooLargeException.class,
                new ProducerRecord<>("no-such-topic", "x"), UnknownTopicOrPartitionException.class,
                new ProducerRecord<>("not a name", "x"), InvalidTopicException.class,
                new ProducerRecord<>("__consumer_offsets", "key", "x"), InvalidTopicException.class,
                new ProducerRecord<>(good.name(), 1, null, "x"), UnknownTopicOrPartitionException.class,
                new ProducerRecord<>(compacted, "keyless"), InvalidRecordException.class,
                new ProducerRecord<>(good.name(), 0, Long.MAX_VALUE, null, "x"), InvalidTimestampException.class,
                new ProducerRecord<>(forbidden.name(), "x"), TopicAuthorizationException.class);

        cases.forEach((record, expected) -> {
            List<Exception> calledBack = new ArrayList<>();
            try (GlobalTransaction transaction = app.tenon().begin()) {
                app.send(good, 0, "before");
                Future<RecordMetadata> sent = app.producer().send(record, (metadata, e) -> calledBack.add(e));
                assertThatThrownBy(sent::get).cause().isInstanceOf(expected);
                assertThat(calledBack).singleElement().isInstanceOf(expected);
                assertThatThrownBy(transaction::commit)
                        .isInstanceOf(RolledBackException.class)
                        .cause()
                        .isInstanceOf(expected);
            }
        });
        awaitSettled();
        assertThat(good.uncommittedValues()).isEmpty();
    }

    @Test
    void aSerializersFailureIsThrownAndRollsBackThoughItIsCaught() {
        Instance app = instance(Map.of("value.serializer", IntegerSerializer.class));
        KafkaTopic topic = broker.createTopic(1);
        try (GlobalTransaction transaction = app.tenon().begin()) {
            assertThatThrownBy(() -> app.send(topic, 0, "text"))
                    .isInstanceOf(SerializationException.class)
                    .hasMessageContaining("value.serializer");
            assertThatThrownBy(transaction::commit).isInstanceOf(RolledBackException.class);
        }
    }

    @Test
    void theLargestRecordsThatPassTheCheckArePublished() {
        Instance app = instance();
        KafkaTopic small = topicWith("max.message.bytes", "1000");
        List<String> values =
                IntStream.range(100, 160).mapToObj(n -> n + "x".repeat(900)).toList();
        app.tenon().run(() -> values.forEach(value -> app.send(small, 0, value)));
        assertThat(small.awaitValues(values.size())).isEqualTo(values);
    }

    @Test
    void sendingNeedsNoRightToReadTheTopicsSettings() {
        KafkaTopic topic = broker.createTopic(1);
        deny(new ResourcePattern(ResourceType.TOPIC, topic.name(), PatternType.LITERAL), AclOperation.DESCRIBE_CONFIGS);
        instance().commit(topic, 0, "sent");
        assertThat(topic.awaitValues(1)).containsExactly("sent");
    }

    @Test
    @Tag("slow")
    void aTransactionOfMoreRecordsThanAMarkerHasBitsIsPublishedOnce() {
        CoordinatorProcess generous =
                closeAfterTest(CoordinatorProcess.start("--limit", "max-branches-per-transaction=30000"));
        Tenon tenon = closeAfterTest(Tenon.connect(generous.address()));
        Producer<String, String> producer =
                closeAfterTest(new TenonKafkaProducer<>(tenon, resource, broker.producerConfig()));
        KafkaTopic topic = broker.createTopic(1);
        KafkaTopic doomed = broker.createTopic(1);
        List<String> values =
                IntStream.range(0, 25_000).mapToObj(Integer::toString).toList();

        tenon.run(TransactionOptions.defaults().withTimeout(Duration.ofMinutes(5)), () -> {
            for (String value : values) {
                var unused = producer.send(new ProducerRecord<>(topic.name(), value));
            }
            var unused = producer.send(new ProducerRecord<>(doomed.name(), "parked"));
            broker.deleteTopic(doomed.name());
        });

        patiently().until(Client.of(tenon)::census, now -> now.getPendingBranches() == 0);
        assertThat(Client.of(tenon).census().getParkedBranches()).isOne();
        assertThat(topic.awaitValues(values.size())).isEqualTo(values);
    }

    /** The user's transaction timeout is far too short for it, and the user's buffer far too small. */
    @Test
    @Tag("slow")
    void sixtyFourMegabytesAppearTogether() {
        KafkaTopic topic = broker.createTopic(2);
        instance().warmedUp().producer().close();
        Instance app = instance(Map.of("buffer.memory", 2 << 20, "transaction.timeout.ms", 1));
        String filler = "x".repeat(512 << 10);
        app.pauser().freezeAt(PausingProducerFactory.Step.BEFORE_COMMIT);

        app.tenon().run(() -> IntStream.range(0, 128).forEach(n -> app.send(topic, n / 64, n + filler)));

        app.pauser().awaitFrozen();
        assertThat(topic.values().size()).isZero();
        String publisher = new KafkaResourceNames(clusterId(), resource).publisher();
        assertThat(KafkaBroker.await(broker.admin()
                                .describeTransactions(List.of(publisher))
                                .description(publisher))
                        .transactionTimeoutMs())
                .isEqualTo(240_000);
        app.pauser().wake();
        awaitSettled();
        assertThat(topic.awaitValues(128).stream()
                        .map(value -> value.substring(0, value.length() - filler.length()))
                        .toList())
                .isEqualTo(IntStream.range(0, 128).mapToObj(Integer::toString).toList());
        assertThat(app.pauser().commits()).isOne();
    }

    @Test
    void messagesToOnePartitionFollowTheOrderOfTheDecisionsAcrossInstances() {
        Instance first = instance();
        Instance second = instance();
        KafkaTopic topic = broker.createTopic(1);
        List<String> expected = new ArrayList<>();
        for (int round = 0; round < 25; round++) {
            // The transaction that sends first decides last.
            try (GlobalTransaction slow = second.tenon().begin()) {
                second.send(topic, 0, "later " + round);
                assertThat(operator().branches(slow.xid().toString())).hasSize(1);
                first.commit(topic, 0, "earlier " + round);
                slow.commit();
            }
            expected.addAll(List.of("earlier " + round, "later " + round));
        }
        assertThat(topic.awaitValues(50)).isEqualTo(expected);
    }

    @Test
    void underLoadExactlyTheCommittedRecordsArriveInEachSendersOrder() throws Exception {
        List<Instance> instances = List.of(instance(), instance());
        KafkaTopic topic = broker.createTopic(8);
        List<Callable<List<String>>> senders = IntStream.range(0, 8)
                .<Callable<List<String>>>mapToObj(sender -> () -> {
                    Instance app = instances.get(sender % 2);
                    List<String> committed = new ArrayList<>();
                    for (int n = 0; n < 100; n++) {
                        try (GlobalTransaction transaction = app.tenon().begin()) {
                            app.send(topic, sender, sender + "/" + n);
                            if (n % 10 != 3) {
                                transaction.commit();
                                committed.add(sender + "/" + n);
                            }
                        }
                    }
                    return committed;
                })
                .toList();
        List<String> expected = new ArrayList<>();
        ExecutorService threads = Executors.newCachedThreadPool();
        closeAfterTest(threads::shutdown);
        for (Future<List<String>> committed : threads.invokeAll(senders)) {
            expected.addAll(committed.get());
        }

        awaitSettled();
        assertThat(topic.awaitValues(720)).isEqualTo(expected);
    }

    @Test
    void closingPublishesWhatIsDueAndRefusesLaterSends() {
        Instance app = instance().warmedUp();
        KafkaTopic topic = broker.createTopic(1);
        app.commit(topic, 0, "last words");
        app.producer().close();

        assertThat(topic.awaitValues(1)).containsExactly("last words");
        assertThatIllegalStateException().isThrownBy(() -> app.commit(topic, 0, "too late"));
    }
}
