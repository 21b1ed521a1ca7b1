package dev.tenon.mq.kafka;

import dev.tenon.proto.internal.KafkaRecord;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntPredicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.Cluster;
import org.apache.kafka.common.InvalidRecordException;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.PartitionInfo;
import org.apache.kafka.common.TopicPartitionInfo;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.config.TopicConfig;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.InvalidTimestampException;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.utils.Utils;
import org.jspecify.annotations.Nullable;

/** A topic as the brokers described it, and the checks that they will apply to a record sent to it. */
record TopicMetadata(
        String name,
        @Nullable ApiException problem,
        List<PartitionInfo> partitions,
        boolean writable,
        Optional<Config> config,
        int minInSyncReplicas) {

    static TopicMetadata described(TopicDescription description, Optional<Config> config) {
        String name = description.name();
        if (description.isInternal()) {
            return unusable(name, new InvalidTopicException("The topic '" + name + "' is internal to Kafka."));
        }
        List<PartitionInfo> partitions = description.partitions().stream()
                .sorted(Comparator.comparingInt(TopicPartitionInfo::partition))
                .map(partition -> new PartitionInfo(
                        name,
                        partition.partition(),
                        partition.leader() == null || partition.leader().isEmpty() ? null : partition.leader(),
                        partition.replicas().toArray(Node[]::new),
                        partition.isr().toArray(Node[]::new)))
                .toList();
        Set<AclOperation> allowed = description.authorizedOperations();
        boolean writable = allowed == null || allowed.isEmpty() || allowed.contains(AclOperation.WRITE);
        int minInSyncReplicas = config.map(entries -> entries.get(TopicConfig.MIN_IN_SYNC_REPLICAS_CONFIG))
                .map(ConfigEntry::value)
                .map(Integer::parseInt)
                .orElse(1);
        return new TopicMetadata(name, null, partitions, writable, config, minInSyncReplicas);
    }

    static TopicMetadata unusable(String name, ApiException problem) {
        return new TopicMetadata(name, problem, List.of(), false, Optional.empty(), 1);
    }

    boolean isUnknown() {
        return problem instanceof UnknownTopicOrPartitionException;
    }

    void requireUsable() {
        if (problem != null) {
            throw problem;
        }
    }

    void requirePartition(int partition) {
        requireUsable();
        if (partition < 0 || partition >= partitions.size()) {
            throw new UnknownTopicOrPartitionException(
                    "The topic '" + name + "' has no partition " + partition + "; it has " + partitions.size() + ".");
        }
    }

    int partitionCount() {
        return partitions.size();
    }

    long maxBytes() {
        return limit(TopicConfig.MAX_MESSAGE_BYTES_CONFIG);
    }

    /** The stock producer's choice for a key. */
    static int partitionOf(byte[] key, int partitionCount) {
        return Utils.toPositive(Utils.murmur2(key)) % partitionCount;
    }

    /** The same partition for the same seed, and one that takes writes if there is any. */
    int anyPartition(long seed) {
        return anyPartition(seed, partition -> whyStuck(partition).isEmpty())
                .orElse(Math.floorMod(seed, partitions.size()));
    }

    Optional<Integer> anyPartition(long seed, IntPredicate suitable) {
        int[] choices = IntStream.range(0, partitions.size()).filter(suitable).toArray();
        return choices.length == 0 ? Optional.empty() : Optional.of(choices[Math.floorMod(seed, choices.length)]);
    }

    /** Why the partition takes no transactional writes, if its description shows that. */
    Optional<String> whyStuck(int partition) {
        PartitionInfo info = partitions.get(partition);
        if (info.leader() == null) {
            return Optional.of("it has no leader");
        }
        int inSync = info.inSyncReplicas().length;
        // Brokers ask for no more replicas than there are.
        return inSync < Math.min(minInSyncReplicas, info.replicas().length)
                ? Optional.of("it has " + inSync + " of the " + minInSyncReplicas + " in-sync replicas that "
                        + TopicConfig.MIN_IN_SYNC_REPLICAS_CONFIG + " asks for")
                : Optional.empty();
    }

    /** Only for a partition that has a leader. */
    int leaderId(int partition) {
        return partitions.get(partition).leader().id();
    }

    /** What a partitioner is shown. */
    Cluster asCluster(String clusterId) {
        Set<Node> nodes = partitions.stream()
                .flatMap(info -> Arrays.stream(info.replicas()))
                .collect(Collectors.toSet());
        return new Cluster(clusterId, nodes, partitions, Set.of(), Set.of());
    }

    /** Throws what the producer or the broker would. Sizes are before compression, whose gain is not known yet. */
    void requireAccepts(KafkaRecord record, long producerMaxBytes) {
        requirePartition(record.getPartition());
        if (!writable) {
            throw new TopicAuthorizationException(
                    "This client may not write to the topic '" + name + "'.", Set.of(name));
        }
        long size = KafkaRecordCodec.sizeUpperBound(record);
        requireSize(size, producerMaxBytes, "the producer's max.request.size or buffer.memory");
        requireSize(size, maxBytes(), "the topic's max.message.bytes");
        if (!record.hasKey()
                && setting(TopicConfig.CLEANUP_POLICY_CONFIG).orElse("").contains("compact")) {
            throw new InvalidRecordException("The topic '" + name + "' is compacted, so each record needs a key.");
        }
    }

    /** Throws if a timestamp that lies {@code aheadMillis} from now is outside what the topic takes. */
    void requireTimely(long aheadMillis) {
        String bound = aheadMillis > 0
                ? TopicConfig.MESSAGE_TIMESTAMP_AFTER_MAX_MS_CONFIG
                : TopicConfig.MESSAGE_TIMESTAMP_BEFORE_MAX_MS_CONFIG;
        if (setting(TopicConfig.MESSAGE_TIMESTAMP_TYPE_CONFIG).orElse("").equals("CreateTime")
                && Math.abs(aheadMillis) > limit(bound)) {
            throw new InvalidTimestampException("The record's timestamp is " + Math.abs(aheadMillis)
                    + " ms from now, and " + bound + " of the topic '" + name + "' allows " + limit(bound) + ".");
        }
    }

    private void requireSize(long size, long limit, String source) {
        if (size > limit) {
            throw new RecordTooLargeException("The record for '" + name + "' takes up to " + size + " bytes, and "
                    + source + " allows " + limit + ".");
        }
    }

    private long limit(String key) {
        return setting(key).map(Long::parseLong).orElse(Long.MAX_VALUE);
    }

    private Optional<String> setting(String key) {
        return config.map(entries -> entries.get(key)).map(ConfigEntry::value);
    }
}
