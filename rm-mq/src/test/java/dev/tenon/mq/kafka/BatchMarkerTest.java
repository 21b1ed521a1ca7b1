package dev.tenon.mq.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tenon.proto.internal.KafkaMarker;
import java.util.BitSet;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.junit.jupiter.api.Test;

class BatchMarkerTest {
    @Test
    void formatOneStaysReadable() {
        BatchMarker marker = BatchMarker.from(new OffsetAndMetadata(7, "CAEQBxkqAAAAAAAAACIBBSoBAg=="));
        assertThat(marker.batch()).isEqualTo(7);
        assertThat(marker.id()).isEqualTo(42);
        assertThat(marker.done().stream()).containsExactly(0, 2);
        assertThat(marker.inDoubt().stream()).containsExactly(1);
    }

    @Test
    void aWriterThatOnlyCopiesTheMarkerDoesNotPassForOneThatRereadsIt() {
        BatchMarker signed = BatchMarker.from(new OffsetAndMetadata(7, "CAEQBxkqAAAAAAAAACIBBTAJOAk="));
        assertThat(signed.isRereadByItsWriter()).isTrue();
        assertThat(new BatchMarker(signed.stored().toBuilder().setWrittenAt(10).build()).isRereadByItsWriter())
                .isFalse();
    }

    @Test
    void aNewerFormatIsNotTakenForAMissingMarker() {
        OffsetAndMetadata newer =
                new BatchMarker(KafkaMarker.newBuilder().setFormatVersion(2).build()).toOffset();
        assertThatThrownBy(() -> BatchMarker.from(newer)).hasMessageContaining("newer release");
    }

    @Test
    void theLargestBatchFitsTheBrokersDefaultRoomForMetadata() {
        BitSet all = new BitSet();
        all.set(0, 100_000);
        assertThat(BatchMarker.of(Long.MAX_VALUE, -1, all, all)
                        .writtenNow()
                        .toOffset()
                        .metadata())
                .hasSizeLessThanOrEqualTo(4096);
    }

    @Test
    void onlyThePreviousBatchOrAnUnchangedMarkerProvesABranchUnpublished() {
        BatchMarker seventh = BatchMarker.of(7, 42, new BitSet(), new BitSet());
        assertThat(seventh.provesUnpublished(8, 1)).isTrue();
        assertThat(seventh.provesUnpublished(9, 42)).as("a gap").isFalse();
        assertThat(seventh.provesUnpublished(1, 42)).as("renumbered since").isTrue();
        assertThat(seventh.provesUnpublished(1, 1)).isFalse();
        assertThat(BatchMarker.fresh(5).provesUnpublished(1, 5)).isTrue();
        assertThat(BatchMarker.fresh(5).provesUnpublished(1, 4)).isFalse();
        assertThat(BatchMarker.MISSING.provesUnpublished(1, 0)).isFalse();
    }
}
