package dev.tenon.mq.kafka;

import com.google.protobuf.ByteString;
import dev.tenon.proto.internal.KafkaOffsets;
import dev.tenon.proto.internal.KafkaRecord;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.header.internals.RecordHeaders;

/** Converts records and offsets between Kafka's classes and their stored form. */
final class KafkaRecordCodec {
    /** A batch header, the longest record header, and the three lengths of key, value and header count. */
    private static final int FRAMING_BYTES = 61 + 21 + 3 * 5;

    private static final int HEADER_FRAMING_BYTES = 2 * 5;

    private KafkaRecordCodec() {}

    /** Never below the stock producer's own estimate, which is not public. */
    static long sizeUpperBound(KafkaRecord record) {
        long size = (long) FRAMING_BYTES
                + record.getKey().size()
                + record.getValue().size();
        for (KafkaRecord.Header header : record.getHeadersList()) {
            size += (long) HEADER_FRAMING_BYTES
                    + header.getKeyBytes().size()
                    + header.getValue().size();
        }
        return size;
    }

    static void addHeaders(KafkaRecord.Builder record, Headers headers) {
        for (Header header : headers) {
            KafkaRecord.Header.Builder stored = record.addHeadersBuilder().setKey(header.key());
            if (header.value() != null) {
                stored.setValue(ByteString.copyFrom(header.value()));
            }
        }
    }

    static TopicPartition partitionOf(KafkaRecord record) {
        return new TopicPartition(record.getTopic(), record.getPartition());
    }

    /** The result hands out copies of its headers, so a tracing agent cannot replace those of the send. */
    static ProducerRecord<byte[], byte[]> toKafka(KafkaRecord stored) {
        Header[] headers = stored.getHeadersList().stream()
                .map(header -> new RecordHeader(
                        header.getKey(), header.hasValue() ? header.getValue().toByteArray() : null))
                .toArray(Header[]::new);
        return new ProducerRecord<>(
                stored.getTopic(),
                stored.getPartition(),
                stored.getTimestamp(),
                stored.hasKey() ? stored.getKey().toByteArray() : null,
                stored.hasValue() ? stored.getValue().toByteArray() : null) {
            @Override
            public Headers headers() {
                return new RecordHeaders(headers.clone());
            }
        };
    }

    static KafkaOffsets.Builder store(String group, Map<TopicPartition, OffsetAndMetadata> offsets) {
        KafkaOffsets.Builder stored = KafkaOffsets.newBuilder().setGroup(group);
        offsets.forEach((partition, offset) -> {
            KafkaOffsets.Offset.Builder entry = stored.addOffsetsBuilder()
                    .setTopic(partition.topic())
                    .setPartition(partition.partition())
                    .setOffset(offset.offset())
                    .setMetadata(offset.metadata());
            offset.leaderEpoch().ifPresent(entry::setLeaderEpoch);
        });
        return stored;
    }

    static Map<TopicPartition, OffsetAndMetadata> toKafka(KafkaOffsets stored) {
        Map<TopicPartition, OffsetAndMetadata> offsets = new HashMap<>();
        for (KafkaOffsets.Offset entry : stored.getOffsetsList()) {
            Optional<Integer> epoch = entry.hasLeaderEpoch() ? Optional.of(entry.getLeaderEpoch()) : Optional.empty();
            offsets.put(
                    new TopicPartition(entry.getTopic(), entry.getPartition()),
                    new OffsetAndMetadata(entry.getOffset(), epoch, entry.getMetadata()));
        }
        return offsets;
    }
}
