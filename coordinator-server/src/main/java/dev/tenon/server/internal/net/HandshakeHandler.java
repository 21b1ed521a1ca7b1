package dev.tenon.server.internal.net;

import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.Wire;
import dev.tenon.proto.internal.Wire.Rejection.Code;
import dev.tenon.server.internal.config.ServerSettings;
import dev.tenon.server.internal.core.ServerLimits.Limit;
import dev.tenon.server.internal.raft.Consensus;
import dev.tenon.server.internal.raft.LeaderTerm;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Answers a connection's Hello: turns it away with a reason, or hands it to a {@link ClientSession}. */
final class HandshakeHandler extends SimpleChannelInboundHandler<FrameReceiver.Received> {
    private static final Logger LOG = LoggerFactory.getLogger(HandshakeHandler.class);
    private static final int HELLO_SECONDS = 10;

    private final ServerSettings settings;
    private final Consensus consensus;
    private final AtomicInteger connections;
    private final FrameReceiver receiver;
    private final SendBudget sending;
    private @Nullable Future<?> deadline;
    private boolean answered;

    HandshakeHandler(
            ServerSettings settings,
            Consensus consensus,
            AtomicInteger connections,
            FrameReceiver receiver,
            SendBudget sending) {
        this.receiver = receiver;
        this.sending = sending;
        this.settings = settings;
        this.consensus = consensus;
        this.connections = connections;
    }

    @Override
    public void channelActive(ChannelHandlerContext context) {
        deadline = context.executor().schedule(() -> hangUp(context), HELLO_SECONDS, TimeUnit.SECONDS);
        context.channel().closeFuture().addListener(closed -> connections.decrementAndGet());
        int max = settings.limits().get(Limit.MAX_CONNECTIONS);
        if (connections.incrementAndGet() > max) {
            reject(
                    context,
                    Code.TOO_MANY_CONNECTIONS,
                    "refused by the coordinator's limit " + Limit.MAX_CONNECTIONS + " (" + max + ")");
        }
    }

    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
        if (deadline != null) {
            deadline.cancel(false);
        }
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, FrameReceiver.Received received) {
        if (answered) {
            return;
        }
        Wire.Hello hello = received.frame().getHello();
        LeaderTerm term = consensus.term();
        if (hello.getOldestVersion() > Formats.WIRE_VERSION || hello.getNewestVersion() < 1) {
            reject(
                    context,
                    Code.NO_COMMON_VERSION,
                    "the coordinator speaks wire versions 1 to " + Formats.WIRE_VERSION + ", and the client "
                            + hello.getOldestVersion() + " to " + hello.getNewestVersion() + "; upgrade the older");
        } else if (settings.clientToken() != null && !settings.clientToken().matches(hello.getToken())) {
            reject(context, Code.UNAUTHENTICATED, "the client token is missing or wrong");
        } else if (term == null) {
            reject(
                    context,
                    Code.NOT_LEADER,
                    settings.isSingle() ? "it is starting or stopping" : "it is not the leader");
        } else if (hello.getClusterId() != 0 && hello.getClusterId() != term.clusterId()) {
            reject(
                    context,
                    Code.OTHER_CLUSTER,
                    "it belongs to another cluster than the one this client has been using; if its data directory was"
                            + " replaced on purpose, restart the application");
        } else {
            Wire.Welcome welcome = Wire.Welcome.newBuilder()
                    .setVersion(Math.min(hello.getNewestVersion(), Formats.WIRE_VERSION))
                    .setClusterId(term.clusterId())
                    .setNow(term.now())
                    .setMaxTimeout(settings.limits().maxTimeout().toMillis())
                    .addAllMembers(consensus.clientAddresses())
                    .build();
            ClientSession session =
                    new ClientSession(context.channel(), term, hello.getClientName(), receiver, sending);
            context.pipeline().replace(this, "session", session);
            session.open(welcome, consensus::clientAddresses);
        }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        LOG.debug("Closing the connection from {}.", context.channel().remoteAddress(), cause);
        hangUp(context);
    }

    private static void hangUp(ChannelHandlerContext context) {
        ChannelFuture unused = context.close();
    }

    private void reject(ChannelHandlerContext context, Code code, String message) {
        answered = true;
        Wire.Rejection.Builder rejection =
                Wire.Rejection.newBuilder().setCode(code).setMessage(message);
        if (code == Code.NOT_LEADER) {
            rejection.addAllMembers(consensus.clientAddresses());
        }
        context.writeAndFlush(
                        Wire.ServerFrame.newBuilder().setRejection(rejection).build())
                .addListener(ChannelFutureListener.CLOSE);
    }
}
