package dev.tenon.mq.kafka;

import com.google.protobuf.ByteString;
import dev.tenon.client.internal.Attempt;
import dev.tenon.client.internal.Participant;
import dev.tenon.proto.internal.KafkaBranch;
import dev.tenon.proto.internal.KafkaRecord;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.SerializationException;
import org.apache.kafka.common.serialization.Serializer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Phase one of a send: shapes the record as the stock producer would, checks it, and makes it a branch. */
final class RecordStager<K, V> {
    private static final Logger LOG = LoggerFactory.getLogger(RecordStager.class);
    private static final int UNKNOWN = -1;

    private final KafkaResource resource;
    private final Plugins<K, V> plugins;
    private final TopicCache topics;
    private final long maxRecordBytes;
    private final boolean ignoreKeys;

    RecordStager(KafkaResource resource, Plugins<K, V> plugins, TopicCache topics, Settings settings) {
        this.resource = resource;
        this.plugins = plugins;
        this.topics = topics;
        maxRecordBytes = settings.maxRecordBytes();
        ignoreKeys = settings.parsed().getBoolean(ProducerConfig.PARTITIONER_IGNORE_KEYS_CONFIG);
    }

    /** As in the stock producer, an {@link ApiException} goes to the callback and the future, and others are thrown. */
    Future<RecordMetadata> send(Participant participant, ProducerRecord<K, V> original, @Nullable Callback callback) {
        try (Attempt attempt = participant.openSend(resource.served())) {
            ProducerRecord<K, V> record = plugins.interceptors.onSend(original);
            RecordMetadata metadata;
            try {
                metadata = stage(participant, attempt, record);
            } catch (ApiException e) {
                attempt.fail(e);
                acknowledge(record, unsent(record), e, callback);
                return CompletableFuture.failedFuture(e);
            } catch (RuntimeException e) {
                attempt.fail(e);
                acknowledge(record, unsent(record), e, null);
                throw e;
            }
            attempt.succeed();
            acknowledge(record, metadata, null, callback);
            return CompletableFuture.completedFuture(metadata);
        }
    }

    private RecordMetadata stage(Participant participant, Attempt attempt, ProducerRecord<K, V> record) {
        Topic topic = topics.get(record.topic());
        plugins.introduce(resource.kafkaClusterId());
        byte[] key = serialize(plugins.keySerializer, record, record.key(), "key");
        byte[] value = serialize(plugins.valueSerializer, record, record.value(), "value");
        long now = System.currentTimeMillis();
        KafkaRecord.Builder builder = KafkaRecord.newBuilder()
                .setTopic(record.topic())
                .setTimestamp(record.timestamp() == null ? now : record.timestamp());
        if (key != null) {
            builder.setKey(ByteString.copyFrom(key));
        }
        if (value != null) {
            builder.setValue(ByteString.copyFrom(value));
        }
        Records.addHeaders(builder, record.headers());

        boolean chosen = true;
        if (record.partition() != null) {
            builder.setPartition(record.partition());
        } else if (plugins.partitioner != null) {
            int partition = plugins.partitioner.partition(
                    record.topic(),
                    record.key(),
                    key,
                    record.value(),
                    value,
                    topic.asCluster(resource.kafkaClusterId()));
            if (partition < 0) {
                throw new IllegalArgumentException("The partitioner chose the negative partition " + partition + ".");
            }
            builder.setPartition(partition);
        } else if (key != null && !ignoreKeys) {
            builder.setPartition(topic.partitionOf(key)).setPartitionedByKey(true);
        } else {
            // One partition for the whole transaction keeps its keyless records in send order.
            builder.setPartition(topic.anyPartition(participant.xid().low()));
            chosen = false;
        }
        KafkaRecord staged = builder.build();
        check(topic, staged, now);

        TopicPartition destination = new TopicPartition(staged.getTopic(), staged.getPartition());
        resource.enlist(attempt, KafkaBranch.newBuilder().setRecord(staged), chosen ? destination.toString() : "");
        return new RecordMetadata(
                destination,
                UNKNOWN,
                0,
                staged.getTimestamp(),
                key == null ? UNKNOWN : key.length,
                value == null ? UNKNOWN : value.length);
    }

    /** The cached description may predate a new partition or a raised limit, so a refusal gets a second look. */
    private void check(Topic cached, KafkaRecord record, long now) {
        try {
            requireAccepted(cached, record, now);
        } catch (ApiException refusal) {
            requireAccepted(topics.reload(record.getTopic()), record, now);
        }
    }

    private void requireAccepted(Topic topic, KafkaRecord record, long now) {
        topic.requireAccepts(record, maxRecordBytes);
        topic.requireTimely(record.getTimestamp() - now);
    }

    private static <T> byte @Nullable [] serialize(
            Serializer<T> serializer, ProducerRecord<?, ?> record, @Nullable T data, String part) {
        try {
            return serializer.serialize(record.topic(), record.headers(), data);
        } catch (ClassCastException e) {
            throw new SerializationException(
                    serializer.getClass().getName() + " cannot serialize this record's " + part + ". Check " + part
                            + ".serializer.",
                    e);
        }
    }

    private static RecordMetadata unsent(ProducerRecord<?, ?> record) {
        int partition = record.partition() == null ? RecordMetadata.UNKNOWN_PARTITION : record.partition();
        return new RecordMetadata(new TopicPartition(record.topic(), partition), UNKNOWN, 0, UNKNOWN, UNKNOWN, UNKNOWN);
    }

    private void acknowledge(
            ProducerRecord<K, V> record,
            RecordMetadata metadata,
            @Nullable Exception failure,
            @Nullable Callback callback) {
        plugins.interceptors.onAcknowledgement(metadata, failure, record.headers());
        if (callback != null) {
            try {
                callback.onCompletion(metadata, failure);
            } catch (RuntimeException e) {
                LOG.error("A send's callback failed.", e);
            }
        }
    }
}
