package dev.tenon.server.internal.net;

import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.Wire;
import dev.tenon.server.internal.core.Caller;
import dev.tenon.server.internal.core.Submission;
import dev.tenon.server.internal.core.WireFailures;
import dev.tenon.server.internal.raft.LeaderTerm;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.timeout.IdleStateEvent;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** An accepted client, for one term. It is not read from while the queue is full or while it reads too slowly. */
final class ClientSession extends SimpleChannelInboundHandler<FrameReceiver.Received> implements Caller {
    private static final Logger LOG = LoggerFactory.getLogger(ClientSession.class);
    private static final int HEARTBEAT_MILLIS = 500;

    /** Pausing would not do for these: what a held request waits for may be next on the same connection. */
    private static final int MAX_UNANSWERED = 50_000;

    /** By then a client has noticed that its last leader is silent. */
    private static final int RECONNECTION_MILLIS = 5_000;

    /** What Netty keeps for each frame that waits to be written. */
    private static final long WRITE_OVERHEAD = 256;

    private final Channel channel;
    private final FrameReceiver receiver;
    private final SendBudget.Account unsent;
    private final LeaderTerm term;
    private final String name;
    private final Runnable flush = this::flush;
    private final PendingOrphanRequests orphanRequests;
    private final SessionPermits permits;
    private final UndoReceipts undoReceipts = new UndoReceipts();
    private final AtomicInteger unanswered = new AtomicInteger();
    private volatile boolean present = true;
    private volatile boolean queueFull;
    private boolean behind;

    /** The answering thread's alone. */
    private long unflushedBytes;

    private List<String> knownMembers = List.of();

    ClientSession(Channel channel, LeaderTerm term, String name, FrameReceiver receiver, ClientPort.Shared port) {
        this.receiver = receiver;
        unsent = port.sending().new Account();
        this.name = Formats.clip(name);
        this.channel = channel;
        this.term = term;
        orphanRequests = new PendingOrphanRequests(channel);
        boolean single = port.settings().isSingle();
        permits = new SessionPermits(
                channel, port.permits(), () -> single || term.ageMillis() > RECONNECTION_MILLIS, this::send);
    }

    void open(Wire.Welcome welcome, Supplier<List<String>> members) {
        knownMembers = welcome.getMembersList();
        if (!term.admit(this)) {
            dismiss();
            return;
        }
        receiver.trust(this::wantsFrame);
        send(Wire.ServerFrame.newBuilder().setWelcome(welcome));
        Future<?> heartbeats = channel.eventLoop()
                .scheduleWithFixedDelay(
                        () -> heartbeat(members.get()), HEARTBEAT_MILLIS, HEARTBEAT_MILLIS, TimeUnit.MILLISECONDS);
        channel.closeFuture().addListener(closed -> {
            present = false;
            heartbeats.cancel(false);
            undoReceipts.close();
            permits.disconnected();
            term.depart(this);
        });
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, FrameReceiver.Received received) {
        if (received.frame().hasOrphanReply()) {
            orphanRequests.replied(received.frame().getOrphanReply());
        } else if (received.frame().hasUndoReceipt()) {
            undoReceipts.received(received.frame().getUndoReceipt().getHistory());
        } else if (received.frame().hasPermitReturn()) {
            permits.returned(received.frame().getPermitReturn());
        }
        if (!received.frame().hasRequest() || !present) {
            return;
        }
        Wire.Request request = received.frame().getRequest();
        if (request.hasRetire()) {
            refuse(request, "Only an operator can retire a resource, with 'tenon resources retire'.");
        } else if (request.getRollback().getCause() == Wire.Cause.OPERATOR) {
            refuse(request, "Only an operator can roll back in an operator's name, with 'tenon tx rollback'.");
        } else if (unanswered.incrementAndGet() > MAX_UNANSWERED) {
            warnOfClosing("it has " + MAX_UNANSWERED + " requests open.");
            dismiss();
        } else if (request.hasAskPermit()) {
            answerUnlogged(request.getId(), permits.ask(request.getAskPermit()));
        } else if (request.hasAnnounceQueries()) {
            long id = request.getId();
            Future<?> unused =
                    permits.announce(request.getAnnounceQueries()).thenAccept(answer -> answerUnlogged(id, answer));
        } else {
            term.submit(Submission.of(this, request, received.heapBytes()));
        }
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        if (event instanceof IdleStateEvent && !queueFull && !receiver.awaitsMemory()) {
            LOG.info("Closing the connection from {}: it is silent or does not read.", channel.remoteAddress());
            dismiss();
        }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        if (present && !(cause instanceof IOException)) {
            warnOfClosing(cause.toString());
        }
        dismiss();
    }

