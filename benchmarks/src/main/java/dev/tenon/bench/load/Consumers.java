package dev.tenon.bench.load;

import java.time.Duration;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.WakeupException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;

/** Consumers of the contender's topic, which run until the application ends. */
final class Consumers {
    private static final int BATCH = 32;

    private Consumers() {}

    static void ofRocketMq(Fixture fixture, Consumer<byte[]> bodies) throws MQClientException {
        DefaultMQPushConsumer consumer = new DefaultMQPushConsumer("readers-of-" + fixture.text(Setting.TOPIC));
        consumer.setNamesrvAddr(fixture.text(Setting.BROKER));
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
        consumer.setConsumeThreadMin(1);
        consumer.setConsumeThreadMax(1);
        consumer.setConsumeMessageBatchMaxSize(BATCH);
        consumer.subscribe(fixture.text(Setting.TOPIC), "*");
        consumer.registerMessageListener((MessageListenerConcurrently) (messages, context) -> {
            messages.forEach(message -> bodies.accept(message.getBody()));
            return ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
        });
        consumer.start();
        fixture.own(consumer::shutdown);
    }

    static void ofKafka(Fixture fixture, Consumer<byte[]> bodies) {
        Map<String, Object> settings = Map.of(
                "bootstrap.servers", fixture.text(Setting.BROKER),
                "isolation.level", "read_committed",
                "auto.offset.reset", "earliest");
        KafkaConsumer<byte[], byte[]> consumer =
                new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
        consumer.assign(consumer.partitionsFor(fixture.text(Setting.TOPIC)).stream()
                .map(partition -> new TopicPartition(partition.topic(), partition.partition()))
                .toList());
        fixture.own(consumer::wakeup);
        new Thread(() -> {
                    try (consumer) {
                        while (true) {
                            consumer.poll(Duration.ofSeconds(1)).forEach(record -> bodies.accept(record.value()));
                        }
                    } catch (WakeupException ended) {
                        // The application has ended.
                    }
                })
                .start();
    }
}
