package dev.tenon.mq.kafka;

import com.google.protobuf.ByteString;
import dev.tenon.client.internal.Work;
import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.KafkaBranch;
import dev.tenon.proto.internal.KafkaOffsets;
import dev.tenon.proto.internal.KafkaRecord;
import dev.tenon.proto.internal.Wire;
import java.time.Instant;
import java.util.Base64;
import java.util.stream.Collectors;

/** Shows an operator a parked branch. Long details are cut short; the branch itself keeps everything. */
final class Parkings {
    private Parkings() {}

    static Wire.Parking of(Work.Item item, KafkaBranch branch, String reason) {
        Wire.Parking.Builder parking = Wire.Parking.newBuilder().setReason(reason);
        switch (branch.getContentCase()) {
            case RECORD -> describe(branch.getRecord(), parking);
            case OFFSETS -> describe(branch.getOffsets(), parking);
            case CONTENT_NOT_SET -> parking.setBody(item.payload());
        }
        return parking.build();
    }

    private static void describe(KafkaRecord record, Wire.Parking.Builder parking) {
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

    private static void describe(KafkaOffsets offsets, Wire.Parking.Builder parking) {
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
