package dev.tenon.system.faults;

import com.rabbitmq.client.GetResponse;
import dev.tenon.system.faults.bank.BankApplication;
import dev.tenon.system.faults.bank.BankSql;
import dev.tenon.system.faults.bank.InstanceSettings;
import dev.tenon.system.faults.bank.Journal;
import dev.tenon.testkit.ChildJvm;
import dev.tenon.testkit.Database;
import dev.tenon.testkit.DatabaseServer;
import dev.tenon.testkit.Directories;
import dev.tenon.testkit.Engine;
import dev.tenon.testkit.Ports;
import dev.tenon.testkit.Relay;
import dev.tenon.testkit.kafka.KafkaBroker;
import dev.tenon.testkit.kafka.KafkaTopic;
import dev.tenon.testkit.rabbitmq.RabbitMqServer;
import dev.tenon.testkit.rocketmq.RocketMqServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Three coordinators, two instances of the bank, two databases and three brokers. Its ports, data and logs are its own,
 * so several can run side by side.
 */
final class Deployment implements AutoCloseable {
    static final String ROCKETMQ = "rocketmq";
    static final String KAFKA = "kafka";
    static final String RABBITMQ = "rabbitmq";

    private static final String ROCKETMQ_HOST = "127.0.100.1";

    /** One of the bank's databases. */
    record Store(String name, DatabaseServer server, Database database) {}

    final long seed;
    final Path directory;
    final Network network;
    final CoordinatorCluster coordinators;
    final List<Store> stores = new ArrayList<>();
    final RocketMqServer rocketMq;
    final KafkaBroker kafka;
    final KafkaTopic kafkaTopic;
    final RabbitMqServer rabbitMq;
    final List<TenonProcess> instances = new ArrayList<>();
    private final Deque<AutoCloseable> parts = new ConcurrentLinkedDeque<>();
    private final List<Journal.Reader> journals = new ArrayList<>();
    private final List<GetResponse> takenFromRabbitMq = new ArrayList<>();
    private int orders;

    /** Returns when the bank is at work. Its journals and logs go to a new directory under {@code target/<kind>}. */
    Deployment(String kind, long seed, Engine mySqlFamily, String... coordinatorFlags) throws Exception {
        mySqlFamily.assumeInstalled();
        Engine.POSTGRESQL.assumeInstalled();
        this.seed = seed;
        directory = Files.createTempDirectory(Directories.target(kind), "seed-" + seed + "-");
        network = own(new Network(directory));
        try {
            coordinators = own(new CoordinatorCluster(network, directory, List.of(coordinatorFlags)));
            Relay toKafka = network.connect(Network.ANYONE, KAFKA, 0);
            CompletableFuture<KafkaBroker> startingKafka = inBackground(() -> startKafka(toKafka));
            CompletableFuture<RocketMqServer> startingRocketMq = inBackground(this::startRocketMq);
            CompletableFuture<RabbitMqServer> startingRabbitMq = inBackground(this::startRabbitMq);
            try {
                startStore(mySqlFamily);
                startStore(Engine.POSTGRESQL);
            } finally {
                CompletableFuture.allOf(startingKafka, startingRocketMq, startingRabbitMq)
                        .join();
            }
            rocketMq = startingRocketMq.join();
            rabbitMq = startingRabbitMq.join();
            kafka = startingKafka.join();
            kafkaTopic = kafka.createTopic(InstanceSettings.TOPIC, 4, Map.of());
            coordinators.awaitReady();
            startInstances(
                    toKafka.address(),
                    network.connect(Network.ANYONE, RABBITMQ, rabbitMq.port()).address());
        } catch (RuntimeException e) {
            close();
            throw e;
        }
    }

    List<TenonProcess> members() {
        return Stream.concat(coordinators.members().stream(), instances.stream())
                .toList();
    }

    List<Journal.Line> journal(TenonProcess instance) {
        return journals.get(instances.indexOf(instance)).lines();
    }

    List<Journal.Line> stops(TenonProcess instance) {
        return journals.get(instances.indexOf(instance)).stops();
    }

    /** Both instances' lines. */
    List<Journal.Line> journals() {
        return journals.stream().flatMap(journal -> journal.lines().stream()).toList();
    }

    /** All that the queue has held. Reading it empties it, so what was read before is kept here. */
    List<GetResponse> rabbitMqMessages() {
        takenFromRabbitMq.addAll(rabbitMq.take(InstanceSettings.TOPIC));
        return List.copyOf(takenFromRabbitMq);
    }

    long commits() {
        return journals.stream().mapToLong(Journal.Reader::commits).sum();
    }

