package dev.tenon.mq.rocketmqgrpc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import dev.tenon.proto.internal.RocketMqGrpcBranch;
import java.time.Duration;
import java.util.Base64;
import java.util.Map;
import org.apache.rocketmq.client.apis.message.Message;
import org.apache.rocketmq.common.message.MessageConst;
import org.junit.jupiter.api.Test;

class GrpcPayloadsTest {
    /** Samples of format 1. Never change them. */
    private static final String FIFO =
            "CAESBm9yZGVycxoiMDEwMjQyMEEwMDAwMDcwMDAxMEI0OUQyMDAwMDAwMDAwNyIEcGFpZCoEY2FyZDIH"
                    + "b3JkZXItNzIGdXNlci0zOg8KBnJlZ2lvbhIFc291dGhCB29yZGVyLTdSCGJyb2tlci1h";

    private static final String DELAYED =
            "CAESBm9yZGVycxoiMDEwMjQyMEEwMDAwMDcwMDAxMEI0OUQyMDAwMDAwMDAwNyIEcGFpZCoEY2FyZDIH"
                    + "b3JkZXItNzIGdXNlci0zOg8KBnJlZ2lvbhIFc291dGhI6AdSCGJyb2tlci1h";

    @Test
    void formatOneIsReadWithEveryField() throws Exception {
        RocketMqGrpcBranch stored = parse(FIFO);
        Message message = GrpcPayloads.restore(stored);
        assertThat(stored.getMessageId()).isEqualTo("0102420A00000700010B49D20000000007");
        assertThat(stored.getBrokersList()).containsExactly("broker-a");
        assertThat(message.getTopic()).isEqualTo("orders");
        assertThat(UTF_8.decode(message.getBody()).toString()).isEqualTo("paid");
        assertThat(message.getTag()).contains("card");
        assertThat(message.getKeys()).containsExactly("order-7", "user-3");
        assertThat(message.getProperties()).isEqualTo(Map.of("region", "south"));
        assertThat(message.getMessageGroup()).contains("order-7");
        assertThat(GrpcPayloads.lane(stored)).isEqualTo("message group order-7 of topic orders");
        assertThat(GrpcPayloads.restore(parse(DELAYED)).getDeliveryTimestamp()).contains(1000L);
    }

    @Test
    void aNewerFormatIsLeftToAnotherInstance() throws Exception {
        ByteString newer = parse(FIFO).toBuilder().setVersion(2).build().toByteString();
        assertThatThrownBy(() -> GrpcPayloads.parse(newer)).hasMessageContaining("format 2");
    }

    @Test
    void everyPropertyThatRocketMqReservesIsRefused() throws Exception {
        RocketMqGrpcBranch good = parse(FIFO);
        GrpcMessageRules.check(good, Duration.ofDays(1));
        assertThat(MessageConst.STRING_HASH_SET)
                .isNotEmpty()
                .allSatisfy(name -> assertThatThrownBy(() ->
                                GrpcMessageRules.check(good.toBuilder().putProperties(name, "x"), Duration.ofDays(1)))
                        .hasMessageContaining("property name " + name));
    }

    private static RocketMqGrpcBranch parse(String sample) throws Exception {
        return GrpcPayloads.parse(ByteString.copyFrom(Base64.getDecoder().decode(sample)));
    }
}
