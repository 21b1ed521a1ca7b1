package dev.tenon.client;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.Message;
import com.google.protobuf.TextFormat;
import dev.tenon.proto.internal.FrameEncoder;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import dev.tenon.testkit.Directories;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.channel.embedded.EmbeddedChannel;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** The bytes that docs/protocol.md shows are those that the codec writes. */
class ProtocolPageTest {
    private static final RawXid XID =
            new RawXid(1_800_000_060_000L, 0x1122334455667788L, 0xa0a1a2a3a4a5a6a7L, 0xa8a9aaabacadaeafL);

    /** A direction and a message in protobuf's text format, then its frame in indented lines of hexadecimal. */
    private static final Pattern EXAMPLE = Pattern.compile("(?m)^(client|server): (.*)\\R((?: +[0-9a-f ]+\\R)+)");

    @Test
    void theExampleXidHasTheDeadlineAndClusterThatThePageGives() throws IOException {
        assertThat(page())
                .contains(
                        "XID = " + XID, "deadline " + XID.deadline(), "cluster 0x" + Long.toHexString(XID.clusterId()));
    }

    @Test
    void eachExampleFrameEncodesToTheBytesShown() throws IOException {
        List<MatchResult> examples = EXAMPLE.matcher(page()).results().toList();
        assertThat(examples).hasSize(4);
        for (MatchResult example : examples) {
            Message.Builder frame =
                    example.group(1).equals("client") ? Wire.ClientFrame.newBuilder() : Wire.ServerFrame.newBuilder();
            TextFormat.merge(
                    example.group(2).replace("XID", '"' + TextFormat.escapeBytes(XID.toByteString()) + '"'), frame);

            assertThat(encode(frame.build()))
                    .as(example.group(2))
                    .isEqualTo(example.group(3).replaceAll("\\s", ""));
        }
    }

    private static String encode(Message frame) {
        EmbeddedChannel channel = new EmbeddedChannel(new FrameEncoder());
        channel.writeOutbound(frame);
        ByteBuf bytes = channel.readOutbound();
        try {
            return ByteBufUtil.hexDump(bytes);
        } finally {
            bytes.release();
        }
    }

    private static String page() throws IOException {
        return Files.readString(Directories.repository().resolve("docs/protocol.md"));
    }
}