    /** Gives both instances an order, and waits until they have obeyed; see {@link BankApplication}. */
    void order(String order) {
        String line = order + " #" + ++orders + ".";
        instances.forEach(instance -> instance.process().send(line));
        instances.forEach(instance -> instance.process().awaitLine(line));
    }

    @Override
    public void close() throws IOException {
        IOException trouble = new IOException("Could not stop every server.");
        for (AutoCloseable part; (part = parts.poll()) != null; ) {
            try {
                part.close();
            } catch (Exception e) {
                trouble.addSuppressed(e);
            }
        }
        if (trouble.getSuppressed().length > 0) {
            throw trouble;
        }
    }

    private KafkaBroker startKafka(Relay relay) {
        KafkaBroker broker = own(KafkaBroker.startForOutages(
                "advertised.listeners=PLAINTEXT://" + relay.address(), "group.min.session.timeout.ms=1000"));
        relay.redirect(portOf(broker.address()));
        return broker;
    }

    private RocketMqServer startRocketMq() {
        RocketMqServer server = own(RocketMqServer.start(
                RocketMqServer.Version.V5_5,
                Map.of(
                        "brokerIP1", ROCKETMQ_HOST,
                        "flushDiskType", "SYNC_FLUSH",
                        "timerWheelEnable", "false",
                        // Check-backs and redeliveries must happen within the run, and not minutes after it.
                        "transactionCheckInterval", "2000",
                        "transactionTimeOut", "1000",
                        "messageDelayLevel", "1s 1s 1s 1s")));
        network.connectAt(
                ROCKETMQ_HOST, Network.ANYONE, ROCKETMQ, portOf(server.admin().brokerAddress()));
        server.admin().createTopic(InstanceSettings.TOPIC, 4);
        server.admin().createTopic(InstanceSettings.HALF_MESSAGE_TOPIC, 4);
        return server;
    }

    private RabbitMqServer startRabbitMq() {
        RabbitMqServer server = own(RabbitMqServer.start());
        server.onChannel(channel -> {
            channel.exchangeDeclare(InstanceSettings.TOPIC, "fanout", true);
            channel.queueDeclare(InstanceSettings.TOPIC, true, false, false, null);
            return channel.queueBind(InstanceSettings.TOPIC, InstanceSettings.TOPIC, "");
        });
        return server;
    }

    private void startStore(Engine engine) {
        DatabaseServer server = own(engine.start(Engine.Durability.ON));
        Database database = server.createDatabase();
        database.execute(BankSql.schema(stores.size()));
        stores.add(new Store(engine.name().toLowerCase(Locale.ROOT), server, database));
    }

    private void startInstances(String kafkaAddress, String rabbitMqAddress) {
        List<Integer> ports = List.of(Ports.free(), Ports.free());
        for (int i = 0; i < InstanceSettings.INSTANCES; i++) {
            String name = instanceName(i);
            InstanceSettings settings = new InstanceSettings(
                    seed,
                    i,
                    journalFile(name),
                    ports.get(i),
                    network.connect(name, instanceName(1 - i), ports.get(1 - i)).address(),
                    coordinators.addresses(),
                    rocketMq.nameServerAddress(),
                    kafkaAddress,
                    rabbitMqAddress,
                    stores.stream().map(store -> relayedUrl(name, store)).toList());
            ChildJvm jvm = ChildJvm.of(BankApplication.class)
                    .property("sun.net.httpserver.nodelay", true)
                    .property("rocketmq.client.rebalance.waitInterval", 1000)
                    .property("org.slf4j.simpleLogger.log.org.apache.kafka", "error")
                    .property("org.slf4j.simpleLogger.log.com.zaxxer", "error")
                    .arguments(settings.toArguments());
            Path hosts = coordinators.connectClient(name);
            TenonProcess instance = TenonProcess.start(name, jvm, hosts, BankApplication.READY, directory);
            own(instance.process());
            instances.add(instance);
            journals.add(new Journal.Reader(settings.journal()));
        }
        instances.forEach(TenonProcess::awaitReady);
    }

    private String relayedUrl(String instance, Store store) {
        int port = store.server().port();
        String relay = network.connect(instance, store.name(), port).address();
        return store.database().url().replace(Ports.HOST + ":" + port, relay);
    }

    private Path journalFile(String instance) {
        return directory.resolve(instance + ".journal");
    }

    /** Has the part closed with the deployment, before those that were there earlier. */
    <T extends AutoCloseable> T own(T part) {
        parts.push(part);
        return part;
    }

    private static String instanceName(int index) {
        return "bank-" + (index + 1);
    }

    private static int portOf(String address) {
        return Integer.parseInt(address.substring(address.lastIndexOf(':') + 1));
    }

    static <T> CompletableFuture<T> inBackground(Supplier<T> task) {
        return CompletableFuture.supplyAsync(task, work -> new Thread(work).start());
    }
}
