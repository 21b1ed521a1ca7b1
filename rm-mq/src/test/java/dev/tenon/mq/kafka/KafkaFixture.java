package dev.tenon.mq.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.Tenon;
import dev.tenon.client.Xid;
import dev.tenon.client.internal.Client;
import dev.tenon.proto.internal.Wire;
import dev.tenon.server.TenonServer;
import dev.tenon.server.internal.raft.BackupArchive;
import dev.tenon.testkit.Operator;
import dev.tenon.testkit.Ports;
import dev.tenon.testkit.Relay;
import dev.tenon.testkit.kafka.KafkaBroker;
import dev.tenon.testkit.kafka.KafkaTopic;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.kafka.clients.admin.ListConsumerGroupOffsetsOptions;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** Gives each test the shared broker, a coordinator of its own, and as many instances of one service as it wants. */
@Execution(ExecutionMode.CONCURRENT)
abstract class KafkaFixture {
    final KafkaBroker broker;
    final String resource = "events";

    private final Deque<AutoCloseable> opened = new ArrayDeque<>();
    private final int port = Ports.free();
    private Path data;
    private TenonServer coordinator;
    private Client observer;

    KafkaFixture() {
        this(KafkaBroker.shared());
    }

    KafkaFixture(KafkaBroker broker) {
        this.broker = broker;
    }

    /** One running copy of the service. It reaches the coordinator through {@link #link}. */
    final class Instance {
        private final Relay link = closeAfterTest(Relay.to(port));
        private final Tenon tenon = closeAfterTest(Tenon.connect(link.address()));
        private final PausingProducerFactory pauser;
        private final TenonKafkaProducer<String, String> producer;
        private volatile Xid lastXid;

        private Instance(Map<String, Object> settings, PausingProducerFactory pauser) {
            Map<String, Object> config = broker.producerConfig();
            config.putAll(settings);
            this.pauser = pauser;
            producer = closeAfterTest(new TenonKafkaProducer<>(tenon, resource, config, null, null, pauser));
            closeAfterTest(pauser);
        }

        Relay link() {
            return link;
        }

        Tenon tenon() {
            return tenon;
        }

        PausingProducerFactory pauser() {
            return pauser;
        }

        TenonKafkaProducer<String, String> producer() {
            return producer;
        }

        /** The transaction of the latest {@link #commit}. */
        Xid lastXid() {
            return lastXid;
        }

        void send(KafkaTopic topic, int partition, String value) {
            var unused = producer.send(new ProducerRecord<>(topic.name(), partition, null, value));
        }

        Xid commit(KafkaTopic topic, int partition, String value) {
            try (GlobalTransaction transaction = tenon.begin()) {
                lastXid = transaction.xid();
                send(topic, partition, value);
                transaction.commit();
                return lastXid;
            }
        }

        /** Publishes one batch, so that the marker exists and the next commit in Kafka is the test's own. */
        Instance warmedUp() {
            commit(broker.createTopic(1), 0, "warm-up");
            awaitSettled();
            return this;
        }
    }

    @BeforeEach
    final void startCoordinator(@TempDir Path directory) {
        data = directory;
        coordinator = launchCoordinator();
        observer = Client.of(connect());
    }

    @AfterEach
    final void closeEverything() throws Exception {
        try {
            for (AutoCloseable part : opened) {
                part.close();
            }
        } finally {
            coordinator.close();
        }
    }

    final Operator operator() {
        return new Operator(coordinator);
    }

    final void restartCoordinator() {
        coordinator.close();
        coordinator = launchCoordinator();
    }

    final byte[] backUpCoordinator() throws IOException {
        return operator().backUp();
    }

    /** The result is a new cluster, which takes only new instances. */
    final void restoreCoordinator(byte[] backup, Path emptyDirectory) throws IOException {
        BackupArchive.restore(new ByteArrayInputStream(backup), emptyDirectory);
        data = emptyDirectory;
        restartCoordinator();
        observer = Client.of(connect());
    }

    private TenonServer launchCoordinator() {
        return TenonServer.builder()
                .dataDirectory(data)
                .adminListen("127.0.0.1:0")
                .listen(coordinatorAddress())
                .start();
    }

    final String coordinatorAddress() {
        return Ports.HOST + ":" + port;
    }

    final Tenon connect() {
        return closeAfterTest(Tenon.connect(coordinatorAddress()));
    }

    final Instance instance() {
        return instance(Map.of());
    }

