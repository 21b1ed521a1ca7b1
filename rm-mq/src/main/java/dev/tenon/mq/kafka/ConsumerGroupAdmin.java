package dev.tenon.mq.kafka;

import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.ListConsumerGroupOffsetsOptions;
import org.apache.kafka.clients.admin.ListConsumerGroupOffsetsSpec;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.GroupIdNotFoundException;
import org.apache.kafka.common.errors.TimeoutException;

/** Reads the offsets and members of consumer groups. Calls block and fail as those of {@link KafkaClusterAdmin} do. */
record ConsumerGroupAdmin(KafkaClusterAdmin cluster) {
    /** The group's offsets, once no Kafka transaction is about to change them. Partitions with none are left out. */
    Map<TopicPartition, OffsetAndMetadata> committed(String group, Collection<TopicPartition> partitions) {
        return committedUnlessHeld(group, partitions, cluster.settings().adminTimeout())
                .orElseThrow(() -> new TimeoutException("Cannot read the offsets of group '" + group + "' for "
                        + partitions + ": a Kafka transaction holds them open."));
    }

    /** Empty if a Kafka transaction still holds one of the offsets after the wait. */
    Optional<Map<TopicPartition, OffsetAndMetadata>> committedUnlessHeld(
            String group, Collection<TopicPartition> partitions, Duration wait) {
        PollingBackoff backoff = new PollingBackoff(wait);
        while (true) {
            Map<TopicPartition, OffsetAndMetadata> answer =
                    new HashMap<>(cluster.ask(admin -> admin.listConsumerGroupOffsets(
                                    Map.of(group, new ListConsumerGroupOffsetsSpec().topicPartitions(partitions)),
                                    new ListConsumerGroupOffsetsOptions().requireStable(true))
                            .partitionsToOffsetAndMetadata(group)));
            // "No offset" is a null value. An unstable or forbidden partition is dropped from the answer with no error.
            if (answer.keySet().containsAll(partitions)) {
                answer.values().removeIf(Objects::isNull);
                return Optional.of(answer);
            }
            if (!backoff.pauseIfTimeLeft()) {
                cluster.topics()
                        .describe(partitions.stream().map(TopicPartition::topic).collect(Collectors.toSet()))
                        .values()
                        .forEach(TopicMetadata::requireUsable);
                return Optional.empty();
            }
        }
    }

    /** Sets an offset outside any Kafka transaction. */
    void overwrite(String group, TopicPartition partition, OffsetAndMetadata offset) {
        cluster.ask(admin -> admin.alterConsumerGroupOffsets(group, Map.of(partition, offset))
                .all());
    }

    boolean isMember(String group, String memberId) {
        try {
            return cluster
                    .ask(admin -> admin.describeConsumerGroups(List.of(group)).all())
                    .values()
                    .stream()
                    .flatMap(description -> description.members().stream())
                    .anyMatch(member -> member.consumerId().equals(memberId));
        } catch (GroupIdNotFoundException e) {
            return false;
        }
    }
}
