package dev.tenon.mq.kafka;

import com.google.protobuf.ByteString;
import dev.tenon.client.internal.Participant;
import dev.tenon.client.internal.PhaseOneOperation;
import dev.tenon.mq.kafka.internal.FailedSends;
import dev.tenon.proto.internal.KafkaBranch;
import dev.tenon.proto.internal.KafkaRecord;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.Cluster;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.SerializationException;
import org.apache.kafka.common.serialization.Serializer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Phase one of a send: shapes the record as the stock producer would, checks it, and makes it a branch. */
record RecordPreparer<K, V>(
        KafkaResource resource,
        ProducerPlugins<K, V> plugins,
        KnownTopics topics,
        PlainSendOrder<K, V> order,
        KafkaClusterAdmin cluster) {
    private static final Logger LOG = LoggerFactory.getLogger(RecordPreparer.class);
    private static final int UNKNOWN = -1;

    /** As in the stock producer, an {@link ApiException} goes to the callback and the future, and others are thrown. */
    Future<RecordMetadata> send(Participant participant, ProducerRecord<K, V> original, @Nullable Callback callback) {
        try (PhaseOneOperation operation = resource.messages().openSend(participant)) {
            ProducerRecord<K, V> record = plugins.interceptors.onSend(RecordTraceHeaders.withCurrentTrace(original));
            RecordMetadata metadata;
            try {
                metadata = prepare(operation, original, record);
            } catch (ApiException e) {
                operation.fail(e);
                acknowledge(record, FailedSends.metadata(record), e, callback);
                return CompletableFuture.failedFuture(e);
            } catch (RuntimeException e) {
                operation.fail(e);
                acknowledge(record, FailedSends.metadata(record), e, null);
                throw e;
            }
            operation.succeed();
            acknowledge(record, metadata, null, callback);
            return CompletableFuture.completedFuture(metadata);
        }
    }

    private RecordMetadata prepare(
            PhaseOneOperation operation, ProducerRecord<K, V> original, ProducerRecord<K, V> record) {
        TopicMetadata topic = topics.get(record.topic());
        plugins.announceCluster(cluster.clusterId());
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
        KafkaRecordCodec.addHeaders(builder, record.headers());

        boolean chosen = true;
        if (record.partition() != null) {
            builder.setPartition(record.partition());
        } else if (plugins.partitioner != null) {
            Cluster shown = topic.asCluster(cluster.clusterId());
            int partition =
                    plugins.partitioner.partition(record.topic(), record.key(), key, record.value(), value, shown);
            if (partition < 0) {
                throw new IllegalArgumentException("The partitioner chose the negative partition " + partition + ".");
            }
            builder.setPartition(partition);
        } else if (key != null && !cluster.settings().ignoresKeys()) {
            builder.setPartition(TopicMetadata.partitionOf(key, topic.partitionCount()))
                    .setPartitionedByKey(true);
        } else {
            // One partition for the whole transaction keeps its keyless records in send order.
            builder.setPartition(
                    topic.anyPartition(operation.participant().xid().low()));
            chosen = false;
        }
        KafkaRecord stored = builder.build();
        check(topic, stored, now);

        TopicPartition destination = KafkaRecordCodec.partitionOf(stored);
        ByteString payload = resource.payload(KafkaBranch.newBuilder().setRecord(stored));
        PlainSendOrder.OrderKey orderKey = order.orderKeyOf(original, record, stored, topic);
        resource.messages()
                .prepare(operation, payload, chosen ? destination.toString() : "", orderKey.lane(), orderKey.key());
        int keySize = key == null ? UNKNOWN : key.length;
        int valueSize = value == null ? UNKNOWN : value.length;
        return new RecordMetadata(destination, UNKNOWN, 0, stored.getTimestamp(), keySize, valueSize);
    }

    /** The cached description may predate a new partition or a raised limit, so a refusal reloads it. */
    private void check(TopicMetadata cached, KafkaRecord record, long now) {
        try {
            requireAccepted(cached, record, now);
        } catch (ApiException refusal) {
            TopicMetadata fresh;
            try {
                fresh = topics.reload(record.getTopic());
            } catch (ApiException e) {
                throw KnownTopics.isOutage(e) ? refusal : e;
            }
            requireAccepted(fresh, record, now);
        }
    }

    private void requireAccepted(TopicMetadata topic, KafkaRecord record, long now) {
        topic.requireAccepts(record, cluster.settings().maxRecordBytes());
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
