package dev.tenon.mq.kafka;

import com.google.protobuf.ByteString;
import dev.tenon.client.TenonException;
import dev.tenon.client.internal.LockConflictException;
import dev.tenon.client.internal.LockRequest;
import dev.tenon.client.internal.LockWait;
import dev.tenon.client.internal.Participant;
import dev.tenon.client.internal.PhaseOneOperation;
import dev.tenon.mq.internal.LruMap;
import dev.tenon.proto.internal.KafkaBranch;
import dev.tenon.proto.internal.KafkaOffsets;
import dev.tenon.proto.internal.Wire;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.OffsetMetadataTooLarge;

/**
 * Phase one of consumed offsets: lets only one global transaction commit each input record. Each (group, partition) is
 * locked until its offset is in Kafka, so no other transaction can change the offset that is read under the lock.
 */
final class OffsetFence {
    private static final int MAX_REWINDS = 100_000;
    private static final int DEFAULT_METADATA_LIMIT = 4096;

    private record Rewind(String group, String memberId, TopicPartition partition, long offset) {}

    private final KafkaResource resource;
    private final KafkaClusterAdmin cluster;
    private final KnownTopics topics;

    /** The members that have been told to rewind to a late offset. Forgetting one only makes it rewind once more. */
    private final Set<Rewind> rewinds = Collections.newSetFromMap(LruMap.withMaxSize(MAX_REWINDS));

    OffsetFence(KafkaResource resource, KafkaClusterAdmin cluster, KnownTopics topics) {
        this.resource = resource;
        this.cluster = cluster;
        this.topics = topics;
    }

    /** The offsets that follow these records. */
    static Map<TopicPartition, OffsetAndMetadata> offsetsAfter(Iterable<? extends ConsumerRecord<?, ?>> consumed) {
        Map<TopicPartition, OffsetAndMetadata> next = new HashMap<>();
        for (ConsumerRecord<?, ?> record : consumed) {
            next.put(partitionOf(record), new OffsetAndMetadata(record.offset() + 1, record.leaderEpoch(), ""));
        }
        return next;
    }

    static TopicPartition partitionOf(ConsumerRecord<?, ?> record) {
        return new TopicPartition(record.topic(), record.partition());
    }

    /** With the records at hand the test is exact: none of them may lie below the committed offset. */
    void enlist(
            Participant participant, Iterable<? extends ConsumerRecord<?, ?>> consumed, String group, Duration wait) {
        Map<TopicPartition, OffsetAndMetadata> offsets = offsetsAfter(consumed);
        enlist(participant, KafkaRecordCodec.store(group, offsets), offsets.keySet(), wait, committed -> {
            for (ConsumerRecord<?, ?> record : consumed) {
                if (record.offset() < committed.getOrDefault(partitionOf(record), 0L)) {
                    throw new OffsetConflictException(group, "some of the records are already committed.", committed);
                }
            }
        });
    }

    /**
     * With only the end offsets, a consumer is taken to have started at the committed ones if it is still in the group
     * and no earlier member's transaction has committed them since it joined.
     */
    void enlist(
            Participant participant, Map<TopicPartition, OffsetAndMetadata> offsets, ConsumerGroupMetadata consumer) {
        String group = consumer.groupId();
        KafkaOffsets.Builder stored = KafkaRecordCodec.store(group, offsets);
        if (!consumer.memberId().isEmpty()) {
            KafkaOffsets.Member.Builder member =
                    stored.getMemberBuilder().setId(consumer.memberId()).setGeneration(consumer.generationId());
            consumer.groupInstanceId().ifPresent(member::setInstanceId);
        }
        enlist(participant, stored, offsets.keySet(), participant.timeLeft(), committed -> {
            requireProgress(group, offsets, committed);
            if (stored.hasMember()) {
                if (!cluster.groups().isMember(group, consumer.memberId())) {
                    throw new OffsetConflictException(group, "this consumer is no longer in the group.", committed);
                }
                requireNoLateOffsets(consumer, committed);
            }
        });
    }

