package dev.tenon.proto.internal;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Parser;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.CorruptedFrameException;
import io.netty.handler.codec.TooLongFrameException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** However a stream is cut into reads, the decoder yields its whole frames up to the first bad one, and one error. */
public final class FrameFuzzTarget {
    static final int FIRST_FRAME_LIMIT = 16 << 10;
    static final String TOO_LONG = "too long";
    static final String CORRUPT = "corrupt";

    private FrameFuzzTarget() {}

    /** The first byte chooses the direction and the size of the reads. */
    public static void fuzzerTestOneInput(byte[] input) {
        if (input.length > 0) {
            Parser<?> parser = input[0] < 0 ? Wire.ServerFrame.parser() : Wire.ClientFrame.parser();
            byte[] stream = Arrays.copyOfRange(input, 1, input.length);
            assertThat(decode(parser, stream, 1 + (input[0] & 0x7f))).isEqualTo(expected(parser, stream));
        }
    }

    /** The messages and errors, in order. */
    static List<Object> decode(Parser<?> parser, byte[] stream, int readSize) {
        EmbeddedChannel channel = new EmbeddedChannel(new FrameDecoder(parser));
        List<Object> results = new ArrayList<>();
        List<ByteBuf> reads = new ArrayList<>();
        for (int at = 0; at < stream.length; at += readSize) {
            ByteBuf read = Unpooled.copiedBuffer(stream, at, Math.min(readSize, stream.length - at));
            reads.add(read);
            List<String> errors = List.of();
            try {
                channel.writeInbound(read);
            } catch (TooLongFrameException e) {
                errors = List.of(TOO_LONG);
            } catch (CorruptedFrameException e) {
                errors = List.of(CORRUPT);
            }
            results.addAll(channel.inboundMessages());
            results.addAll(errors);
            channel.inboundMessages().clear();
        }
        assertThat(channel.finish()).as("a message at the end of the stream").isFalse();
        assertThat(reads).as("buffers that were never released").allMatch(read -> read.refCnt() == 0);
        return results;
    }

    private static List<Object> expected(Parser<?> parser, byte[] stream) {
        List<Object> results = new ArrayList<>();
        ByteBuffer rest = ByteBuffer.wrap(stream);
        while (rest.remaining() >= Integer.BYTES) {
            long length = Integer.toUnsignedLong(rest.getInt());
            if (length > (results.isEmpty() ? FIRST_FRAME_LIMIT : Formats.MAX_FRAME_BYTES)) {
                results.add(TOO_LONG);
                break;
            }
            if (length > rest.remaining()) {
                break;
            }
            byte[] body = new byte[(int) length];
            rest.get(body);
            try {
                results.add(parser.parseFrom(body));
            } catch (InvalidProtocolBufferException e) {
                results.add(CORRUPT);
                break;
            }
        }
        return results;
    }
}
