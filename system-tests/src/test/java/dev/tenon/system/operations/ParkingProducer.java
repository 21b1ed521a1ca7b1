package dev.tenon.system.operations;

import dev.tenon.client.Xid;
import dev.tenon.mq.rocketmq.TenonRocketMQProducer;
import dev.tenon.server.internal.admin.view.TransactionState;
import dev.tenon.testkit.rocketmq.RocketMqServer;
import java.nio.charset.StandardCharsets;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.message.Message;

/** A producer on a real broker, whose committed messages can be made to park. */
final class ParkingProducer implements AutoCloseable {
    final RocketMqServer broker = RocketMqServer.shared();

    private final OperatedSystem system;
    private final DefaultMQProducer producer;

    ParkingProducer(OperatedSystem system) throws MQClientException {
        this.system = system;
        producer = new TenonRocketMQProducer(
                system.tenon, "events", "operations-" + system.node.address().port());
        producer.setNamesrvAddr(broker.nameServerAddress());
        producer.setSendMsgTimeout(30_000);
        producer.setMqClientApiTimeout(30_000);
        producer.start();
    }

    /** Commits messages to a topic that is deleted before the commit. */
    Xid park(String... bodies) throws Exception {
        String topic = broker.newTopic("orders");
        Xid xid = system.tenon.call(() -> {
            for (String body : bodies) {
                producer.send(new Message(topic, body.getBytes(StandardCharsets.UTF_8)));
            }
            broker.admin().deleteTopic(topic);
            return system.tenon.current().orElseThrow();
        });
        OperatedSystem.eventually()
                .until(() -> system.show(xid).branches().stream()
                        .allMatch(branch -> branch.state() == TransactionState.PARKED));
        return xid;
    }

    @Override
    public void close() {
        producer.shutdown();
    }
}
