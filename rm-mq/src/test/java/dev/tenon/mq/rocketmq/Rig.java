package dev.tenon.mq.rocketmq;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.awaitility.Awaitility.await;

import dev.tenon.client.Action;
import dev.tenon.client.Status;
import dev.tenon.client.Tenon;
import dev.tenon.client.Xid;
import dev.tenon.testkit.rocketmq.RocketMqServer;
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
final class Rig implements AutoCloseable {
    final RocketMqServer broker;
    final String topic;
    final String resource = "events-" + UUID.randomUUID();
    final Tenon tenon;

    private final Deque<Runnable> stops = new ArrayDeque<>();

    Rig(RocketMqServer broker) {
        this.broker = broker;
        topic = broker.newTopic("orders");
        tenon = connect(Servers.COORDINATOR.address());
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
        producer.setNamesrvAddr(broker.nameServerAddress());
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

    /** In the background, because a RocketMQ client idles for up to three seconds as it shuts down. */
    @Override
    public void close() {
        Thread closer = new Thread(() -> stops.forEach(Runnable::run), "close-" + topic);
        closer.setDaemon(true);
        closer.start();
    }
}
