package dev.tenon.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpServer;
import dev.tenon.testkit.kafka.KafkaBroker;
import dev.tenon.testkit.rabbitmq.RabbitMqServer;
import dev.tenon.testkit.rocketmq.RocketMqServer;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.URI;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Executors;
import java.util.function.Supplier;

/** Lends one JVM's shared brokers to the test JVMs that it starts. A broker starts when the first of them asks. */
public final class SharedBrokers {
    private static final String LENDER = "tenon.brokerLender";

    private SharedBrokers() {}

    /** Returns the JVM option that makes another JVM's {@code shared()} brokers this one's. */
    public static String serve() throws IOException {
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.setExecutor(Executors.newCachedThreadPool());
        lend(server, "kafka", () -> KafkaBroker.shared().address());
        lend(server, "rabbitmq", () -> Integer.toString(RabbitMqServer.shared().port()));
        lend(server, "rocketmq", () -> {
            RocketMqServer shared = RocketMqServer.shared();
            return shared.nameServerAddress() + " " + shared.admin().brokerAddress();
        });
        server.start();
        return "-D" + LENDER + "=http://" + Ports.HOST + ":"
                + server.getAddress().getPort();
    }

    /** The addresses of the lender's broker, or empty if this JVM has no lender. */
    public static Optional<List<String>> borrow(String broker) {
        return Optional.ofNullable(System.getProperty(LENDER)).map(lender -> {
            try (InputStream answer = URI.create(lender + "/" + broker)
                    .toURL()
                    .openConnection(Proxy.NO_PROXY)
                    .getInputStream()) {
                return List.of(new String(answer.readAllBytes(), UTF_8).split(" ", -1));
            } catch (IOException e) {
                throw new UncheckedIOException("The shared " + broker + " did not start; scripts/test prints why.", e);
            }
        });
    }

    private static void lend(HttpServer server, String broker, Supplier<String> addresses) {
        server.createContext("/" + broker, exchange -> {
            try (exchange) {
                byte[] answer = addresses.get().getBytes(UTF_8);
                exchange.sendResponseHeaders(200, answer.length);
                exchange.getResponseBody().write(answer);
            } catch (RuntimeException | LinkageError didNotStart) {
                System.getLogger(SharedBrokers.class.getName())
                        .log(System.Logger.Level.ERROR, "The shared " + broker + " did not start.", didNotStart);
            }
        });
    }
}