    @Override
    public void respond(Submission submission, Wire.Response response) {
        unanswered.decrementAndGet();
        Wire.ServerFrame.Builder frame = Wire.ServerFrame.newBuilder().setResponse(response);
        if (submission.command().getRequest().getRollback().getWait() > 0
                && !term.receipts().isDone()) {
            // Once every client knows of the undo, this caller can run its work again anywhere.
            Future<?> unused = term.receipts().thenRun(() -> send(frame));
        } else {
            sendUnlessOverdrawn(frame);
        }
    }

    @Override
    public void tellOfUndo(Wire.UndoNotice notice) {
        term.expectReceipt(undoReceipts.expect(notice.getHistory()));
        sendUnlessOverdrawn(Wire.ServerFrame.newBuilder().setUndoNotice(notice));
    }

    @Override
    public void lease(Wire.Lease lease) {
        sendWithOthers(Wire.ServerFrame.newBuilder().setLease(lease));
    }

    @Override
    public boolean hasRoomForLease() {
        return unsent.hasRoomForLease();
    }

    @Override
    public void askAboutOrphans(Wire.OrphanRequest request, Consumer<Wire.OrphanReply> replies) {
        orphanRequests.ask(request, replies);
    }

    @Override
    public boolean isPresent() {
        return present;
    }

    @Override
    public void dismiss() {
        if (present) {
            present = false;
            ChannelFuture unused = channel.close();
        }
    }

    /** How operators see this client. */
    @Override
    public String toString() {
        return String.valueOf(channel.remoteAddress()).replaceFirst("^.*/", "") + " (" + name + ")";
    }

    private void warnOfClosing(String why) {
        LOG.warn("Closing the connection from {}: {}", channel.remoteAddress(), why);
    }

    /** The core would apply an operator's request whoever sent it, and only the admin port adds the audit record. */
    private void refuse(Wire.Request request, String why) {
        Wire.Response.Builder response = Wire.Response.newBuilder().setId(request.getId());
        send(Wire.ServerFrame.newBuilder().setResponse(response.setFailure(WireFailures.invalid(why))));
    }

    private void answerUnlogged(long requestId, Wire.Response.Builder response) {
        unanswered.decrementAndGet();
        send(Wire.ServerFrame.newBuilder().setResponse(response.setId(requestId)));
    }

    private void heartbeat(List<String> members) {
        Wire.Heartbeat.Builder heartbeat =
                Wire.Heartbeat.newBuilder().setNow(term.now()).setHistory(term.history());
        if (!members.equals(knownMembers)) {
            knownMembers = members;
            heartbeat.addAllMembers(members);
        }
        send(Wire.ServerFrame.newBuilder().setHeartbeat(heartbeat));
    }

    private boolean wantsFrame() {
        behind = unsent.isBehind();
        if (!behind && !queueFull && !term.hasRoom()) {
            queueFull = true;
            term.whenQueueHasRoom(() -> {
                queueFull = false;
                receiver.resume();
            });
            return false;
        }
        return !behind && !queueFull;
    }

    private void sendUnlessOverdrawn(Wire.ServerFrame.Builder frame) {
        if (present && unsent.isOverdrawn()) {
            warnOfClosing("its unread answers take too much memory.");
            dismiss();
        }
        sendWithOthers(frame);
    }

    /** Waking the event loop for each frame would split one entry's responses over many packets. */
    private void sendWithOthers(Wire.ServerFrame.Builder frame) {
        if (present) {
            Wire.ServerFrame built = frame.build();
            unflushedBytes += charge(built);
            ChannelFuture unused = channel.write(built, channel.voidPromise());
            term.afterAnswers(flush);
        }
    }

    private void flush() {
        writeAndRefund(Unpooled.EMPTY_BUFFER, unflushedBytes);
        unflushedBytes = 0;
    }

    private void send(Wire.ServerFrame.Builder frame) {
        if (present) {
            Wire.ServerFrame built = frame.build();
            writeAndRefund(built, charge(built));
        }
    }

    private long charge(Wire.ServerFrame frame) {
        long bytes = WRITE_OVERHEAD + frame.getSerializedSize();
        unsent.add(bytes);
        return bytes;
    }

    /** Writes complete in order, and all fail when the connection closes. */
    private void writeAndRefund(Object last, long bytes) {
        channel.writeAndFlush(last).addListener(written -> {
            unsent.add(-bytes);
            if (!written.isSuccess()) {
                dismiss();
            } else if (behind) {
                behind = false;
                receiver.resume();
            }
        });
    }
}
