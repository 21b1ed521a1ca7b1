package dev.tenon.testkit.kafka;

import dev.tenon.testkit.ChildJvm;
import dev.tenon.testkit.ChildProcess;
import dev.tenon.testkit.Ports;
import dev.tenon.testkit.Scratch;
import dev.tenon.testkit.ServerClassPath;
import dev.tenon.testkit.SharedBrokers;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletionException;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.jspecify.annotations.Nullable;

/**
 * A Kafka broker in a child JVM, on loopback: a cluster of its own, or part of a {@link KafkaCluster}. It creates no
 * topic by itself, and allows what no ACL denies.
 */
public final class KafkaBroker implements AutoCloseable {
    private static final String SETTINGS = """
            process.roles=broker,controller
            node.id=1
            listeners=PLAINTEXT://%1$s,CONTROLLER://%2$s
            advertised.listeners=PLAINTEXT://%1$s,CONTROLLER://%2$s
            controller.listener.names=CONTROLLER
            controller.quorum.voters=1@%2$s
            log.dirs=%3$s
            auto.create.topics.enable=false
            authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
            allow.everyone.if.no.acl.found=true
            offsets.topic.replication.factor=1
            offsets.topic.num.partitions=1
            transaction.state.log.replication.factor=1
            transaction.state.log.min.isr=1
            transaction.state.log.num.partitions=1
            group.initial.rebalance.delay.ms=0
            group.consumer.min.heartbeat.interval.ms=200
            group.consumer.heartbeat.interval.ms=200
            broker.session.timeout.ms=60000
            broker.heartbeat.interval.ms=500
            # Some tests give their records old timestamps, and the periodic sweep would delete them.
            log.retention.ms=-1
            log.cleaner.dedupe.buffer.size=2097152
            num.network.threads=1
            num.io.threads=2
            """;

    private static final String OUTAGE_SERVER = "kafka-for-outages";

    /** A restarted broker cannot register until its earlier session has run out. */
    private static final String SHORT_SESSION = "broker.session.timeout.ms=4000";

    private final Map<String, Object> clientSettings = new HashMap<>();
    private final Scratch scratch = new Scratch("kafka");
    private final String address;
    private final @Nullable ChildProcess process;
    private final Admin admin;

    /** One that another JVM runs. */
    private KafkaBroker(String address) {
        this.address = address;
        process = null;
        admin = Admin.create(Map.of("bootstrap.servers", address));
    }

    private KafkaBroker(String server, Uuid clusterId, List<String> settings) {
        this(server, clusterId, freeAddress(), freeAddress(), settings, Map.of());
    }

    private KafkaBroker(
            String server,
            Uuid clusterId,
            String address,
            String controller,
            List<String> settings,
            Map<String, Object> forClients) {
        this.address = address;
        clientSettings.putAll(forClients);
        String classPath = ServerClassPath.of(server);
        String file = writeSettings(controller, settings).toString();
        try (ChildProcess format = ChildJvm.of("kafka.tools.StorageTool")
                .classPath(classPath)
                .arguments("format", "--cluster-id=" + clusterId, "--config", file)
                .start("kafka-format")) {
            if (format.awaitExit() != 0) {
                throw new IllegalStateException("Cannot format Kafka's storage:\n" + format.output());
            }
        }
        process = ChildJvm.of("kafka.Kafka")
                .classPath(classPath)
                .options("-Xmx512m")
                .arguments(file)
                .start("kafka");
        awaitStart();
        admin = Admin.create(clientConfig(Map.of()));
    }

    /** A broker of the caller's own, to leave running. Each setting, as {@code name=value}, overrides the default. */
    public static KafkaBroker start(String... settings) {
        return new KafkaBroker("kafka", Uuid.randomUuid(), List.of(settings));
    }

    /** A broker that passes for an earlier one with this cluster id. */
    public static KafkaBroker startAs(String clusterId) {
        return new KafkaBroker("kafka", Uuid.fromString(clusterId), List.of());
    }

    /** A broker to kill or pause. It is an older release, because the newest then breaks its own transactions. */
    public static KafkaBroker startForOutages(String... settings) {
        return new KafkaBroker(
                OUTAGE_SERVER,
                Uuid.randomUuid(),
                Stream.concat(Stream.of(SHORT_SESSION), Stream.of(settings)).toList());
    }

    /** Number 1 is the controller. The others return only once it runs. */
    static KafkaBroker startMember(Uuid clusterId, int number, String controller) {
        String address = freeAddress();
        List<String> settings = new ArrayList<>(List.of(SHORT_SESSION, "node.id=" + number));
        if (number != 1) {
            String listener = "listeners=PLAINTEXT://" + address;
            settings.addAll(List.of("process.roles=broker", listener, "advertised." + listener));
        }
        // So that the test's own clients soon leave a frozen member. An admin client checks timeouts only when it
        // wakes.
        Map<String, Object> forClients = Map.of("request.timeout.ms", 2000, "metadata.max.age.ms", 500);
        return new KafkaBroker(OUTAGE_SERVER, clusterId, address, controller, settings, forClients);
    }

