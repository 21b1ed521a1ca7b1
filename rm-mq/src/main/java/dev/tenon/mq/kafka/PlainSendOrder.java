package dev.tenon.mq.kafka;

import com.google.protobuf.ByteString;
import dev.tenon.mq.internal.EarlierMessagePendingException;
import dev.tenon.mq.internal.LruMap;
import dev.tenon.mq.internal.MessageResource;
import dev.tenon.proto.internal.KafkaRecord;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.header.internals.RecordHeaders;

/**
 * Keeps a plain send behind the committed records with its key or partition. Interceptors and partitioners must see
 * each record once, so records are compared as the application passed them. Where those plug-ins decide the partition,
 * the whole topic stands for it.
 */
final class PlainSendOrder<K, V> {
    private static final int MAX_TOPICS = 10_000;

    /** Where plain sends look for a record. An empty key stands for all keys. */
    record OrderKey(String lane, ByteString key) {}

    private final MessageResource messages;
    private final ProducerPlugins<K, V> plugins;
    private final KafkaClientSettings settings;

    /** The partition count of each topic at its latest send in a global transaction. */
    private final Map<String, Integer> partitionCounts = LruMap.withMaxSize(MAX_TOPICS);

    PlainSendOrder(MessageResource messages, ProducerPlugins<K, V> plugins, KafkaClientSettings settings) {
        this.messages = messages;
        this.plugins = plugins;
        this.settings = settings;
    }

    /** For a record of a global transaction: as it was passed, after the interceptors, and as it is stored. */
    OrderKey orderKeyOf(
            ProducerRecord<K, V> original, ProducerRecord<K, V> intercepted, KafkaRecord stored, TopicMetadata topic) {
        partitionCounts.put(original.topic(), topic.partitionCount());
        if (plugins.partitioner != null
                || !original.topic().equals(intercepted.topic())
                || !Objects.equals(original.partition(), intercepted.partition())
                || !Objects.deepEquals(original.key(), intercepted.key())) {
            return new OrderKey(wholeTopic(original), partitioningKey(original).orElse(ByteString.EMPTY));
        }
        return new OrderKey(
                partition(stored.getTopic(), stored.getPartition()),
                stored.getPartitionedByKey() ? stored.getKey() : ByteString.EMPTY);
    }

    /** @throws TimeoutException after {@code max.block.ms}, or at once if such a record is parked */
    void awaitEarlier(ProducerRecord<K, V> plain) {
        Integer count = messages.mayHaveUnconfirmedMessages() ? partitionCounts.get(plain.topic()) : null;
        if (count == null) {
            return;
        }
        long start = System.nanoTime();
        Optional<ByteString> key = partitioningKey(plain);
        await(wholeTopic(plain), key.orElse(ByteString.EMPTY), start);
        if (plain.partition() != null) {
            await(partition(plain.topic(), plain.partition()), ByteString.EMPTY, start);
        } else if (key.isPresent() && !settings.ignoresKeys()) {
            int hashed = TopicMetadata.partitionOf(key.get().toByteArray(), count);
            await(partition(plain.topic(), hashed), key.get(), start);
        }
    }

    private void await(String lane, ByteString key, long startNanos) {
        Duration left = settings.maxBlock().minusNanos(System.nanoTime() - startNanos);
        try {
            messages.awaitConfirmed(lane, key, left);
        } catch (EarlierMessagePendingException e) {
            throw new TimeoutException(e.getMessage());
        } catch (InterruptedException e) {
            throw new InterruptException(e);
        }
    }

    /** Empty unless the record has a key and no partition. */
    private Optional<ByteString> partitioningKey(ProducerRecord<K, V> record) {
        if (record.partition() != null) {
            return Optional.empty();
        }
        try {
            RecordHeaders scratch = new RecordHeaders(record.headers().toArray());
            return Optional.ofNullable(plugins.keySerializer.serialize(record.topic(), scratch, record.key()))
                    .map(ByteString::copyFrom);
        } catch (RuntimeException reportedByTheSendItself) {
            return Optional.empty();
        }
    }

    private static String wholeTopic(ProducerRecord<?, ?> record) {
        return "topic " + record.topic();
    }

    private static String partition(String topic, int partition) {
        return "partition " + partition + " of topic " + topic;
    }
}
