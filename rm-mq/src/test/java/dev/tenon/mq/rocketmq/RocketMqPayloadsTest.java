package dev.tenon.mq.rocketmq;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import dev.tenon.client.TenonException;
import dev.tenon.proto.internal.RocketMqBranch;
import java.util.HexFormat;
import org.apache.rocketmq.common.message.MessageQueue;
import org.junit.jupiter.api.Test;

class RocketMqPayloadsTest {
    /** Field by field, from rocketmq.proto. Every later release must read it. */
    private static final String VERSION_1 = "0801" // version
            + "120174" // topic
            + "1a0162" // broker
            + "2003" // queue
            + "2807" // flag
            + "320d0a08554e49515f4b4559120149" // UNIQ_KEY
            + "3a026869" // body
            + "42080a016710ac021805"; // half: group, commit log offset, queue offset

    @Test
    void readsTheFirstFormat() throws Exception {
        RocketMqBranch stored =
                RocketMqPayloads.parse(ByteString.copyFrom(HexFormat.of().parseHex(VERSION_1)));

        assertThat(RocketMqPayloads.queue(stored)).isEqualTo(new MessageQueue("t", "b", 3));
        assertThat(RocketMqPayloads.id(stored)).isEqualTo("I");
        assertThat(RocketMqPayloads.toMessage(stored).getFlag()).isEqualTo(7);
        assertThat(RocketMqPayloads.toMessage(stored).getBody()).asString(UTF_8).isEqualTo("hi");
        assertThat(stored.getConfirmableHalf().getProducerGroup()).isEqualTo("g");
        assertThat(stored.getConfirmableHalf().getCommitLogOffset()).isEqualTo(300);
        assertThat(stored.getConfirmableHalf().getQueueOffset()).isEqualTo(5);
    }

    @Test
    void readsAMessageThatWasPreparedOnTheBroker() throws Exception {
        String withHalf = VERSION_1.replace("42080a0167", "4a080a0167");

        RocketMqBranch stored =
                RocketMqPayloads.parse(ByteString.copyFrom(HexFormat.of().parseHex(withHalf)));

        assertThat(stored.hasConfirmableHalf()).isFalse();
        assertThat(stored.getHalf().getProducerGroup()).isEqualTo("g");
        assertThat(stored.getHalf().getCommitLogOffset()).isEqualTo(300);
        assertThat(stored.getHalf().getQueueOffset()).isEqualTo(5);
    }

    @Test
    void handsBackANewerFormat() {
        ByteString newer = RocketMqBranch.newBuilder()
                .setVersion(RocketMqPayloads.VERSION + 1)
                .build()
                .toByteString();

        assertThatThrownBy(() -> RocketMqPayloads.parse(newer))
                .isInstanceOf(TenonException.class)
                .hasMessageContaining("upgraded");
    }
}
