package dev.tenon.system.messages;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tenon.client.Tenon;
import dev.tenon.mq.rocketmq.TenonRocketMQProducer;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.message.Message;

/** Commits one message, and runs until it is killed. */
final class RocketMqOnlyService {
    private RocketMqOnlyService() {}

    /** Takes the coordinator's address, the name server's address and the topic. */
    public static void main(String[] arguments) throws Exception {
        Tenon tenon = Tenon.connect(arguments[0]);
        DefaultMQProducer producer = new TenonRocketMQProducer(tenon, "rocketmq-only", "rocketmq-only");
        producer.setNamesrvAddr(arguments[1]);
        producer.setSendMsgTimeout(30_000);
        producer.start();
        tenon.run(() -> producer.send(new Message(arguments[2], "alone".getBytes(UTF_8))));
        System.out.println("Committed.");
        Thread.currentThread().join();
    }
}
