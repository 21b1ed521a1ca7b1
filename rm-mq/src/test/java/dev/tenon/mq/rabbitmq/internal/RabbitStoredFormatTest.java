package dev.tenon.mq.rabbitmq.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import com.rabbitmq.client.AMQP.BasicProperties;
import java.util.Map;
import org.junit.jupiter.api.Test;

class RabbitStoredFormatTest {
    /** Never write it again: later releases must read these very bytes. */
    private static final ByteString FORMAT_1 = ByteString.fromHex("0801" + "120473686f70" + "1a0470616964" + "2213"
            + "3080" + "00000007016e4900000007" + "02" + "0469642d31" + "2a026869");

    @Test
    void formatOneIsReadWithEveryField() throws Exception {
        StoredRabbitMessage message = StoredRabbitMessage.fromPayload(FORMAT_1);
        BasicProperties properties = message.properties();

        assertThat(message.route()).isEqualTo(new PublishRoute("shop", "paid"));
        assertThat(message.body().toStringUtf8()).isEqualTo("hi");
        assertThat(properties.getMessageId()).isEqualTo("id-1");
        assertThat(properties.getDeliveryMode()).isEqualTo(2);
        assertThat(properties.getHeaders()).isEqualTo(Map.of("n", 7));
        assertThat(StoredRabbitMessage.of(
                                new PublishCall(new Object[] {"shop", "paid", properties, new byte[] {'h', 'i'}}))
                        .toPayload())
                .isEqualTo(FORMAT_1);
    }

    @Test
    void aNewerFormatIsHandedBack() {
        // Its second field would not parse as this format's.
        assertThatThrownBy(() -> StoredRabbitMessage.fromPayload(ByteString.fromHex("08021201ff")))
                .hasMessageContaining("format 2")
                .hasMessageContaining("upgraded");
    }
}