    final Instance instance(Map<String, Object> settings) {
        return new Instance(settings, new PausingProducerFactory());
    }

    /** Starts an instance, and returns when it has taken over the pending work and frozen. */
    final Instance instanceFrozenAt(PausingProducerFactory.Step step, int occurrence) {
        return instanceFrozenAt(step, occurrence, Map.of());
    }

    final Instance instanceFrozenAt(PausingProducerFactory.Step step, int occurrence, Map<String, Object> settings) {
        PausingProducerFactory pauser = new PausingProducerFactory();
        pauser.freezeAt(step, occurrence);
        Instance instance = new Instance(settings, pauser);
        pauser.awaitFrozen();
        return instance;
    }

    final <T extends AutoCloseable> T closeAfterTest(T part) {
        opened.push(part);
        return part;
    }

    static ConditionFactory patiently() {
        return await().atMost(Duration.ofSeconds(90)).pollInterval(Duration.ofMillis(20));
    }

    final long clusterId() {
        return observer.clusterId();
    }

    final OffsetAndMetadata marker(KafkaBroker holder) {
        return patiently()
                .until(
                        () -> KafkaBroker.await(holder.admin()
                                        .listConsumerGroupOffsets(
                                                new KafkaResourceNames(clusterId(), resource).publisher(),
                                                new ListConsumerGroupOffsetsOptions().requireStable(true))
                                        .partitionsToOffsetAndMetadata())
                                .get(BatchMarker.PARTITION),
                        found -> found != null);
    }

    final Wire.Census census() {
        return observer.census();
    }

    /** Waits until the coordinator holds nothing: no transaction, lock or branch. */
    final void awaitSettled() {
        patiently().untilAsserted(() -> assertThat(census()).isEqualTo(Wire.Census.getDefaultInstance()));
    }

    final void awaitParked(int branches) {
        patiently().untilAsserted(() -> assertThat(census().getParkedBranches()).isEqualTo(branches));
    }

    final List<Wire.Parking> parkings(Xid xid) {
        return operator().parkings(xid.toString());
    }

    /** Acts as an operator on the transaction's one parked branch. */
    final void resolve(Xid xid, Wire.Resolution.Action action, String target) {
        List<Operator.ParkedBranch> parked = operator().parkedBranches(xid.toString());
        assertThat(parked).hasSize(1);
        operator().resolve(xid.toString(), parked.get(0), action, target);
    }

    /** Waits until an operator is shown this text as the trouble of one of the transaction's branches. */
    final void awaitTrouble(Xid xid, String text) {
        patiently()
                .untilAsserted(() -> assertThat(operator().branches(xid.toString()))
                        .extracting(branch -> String.valueOf(branch.trouble()))
                        .anyMatch(trouble -> trouble.contains(text)));
    }

    /** Acts as an operator on the transaction's first delayed branch. */
    final void parkDelayed(Xid xid) {
        operator().parkDelayed(xid.toString());
    }

    final KafkaTopic topicWith(String setting, String value) {
        return broker.createTopic("topic-" + UUID.randomUUID(), 1, Map.of(setting, value));
    }

    /** Returns when the broker shows the new value. */
    final void configure(KafkaTopic topic, String setting, String value) {
        broker.configureTopic(topic.name(), setting, value);
    }

    /** Returns the action that allows writes again. */
    final Runnable denyWrites(KafkaTopic topic) {
        return deny(new ResourcePattern(ResourceType.TOPIC, topic.name(), PatternType.LITERAL), AclOperation.WRITE);
    }

    final Runnable deny(ResourcePattern target, AclOperation operation) {
        AclBinding allowed = new AclBinding(
                target, new AccessControlEntry("User:*", "*", AclOperation.ALL, AclPermissionType.ALLOW));
        AclBinding denied =
                new AclBinding(target, new AccessControlEntry("User:*", "*", operation, AclPermissionType.DENY));
        KafkaBroker.await(broker.admin().createAcls(List.of(allowed, denied)).all());
        patiently().until(() -> isInForce(denied));
        return () -> {
            KafkaBroker.await(
                    broker.admin().deleteAcls(List.of(denied.toFilter())).all());
            patiently().until(() -> !isInForce(denied));
        };
    }

    private boolean isInForce(AclBinding rule) {
        return !KafkaBroker.await(broker.admin().describeAcls(rule.toFilter()).values())
                .isEmpty();
    }
}
