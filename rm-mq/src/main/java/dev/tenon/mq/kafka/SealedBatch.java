package dev.tenon.mq.kafka;

import dev.tenon.client.internal.PhaseTwoWork;
import dev.tenon.mq.internal.MessageRefusedException;
import dev.tenon.proto.internal.KafkaBranch;
import dev.tenon.proto.internal.KafkaOffsets;
import dev.tenon.proto.internal.KafkaRecord;
import dev.tenon.proto.internal.Wire;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import org.apache.kafka.common.errors.ApiException;

/** A numbered batch, whose items the coordinator has fixed. Plans what to publish and reports the outcome; no I/O. */
final class SealedBatch {
    /** A branch to publish, after any redirection. {@code index} is its place in the batch. */
    record Entry(int index, KafkaBranch branch) {}

    /** One Kafka transaction. If it commits, {@code refusals} park and {@code delays} wait; both are by index. */
    record Plan(List<Entry> entries, BatchMarker marker, Map<Integer, String> refusals, Map<Integer, String> delays) {}

    private static final String IN_DOUBT =
            "This may or may not have been published: Tenon's marker in Kafka was lost, or"
                    + " the coordinator was restored from a backup. Abort any hanging transaction in its partition, then look"
                    + " in Kafka: discard it if it is there, and retry it if not.";

    private final PhaseTwoWork work;
    private final long tenonClusterId;
    private final List<KafkaBranch> branches = new ArrayList<>();
    private final long id;
    private final Map<Integer, String> brokerRefusals = new HashMap<>();
    private final Map<String, TopicMetadata> topics = new HashMap<>();
    private final KafkaBranchFormat format = new KafkaBranchFormat(this::topic);
    private int cutOff = Integer.MAX_VALUE;

    SealedBatch(PhaseTwoWork work, long tenonClusterId) {
        this.work = work;
        this.tenonClusterId = tenonClusterId;
        ByteBuffer identity = ByteBuffer.allocate(Long.BYTES * (work.items().size() + 1));
        identity.putLong(work.batch());
        for (PhaseTwoWork.Item item : work.items()) {
            branches.add(format.read(item));
            identity.putLong(item.branchId());
        }
        UUID digest = UUID.nameUUIDFromBytes(identity.array());
        id = digest.getMostSignificantBits() ^ digest.getLeastSignificantBits();
    }

    boolean isRecordedBy(BatchMarker marker) {
        return marker.batch() == work.batch() && marker.id() == id;
    }

    /** Whether the marker proves that nothing of this batch has been published. */
    boolean isProvedUnpublishedBy(BatchMarker marker) {
        return branches.stream().allMatch(branch -> marker.provesUnpublished(work.batch(), branch.getSeenMarker()));
    }

    Set<String> topicNames() {
        Set<String> names = new HashSet<>();
        for (int index = 0; index < branches.size(); index++) {
            KafkaBranch branch = branches.get(index);
            if (branch.hasRecord() && action(index) != Wire.Resolution.Action.DISCARD) {
                names.add(destination(index));
            }
            branch.getOffsets().getOffsetsList().forEach(offset -> names.add(offset.getTopic()));
        }
        return names;
    }

    /** Takes the descriptions of the {@link #topicNames}, for the plans that follow. */
    void setTopics(Map<String, TopicMetadata> described) {
        topics.putAll(described);
    }

    /** Parks an item that the broker refused. Those after it are untried, and wait for the next batch. */
    void refuse(int index, String reason) {
        brokerRefusals.put(index, reason);
        cutAfter(index);
    }

    /** Leaves the items after this one to the next batch. */
    void cutAfter(int index) {
        cutOff = Math.min(cutOff, index);
    }

    Plan plan(BatchMarker previous, StuckDestinations stuck, long maxRecordBytes) {
        List<Entry> entries = new ArrayList<>();
        Map<Integer, String> refusals = new HashMap<>();
        Map<Integer, String> delays = new HashMap<>();
        BitSet done = new BitSet();
        BitSet inDoubt = new BitSet();
        Set<String> heldLanes = new HashSet<>();
        for (int index = 0; index < branches.size(); index++) {
            String lane = work.items().get(index).lane();
            long seenMarker = branches.get(index).getSeenMarker();
            if (action(index) == Wire.Resolution.Action.DISCARD) {
                done.set(index);
            } else if (isFromBackup(index) || !previous.provesUnpublished(work.batch(), seenMarker)) {
                inDoubt.set(index);
            } else if (index <= cutOff && !heldLanes.contains(lane)) {
                try {
                    KafkaBranch outgoing = outgoing(index, stuck, maxRecordBytes);
                    Optional<String> delay = stuck.whyDelayed(outgoing);
                    if (delay.isPresent()) {
                        delays.put(index, delay.get());
                    } else {
                        entries.add(new Entry(index, outgoing));
                        done.set(index);
                    }
                } catch (ApiException refusal) {
                    refusals.put(index, String.valueOf(refusal.getMessage()));
                }
            }
            if (!done.get(index) && !lane.isEmpty()) {
                heldLanes.add(lane);
            }
        }
        alignSharedBit(done, inDoubt);
        entries.removeIf(entry -> !done.get(entry.index()));
        return new Plan(entries, BatchMarker.of(work.batch(), id, done, inDoubt), refusals, delays);
    }

