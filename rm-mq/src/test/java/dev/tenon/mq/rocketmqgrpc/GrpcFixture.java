package dev.tenon.mq.rocketmqgrpc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.alibaba.fastjson2.JSON;
import com.alibaba.fastjson2.JSONObject;
import dev.tenon.client.Action;
import dev.tenon.client.Status;
import dev.tenon.client.Tenon;
import dev.tenon.client.Xid;
import dev.tenon.server.TenonServer;
import dev.tenon.testkit.Directories;
import dev.tenon.testkit.Scratch;
import dev.tenon.testkit.rocketmq.RocketMqProxy;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.rocketmq.client.apis.ClientConfiguration;
import org.apache.rocketmq.client.apis.ClientException;
import org.apache.rocketmq.client.apis.ClientServiceProvider;
import org.apache.rocketmq.client.apis.message.Message;
import org.apache.rocketmq.client.apis.message.MessageBuilder;
import org.apache.rocketmq.client.apis.producer.Producer;
import org.apache.rocketmq.client.apis.producer.TransactionResolution;
import org.apache.rocketmq.common.attribute.TopicMessageType;
import org.awaitility.core.ConditionFactory;

/** One test's resource, and the application instances that serve it. */
final class GrpcFixture implements AutoCloseable {
    static {
        System.setProperty(
                "rocketmq.log.root", Directories.target("testkit-logs").toString());
    }

    static final ClientServiceProvider PROVIDER = ClientServiceProvider.loadService();
    static final TenonServer COORDINATOR = TenonServer.builder()
            .dataDirectory(new Scratch("coordinator").path())
            .listen("127.0.0.1:0")
            .adminListen("127.0.0.1:0")
            .start();

    private static final HttpClient HTTP = HttpClient.newHttpClient();

    final RocketMqProxy proxy;
    final String resource = "events-" + UUID.randomUUID();
    private final List<Tenon> instances = new ArrayList<>();
    private final List<Producer> producers = new ArrayList<>();
    final Tenon tenon = connect();

    GrpcFixture(RocketMqProxy proxy) {
        this.proxy = proxy;
    }

    static ConditionFactory eventually() {
        return await().atMost(Duration.ofSeconds(90)).pollDelay(Duration.ZERO).pollInterval(Duration.ofMillis(50));
    }

    static MessageBuilder draft(String topic, String body) {
        return PROVIDER.newMessageBuilder().setTopic(topic).setBody(body.getBytes(UTF_8));
    }

    static Message normal(String topic, String body) {
        return draft(topic, body).build();
    }

    static Message fifo(String topic, String group, String body) {
        return draft(topic, body).setMessageGroup(group).build();
    }

    /** Another application instance. */
    Tenon connect() {
        Tenon instance = Tenon.connect(COORDINATOR.address());
        instances.add(instance);
        return instance;
    }

    String topic(TopicMessageType type) {
        return proxy.newTopic("orders", type);
    }

    Producer stock(String... topics) throws ClientException {
        return stock(proxy.grpcAddress(), Duration.ofSeconds(20), topics);
    }

    Producer stock(String endpoint, Duration requestTimeout, String... topics) throws ClientException {
        Producer stock = PROVIDER.newProducerBuilder()
                .setClientConfiguration(ClientConfiguration.newBuilder()
                        .setEndpoints(endpoint)
                        .setRequestTimeout(requestTimeout)
                        .enableSsl(false)
                        .build())
                .setTopics(topics)
                .setTransactionChecker(message -> TransactionResolution.UNKNOWN)
                .build();
        producers.add(stock);
        return stock;
    }

    Producer producer() throws ClientException {
        return wrap(stock());
    }

    Producer wrap(Producer stock) {
        return TenonRocketMQGrpcProducer.wrap(tenon, resource, stock);
    }

    List<String> delivered(String topic) {
        return proxy.server().deliveredBodies(topic);
    }

    /** Commits the work, and waits for phase two. */
    Xid commit(Action<Exception> work) throws Exception {
        Xid xid = decide(tenon, work);
        awaitPhaseTwo(xid, Status.PhaseTwo.DONE);
        return xid;
    }

    /** Commits the work, and does not wait for phase two. */
    static Xid decide(Tenon instance, Action<Exception> work) throws Exception {
        return instance.call(() -> {
            work.run();
            return instance.current().orElseThrow();
        });
    }

    void awaitPhaseTwo(Xid xid, Status.PhaseTwo expected) {
        eventually().until(() -> tenon.status(xid).phaseTwo(), expected::equals);
    }

    /** What an operator sees of the transaction's first branch. */
    static JSONObject branch(Xid xid) throws Exception {
        return JSON.parseObject(request(HttpRequest.newBuilder(url(xid, ""))))
                .getJSONArray("branches")
                .getJSONObject(0);
    }

    static void awaitTrouble(Xid xid, String text) {
        eventually()
                .untilAsserted(
                        () -> assertThat(branch(xid).getString("trouble")).contains(text));
    }

    static void resolve(Xid xid, Map<String, String> choice) throws Exception {
        JSONObject branch = branch(xid);
        JSONObject body = new JSONObject(choice).fluentPut("revision", branch.get("revision"));
        request(HttpRequest.newBuilder(url(xid, "/branches/" + branch.getString("id") + "/resolve"))
                .header("Content-Type", "application/json")
                .POST(HttpRequest.BodyPublishers.ofString(body.toString())));
    }

    @Override
    public void close() {
        instances.forEach(Tenon::close);
        for (Producer producer : producers) {
            try {
                producer.close();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }

    private static URI url(Xid xid, String rest) {
        return URI.create(COORDINATOR.adminUrl() + "/api/v1/transactions/" + xid + rest);
    }

    private static String request(HttpRequest.Builder request) throws Exception {
        HttpResponse<String> response = HTTP.send(request.build(), HttpResponse.BodyHandlers.ofString());
        assertThat(response.statusCode()).as(response.body()).isEqualTo(200);
        return response.body();
    }
}
