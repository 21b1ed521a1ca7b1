package dev.tenon.testkit.rocketmq;

import dev.tenon.testkit.ChildJvm;
import dev.tenon.testkit.ChildProcess;
import dev.tenon.testkit.Ports;
import dev.tenon.testkit.Scratch;
import dev.tenon.testkit.ServerClassPath;
import dev.tenon.testkit.SharedBrokers;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.remoting.RPCHook;
import org.jspecify.annotations.Nullable;

/**
 * A name server and one broker, each in its own JVM, on loopback. Topics are not created by sending to them. Faults
 * strike the broker; it keeps its address and its store across them.
 */
public final class RocketMqServer implements AutoCloseable {
    public static final String BROKER_NAME = "broker-a";

    private static final int COMMIT_LOG_FILE_BYTES = 64 << 20;
    static final String LOG_TO_CONSOLE = """
            <configuration>
              <appender name="console" class="ch.qos.logback.core.ConsoleAppender">
                <encoder><pattern>%d %p [%t] %m%n</pattern></encoder>
              </appender>
              <logger name="RocketmqTransaction" level="ERROR"/>
              <root level="WARN"><appender-ref ref="console"/></root>
            </configuration>
            """;

    public enum Version {
        V5_5("rocketmq-5"),
        V4_9("rocketmq-4");

        private final String classPathName;

        Version(String classPathName) {
            this.classPathName = classPathName;
        }
    }

    private final Scratch home = new Scratch("rocketmq");
    private final int nameServerPort;
    private final int brokerPort;
    private final Version version;
    private final @Nullable ChildProcess nameServer;
    private final @Nullable ChildProcess broker;
    private final RocketMqAdmin admin;

    /** One that another JVM runs. */
    private RocketMqServer(String nameServerAddress, String brokerAddress) {
        version = Version.V5_5;
        nameServerPort = URI.create("//" + nameServerAddress).getPort();
        brokerPort = URI.create("//" + brokerAddress).getPort();
        nameServer = null;
        broker = null;
        admin = new RocketMqAdmin(nameServerAddress, brokerAddress, null);
    }

    private RocketMqServer(Version version, Map<String, String> overrides, @Nullable RPCHook credentials)
            throws IOException {
        this.version = version;
        nameServerPort = Ports.free();
        brokerPort = freeBrokerPort();
        nameServer = launch(home.path(), "namesrv", Map.of("listenPort", nameServerPort));
        broker = launch(home.path(), "broker", brokerSettings(overrides));
        admin = new RocketMqAdmin(nameServerAddress(), Ports.HOST + ":" + brokerPort, credentials);
        try {
            nameServer.awaitLine(LoopbackLauncher.READY);
            awaitBroker();
        } catch (RuntimeException e) {
            close();
            throw e;
        }
    }

    private static final class Shared {
        static final RocketMqServer SERVER = SharedBrokers.borrow("rocketmq")
                .map(addresses -> new RocketMqServer(addresses.get(0), addresses.get(1)))
                .orElseGet(RocketMqServer::start);
    }

    /** The server that all tests of a run share. It starts at first use. Leave it running. */
    public static RocketMqServer shared() {
        return Shared.SERVER;
    }

    public static RocketMqServer start() {
        return start(Version.V5_5, Map.of());
    }

    /** Starts a server whose {@code broker.conf} has these lines as well. */
    public static RocketMqServer start(Version version, Map<String, String> brokerSettings) {
        return start(version, brokerSettings, null);
    }