    private static String freeAddress() {
        return Ports.HOST + ":" + Ports.free();
    }

    /** The broker that all tests of a run share. It starts at first use. Leave it running. */
    public static KafkaBroker shared() {
        return Shared.BROKER;
    }

    private static final class Shared {
        static final KafkaBroker BROKER = SharedBrokers.borrow("kafka")
                .map(addresses -> new KafkaBroker(addresses.get(0)))
                .orElseGet(KafkaBroker::start);
    }

    private Path writeSettings(String controller, List<String> overrides) {
        String defaults = SETTINGS.formatted(address, controller, scratch.resolve("data"));
        try {
            return Files.writeString(scratch.resolve("server.properties"), defaults + String.join("\n", overrides));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private ChildProcess process() {
        if (process == null) {
            throw new IllegalStateException("Other tests use the shared broker. Start one of your own to disturb.");
        }
        return process;
    }

    private void awaitStart() {
        process().awaitLine("Kafka Server started");
    }

    /** The value for {@code bootstrap.servers}. It stays the same across a restart. */
    public String address() {
        return address;
    }

    /** Closed with the broker. */
    public Admin admin() {
        return admin;
    }

    /** Settings for a producer of text, in a map that the caller may change. */
    public Map<String, Object> producerConfig() {
        return clientConfig(Map.of(
                "key.serializer", StringSerializer.class,
                "value.serializer", StringSerializer.class));
    }

    /** Settings for a {@code read_committed} consumer of text that starts at the beginning and commits nothing. */
    public Map<String, Object> consumerConfig() {
        return clientConfig(Map.of(
                "key.deserializer",
                StringDeserializer.class,
                "value.deserializer",
                StringDeserializer.class,
                "isolation.level",
                "read_committed",
                "auto.offset.reset",
                "earliest",
                "enable.auto.commit",
                false,
                "fetch.max.wait.ms",
                50,
                "retry.backoff.ms",
                20));
    }

    private Map<String, Object> clientConfig(Map<String, Object> settings) {
        Map<String, Object> config = new HashMap<>(clientSettings);
        config.put("bootstrap.servers", address);
        config.putAll(settings);
        return config;
    }

    /** A topic with a name of its own. */
    public KafkaTopic createTopic(int partitions) {
        return createTopic("topic-" + UUID.randomUUID(), partitions, Map.of());
    }

    /** Returns when the broker knows the topic, which is a moment after the controller does. */
    public KafkaTopic createTopic(String name, int partitions, Map<String, String> settings) {
        return createTopic(new NewTopic(name, partitions, (short) 1).configs(settings), partitions);
    }

    KafkaTopic createTopic(NewTopic wanted, int partitions) {
        String name = wanted.name();
        await(admin.createTopics(List.of(wanted)).all());
        awaitThat("the topic " + name + " to appear", () -> knows(name));
        return topic(name, partitions);
    }

    /** A topic that exists already. */
    public KafkaTopic topic(String name, int partitions) {
        return new KafkaTopic(this, name, partitions);
    }

    /** Returns when the broker shows the new value. */
    public void configureTopic(String name, String setting, String value) {
        ConfigResource topic = new ConfigResource(ConfigResource.Type.TOPIC, name);
        AlterConfigOp change = new AlterConfigOp(new ConfigEntry(setting, value), AlterConfigOp.OpType.SET);
        await(admin.incrementalAlterConfigs(Map.of(topic, List.of(change))).all());
        awaitThat(
                "the topic " + name + " to have " + setting + "=" + value,
                () -> await(admin.describeConfigs(List.of(topic)).all()).values().stream()
                        .allMatch(settings -> value.equals(settings.get(setting).value())));
    }

    public void deleteTopic(String name) {
        await(admin.deleteTopics(List.of(name)).all());
        awaitThat("the topic " + name + " to go", () -> !knows(name));
    }

    static void awaitThat(String goal, BooleanSupplier reached) {
        long start = System.nanoTime();
        while (!reached.getAsBoolean()) {
            if (System.nanoTime() - start > Duration.ofMinutes(1).toNanos()) {
                throw new IllegalStateException("Gave up waiting for " + goal);
            }
            LockSupport.parkNanos(Duration.ofMillis(10).toNanos());
        }
    }

    private boolean knows(String topic) {
        try {
            await(admin.describeTopics(List.of(topic)).allTopicNames());
            return true;
        } catch (CompletionException e) {
            if (e.getCause() instanceof UnknownTopicOrPartitionException) {
                return false;
            }
            throw e;
        }
    }

    /** The result of an {@link #admin} call. */
    public static <T> T await(KafkaFuture<T> call) {
        return call.toCompletionStage().toCompletableFuture().join();
    }

    public void kill() {
        process().kill();
    }

    /** Kills the broker if it still runs, and starts it on the same data and port. */
    public void restart() {
        process().restart();
        awaitStart();
    }

    /** Freezes the broker; its connections stay open and silent. */
    public void pause() {
        process().pause();
    }

    public void resume() {
        process().resume();
    }

    @Override
    public void close() {
        admin.close(Duration.ZERO);
        process().close();
        scratch.close();
    }
}
