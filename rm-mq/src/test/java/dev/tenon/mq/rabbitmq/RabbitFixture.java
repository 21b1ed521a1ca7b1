package dev.tenon.mq.rabbitmq;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Connection;
import com.rabbitmq.client.ConnectionFactory;
import dev.tenon.client.Action;
import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.Status;
import dev.tenon.client.Tenon;
import dev.tenon.client.Xid;
import dev.tenon.proto.internal.Wire;
import dev.tenon.server.TenonServer;
import dev.tenon.testkit.Operator;
import dev.tenon.testkit.Scratch;
import dev.tenon.testkit.rabbitmq.RabbitMqServer;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.awaitility.core.ConditionFactory;

/** One test's exchange, queue and resource, and the application instances that serve it. */
final class RabbitFixture implements AutoCloseable {
    static final String KEY = "orders";

    private static final TenonServer COORDINATOR = TenonServer.builder()
            .dataDirectory(new Scratch("coordinator").path())
            .listen("127.0.0.1:0")
            .adminListen("127.0.0.1:0")
            .start();
    private static final HttpClient HTTP = HttpClient.newHttpClient();

    private final Deque<Runnable> stops = new ArrayDeque<>();

    final RabbitMqServer broker;
    final String resource = "events-" + UUID.randomUUID();
    final String exchange;
    final String queue;
    final Tenon tenon = newInstance();

    RabbitFixture(RabbitMqServer broker) {
        this.broker = broker;
        exchange = broker.newExchange();
        queue = broker.newQueue(exchange, KEY);
    }

    static ConditionFactory eventually() {
        return await().atMost(Duration.ofSeconds(60)).pollDelay(Duration.ZERO).pollInterval(Duration.ofMillis(10));
    }

    static String coordinatorAddress() {
        return COORDINATOR.address();
    }

    static byte[] bytes(String text) {
        return text.getBytes(UTF_8);
    }

    Tenon newInstance() {
        Tenon instance = Tenon.builder()
                .address(COORDINATOR.address())
                .reconnectWait(Duration.ofSeconds(30))
                .build();
        stops.addLast(instance::close);
        return instance;
    }

    Connection connect(Tenon instance, ConnectionFactory factory) throws Exception {
        Connection connection = TenonRabbitMQConnection.open(instance, resource, factory);
        stops.addFirst(() -> connection.abort(1000));
        return connection;
    }

    Channel channel() throws Exception {
        return connect(tenon, broker.connectionFactory()).createChannel();
    }

    void publish(Channel channel, String body) throws IOException {
        publish(channel, KEY, body);
    }

    void publish(Channel channel, String routingKey, String body) throws IOException {
        channel.basicPublish(exchange, routingKey, null, bytes(body));
    }

    List<String> take() {
        return broker.takeBodies(queue);
    }

    /** Commits the work, and waits for phase two. */
    void commit(Action<Exception> work) throws Exception {
        awaitDone(decide(work));
    }

    /** Commits the work, and does not wait for phase two. */
    Xid decide(Action<Exception> work) throws Exception {
        return decide(tenon, work);
    }

    Xid decide(Tenon instance, Action<Exception> work) throws Exception {
        return instance.call(() -> {
            work.run();
            return instance.current().orElseThrow();
        });
    }

    void rollBack(Action<Exception> work) throws Exception {
        try (GlobalTransaction transaction = tenon.begin()) {
            work.run();
            assertThat(transaction.rollback().phaseTwo()).isEqualTo(Status.PhaseTwo.DONE);
        }
    }

    void awaitDone(Xid xid) {
        eventually().until(() -> tenon.status(xid).phaseTwo(), Status.PhaseTwo.DONE::equals);
    }

    Wire.Parking awaitParking(Xid xid) {
        eventually().until(() -> tenon.status(xid).phaseTwo(), Status.PhaseTwo.PARKED::equals);
        return new Operator(COORDINATOR).parkings(xid.toString()).get(0);
    }

    /** Waits until what an operator sees of the transaction has all of these. */
    void awaitShown(Xid xid, String... texts) {
        eventually().untilAsserted(() -> assertThat(show(xid)).contains(texts));
    }

    /** Acts as an operator on the transaction's first branch. */
    void resolve(Xid xid, String action, String target) throws Exception {
        String shown = show(xid);
        String branch = find("\"id\" ?: ?\"([0-9a-f]{16})\"", shown);
        String body = "{\"action\": \"%s\", \"revision\": %s%s}"
                .formatted(
                        action,
                        find("\"revision\" ?: ?(\\d+)", shown),
                        target.isEmpty() ? "" : ", \"topic\": \"" + target + "\"");
        call(request(xid + "/branches/" + branch + "/resolve")
                .header("Content-Type", "application/json")
                .POST(HttpRequest.BodyPublishers.ofString(body)));
    }

    private static String show(Xid xid) throws Exception {
        return call(request(xid.toString()));
    }

    private static HttpRequest.Builder request(String path) {
        return HttpRequest.newBuilder(URI.create(COORDINATOR.adminUrl() + "/api/v1/transactions/" + path));
    }

    private static String call(HttpRequest.Builder request) throws Exception {
        HttpResponse<String> response = HTTP.send(request.build(), HttpResponse.BodyHandlers.ofString());
        assertThat(response.statusCode()).as(response.body()).isEqualTo(200);
        return response.body();
    }

    private static String find(String pattern, String text) {
        Matcher matcher = Pattern.compile(pattern).matcher(text);
        assertThat(matcher.find()).as(text).isTrue();
        return matcher.group(1);
    }

    @Override
    public void close() {
        stops.forEach(Runnable::run);
    }
}