    private void enlist(
            Participant participant,
            KafkaOffsets.Builder offsets,
            Set<TopicPartition> partitions,
            Duration wait,
            Consumer<Map<TopicPartition, Long>> test) {
        if (partitions.isEmpty()) {
            return;
        }
        try (PhaseOneOperation operation = resource.messages().openSend(participant)) {
            try {
                partitions.forEach(topics::require);
                offsets.getOffsetsList().forEach(this::requireRoomForMetadata);
                // The locks order a partition's offsets, so a lane that other transactions shared would only let
                // one parked offset stop the whole group.
                String lane = "offsets of " + participant.xid();
                LockRequest locks = new LockRequest().keepUntilDone(lane);
                partitions.forEach(partition ->
                        locks.add("group " + offsets.getGroup(), partition.toString(), Wire.LockMode.EXCLUSIVE));
                participant.lock(resource.messages().served(), locks, LockWait.queued(wait));
                test.accept(committed(offsets.getGroup(), partitions));
                ByteString payload = resource.payload(KafkaBranch.newBuilder().setOffsets(offsets));
                resource.messages().prepare(operation, payload, lane);
                operation.succeed();
            } catch (LockConflictException conflict) {
                operation.fail(conflict);
                throw new TenonException(String.valueOf(conflict.getMessage()));
            } catch (RuntimeException e) {
                operation.fail(e);
                throw e;
            }
        }
    }

    private void requireRoomForMetadata(KafkaOffsets.Offset offset) {
        int length = offset.getMetadata().length();
        if (length > DEFAULT_METADATA_LIMIT) {
            long limit = cluster.setting("offset.metadata.max.bytes")
                    .map(Long::parseLong)
                    .orElse(Long.MAX_VALUE);
            if (length > limit) {
                throw new OffsetMetadataTooLarge("The metadata of an offset in '" + offset.getTopic() + "' has "
                        + length + " characters, and the broker's offset.metadata.max.bytes allows " + limit + ".");
            }
        }
    }

    /** Some partitions may stand still, because callers often pass the position of every assigned one. */
    private static void requireProgress(
            String group, Map<TopicPartition, OffsetAndMetadata> offsets, Map<TopicPartition, Long> committed) {
        List<Long> steps = offsets.entrySet().stream()
                .map(entry -> entry.getValue().offset() - committed.getOrDefault(entry.getKey(), -1L))
                .toList();
        if (steps.stream().anyMatch(step -> step < 0) || steps.stream().allMatch(step -> step == 0)) {
            throw new OffsetConflictException(group, "they are not beyond the committed ones.", committed);
        }
    }

    /** A member may have read its position before a late offset arrived, so each must rewind to it once. */
    private void requireNoLateOffsets(ConsumerGroupMetadata consumer, Map<TopicPartition, Long> committed) {
        if (committed.isEmpty()) {
            return;
        }

        String group = consumer.groupId();
        boolean mustRewind = false;
        for (Map.Entry<TopicPartition, Long> late : committed(resource.names().lateOffsets(group), committed.keySet())
                .entrySet()) {
            if (late.getValue().equals(committed.get(late.getKey()))) {
                mustRewind |= rewinds.add(new Rewind(group, consumer.memberId(), late.getKey(), late.getValue()));
            }
        }
        if (mustRewind) {
            throw new OffsetConflictException(
                    group, "a transaction from before the last rebalance has committed since.", committed);
        }
    }

    private Map<TopicPartition, Long> committed(String group, Set<TopicPartition> partitions) {
        Map<TopicPartition, Long> offsets = new HashMap<>();
        cluster.groups()
                .committed(group, partitions)
                .forEach((partition, offset) -> offsets.put(partition, offset.offset()));
        return offsets;
    }
}
