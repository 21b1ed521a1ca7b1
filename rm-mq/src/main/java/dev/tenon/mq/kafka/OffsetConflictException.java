package dev.tenon.mq.kafka;

import java.util.Map;
import org.apache.kafka.clients.consumer.CommitFailedException;
import org.apache.kafka.common.TopicPartition;

/**
 * Another consumer has handled these records, or may have. The global transaction rolls back. Seek each partition in
 * {@link #committedOffsets()} to its offset, seek the others back to their first record of this poll, and poll again.
 */
public final class OffsetConflictException extends CommitFailedException {
    private final Map<TopicPartition, Long> committedOffsets;

    OffsetConflictException(String group, String reason, Map<TopicPartition, Long> committedOffsets) {
        super("Cannot commit these offsets of group '" + group + "': " + reason
                + " The global transaction rolls back. Rewind the consumer; the committed offsets are "
                + committedOffsets + ".");
        this.committedOffsets = Map.copyOf(committedOffsets);
    }

    /** Where the group stands, for those partitions of the call that have a committed offset. */
    public Map<TopicPartition, Long> committedOffsets() {
        return committedOffsets;
    }
}
