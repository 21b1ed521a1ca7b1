package dev.tenon.mq.kafka;

import com.google.protobuf.ByteString;
import dev.tenon.client.internal.PhaseTwoWork;
import dev.tenon.mq.internal.MessageFormat;
import dev.tenon.mq.internal.MessageRefusedException;
import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.KafkaBranch;
import dev.tenon.proto.internal.KafkaOffsets;
import dev.tenon.proto.internal.KafkaRecord;
import dev.tenon.proto.internal.Wire;
import java.time.Instant;
import java.util.Base64;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Reads, redirects and shows stored branches. Long details are cut short; the branch itself keeps everything. */
record KafkaBranchFormat(Function<String, TopicMetadata> describeTopic) implements MessageFormat<KafkaBranch> {

    /** A damaged branch comes back with no content. */
    @Override
    public KafkaBranch read(PhaseTwoWork.Item item) {
        return KafkaFormatVersion.read("A Kafka branch", item.payload(), KafkaBranch.parser())
                .orElse(KafkaBranch.getDefaultInstance());
    }

    @Override
    public KafkaBranch redirect(KafkaBranch branch, String target) throws MessageRefusedException {
        if (!branch.hasRecord()) {
            throw new MessageRefusedException("Only a record can be redirected. Retry or discard this branch.");
        }
        KafkaRecord record = branch.getRecord();
        TopicMetadata topic = describeTopic.apply(target);
        topic.requireUsable();
        int partition = record.getPartitionedByKey()
                ? TopicMetadata.partitionOf(record.getKey().toByteArray(), topic.partitionCount())
                : record.getPartition() % topic.partitionCount();
        return branch.toBuilder()
                .setRecord(record.toBuilder().setTopic(target).setPartition(partition))
                .build();
    }

    @Override
    public Wire.Parking.Builder describe(KafkaBranch branch) {
        Wire.Parking.Builder parking = Wire.Parking.newBuilder();
        if (branch.hasRecord()) {
            describeRecord(branch.getRecord(), parking);
        } else if (branch.hasOffsets()) {
            describeOffsets(branch.getOffsets(), parking);
        }
        return parking;
    }

    private static void describeRecord(KafkaRecord record, Wire.Parking.Builder parking) {
        parking.setBody(record.getValue())
                .putDetails("topic", record.getTopic())
                .putDetails("partition", Integer.toString(record.getPartition()))
                .putDetails(
                        "timestamp", Instant.ofEpochMilli(record.getTimestamp()).toString());
        if (record.hasKey()) {
            parking.putDetails("key", Formats.clip(show(record.getKey())));
        }
        if (!record.hasValue()) {
            parking.putDetails("tombstone", "true");
        }
        if (record.getHeadersCount() > 0) {
            String headers = record.getHeadersList().stream()
                    .map(header -> header.getKey() + (header.hasValue() ? "=" + show(header.getValue()) : ""))
                    .collect(Collectors.joining(", "));
            parking.putDetails("headers", Formats.clip(headers));
        }
    }

    private static void describeOffsets(KafkaOffsets offsets, Wire.Parking.Builder parking) {
        String positions = offsets.getOffsetsList().stream()
                .map(offset -> offset.getTopic() + "-" + offset.getPartition() + "@" + offset.getOffset())
                .collect(Collectors.joining(", "));
        parking.putDetails("group", Formats.clip(offsets.getGroup())).putDetails("offsets", Formats.clip(positions));
    }

    private static String show(ByteString bytes) {
        return bytes.isValidUtf8()
                ? bytes.toStringUtf8()
                : "base64:" + Base64.getEncoder().encodeToString(bytes.toByteArray());
    }
}
