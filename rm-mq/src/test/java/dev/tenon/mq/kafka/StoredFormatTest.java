package dev.tenon.mq.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.tenon.client.Status;
import dev.tenon.client.Tenon;
import dev.tenon.client.Xid;
import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.PhaseOneOperation;
import dev.tenon.client.internal.PhaseTwoWork;
import dev.tenon.client.internal.ResourceManager;
import dev.tenon.client.internal.ServedResource;
import dev.tenon.proto.internal.KafkaBranch;
import dev.tenon.proto.internal.Wire;
import dev.tenon.testkit.kafka.KafkaBroker;
import dev.tenon.testkit.kafka.KafkaTopic;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Branches that another release has left in the coordinator. */
class StoredFormatTest extends KafkaFixture {
    // Never change these two: every later release must read them.
    private static final String RECORD_IN_FORMAT_ONE =
            "CAERKgAAAAAAAAAaQAoNc3RvcmVkLXNhbXBsZRABGAEggNCV/7wxKgdvcmRlci03"
                    + "MgZwbGFjZWQ6CwoFdHJhY2USAnQxOgYKBGZsYWc=";
    private static final String OFFSETS_IN_FORMAT_ONE = "CAERKgAAAAAAAAAiQQoMc3RvcmVkLWdyb3VwEhsKDXN0b3JlZC1zYW1wbGUQAR"
            + "gRIAAqBG5vdGUaFAoIbWVtYmVyLTEQAxoGaG9zdC1h";

    @Test
    void branchesInFormatOneArePublished() {
        KafkaTopic topic = broker.createTopic("stored-sample", 2, Map.of());
        instance().warmedUp();

        commit(Stream.of(RECORD_IN_FORMAT_ONE, OFFSETS_IN_FORMAT_ONE)
                .map(sample -> ByteString.copyFrom(Base64.getDecoder().decode(sample)))
                .toArray(ByteString[]::new));

        awaitSettled();
        ConsumerRecord<String, String> record = topic.awaitRecords(1).get(0);
        assertThat(List.of(record.partition(), record.timestamp(), record.key(), record.value()))
                .isEqualTo(List.of(1, 1_700_000_000_000L, "order-7", "placed"));
        assertThat(record.headers())
                .containsExactly(new RecordHeader("trace", "t1".getBytes(UTF_8)), new RecordHeader("flag", null));
        patiently().until(() -> topic.committedOffset("stored-group", 1) == 17);
        assertThat(KafkaBroker.await(
                        broker.admin().listConsumerGroupOffsets("stored-group").partitionsToOffsetAndMetadata()))
                .containsEntry(topic.partition(1), new OffsetAndMetadata(17, Optional.of(0), "note"));
    }

    /** Both say "format 2". One would parse as a record of this format, and the other would pass for damage. */
    @ParameterizedTest
    @ValueSource(strings = {"08021a030a0174", "08021a02ffff"})
    void aNewerFormatIsHandedBackUntouchedAndNotOvertaken(String hex) {
        KafkaTopic topic = broker.createTopic(1);
        Instance old = instance().warmedUp();
        ByteString newer = ByteString.copyFrom(HexFormat.of().parseHex(hex));
        Xid xid = commit(newer);
        old.commit(topic, 0, "behind it");

        // Closing waits until the work that is due has been tried.
        old.producer().close();
        assertThat(old.tenon().status(xid).phaseTwo()).isEqualTo(Status.PhaseTwo.PENDING);
        assertThat(topic.uncommittedValues()).isEmpty();

        OtherRelease upgraded = new OtherRelease(1);
        Client.of(connect()).serve(upgraded);
        patiently().until(() -> !upgraded.offered.isEmpty());
        assertThat(upgraded.offered.get(0)).isEqualTo(newer);
    }

    @Test
    void aDamagedBranchParksWithItsBytes() {
        instance().warmedUp();
        ByteString damaged = ByteString.copyFrom(HexFormat.of().parseHex("08011a02ffff"));

        Xid xid = commit(damaged);

        awaitParked(1);
        assertThat(parkings(xid).get(0).getBody()).isEqualTo(damaged);
        resolve(xid, Wire.Resolution.Action.DISCARD, "");
        awaitSettled();
    }

    /** The send refuses these only if it may read the broker's settings. */
    @Test
    void offsetsThatOnlyTheBrokerRefusesParkAndDoNotStopTheResource() {
        KafkaTopic topic = broker.createTopic(1);
        Instance app = instance().warmedUp();
        Map<TopicPartition, OffsetAndMetadata> oversized =
                Map.of(topic.partition(0), new OffsetAndMetadata(1, "x".repeat(5000)));

        Xid xid = commit(KafkaBranch.newBuilder()
                .setFormatVersion(1)
                .setOffsets(KafkaRecordCodec.store("oversized", oversized))
                .build()
                .toByteString());
        app.commit(topic, 0, "goes on");

        awaitParked(1);
        assertThat(parkings(xid).get(0).getReason()).contains("too large");
        assertThat(topic.awaitValues(1)).containsExactly("goes on");
    }

    private Xid commit(ByteString... payloads) {
        Tenon tenon = connect();
        Client client = Client.of(tenon);
        ServedResource sender = client.serve(new OtherRelease(0));
        return tenon.call(() -> {
            try (PhaseOneOperation send = client.current().openSend(sender)) {
                Stream.of(payloads).forEach(payload -> send.addMessage(payload, "", true));
                send.succeed();
            }
            return tenon.current().orElseThrow();
        });
    }

    /** Serves the same resource, and only notes what it is offered. */
    private final class OtherRelease implements ResourceManager {
        final List<ByteString> offered = new CopyOnWriteArrayList<>();
        private final int commitSlots;

        OtherRelease(int commitSlots) {
            this.commitSlots = commitSlots;
        }

        @Override
        public String name() {
            return resource;
        }

        @Override
        public String identity() {
            return "kafka:" + KafkaBroker.await(broker.admin().describeCluster().clusterId());
        }

        @Override
        public int commitSlots() {
            return commitSlots;
        }

        @Override
        public void finish(PhaseTwoWork work) {
            work.items().forEach(item -> offered.add(item.payload()));
        }
    }
}
