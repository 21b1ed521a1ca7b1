package dev.tenon.mq.rocketmq;

import dev.tenon.proto.internal.RocketMqBranch;
import io.netty.channel.Channel;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.LongSupplier;
import org.apache.rocketmq.client.exception.MQBrokerException;
import org.apache.rocketmq.client.impl.factory.MQClientInstance;
import org.apache.rocketmq.client.impl.producer.DefaultMQProducerImpl;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.message.MessageClientIDSetter;
import org.apache.rocketmq.common.message.MessageConst;
import org.apache.rocketmq.common.message.MessageDecoder;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.sysflag.MessageSysFlag;
import org.apache.rocketmq.remoting.InvokeCallback;
import org.apache.rocketmq.remoting.exception.RemotingCommandException;
import org.apache.rocketmq.remoting.exception.RemotingConnectException;
import org.apache.rocketmq.remoting.exception.RemotingException;
import org.apache.rocketmq.remoting.exception.RemotingTimeoutException;
import org.apache.rocketmq.remoting.netty.NettyRemotingClient;
import org.apache.rocketmq.remoting.netty.ResponseFuture;
import org.apache.rocketmq.remoting.protocol.RemotingCommand;
import org.apache.rocketmq.remoting.protocol.RequestCode;
import org.apache.rocketmq.remoting.protocol.ResponseCode;
import org.apache.rocketmq.remoting.protocol.header.EndTransactionRequestHeader;
import org.apache.rocketmq.remoting.protocol.header.ViewMessageRequestHeader;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Finds, confirms and cancels half messages, through the client's lower layer.
 *
 * <p>The broker confirms whatever lies at the offset it is given, and after losing the tail of its log it gives that
 * offset to another message. So a half is confirmed only over a connection on which it was just seen: by a look-up, or
 * by its own send. A broker that restarts in between breaks the connection.
 */
final class HalfMessages {
    private static final Logger LOG = LoggerFactory.getLogger(HalfMessages.class);

    /** Too short for a master to be deposed, have its log cut and be elected again, all without a restart. */
    private static final long JUST_SEEN_NANOS = TimeUnit.SECONDS.toNanos(2);

    /** A connection to a broker, and since when it is known to have been open. */
    record Link(String address, Channel channel, long name, long openSinceNanos) {}

    private final DefaultMQProducerImpl producer;
    private final MQClientInstance instance;
    private final NettyRemotingClient remoting;
    private final String group;
    private final LongSupplier randomIds;
    private final Map<String, Link> linkByBroker = new ConcurrentHashMap<>();

    HalfMessages(DefaultMQProducerImpl producer, String group, LongSupplier randomIds) {
        this.producer = producer;
        this.group = group;
        this.randomIds = randomIds;
        instance = producer.getMqClientFactory();
        remoting = (NettyRemotingClient) instance.getMQClientAPIImpl().getRemotingClient();
    }

    /** The producer group that the broker checks back with. */
    String group() {
        return group;
    }

    /** Where the broker put the half message whose send began at {@code sentAtNanos}. */
    RocketMqBranch.Half position(SendResult sent, long sentAtNanos) throws RemotingCommandException {
        RocketMqBranch.Half.Builder half =
                RocketMqBranch.Half.newBuilder().setProducerGroup(group).setQueueOffset(sent.getQueueOffset());
        try {
            half.setCommitLogOffset(
                    MessageDecoder.decodeMessageId(sent.getOffsetMsgId()).getOffset());
        } catch (UnknownHostException e) {
            throw new RemotingCommandException("The broker gave no offset for a half message: " + sent, e);
        }
        openLink(sent.getMessageQueue().getBrokerName())
                .filter(link -> sentAtNanos - link.openSinceNanos() > 0)
                .ifPresent(link -> half.setConnection(link.name()).setSentAtNanos(sentAtNanos));
        return half.build();
    }

    /** The connection over which this process has just sent the half message. */
    Optional<Link> justSent(RocketMqBranch stored) {
        RocketMqBranch.Half half = stored.getHalf();
        return openLink(stored.getBroker())
                .filter(link -> link.name() == half.getConnection())
                .filter(link -> System.nanoTime() - half.getSentAtNanos() < JUST_SEEN_NANOS);
    }

    /** The connection on which the broker shows the half message; empty if it shows another one, or none. */
    Optional<Link> lookUp(RocketMqBranch stored, String address) throws RemotingException, InterruptedException {
        ViewMessageRequestHeader header = new ViewMessageRequestHeader();
        header.setTopic(stored.getTopic());
        header.setOffset(stored.getHalf().getCommitLogOffset());
        ResponseFuture exchange =
                exchange(address, RemotingCommand.createRequestCommand(RequestCode.VIEW_MESSAGE_BY_ID, header));
        RemotingCommand response = exchange.getResponseCommand();
        if (response == null) {
            if (exchange.isTimeout() || exchange.getCause() instanceof RemotingTimeoutException) {
                throw new RemotingTimeoutException(address, timeoutMillis());
            }
            // An offset that now lies inside another message can draw an answer that breaks the connection.
            return Optional.empty();
        }
        Link link = linkByBroker.compute(
                stored.getBroker(),
                (broker, known) -> known != null && known.channel().equals(exchange.getChannel())
                        ? known
                        : new Link(address, exchange.getChannel(), randomIds.getAsLong(), System.nanoTime()));
        return isHalfOf(stored, response) ? Optional.ofNullable(link) : Optional.empty();
    }

