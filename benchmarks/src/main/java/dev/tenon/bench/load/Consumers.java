package dev.tenon.bench.load;

import java.time.Duration;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;

/** Consumers of the contender's topic, which run until the process ends. */
final class Consumers {
    private static final int BATCH = 32;

    private Consumers() {}

    static void ofRocketMq(Consumer<byte[]> bodies) throws MQClientException {
        DefaultMQPushConsumer consumer = new DefaultMQPushConsumer("readers-of-" + Setting.TOPIC.text());
        consumer.setNamesrvAddr(Setting.BROKER.text());
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
        consumer.setConsumeThreadMin(1);
        consumer.setConsumeThreadMax(1);
        consumer.setConsumeMessageBatchMaxSize(BATCH);
        consumer.subscribe(Setting.TOPIC.text(), "*");
        consumer.registerMessageListener((MessageListenerConcurrently) (messages, context) -> {
            messages.forEach(message -> bodies.accept(message.getBody()));
            return ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
        });
        consumer.start();
    }

    static void ofKafka(Consumer<byte[]> bodies) {
        Map<String, Object> settings = Map.of(
                "bootstrap.servers", Setting.BROKER.text(),
                "isolation.level", "read_committed",
                "auto.offset.reset", "earliest");
        KafkaConsumer<byte[], byte[]> consumer =
                new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
        consumer.assign(consumer.partitionsFor(Setting.TOPIC.text()).stream()
                .map(partition -> new TopicPartition(partition.topic(), partition.partition()))
                .toList());
        new Thread(() -> {
                    while (true) {
                        consumer.poll(Duration.ofSeconds(1)).forEach(record -> bodies.accept(record.value()));
                    }
                })
                .start();
    }
}
