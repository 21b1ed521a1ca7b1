package dev.tenon.testkit.rabbitmq;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Connection;
import com.rabbitmq.client.ConnectionFactory;
import com.rabbitmq.client.GetResponse;
import dev.tenon.testkit.ChildProcess;
import dev.tenon.testkit.Ports;
import dev.tenon.testkit.RabbitMqProgram;
import dev.tenon.testkit.Scratch;
import dev.tenon.testkit.SharedBrokers;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** A one-node RabbitMQ on loopback, with the user {@code guest}. If it is not installed, the calling test is skipped. */
public final class RabbitMqServer implements AutoCloseable {
    /** Work on a channel. */
    public interface ChannelWork<T> {
        T apply(Channel channel) throws IOException;
    }

    private record Node(Scratch home, RabbitMqProgram program, ChildProcess epmd, ChildProcess server) {}

    private final int port;

    /** Null for a broker that another JVM runs. */
    private final @Nullable Node node;

    private RabbitMqServer(int port, @Nullable Node node) {
        this.port = port;
        this.node = node;
    }

    /** A broker of the caller's own. Each setting is a line of {@code rabbitmq.conf}. */
    public static RabbitMqServer start(String... settings) {
        RabbitMqProgram.assumeInstalled();
        int port = Ports.free();
        Scratch home = new Scratch("rabbitmq");
        RabbitMqProgram program = new RabbitMqProgram(home.path(), port, List.of(settings));
        ChildProcess epmd = ChildProcess.start("epmd", program.epmd());
        epmd.awaitPort(program.epmdPort());
        RabbitMqServer broker = new RabbitMqServer(
                port, new Node(home, program, epmd, ChildProcess.start("rabbitmq", program.server())));
        broker.awaitStart();
        return broker;
    }

    /** The broker that all tests of a run share. It starts at first use. Leave it running. */
    public static RabbitMqServer shared() {
        RabbitMqProgram.assumeInstalled();
        return Shared.BROKER;
    }

    private static final class Shared {
        static final RabbitMqServer BROKER = SharedBrokers.borrow("rabbitmq")
                .map(ports -> new RabbitMqServer(Integer.parseInt(ports.get(0)), null))
                .orElseGet(RabbitMqServer::start);
    }

    /** It stays the same across a restart. */
    public int port() {
        return port;
    }

    public String address() {
        return Ports.HOST + ":" + port;
    }

    /** A new factory with the client's defaults, which the caller may change. */
    public ConnectionFactory connectionFactory() {
        ConnectionFactory factory = new ConnectionFactory();
        factory.setHost(Ports.HOST);
        factory.setPort(port);
        return factory;
    }

    /** Does the work on a connection of its own. */
    public <T> T onChannel(ChannelWork<T> work) {
        ConnectionFactory factory = connectionFactory();
        factory.setAutomaticRecoveryEnabled(false);
        try (Connection connection = factory.newConnection()) {
            return work.apply(connection.createChannel());
        } catch (IOException | TimeoutException e) {
            throw new IllegalStateException("A request to RabbitMQ at " + address() + " failed.", e);
        }
    }

    /** A durable direct exchange with a name of its own. */
    public String newExchange() {
        String name = "exchange-" + UUID.randomUUID();
        onChannel(channel -> channel.exchangeDeclare(name, "direct", true));
        return name;
    }

    /** A durable queue with a name of its own, bound to the exchange. */
    public String newQueue(String exchange, String routingKey) {
        return newQueue(exchange, routingKey, Map.of());
    }

    public String newQueue(String exchange, String routingKey, Map<String, Object> arguments) {
        String name = "queue-" + UUID.randomUUID();
        onChannel(channel -> {
            channel.queueDeclare(name, true, false, false, arguments);
            return channel.queueBind(name, exchange, routingKey);
        });
        return name;
    }

    /** Removes and returns what the queue holds. */
    public List<GetResponse> take(String queue) {
        return onChannel(channel -> {
            List<GetResponse> taken = new ArrayList<>();
            for (GetResponse next = channel.basicGet(queue, true); next != null; next = channel.basicGet(queue, true)) {
                taken.add(next);
            }
            return taken;
        });
    }

    public List<String> takeBodies(String queue) {
        return take(queue).stream()
                .map(message -> new String(message.getBody(), UTF_8))
                .toList();
    }

    /** Runs {@code rabbitmqctl}. */
    public void control(String... arguments) {
        node().program().control(arguments);
    }

    /**
     * Closes every connection, and returns when all that was declared is on disk. RabbitMQ 3.10 can lose a queue that is
     * declared just before a kill.
     */
    public void saveDeclarations() {
        control("eval", "rabbit:stop(), rabbit:start().");
    }

    public void kill() {
        node().server().kill();
    }

    /** Kills the broker if it still runs, and starts it on the same data and port. */
    public void restart() {
        node().server().restart();
        awaitStart();
    }

    /** Freezes the broker; its connections stay open and silent. */
    public void pause() {
        node().server().pause();
    }

    public void resume() {
        node().server().resume();
    }

    /** The ids of the broker's process and of its name server. */
    public List<Long> pids() {
        return List.of(node().server().pid(), node().epmd().pid());
    }

    @Override
    public void close() {
        node().server().close();
        node().epmd().close();
        node().home().close();
    }

    private void awaitStart() {
        node().server().awaitLine("Server startup complete");
        node().server().awaitPort(port);
    }

    private Node node() {
        if (node == null) {
            throw new IllegalStateException("Other tests use the shared broker. Start one of your own to disturb.");
        }
        return node;
    }
}
