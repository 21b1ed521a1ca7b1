package dev.tenon.mq.kafka;

import dev.tenon.proto.internal.KafkaBranch;
import dev.tenon.proto.internal.KafkaOffsets;
import dev.tenon.proto.internal.KafkaRecord;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.apache.kafka.common.TopicPartition;

/** The partitions and consumer groups that one Kafka transaction must leave out, because it could not end there. */
final class StuckDestinations {
    private final SealedBatch batch;
    private final Set<TopicPartition> holdingEarlierTransactions;
    private final Set<String> silent = new HashSet<>();

    StuckDestinations(SealedBatch batch, Set<TopicPartition> holdingEarlierTransactions) {
        this.batch = batch;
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
        String topic = record.getTopic();
        return batch.topic(topic)
                .anyPartition(
                        seed,
                        other -> whyStuck(new TopicPartition(topic, other)).isEmpty())
                .map(other -> record.toBuilder().setPartition(other).build())
                .orElse(record);
    }

    /** Asks the brokers that these branches need. Returns whether it has found more to leave out. */
    boolean probe(List<SealedBatch.Entry> entries, KafkaClusterAdmin cluster, BrokerProbes probes) {
        Map<String, Set<TopicPartition>> byLeader = new HashMap<>();
        Map<String, Supplier<CompletableFuture<Boolean>>> questions = new HashMap<>();
        for (SealedBatch.Entry entry : entries) {
            KafkaBranch branch = entry.branch();
            if (branch.hasOffsets()) {
                KafkaOffsets offsets = branch.getOffsets();
                questions.put(
                        coordinatorOf(offsets),
                        () -> cluster.probeGroup(
                                offsets.getGroup(),
                                KafkaRecordCodec.toKafka(offsets).keySet()));
            } else {
                TopicPartition partition = KafkaRecordCodec.partitionOf(branch.getRecord());
                byLeader.computeIfAbsent(leaderOf(partition), unused -> new HashSet<>())
                        .add(partition);
            }
        }
        byLeader.forEach((leader, partitions) -> questions.put(leader, () -> cluster.probeLeaders(partitions)));
        return silent.addAll(probes.silentAmong(questions));
    }

    private Optional<String> whyStuck(TopicPartition partition) {
        Optional<String> described = batch.topic(partition.topic()).whyStuck(partition.partition());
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
        return "broker " + batch.topic(partition.topic()).leaderId(partition.partition());
    }

    private static String coordinatorOf(KafkaOffsets offsets) {
        return "the coordinator of group " + offsets.getGroup();
    }
}