    /**
     * Makes the broker deliver the half message. The client's own way is one-way, and would not say if it did.
     *
     * @throws MQBrokerException if the broker refused
     */
    void confirm(RocketMqBranch stored, Link link) throws RemotingException, MQBrokerException, InterruptedException {
        RemotingCommand request = RemotingCommand.createRequestCommand(
                RequestCode.END_TRANSACTION, ending(stored, MessageSysFlag.TRANSACTION_COMMIT_TYPE));
        RemotingCommand response = remoting.invokeSyncImpl(link.channel(), request, timeoutMillis());
        if (response.getCode() != ResponseCode.SUCCESS) {
            throw new MQBrokerException(response.getCode(), response.getRemark(), link.address());
        }
        trace(stored, link.address(), LocalTransactionState.COMMIT_MESSAGE);
    }

    /**
     * Spares the broker its check-backs, without waiting. Nothing depends on it, as a half that nobody confirms is never
     * delivered. Nor does it need a look-up, as a half that is cancelled by mistake can still be confirmed.
     */
    void cancel(RocketMqBranch stored) throws InterruptedException {
        String address = instance.findBrokerAddressInPublish(stored.getBroker());
        if (address == null || !stored.hasHalf()) {
            return;
        }
        try {
            EndTransactionRequestHeader ending = ending(stored, MessageSysFlag.TRANSACTION_ROLLBACK_TYPE);
            instance.getMQClientAPIImpl().endTransactionOneway(address, ending, null, timeoutMillis());
            trace(stored, address, LocalTransactionState.ROLLBACK_MESSAGE);
        } catch (RemotingException e) {
            LOG.debug("Left half message {} to the broker's check-back.", StoredMessages.id(stored), e);
        }
    }

    private Optional<Link> openLink(String broker) {
        return Optional.ofNullable(linkByBroker.get(broker))
                .filter(link -> link.channel().isActive())
                .filter(link -> link.address().equals(instance.findBrokerAddressInPublish(broker)));
    }

    /** Only the asynchronous call tells which connection it used. */
    private ResponseFuture exchange(String address, RemotingCommand request)
            throws RemotingException, InterruptedException {
        CompletableFuture<ResponseFuture> exchange = new CompletableFuture<>();
        remoting.invokeAsync(address, request, timeoutMillis(), new InvokeCallback() {
            @Override
            public void operationComplete(ResponseFuture response) {
                exchange.complete(response);
            }

            @Override
            public void operationFail(Throwable cause) {
                exchange.completeExceptionally(cause);
            }
        });
        try {
            return exchange.get(timeoutMillis(), TimeUnit.MILLISECONDS);
        } catch (ExecutionException e) {
            throw new RemotingConnectException(address, e.getCause());
        } catch (TimeoutException e) {
            throw new RemotingTimeoutException(address, timeoutMillis(), e);
        }
    }

    private static boolean isHalfOf(RocketMqBranch stored, RemotingCommand response) {
        if (response.getCode() != ResponseCode.SUCCESS || response.getBody() == null) {
            return false;
        }
        MessageExt found = MessageDecoder.decode(ByteBuffer.wrap(response.getBody()), false);
        return found != null
                && StoredMessages.id(stored).equals(MessageClientIDSetter.getUniqID(found))
                && found.getProperty(MessageConst.PROPERTY_TRANSACTION_PREPARED) != null;
    }

    private static EndTransactionRequestHeader ending(RocketMqBranch stored, int outcome) {
        EndTransactionRequestHeader header = new EndTransactionRequestHeader();
        header.setTopic(stored.getTopic());
        header.setBrokerName(stored.getBroker());
        header.setProducerGroup(stored.getHalf().getProducerGroup());
        header.setCommitLogOffset(stored.getHalf().getCommitLogOffset());
        header.setTranStateTableOffset(stored.getHalf().getQueueOffset());
        header.setMsgId(StoredMessages.id(stored));
        header.setTransactionId(StoredMessages.id(stored));
        header.setCommitOrRollback(outcome);
        return header;
    }

    private void trace(RocketMqBranch stored, String address, LocalTransactionState outcome) {
        if (producer.hasEndTransactionHook()) {
            producer.doExecuteEndTransactionHook(
                    StoredMessages.plain(stored), StoredMessages.id(stored), address, outcome, false);
        }
    }

    private long timeoutMillis() {
        return producer.getDefaultMQProducer().getSendMsgTimeout();
    }
}
