package dev.tenon.mq.kafka;

import dev.tenon.proto.internal.KafkaBranch;
import dev.tenon.proto.internal.KafkaOffsets;
import dev.tenon.proto.internal.KafkaRecord;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.apache.kafka.common.TopicPartition;

/** The partitions and consumer groups that one Kafka transaction must leave out, because it could not end there. */
final class StuckDestinations {
    private final Map<String, TopicMetadata> topics;
    private final Set<TopicPartition> holdingEarlierTransactions;
    private final Set<String> silent = new HashSet<>();

    StuckDestinations(Map<String, TopicMetadata> topics, Set<TopicPartition> holdingEarlierTransactions) {
        this.topics = topics;
        this.holdingEarlierTransactions = holdingEarlierTransactions;
    }

    /** For operators. Empty if nothing is known against the branch's partition or group. */
    Optional<String> whyDelayed(KafkaBranch branch) {
        if (branch.hasOffsets()) {
            String coordinator = coordinatorOf(branch.getOffsets());
            return silent.contains(coordinator)
                    ? Optional.of("Cannot commit offsets: " + coordinator + " does not answer.")
                    : Optional.empty();
        }
        KafkaRecord record = branch.getRecord();
        return whyStuck(KafkaRecordCodec.partitionOf(record))
                .map(cause -> "Cannot publish to partition " + record.getPartition() + " of topic " + record.getTopic()
                        + ": " + cause + ".");
    }

    /** Moves a record whose partition nobody chose to one that takes writes, if it has to and there is one. */
    KafkaRecord moveIfStuck(KafkaRecord record, long seed) {
        if (whyStuck(KafkaRecordCodec.partitionOf(record)).isEmpty()) {
            return record;
        }
        return topic(record.getTopic())
                .anyPartition(
                        seed,
                        other -> whyStuck(new TopicPartition(record.getTopic(), other))
                                .isEmpty())
                .map(other -> record.toBuilder().setPartition(other).build())
                .orElse(record);
    }

    /** Asks the brokers that these branches need. Returns whether it has found more to leave out. */
    boolean probe(List<SealedBatch.Entry> entries, KafkaClusterAdmin cluster, BrokerProbes probes) {
        Map<String, Set<TopicPartition>> byLeader = new HashMap<>();
        Map<String, Supplier<CompletableFuture<Boolean>>> questions = new HashMap<>();
        for (SealedBatch.Entry entry : entries) {
            if (entry.branch().hasOffsets()) {
                KafkaOffsets offsets = entry.branch().getOffsets();
                questions.put(
                        coordinatorOf(offsets),
                        () -> cluster.probeGroup(
                                offsets.getGroup(),
                                KafkaRecordCodec.toKafka(offsets).keySet()));
            } else {
                TopicPartition partition =
                        KafkaRecordCodec.partitionOf(entry.branch().getRecord());
                byLeader.computeIfAbsent(leaderOf(partition), unused -> new HashSet<>())
                        .add(partition);
            }
        }
        byLeader.forEach((leader, partitions) -> questions.put(leader, () -> cluster.probeLeaders(partitions)));
        return silent.addAll(probes.silentAmong(questions));
    }

    private Optional<String> whyStuck(TopicPartition partition) {
        Optional<String> described = topic(partition.topic()).whyStuck(partition.partition());
        if (described.isPresent()) {
            return described;
        }
        if (!silent.isEmpty() && silent.contains(leaderOf(partition))) {
            return Optional.of("its leader, " + leaderOf(partition) + ", does not answer");
        }
        return holdingEarlierTransactions.contains(partition)
                ? Optional.of("an earlier Kafka transaction cannot end there; check its replicas")
                : Optional.empty();
    }

    private String leaderOf(TopicPartition partition) {
        return "broker " + topic(partition.topic()).leaderId(partition.partition());
    }

    private static String coordinatorOf(KafkaOffsets offsets) {
        return "the coordinator of group " + offsets.getGroup();
    }

    private TopicMetadata topic(String name) {
        return Objects.requireNonNull(topics.get(name));
    }
}
