package dev.tenon.proto.internal;

import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.MessageLite;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.MessageToByteEncoder;
import java.io.IOException;

/** Writes a message behind its length. */
public final class FrameEncoder extends MessageToByteEncoder<MessageLite> {
    public FrameEncoder() {
        super(MessageLite.class);
    }

    /** A buffer that had to grow could end up twice the size. */
    @Override
    protected ByteBuf allocateBuffer(ChannelHandlerContext context, MessageLite message, boolean preferDirect) {
        return context.alloc().ioBuffer(Integer.BYTES + message.getSerializedSize());
    }

    @Override
    protected void encode(ChannelHandlerContext context, MessageLite message, ByteBuf out) throws IOException {
        int length = message.getSerializedSize();
        out.writeInt(length);
        CodedOutputStream body = CodedOutputStream.newInstance(out.nioBuffer(out.writerIndex(), length));
        message.writeTo(body);
        body.flush();
        out.writerIndex(out.writerIndex() + length);
    }
}
