package dev.tenon.proto.internal;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Parser;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.ByteToMessageDecoder;
import io.netty.handler.codec.CorruptedFrameException;
import io.netty.handler.codec.TooLongFrameException;
import java.util.List;

/** Reads length-prefixed messages. After a malformed frame it yields nothing more, as the boundaries are lost. */
public final class FrameDecoder extends ByteToMessageDecoder {
    private final Parser<?> parser;
    private int limit = Formats.MAX_FIRST_FRAME_BYTES;
    private boolean broken;

    public FrameDecoder(Parser<?> parser) {
        this.parser = parser;
    }

    @Override
    protected void decode(ChannelHandlerContext context, ByteBuf in, List<Object> out) {
        if (broken) {
            in.skipBytes(in.readableBytes());
            return;
        }
        if (in.readableBytes() < Integer.BYTES) {
            return;
        }
        long length = in.getUnsignedInt(in.readerIndex());
        if (length > limit) {
            broken = true;
            throw new TooLongFrameException("A frame of " + length + " bytes is above the limit of " + limit + ".");
        }
        if (in.readableBytes() < Integer.BYTES + length) {
            return;
        }
        try {
            out.add(parser.parseFrom(
                    in.skipBytes(Integer.BYTES).readSlice((int) length).nioBuffer()));
            limit = Formats.MAX_FRAME_BYTES;
        } catch (InvalidProtocolBufferException e) {
            broken = true;
            throw new CorruptedFrameException("A frame is not a Tenon message.", e);
        }
    }
}
