package dev.tenon.mq.kafka;

import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The partitions of a {@link TenonKafkaLoop} that have failed: rewinds each, and pauses it with a growing back-off. */
final class PartitionRetries {
    private static final Logger LOG = LoggerFactory.getLogger(TenonKafkaLoop.class);
    private static final long FIRST_PAUSE_MILLIS = 100;
    private static final long MAX_PAUSE_MILLIS = 10_000;

    /** @param causedByRecords false if no record can be to blame: none was handled yet, or the coordinator was out of reach */
    record Failure(Exception cause, boolean causedByRecords) {}

    /** A partition that is stuck at one record. */
    private record Retry(long offset, int rollbacks, int handlerFailures, long resumeAt) {}

    private final Consumer<?, ?> consumer;
    private final Map<TopicPartition, Retry> retries = new HashMap<>();

    PartitionRetries(Consumer<?, ?> consumer) {
        this.consumer = consumer;
    }

    boolean isRetrying(TopicPartition partition) {
        return retries.containsKey(partition);
    }

    int handlerFailures(ConsumerRecord<?, ?> record) {
        return retryAt(record).handlerFailures();
    }

    void succeeded(TopicPartition partition) {
        retries.remove(partition);
    }

    /** Going back is safe even if the outcome is unknown: records that did commit are refused on the next try. */
    void rewind(ConsumerRecord<?, ?> first, Failure failure) {
        TopicPartition partition = OffsetFence.partitionOf(first);
        if (!consumer.assignment().contains(partition)) {
            return;
        }
        if (failure.cause() instanceof OffsetConflictException conflict && !failure.causedByRecords()) {
            long next = Math.max(first.offset(), conflict.committedOffsets().getOrDefault(partition, 0L));
            LOG.info("Some polled records were committed already; {} goes on at offset {}.", partition, next);
            consumer.seek(partition, next);
            retries.remove(partition);
            return;
        }
        Retry before = retryAt(first);
        long pause = Math.min(MAX_PAUSE_MILLIS, FIRST_PAUSE_MILLIS << Math.min(before.rollbacks(), 10));
        long offset = first.offset();
        LOG.warn("Cannot handle {} at offset {}; trying again in {} ms.", partition, offset, pause, failure.cause());
        int handlerFailures = before.handlerFailures() + (failure.causedByRecords() ? 1 : 0);
        long resumeAt = System.nanoTime() + Duration.ofMillis(pause).toNanos();
        retries.put(partition, new Retry(offset, before.rollbacks() + 1, handlerFailures, resumeAt));
        consumer.seek(partition, offset);
        consumer.pause(Set.of(partition));
    }

    void resumeDue() {
        retries.keySet().retainAll(consumer.assignment());
        consumer.resume(consumer.paused().stream()
                .filter(partition -> {
                    Retry retry = retries.get(partition);
                    return retry == null || System.nanoTime() - retry.resumeAt() >= 0;
                })
                .toList());
    }

    private Retry retryAt(ConsumerRecord<?, ?> record) {
        Retry retry = retries.get(OffsetFence.partitionOf(record));
        return retry != null && retry.offset() == record.offset() ? retry : new Retry(record.offset(), 0, 0, 0);
    }
}
