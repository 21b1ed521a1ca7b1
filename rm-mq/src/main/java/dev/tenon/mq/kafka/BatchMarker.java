package dev.tenon.mq.kafka;

import com.google.protobuf.ByteString;
import dev.tenon.proto.internal.KafkaMarker;
import java.time.Duration;
import java.util.Base64;
import java.util.BitSet;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * The one record of what a resource's latest batch published. It commits in the same Kafka transaction as the batch,
 * and every report to the coordinator is read from it, so all publishers of a batch report the same.
 */
record BatchMarker(KafkaMarker stored) {
    /** An offset must belong to a partition that exists. This one holds no records. */
    static final TopicPartition PARTITION = new TopicPartition("tenon-markers", 0);

    /** Stands for a marker that is not there. Its id matches no branch. */
    static final BatchMarker MISSING = new BatchMarker(KafkaMarker.getDefaultInstance());

    /** Items from this index on share one bit in each set, so that any marker fits the broker's room for metadata. */
    static final int SHARED_BIT = 10_000;

    static BatchMarker of(long batch, long id, BitSet done, BitSet inDoubt) {
        return new BatchMarker(KafkaMarker.newBuilder()
                .setFormatVersion(KafkaFormatVersion.VERSION)
                .setBatch(batch)
                .setId(id)
                .setDone(ByteString.copyFrom(done.get(0, SHARED_BIT + 1).toByteArray()))
                .setInDoubt(ByteString.copyFrom(inDoubt.get(0, SHARED_BIT + 1).toByteArray()))
                .build());
    }

    /** A marker that no batch has moved. It proves nothing about branches that were made before it. */
    static BatchMarker fresh(long randomId) {
        return of(0, randomId, new BitSet(), new BitSet());
    }

    /** An offset that something else has overwritten, as a reset of the group does, counts as missing. */
    static BatchMarker from(@Nullable OffsetAndMetadata committed) {
        if (committed == null) {
            return MISSING;
        }
        ByteString bytes;
        try {
            bytes = ByteString.copyFrom(Base64.getDecoder().decode(committed.metadata()));
        } catch (IllegalArgumentException foreign) {
            return MISSING;
        }
        return KafkaFormatVersion.read("The marker in Kafka", bytes, KafkaMarker.parser())
                .filter(stored -> stored.getBatch() == committed.offset())
                .map(BatchMarker::new)
                .orElse(MISSING);
    }

    OffsetAndMetadata toOffset() {
        return new OffsetAndMetadata(batch(), Base64.getEncoder().encodeToString(stored.toByteArray()));
    }

    BatchMarker writtenNow() {
        long now = System.currentTimeMillis();
        return new BatchMarker(
                stored.toBuilder().setWrittenAt(now).setRereaderWrittenAt(now).build());
    }

    /** False if an older release wrote it. That one does not read the marker again until it is fenced. */
    boolean isRereadByItsWriter() {
        return !isMissing() && stored.getRereaderWrittenAt() == stored.getWrittenAt();
    }

    /** A stamp from the future counts too, so that a writer's wrong clock cannot stop the refreshing. */
    boolean isOlderThan(Duration age) {
        return Math.abs(System.currentTimeMillis() - stored.getWrittenAt()) >= age.toMillis();
    }

    boolean isMissing() {
        return stored.getFormatVersion() == 0;
    }

    long batch() {
        return stored.getBatch();
    }

    long id() {
        return stored.getId();
    }

    BitSet done() {
        return BitSet.valueOf(stored.getDone().toByteArray());
    }

    BitSet inDoubt() {
        return BitSet.valueOf(stored.getInDoubt().toByteArray());
    }

    /** Whether a branch that saw the marker {@code seenId} is certain not to be published before batch {@code next}. */
    boolean provesUnpublished(long next, long seenId) {
        if (isMissing()) {
            return false;
        }
        if (batch() > 0 && batch() < next) {
            // Further behind than one batch, Kafka has lost writes, and nothing can be told from it.
            return batch() == next - 1;
        }
        // The numbering has started again, in Kafka or in the coordinator. Every publish changes the marker's id.
        return id() == seenId;
    }
}