    /** For settings that turn access control on: {@link #admin()} signs its requests with the credentials. */
    public static RocketMqServer start(
            Version version, Map<String, String> brokerSettings, @Nullable RPCHook credentials) {
        try {
            return new RocketMqServer(version, brokerSettings, credentials);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public String nameServerAddress() {
        return Ports.HOST + ":" + nameServerPort;
    }

    public RocketMqAdmin admin() {
        return admin;
    }

    /** Creates a topic with four queues and a name of its own that starts with {@code prefix}. */
    public String newTopic(String prefix) {
        String topic = prefix + "-" + Long.toHexString(System.nanoTime());
        admin.createTopic(topic, 4);
        return topic;
    }

    /** Starts another master under the same name server, with four queues of the topic. The caller closes it. */
    public ChildProcess addBroker(String name, String topic) throws IOException {
        int port = freeBrokerPort();
        ChildProcess added =
                launch(home.resolve(name), "broker", brokerSettings(Map.of("brokerName", name, "listenPort", port)));
        added.awaitLine(LoopbackLauncher.READY);
        admin.createTopic(Ports.HOST + ":" + port, name, topic, 4);
        return added;
    }

    /** See {@link RocketMqAdmin#delivered}. */
    public List<MessageExt> delivered(String topic) {
        return admin.delivered(topic);
    }

    /** The bodies of {@link #delivered}, as UTF-8 text. */
    public List<String> deliveredBodies(String topic) {
        return delivered(topic).stream().map(RocketMqAdmin::text).toList();
    }

    /** {@code kill -9} of the broker. */
    public void kill() {
        brokerProcess().kill();
    }

    /** Kills the broker if it runs, starts it again and waits until it serves. */
    public void restart() {
        brokerProcess().restart();
        awaitBroker();
    }

    /** Freezes the broker; its connections stay open and silent. */
    public void pause() {
        brokerProcess().pause();
    }

    public void resume() {
        brokerProcess().resume();
    }

    public ChildProcess nameServerProcess() {
        return own(nameServer);
    }

    public ChildProcess brokerProcess() {
        return own(broker);
    }

    private static ChildProcess own(@Nullable ChildProcess process) {
        if (process == null) {
            throw new IllegalStateException("Other tests use the shared server. Start one of your own to disturb.");
        }
        return process;
    }

    /** Kills the broker and erases its commit log from an offset on, as a power loss does before a flush. */
    public void killAndLoseLogFrom(long offset) {
        kill();
        long inFile = offset % COMMIT_LOG_FILE_BYTES;
        Path log = home.resolve("store/commitlog/%020d".formatted(offset - inFile));
        try (RandomAccessFile file = new RandomAccessFile(log.toFile(), "rw")) {
            file.setLength(inFile);
            file.setLength(COMMIT_LOG_FILE_BYTES);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() {
        brokerProcess().close();
        nameServerProcess().close();
        admin.close();
        home.close();
    }

    private void awaitBroker() {
        brokerProcess().awaitLine(LoopbackLauncher.READY);
        brokerProcess().await("register with the name server", () -> admin.isRouted(BROKER_NAME));
    }

    /** A broker also listens two ports below its own, for producers, and one above, for replicas. */
    private static int freeBrokerPort() {
        return Ports.freeRange(4) + 2;
    }

    private Map<String, Object> brokerSettings(Map<String, ?> overrides) {
        Map<String, Object> settings = new HashMap<>();
        settings.put("brokerName", BROKER_NAME);
        settings.put("namesrvAddr", nameServerAddress());
        settings.put("listenPort", brokerPort);
        settings.put("brokerIP1", Ports.HOST);
        settings.put("brokerIP2", Ports.HOST);
        settings.put("autoCreateTopicEnable", false);
        settings.put("enableMixedMessageType", true);
        settings.put("mappedFileSizeCommitLog", COMMIT_LOG_FILE_BYTES);
        settings.put("mappedFileSizeConsumeQueue", 200_000);
        settings.put("maxHashSlotNum", 10_000);
        settings.put("maxIndexNum", 400_000);
        settings.put("mappedFileSizeTimerLog", 1 << 20);
        // On a busy machine the broker would take a slow moment for overload, and turn sends away.
        settings.put("brokerFastFailureEnable", false);
        settings.put("osPageCacheBusyTimeOutMills", 60_000);
        // An idle broker would spend a quarter of a core on its timer wheel, and spin through this first interval.
        settings.put("timerFlushIntervalMs", 3_600_000);
        settings.put("transactionMetricFlushInterval", 1000);
        settings.putAll(overrides);
        return settings;
    }

    private ChildProcess launch(Path directory, String role, Map<String, Object> settings) throws IOException {
        Path logging = Files.createDirectories(directory.resolve("conf")).resolve("logback_" + role + ".xml");
        Files.writeString(logging, LOG_TO_CONSOLE);
        Properties properties = new Properties();
        properties.setProperty("bindAddress", Ports.HOST);
        settings.forEach((name, value) -> properties.setProperty(name, value.toString()));
        Path file = directory.resolve("conf/" + role + ".conf");
        try (OutputStream out = Files.newOutputStream(file)) {
            properties.store(out, null);
        }
        Path launcher = Path.of(URI.create(LoopbackLauncher.class
                .getProtectionDomain()
                .getCodeSource()
                .getLocation()
                .toString()));
        ChildJvm jvm = ChildJvm.of(LoopbackLauncher.class)
                .classPath(launcher + File.pathSeparator + ServerClassPath.of(version.classPathName))
                .options("-Xmx1g")
                .property("user.home", directory)
                .property("java.io.tmpdir", directory)
                .property("rocketmq.home.dir", directory)
                .property("rmq.logback.configurationFile", logging)
                .arguments(role, version.name(), file.toString(), Integer.toString(nameServerPort));
        if (version == Version.V4_9) {
            for (String closed : List.of("java.nio", "sun.nio.ch", "jdk.internal.ref")) {
                jvm.options("--add-opens=java.base/" + closed + "=ALL-UNNAMED");
            }
        }
        return jvm.start("rocketmq-" + role);
    }
}
