package dev.tenon.testkit.rocketmq;

import static java.util.stream.Collectors.joining;

import dev.tenon.testkit.ChildJvm;
import dev.tenon.testkit.ChildProcess;
import dev.tenon.testkit.Ports;
import dev.tenon.testkit.Scratch;
import dev.tenon.testkit.ServerClassPath;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.apache.rocketmq.common.TopicConfig;
import org.apache.rocketmq.common.attribute.TopicMessageType;
import org.apache.rocketmq.common.topic.TopicValidator;

/**
 * RocketMQ's 5.x proxy in cluster mode, in its own JVM, on loopback, in front of a {@link RocketMqServer}. It takes a
 * message only if the topic has that message's type, so create topics with {@link #newTopic}. It keeps what it knows of
 * a topic, or of its absence, for 20 seconds unless its settings say otherwise.
 */
public final class RocketMqProxy implements AutoCloseable {
    private static final int TIMEOUT_MILLIS = 60_000;

    private final Scratch home = new Scratch("rocketmq-proxy");
    private final int grpcPort = Ports.free();
    private final int remotingPort = Ports.free();
    private final RocketMqServer server;
    private final ChildProcess process;

    private RocketMqProxy(RocketMqServer server, Map<String, ?> overrides) throws IOException {
        this.server = server;
        Map<String, Object> settings = new HashMap<>();
        settings.put("namesrvAddr", server.nameServerAddress());
        settings.put("grpcServerPort", grpcPort);
        settings.put("remotingListenPort", remotingPort);
        settings.put("localServeAddr", Ports.HOST);
        // So that a client which comes through a relay stays on it.
        settings.put("useEndpointPortFromRequest", true);
        settings.put("rocketmqMQClientNum", 1);
        settings.put("enablePrintJstack", false);
        settings.putAll(overrides);
        process = launch(home.path(), settings, grpcPort);
        try {
            process.awaitLine(LoopbackLauncher.READY);
        } catch (RuntimeException e) {
            close();
            throw e;
        }
    }

    private static final class Shared {
        static final RocketMqProxy PROXY = start(RocketMqServer.shared());
    }

    /** This JVM's proxy in front of {@link RocketMqServer#shared}. It starts at first use. Leave it running. */
    public static RocketMqProxy shared() {
        return Shared.PROXY;
    }

    /** Closing it leaves the server running. */
    public static RocketMqProxy start(RocketMqServer server) {
        return start(server, Map.of());
    }

    /** Starts a proxy whose {@code rmq-proxy.json} has these settings as well. */
    public static RocketMqProxy start(RocketMqServer server, Map<String, ?> settings) {
        try {
            return new RocketMqProxy(server, settings);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public RocketMqServer server() {
        return server;
    }

    /** The endpoint for a gRPC client. */
    public String grpcAddress() {
        return Ports.HOST + ":" + grpcPort;
    }

    public int grpcPort() {
        return grpcPort;
    }

    /** A remoting client takes this as its name server's address. */
    public String remotingAddress() {
        return Ports.HOST + ":" + remotingPort;
    }

    /** Creates a topic with four queues and a name of its own that starts with {@code prefix}. */
    public String newTopic(String prefix, TopicMessageType type) {
        String topic = prefix + "-" + Long.toHexString(System.nanoTime());
        createTopic(topic, type);
        return topic;
    }

    /** Creates the topic with four queues, and returns once the name server has it. */
    public void createTopic(String topic, TopicMessageType type) {
        TopicConfig config = new TopicConfig(topic, 4, 4);
        config.setAttributes(Map.of("+message.type", type.getValue()));
        RocketMqAdmin admin = server.admin();
        try {
            admin.api()
                    .createTopic(
                            admin.brokerAddress(), TopicValidator.AUTO_CREATE_TOPIC_KEY_TOPIC, config, TIMEOUT_MILLIS);
        } catch (Exception e) {
            throw new IllegalStateException("Could not create topic " + topic, e);
        }
        // This leaves the type as it is, and waits for the route.
        admin.createTopic(topic, 4);
    }

    /** To kill or pause. */
    public ChildProcess process() {
        return process;
    }

    /** Kills the proxy if it runs, starts it again on the same ports and waits until it serves. */
    public void restart() {
        process.restart();
        process.awaitLine(LoopbackLauncher.READY);
    }

    @Override
    public void close() {
        process.close();
        home.close();
    }

    private static ChildProcess launch(Path directory, Map<String, Object> settings, int grpcPort) throws IOException {
        Path file = Files.writeString(
                directory.resolve("rmq-proxy.json"),
                settings.entrySet().stream()
                        .map(setting -> "\"%s\": \"%s\"".formatted(setting.getKey(), setting.getValue()))
                        .collect(joining(",\n", "{", "}")));
        Path logging = Files.writeString(directory.resolve("logback.xml"), RocketMqServer.LOG_TO_CONSOLE);
        // The proxy watches these for changes, though in test mode it makes its own certificate.
        Path tls = Files.createDirectories(directory.resolve("conf/tls"));
        Files.createFile(tls.resolve("rocketmq.key"));
        Files.createFile(tls.resolve("rocketmq.crt"));
        URI launcher = URI.create(LoopbackProxyLauncher.class
                .getProtectionDomain()
                .getCodeSource()
                .getLocation()
                .toString());
        return ChildJvm.of(LoopbackProxyLauncher.class)
                .classPath(Path.of(launcher) + File.pathSeparator + ServerClassPath.of("rocketmq-proxy"))
                .options("-Xmx512m")
                .property("user.home", directory)
                .property("java.io.tmpdir", directory)
                .property("rocketmq.home.dir", directory)
                .property("rmq.logback.configurationFile", logging)
                .arguments(file.toString(), Integer.toString(grpcPort))
                .start("rocketmq-proxy");
    }
}