    /** Items that share a bit in the marker are all published, all in doubt, or all left for a later batch. */
    private void alignSharedBit(BitSet done, BitSet inDoubt) {
        int end = branches.size();
        if (done.nextClearBit(BatchMarker.SHARED_BIT) < end) {
            done.clear(BatchMarker.SHARED_BIT, end);
        }
        if (inDoubt.length() > BatchMarker.SHARED_BIT) {
            inDoubt.set(BatchMarker.SHARED_BIT, end);
        }
    }

    /**
     * Marks the items as a committed marker says. An item that it left out and that has no reason here goes into a
     * later batch, where the cause shows again.
     */
    void report(BatchMarker marker, Map<Integer, String> refusals, Map<Integer, String> delays) {
        BitSet done = marker.done();
        BitSet inDoubt = marker.inDoubt();
        for (int index = 0; index < branches.size(); index++) {
            PhaseTwoWork.Item item = work.items().get(index);
            int bit = Math.min(index, BatchMarker.SHARED_BIT);
            String reason = inDoubt.get(bit) ? IN_DOUBT : refusals.get(index);
            String delay = delays.get(index);
            if (done.get(bit)) {
                item.done();
            } else if (reason != null) {
                park(item, branches.get(index), reason);
            } else if (delay != null) {
                item.delay(delay);
            }
        }
        work.settle();
    }

    private void park(PhaseTwoWork.Item item, KafkaBranch branch, String reason) {
        Wire.Parking parking = format.parking(item, branch, reason);
        item.park(
                isDamaged(branch) ? parking.toBuilder().setBody(item.payload()).build() : parking);
    }

    /** @throws ApiException if it should park */
    private KafkaBranch outgoing(int index, StuckDestinations stuck, long maxRecordBytes) {
        if (brokerRefusals.containsKey(index)) {
            throw new ApiException(brokerRefusals.get(index));
        }
        KafkaBranch stored = branches.get(index);
        if (isDamaged(stored)) {
            throw new ApiException("The stored branch cannot be read. Export it and discard it.");
        }
        PhaseTwoWork.Item item = work.items().get(index);
        KafkaBranch branch = KafkaFailures.unchecked(() -> {
            try {
                return format.applyResolution(item, stored).orElseThrow();
            } catch (MessageRefusedException refusal) {
                throw new ApiException(refusal.getMessage());
            }
        });
        if (branch.hasOffsets()) {
            for (KafkaOffsets.Offset offset : branch.getOffsets().getOffsetsList()) {
                topic(offset.getTopic()).requirePartition(offset.getPartition());
            }
            return branch;
        }
        KafkaRecord record = branch.getRecord();
        topic(record.getTopic()).requireAccepts(record, maxRecordBytes);
        if (!item.lane().isEmpty()) {
            return branch;
        }
        KafkaRecord placed = stuck.moveIfStuck(record, item.xid().low());
        return branch.toBuilder().setRecord(placed).build();
    }

    TopicMetadata topic(String name) {
        return Objects.requireNonNull(topics.get(name));
    }

    private static boolean isDamaged(KafkaBranch branch) {
        return !branch.hasRecord() && !branch.hasOffsets();
    }

    /** The cluster that was backed up may have published it since, under its own marker; only an operator can tell. */
    private boolean isFromBackup(int index) {
        PhaseTwoWork.Item item = work.items().get(index);
        return item.xid().clusterId() != tenonClusterId && item.resolution().getClusterId() != tenonClusterId;
    }

    private String destination(int index) {
        return action(index) == Wire.Resolution.Action.REDIRECT
                ? work.items().get(index).resolution().getTarget().strip()
                : branches.get(index).getRecord().getTopic();
    }

    private Wire.Resolution.Action action(int index) {
        return work.items().get(index).resolution().getAction();
    }
}
