package dev.tenon.mq.kafka;

import dev.tenon.proto.internal.KafkaOffsets;
import dev.tenon.proto.internal.KafkaRecord;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A transactional producer that has fenced the earlier users of its {@link TransactionalId}. If a commit here succeeds,
 * nobody else has moved the marker since it was read:
 *
 * <ul>
 *   <li>Taking an id fences its earlier holders and ends their transaction, and the marker is read only after that.
 *   <li>A spare id writes the marker, then checks that the ids before it are still stuck, and only then commits. Whoever
 *       reads the marker once one of those is free therefore waits for that commit.
 *   <li>A stuck commit leaves its holder unfenced. So a holder sees its last transaction end, and reads the marker again.
 * </ul>
 *
 * <p>After any failure it must be closed, because the marker is then unknown.
 */
final class FencedProducer implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(FencedProducer.class);

    /** A record's delivery timeout runs while it waits in the producer's buffer, so little may wait there. */
    private static final long MAX_UNFLUSHED_BYTES = 4 << 20;

    private static final Duration REREAD_WAIT = Duration.ofSeconds(1);

    private final Producer<byte[], byte[]> producer;
    private final KafkaClusterAdmin cluster;
    private final KafkaResourceNames names;
    private final TransactionalId id;
    private final Map<TopicPartition, Long> unflushedBytes = new HashMap<>();
    private long allUnflushedBytes;
    private BatchMarker marker = BatchMarker.MISSING;
    private boolean hasCommitted;

    FencedProducer(Producer<byte[], byte[]> producer, TransactionalId id) {
        this.producer = producer;
        this.id = id;
        cluster = id.cluster();
        names = id.names();
    }

    /** Returns false if a Kafka transaction still holds the marker after the wait. */
    boolean initialize(Duration wait) {
        cluster.topics().createIfMissing(BatchMarker.PARTITION.topic());
        producer.initTransactions();
        Optional<BatchMarker> found = readMarker(cluster, names, Duration.ZERO);
        if (found.isEmpty()) {
            id.abortLaterIds();
            found = readMarker(cluster, names, wait);
        }
        marker = found.orElse(BatchMarker.MISSING);
        if (id.bypassesCommitOfFirstId() && !marker.isRereadByItsWriter()) {
            throw new TimeoutException("The last Kafka transaction of '" + names.publisher() + "' cannot end in "
                    + id.requireEarlierIdsStillStuck() + ", and its producer may go on when it does.");
        }
        return found.isPresent();
    }

    /**
     * Brings {@link #marker} up to date for the next transaction.
     *
     * @return the partitions in which the transactions of other ids are stuck
     */
    Set<TopicPartition> rereadMarker() {
        if (hasCommitted) {
            id.requireLastTransactionEnded();
            Optional<BatchMarker> found =
                    readMarker(cluster, names, REREAD_WAIT).filter(read -> !read.isMissing());
            if (found.isEmpty() && id.hasLaterIdBeenUsed()) {
                throw new KafkaException("A spare id may have moved the marker of '" + names.publisher() + "'.");
            }
            marker = found.orElse(marker);
        }
        return id.requireEarlierIdsStillStuck();
    }

    /**
     * For a marker that a transaction still holds after the fencing. If that is a later producer's, nothing commits here
     * anyway. Otherwise the broker has left it hanging, perhaps committed in other partitions, so the marker counts as
     * lost. It is overwritten, because an abort by this id's next transaction would uncover the marker before it.
     */
    void eraseMarker() {
        if (id.hasOtherIdUnendedTransaction()) {
            throw new TimeoutException(
                    "A Kafka transaction that has not ended holds the marker of '" + names.publisher() + "'.");
        }
        LOG.warn(
                "A Kafka transaction of '{}' still holds the marker after its fencing, so the marker counts as lost."
                        + " Brokers with the fault KAFKA-20734 leave transactions hanging; see docs/kafka.md.",
                names.publisher());
        cluster.groups().overwrite(names.publisher(), BatchMarker.PARTITION, BatchMarker.MISSING.toOffset());
    }

    /** Empty if a Kafka transaction holds it for too long. */
    static Optional<BatchMarker> readMarker(KafkaClusterAdmin cluster, KafkaResourceNames names, Duration wait) {
        return cluster.groups()
                .committedUnlessHeld(names.publisher(), List.of(BatchMarker.PARTITION), wait)
                .map(offsets -> BatchMarker.from(offsets.get(BatchMarker.PARTITION)));
    }

    BatchMarker marker() {
        return marker;
    }

    void begin() {
        producer.beginTransaction();
    }

    /** Older clients split a producer batch that is too large for its topic without end (KAFKA-8350), so none may be. */
    Future<RecordMetadata> send(KafkaRecord record, long topicMaxBytes) {
        TopicPartition partition = KafkaRecordCodec.partitionOf(record);
        long size = KafkaRecordCodec.sizeUpperBound(record);
        if (unflushedBytes.getOrDefault(partition, 0L) + size > topicMaxBytes
                || allUnflushedBytes > MAX_UNFLUSHED_BYTES) {
            flush();
        }
        unflushedBytes.merge(partition, size, Long::sum);
        allUnflushedBytes += size;
        ProducerRecord<byte[], byte[]> outgoing = KafkaRecordCodec.toKafka(record);
        return RecordTraceHeaders.inTraceOf(outgoing, () -> producer.send(outgoing));
    }

    void flush() {
        producer.flush();
        forgetUnflushed();
    }

    private void forgetUnflushed() {
        unflushedBytes.clear();
        allUnflushedBytes = 0;
    }

    /**
     * The commit is decided, so offsets are written even if their consumer has been replaced. Its successor may have
     * started from earlier ones, which {@link OffsetFence} sees from a copy in a second group: the late offsets.
     */
    @SuppressWarnings("removal") // Kafka 4 has no other way to rebuild a consumer's identity in another process.
    void addOffsets(KafkaOffsets stored, boolean memberReplaced) {
        Map<TopicPartition, OffsetAndMetadata> offsets = KafkaRecordCodec.toKafka(stored);
        KafkaOffsets.Member member = stored.getMember();
        if (stored.hasMember() && !memberReplaced) {
            Optional<String> instance = member.hasInstanceId() ? Optional.of(member.getInstanceId()) : Optional.empty();
            producer.sendOffsetsToTransaction(
                    offsets,
                    new ConsumerGroupMetadata(stored.getGroup(), member.getGeneration(), member.getId(), instance));
            return;
        }
        addUnfenced(stored.getGroup(), offsets);
        if (stored.hasMember()) {
            addUnfenced(names.lateOffsets(stored.getGroup()), offsets);
        }
    }

    void commit(BatchMarker next) {
        BatchMarker stamped = next.writtenNow();
        addUnfenced(names.publisher(), Map.of(BatchMarker.PARTITION, stamped.toOffset()));
        id.requireEarlierIdsStillStuck();
        producer.commitTransaction();
        forgetUnflushed();
        hasCommitted = true;
        marker = stamped;
    }

    @SuppressWarnings("removal")
    private void addUnfenced(String group, Map<TopicPartition, OffsetAndMetadata> offsets) {
        producer.sendOffsetsToTransaction(offsets, new ConsumerGroupMetadata(group));
    }

    /** Leaves an open transaction to the next holder, or to its timeout. */
    @Override
    public void close() {
        producer.close(Duration.ZERO);
    }
}
