package dev.tenon.mq.rocketmq;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.tenon.client.Action;
import dev.tenon.client.Status;
import dev.tenon.client.Tenon;
import dev.tenon.client.Xid;
import dev.tenon.testkit.rocketmq.RocketMqServer;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.UUID;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageQueue;
import org.apache.rocketmq.remoting.RPCHook;
import org.awaitility.core.ConditionFactory;

/** One test's topic and resource, and the application instances that serve it. */
final class RocketMqFixture implements AutoCloseable {
    private static final HttpClient HTTP = HttpClient.newHttpClient();

    final RocketMqServer broker;
    final String topic;
    final String resource = "events-" + UUID.randomUUID();
    final Tenon tenon;
    final PrepareMode mode;

    private final String nameServer;
    private final Deque<Runnable> stops = new ArrayDeque<>();

    RocketMqFixture(RocketMqServer broker) {
        this(broker, PrepareMode.IN_COORDINATOR);
    }

    RocketMqFixture(RocketMqServer broker, PrepareMode mode) {
        this(broker, mode, broker.nameServerAddress(), broker.newTopic("orders"));
    }

    RocketMqFixture(RocketMqServer broker, PrepareMode mode, String nameServer, String topic) {
        this.broker = broker;
        this.mode = mode;
        this.nameServer = nameServer;
        this.topic = topic;
        tenon = connect(SharedServers.COORDINATOR.address());
    }

    static ConditionFactory eventually() {
        return await().atMost(Duration.ofSeconds(90)).pollDelay(Duration.ZERO).pollInterval(Duration.ofMillis(20));
    }

    /** Another application instance. Its transactions are independent of the first one's, even on one thread. */
    Tenon connect(String address) {
        Tenon instance = Tenon.builder()
                .address(address)
                .reconnectWait(Duration.ofSeconds(30))
                .build();
        stops.addLast(instance::close);
        return instance;
    }

    DefaultMQProducer producer() throws MQClientException {
        return producer(tenon, null);
    }

    DefaultMQProducer producer(Tenon instance, RPCHook hook) throws MQClientException {
        return start(new TenonRocketMQProducer(instance, resource, resource, hook));
    }

    DefaultMQProducer start(DefaultMQProducer producer) throws MQClientException {
        if (mode == PrepareMode.ON_BROKER
                && producer instanceof TenonRocketMQProducer ours
                && !ours.isPrepareOnBroker()) {
            ours.setPrepareOnBroker(true);
        }
        producer.setNamesrvAddr(nameServer);
        producer.setSendMsgTimeout(30_000);
        producer.setMqClientApiTimeout(30_000);
        producer.setHeartbeatBrokerInterval(500);
        producer.start();
        stops.addFirst(producer::shutdown);
        return producer;
    }

    Message message(String body) {
        return new Message(topic, body.getBytes(UTF_8));
    }

    MessageQueue queue(int id) {
        return new MessageQueue(topic, RocketMqServer.BROKER_NAME, id);
    }

    List<String> delivered() {
        return broker.deliveredBodies(topic);
    }

    /** Commits the work, and waits for phase two. */
    void commit(Action<Exception> work) throws Exception {
        awaitPhaseTwo(decide(tenon, work), Status.PhaseTwo.DONE);
    }

    /** Commits the work, and does not wait for phase two. */
    Xid decide(Tenon instance, Action<Exception> work) throws Exception {
        return instance.call(() -> {
            work.run();
            return instance.current().orElseThrow();
        });
    }

    void awaitPhaseTwo(Xid xid, Status.PhaseTwo expected) {
        eventually().until(() -> tenon.status(xid).phaseTwo(), expected::equals);
    }

    /** What an operator is shown of the transaction. */
    static String show(Xid xid) throws Exception {
        return admin(HttpRequest.newBuilder(
                URI.create(SharedServers.COORDINATOR.adminUrl() + "/api/v1/transactions/" + xid)));
    }

    static String post(String url, String json) throws Exception {
        return admin(HttpRequest.newBuilder(URI.create(url))
                .header("Content-Type", "application/json")
                .POST(HttpRequest.BodyPublishers.ofString(json)));
    }

    private static String admin(HttpRequest.Builder request) throws Exception {
        HttpResponse<String> response = HTTP.send(request.build(), HttpResponse.BodyHandlers.ofString());
        assertThat(response.statusCode()).as(response.body()).isEqualTo(200);
        return response.body();
    }

    /** In the background, because a RocketMQ client idles for up to three seconds as it shuts down. */
    @Override
    public void close() {
        Thread closer = new Thread(() -> stops.forEach(Runnable::run), "close-" + topic);
        closer.setDaemon(true);
        closer.start();
    }
}
