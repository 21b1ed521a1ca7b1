package dev.tenon.system.operations;

import dev.tenon.client.Xid;
import dev.tenon.mq.rocketmq.TenonRocketMQProducer;
import dev.tenon.server.internal.core.view.State;
import dev.tenon.testkit.rocketmq.RocketMqServer;
import java.nio.charset.StandardCharsets;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.message.Message;

/** A producer on a real broker, whose committed messages can be made to park. */
final class Mail implements AutoCloseable {
    final RocketMqServer broker = RocketMqServer.shared();

    private final Scene scene;
    private final DefaultMQProducer producer;

    Mail(Scene scene) throws MQClientException {
        this.scene = scene;
        producer = new TenonRocketMQProducer(
                scene.tenon, "events", "operations-" + scene.node.address().port());
        producer.setNamesrvAddr(broker.nameServerAddress());
        producer.setSendMsgTimeout(30_000);
        producer.setMqClientApiTimeout(30_000);
        producer.start();
    }

    /** Commits messages to a topic that is deleted before the commit. */
    Xid park(String... bodies) throws Exception {
        String topic = broker.newTopic("orders");
        Xid xid = scene.tenon.call(() -> {
            for (String body : bodies) {
                producer.send(new Message(topic, body.getBytes(StandardCharsets.UTF_8)));
            }
            broker.admin().deleteTopic(topic);
            return scene.tenon.current().orElseThrow();
        });
        Scene.eventually()
                .until(() -> scene.show(xid).branches().stream().allMatch(branch -> branch.state() == State.PARKED));
        return xid;
    }

    @Override
    public void close() {
        producer.shutdown();
    }
}
