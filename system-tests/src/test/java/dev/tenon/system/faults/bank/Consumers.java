package dev.tenon.system.faults.bank;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tenon.mq.Inbox;
import dev.tenon.mq.kafka.TenonKafkaLoop;
import dev.tenon.mq.rocketmq.InboxListener;
import dev.tenon.system.faults.bank.Transfer.Route;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.common.message.Message;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Credits the transfers that travel by message. Both instances are in each group, so faults cause rebalances. */
final class Consumers {
    private static final Logger LOG = LoggerFactory.getLogger(Consumers.class);

    private final InstanceSettings settings;
    private final BankResources resources;

    Consumers(InstanceSettings settings, BankResources resources) {
        this.settings = settings;
        this.resources = resources;
    }

    /** Returns when they run, which needs both databases and the name server. */
    void start() throws InterruptedException {
        new Thread(kafkaLoop(), "kafka-loop").start();
        for (int database = 0; database < Account.DATABASES; database++) {
            while (!tryRocketMqConsumer(database)) {
                Thread.sleep(200);
            }
        }
    }

    private TenonKafkaLoop<String, String> kafkaLoop() {
        Map<String, Object> config = Map.of(
                "bootstrap.servers",
                settings.kafka(),
                "group.id",
                "credits",
                "key.deserializer",
                StringDeserializer.class,
                "value.deserializer",
                StringDeserializer.class,
                "auto.offset.reset",
                "earliest",
                "max.poll.records",
                50,
                "session.timeout.ms",
                3000,
                "heartbeat.interval.ms",
                500);
        return new TenonKafkaLoop<String, String>(resources.kafka, config, List.of(InstanceSettings.TOPIC), record -> {
            Transfer transfer = transferIn(record.value());
            if (transfer.route() == Route.KAFKA_LOOP) {
                BankSql.post(resources.proxied(transfer.to()), transfer.credit(), transfer.explicit());
            }
        });
    }

    private boolean tryRocketMqConsumer(int database) {
        String group = "credits-" + database;
        DefaultMQPushConsumer consumer = new DefaultMQPushConsumer(group);
        consumer.setNamesrvAddr(settings.nameServer());
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
        consumer.setConsumeThreadMin(2);
        consumer.setConsumeThreadMax(2);
        consumer.setMaxReconsumeTimes(Integer.MAX_VALUE);
        // The defaults, 30 s, would leave queues without a consumer for that long after a fault.
        consumer.setHeartbeatBrokerInterval(1000);
        consumer.setPollNameServerInterval(1000);
        consumer.setInstanceName("consumers-" + settings.instance());
        try {
            consumer.subscribe(InstanceSettings.TOPIC, Route.ROCKETMQ_INBOX + "-" + database);
            consumer.registerMessageListener(
                    InboxListener.concurrently(Inbox.open(resources.bare(database)), group, this::credit));
            consumer.start();
            return true;
        } catch (SQLException | MQClientException | IllegalStateException e) {
            LOG.info("Cannot start the consumer {} yet: {}", group, e.toString());
            consumer.shutdown();
            return false;
        }
    }

    private void credit(Connection connection, Message message) throws SQLException {
        BankSql.post(
                connection, transferIn(new String(message.getBody(), UTF_8)).credit());
    }

    private Transfer transferIn(String notice) {
        return Transfer.of(settings.seed(), TransferMessage.parse(notice).transfer());
    }
}
