package dev.tenon.mq.kafka.internal;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Reports a send that never reached the stock producer as that producer would. */
public final class FailedSends {
    private FailedSends() {}

    /** Throws if the producer is transactional, since Kafka's own transaction would commit without this send. */
    public static Future<RecordMetadata> report(
            ProducerRecord<?, ?> record, @Nullable Callback callback, KafkaException failure, boolean transactional) {
        if (transactional) {
            throw failure;
        }
        if (callback != null) {
            callback.onCompletion(metadata(record), failure);
        }
        return CompletableFuture.failedFuture(failure);
    }

    public static RecordMetadata metadata(ProducerRecord<?, ?> record) {
        int partition = record.partition() == null ? RecordMetadata.UNKNOWN_PARTITION : record.partition();
        return new RecordMetadata(new TopicPartition(record.topic(), partition), -1, 0, -1, -1, -1);
    }
}
