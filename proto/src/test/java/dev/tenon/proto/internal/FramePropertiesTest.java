package dev.tenon.proto.internal;

import static dev.tenon.proto.internal.FrameFuzzTarget.FIRST_FRAME_LIMIT;
import static dev.tenon.proto.internal.FrameFuzzTarget.TOO_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.channel.embedded.EmbeddedChannel;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.List;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;

class FramePropertiesTest {
    @Property(seed = "1", tries = 300)
    void framesArriveWholeHoweverTheStreamIsCut(
            @ForAll("frames") List<Wire.ClientFrame> frames, @ForAll @IntRange(min = 1, max = 600) int readSize) {
        assertThat(decode(encode(frames), readSize)).isEqualTo(frames);
    }

    @Property(seed = "2", tries = 300)
    void aStreamThatEndsEarlyYieldsOnlyItsWholeFrames(
            @ForAll("frames") List<Wire.ClientFrame> frames, @ForAll @IntRange(min = 1, max = 4) int missing) {
        byte[] stream = encode(frames);
        byte[] shorter = ByteString.copyFrom(stream, 0, stream.length - missing).toByteArray();
        assertThat(decode(shorter, 50)).isEqualTo(frames.subList(0, frames.size() - 1));
    }

    @Property(seed = "3")
    void aDamagedStreamYieldsNothingPastTheFirstBadFrame(
            @ForAll("frames") List<Wire.ClientFrame> frames,
            @ForAll @IntRange(max = 10_000) int position,
            @ForAll byte damage,
            @ForAll byte choice) {
        byte[] stream = encode(frames);
        stream[position % stream.length] ^= damage;
        FrameFuzzTarget.fuzzerTestOneInput(
                ByteBuffer.allocate(1 + stream.length).put(choice).put(stream).array());
    }

    @Property(seed = "4")
    void arbitraryBytesDoNoHarm(@ForAll byte[] input) {
        FrameFuzzTarget.fuzzerTestOneInput(input);
    }

    @Example
    void aLengthAboveTheLimitIsRefusedBeforeItsBodyArrives() {
        assertThat(decode(lengths(FIRST_FRAME_LIMIT), 4)).isEmpty();
        assertThat(decode(lengths(FIRST_FRAME_LIMIT + 1), 4)).containsExactly(TOO_LONG);

        Wire.ClientFrame empty = Wire.ClientFrame.getDefaultInstance();
        assertThat(decode(lengths(0, Formats.MAX_FRAME_BYTES), 4)).containsExactly(empty);
        assertThat(decode(lengths(0, Formats.MAX_FRAME_BYTES + 1), 4)).containsExactly(empty, TOO_LONG);
        assertThat(decode(lengths(0, -1, 0), 4)).containsExactly(empty, TOO_LONG);
    }

    @Provide
    Arbitrary<List<Wire.ClientFrame>> frames() {
        Arbitrary<Wire.ClientFrame> request = Combinators.combine(
                        Arbitraries.longs(),
                        Arbitraries.bytes().array(byte[].class).ofMaxSize(300),
                        Arbitraries.strings().withCharRange('\0', '\ud7ff').ofMaxLength(30))
                .as((id, xid, name) -> Wire.ClientFrame.newBuilder()
                        .setRequest(Wire.Request.newBuilder()
                                .setId(id)
                                .setXid(ByteString.copyFrom(xid))
                                .setLabel(Wire.Label.newBuilder().setName(name)))
                        .build());
        return Arbitraries.oneOf(request, Arbitraries.just(Wire.ClientFrame.getDefaultInstance()))
                .list()
                .ofMinSize(1)
                .ofMaxSize(6);
    }

    private static byte[] lengths(int... lengths) {
        ByteBuffer stream = ByteBuffer.allocate(lengths.length * Integer.BYTES);
        stream.asIntBuffer().put(lengths);
        return stream.array();
    }

    private static byte[] encode(List<Wire.ClientFrame> frames) {
        EmbeddedChannel channel = new EmbeddedChannel(new FrameEncoder());
        channel.writeOutbound(frames.toArray());
        ByteArrayOutputStream stream = new ByteArrayOutputStream();
        for (ByteBuf written; (written = channel.readOutbound()) != null; written.release()) {
            stream.writeBytes(ByteBufUtil.getBytes(written));
        }
        return stream.toByteArray();
    }

    private static List<Object> decode(byte[] stream, int readSize) {
        return FrameFuzzTarget.decode(Wire.ClientFrame.parser(), stream, readSize);
    }
}
