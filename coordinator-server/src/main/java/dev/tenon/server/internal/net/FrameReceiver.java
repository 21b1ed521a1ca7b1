package dev.tenon.server.internal.net;

import com.google.protobuf.DiscardUnknownFieldsParser;
import com.google.protobuf.Parser;
import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.Wire;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.CorruptedFrameException;
import io.netty.handler.codec.DecoderException;
import io.netty.handler.codec.TooLongFrameException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Reads one connection's frames, and stops reading while there is no memory for the next. The rest then waits in the
 * client and its socket. After a malformed frame it yields nothing more, as the boundaries are lost.
 */
final class FrameReceiver extends ChannelInboundHandlerAdapter {
    /** The most that is read from the socket at once, and the largest frame that needs no reservation. */
    static final int SMALL_BYTES = Formats.MAX_FIRST_FRAME_BYTES;

    /** More than any request of Tenon's client takes. */
    private static final int MAX_PARSED_BYTES = 32 << 20;

    /** How long a frame may take to arrive while others wait for its memory. */
    private static final int SLOW_SECONDS = 10;

    /** In the log, an unknown field could mean something to a newer member, or nest too deeply to be read back. */
    private static final Parser<Wire.ClientFrame> KNOWN_FIELDS =
            DiscardUnknownFieldsParser.wrap(Wire.ClientFrame.parser());

    /** What the next handler is given. */
    record Received(Wire.ClientFrame frame, long heapBytes) {}

    private final Channel channel;
    private final ReceiveBudget budget;
    private final Queue<ByteBuf> unread = new ArrayDeque<>(2);
    private final ByteBuffer header = ByteBuffer.allocate(Integer.BYTES);
    private int limit = Formats.MAX_FIRST_FRAME_BYTES;
    private BooleanSupplier wanted = () -> true;
    private ReceiveBudget.@Nullable Reservation reservation;
    private @Nullable ByteBuffer body;
    private @Nullable Future<?> slowCheck;
    private boolean stopped;

    FrameReceiver(Channel channel, ReceiveBudget budget) {
        this.channel = channel;
        this.budget = budget;
    }

    /** Allows frames of any size. Each is held until it is {@code wanted}; call {@link #resume} when it may be. */
    void trust(BooleanSupplier wanted) {
        this.wanted = wanted;
        limit = Formats.MAX_FRAME_BYTES;
    }

    /** Whether the connection is quiet only because its frame waits for memory. */
    boolean awaitsMemory() {
        return reservation != null && body == null;
    }

    /** Any thread may call it. */
    void resume() {
        try {
            channel.eventLoop().execute(this::receive);
        } catch (RejectedExecutionException closing) {
            // The port is closing, and this connection with it.
        }
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object bytes) {
        unread.add((ByteBuf) bytes);
        receive();
    }

    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
        stop();
    }

    private void receive() {
        ChannelHandlerContext context = channel.pipeline().context(this);
        if (stopped || context == null) {
            stop();
            return;
        }
        try {
            channel.config().setAutoRead(deliverAll(context));
        } catch (DecoderException e) {
            stop();
            context.fireExceptionCaught(e);
        }
    }

    /** Returns whether it stopped for want of bytes, and not of memory. */
    private boolean deliverAll(ChannelHandlerContext context) {
        while (!stopped && fill(header)) {
            ByteBuffer frame = body == null ? allocate() : body;
            if (frame == null) {
                return false;
            }
            if (!fill(frame)) {
                return true;
            }
            if (!wanted.getAsBoolean()) {
                return false;
            }
            Received received = parse(frame.flip());
            endFrame();
            context.fireChannelRead(received);
        }
        return true;
    }

    /** Null while the frame waits for memory. */
    private @Nullable ByteBuffer allocate() {
        long length = Integer.toUnsignedLong(header.getInt(0));
        if (length > limit) {
            throw new TooLongFrameException("A frame of " + length + " bytes is above the limit of " + limit + ".");
        }
        if (length > SMALL_BYTES) {
            if (reservation == null) {
                reservation = budget.reserve((int) length, this::resume);
            }
            if (!reservation.isGranted()) {
                return null;
            }
            slowCheck =
                    channel.eventLoop().scheduleWithFixedDelay(this::giveWayIfSlow, SLOW_SECONDS, 1, TimeUnit.SECONDS);
        }
        body = ByteBuffer.allocate((int) length);
        return body;
    }

    private void giveWayIfSlow() {
        if (body != null && body.hasRemaining() && budget.isContended()) {
            channel.pipeline()
                    .fireExceptionCaught(new DecoderException("A frame has taken over " + SLOW_SECONDS
                            + " s to arrive, and others wait for its memory."));
        }
    }

    /** Returns whether the target is full. */
    private boolean fill(ByteBuffer target) {
        while (target.hasRemaining() && !unread.isEmpty()) {
            ByteBuf source = unread.element();
            int count = Math.min(target.remaining(), source.readableBytes());
            source.readBytes(target.array(), target.arrayOffset() + target.position(), count);
            target.position(target.position() + count);
            if (!source.isReadable()) {
                unread.remove().release();
            }
        }
        return !target.hasRemaining();
    }

    private static Received parse(ByteBuffer frame) {
        try {
            long heapBytes = FrameHeapEstimate.of(frame);
            if (heapBytes > MAX_PARSED_BYTES) {
                throw new TooLongFrameException("A frame has so many fields that it would take " + heapBytes
                        + " bytes of heap, above the limit of " + MAX_PARSED_BYTES + ".");
            }
            return new Received(KNOWN_FIELDS.parseFrom(frame), heapBytes);
        } catch (IOException e) {
            throw new CorruptedFrameException("A frame is not a Tenon message.", e);
        }
    }

    private void endFrame() {
        header.clear();
        body = null;
        if (slowCheck != null) {
            slowCheck.cancel(false);
            slowCheck = null;
        }
        if (reservation != null) {
            reservation.release();
            reservation = null;
        }
    }

    private void stop() {
        stopped = true;
        endFrame();
        unread.forEach(ByteBuf::release);
        unread.clear();
    }
}
