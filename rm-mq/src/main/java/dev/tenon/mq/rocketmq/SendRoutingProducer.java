package dev.tenon.mq.rocketmq;

import com.google.protobuf.ByteString;
import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.Participant;
import dev.tenon.mq.internal.EarlierMessagePendingException;
import dev.tenon.mq.internal.MessageResource;
import java.time.Duration;
import java.util.Collection;
import java.util.Objects;
import org.apache.rocketmq.client.exception.MQBrokerException;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.MessageQueueSelector;
import org.apache.rocketmq.client.producer.SendCallback;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageQueue;
import org.apache.rocketmq.remoting.RPCHook;
import org.apache.rocketmq.remoting.exception.RemotingException;
import org.apache.rocketmq.remoting.exception.RemotingTooMuchRequestException;
import org.jspecify.annotations.Nullable;

/**
 * Routes each of the stock producer's send methods. In a global transaction the message is prepared. Outside one it is
 * sent as usual, but to a chosen queue only after the messages that this producer has committed to that queue.
 */
abstract class SendRoutingProducer extends TransactionMQProducer {
    final Client client;
    final String resourceName;
    final StockSends stock = new StockSends() {
        @Override
        public SendResult send(Message message, MessageQueue queue, long timeout)
                throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
            return SendRoutingProducer.super.send(message, queue, timeout);
        }

        @Override
        public void send(Message message, MessageQueueSelector selector, @Nullable Object argument, long timeout)
                throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
            SendRoutingProducer.super.send(message, selector, argument, timeout);
        }
    };

    SendRoutingProducer(Client client, String resourceName, String producerGroup, @Nullable RPCHook rpcHook) {
        super(producerGroup, rpcHook);
        this.client = client;
        this.resourceName = resourceName;
    }

    /** Throws, and rolls the transaction back, unless the producer is running. */
    abstract SendPreparer preparer() throws MQClientException;

    /** Null unless the producer is running. */
    abstract @Nullable MessageResource resource();

    /**
     * Waits until the broker has the messages that this producer has committed to the queue. Plain sends do this by
     * themselves; call it before one that goes through another producer.
     *
     * @throws RemotingTooMuchRequestException if that takes longer than the timeout, or such a message is parked
     */
    @SuppressWarnings("deprecation") // See SendPreparer.
    public void awaitCommittedMessages(@Nullable MessageQueue queue, long timeoutMillis)
            throws RemotingTooMuchRequestException, InterruptedException {
        MessageResource resource = resource();
        if (queue == null || resource == null || !resource.mayHaveUnconfirmedMessages()) {
            return;
        }
        try {
            resource.awaitConfirmed(
                    RocketMqPayloads.lane(queueWithNamespace(queue)),
                    ByteString.EMPTY,
                    Duration.ofMillis(timeoutMillis));
        } catch (EarlierMessagePendingException e) {
            throw new RemotingTooMuchRequestException(e.getMessage());
        }
    }

    /**
     * Like {@link #awaitCommittedMessages(MessageQueue, long)}, for the queue that a selector picks.
     *
     * @return the selector to send with, so that the given one runs only once
     */
    public MessageQueueSelector awaitCommittedMessages(
            Message message, MessageQueueSelector selector, @Nullable Object argument, long timeoutMillis)
            throws MQClientException, RemotingException, InterruptedException {
        MessageResource resource = resource();
        if (resource == null || !resource.mayHaveUnconfirmedMessages()) {
            return selector;
        }
        MessageQueue queue = stock.select(message, selector, argument, timeoutMillis);
        awaitCommittedMessages(queue, timeoutMillis);
        return (queues, unusedMessage, unusedArgument) -> queue;
    }

    @Override
    public SendResult send(Message message)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        return isInGlobalTransaction() ? prepare(SendCall.of(message), getSendMsgTimeout()) : super.send(message);
    }

    @Override
    public SendResult send(Message message, long timeout)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        return isInGlobalTransaction() ? prepare(SendCall.of(message), timeout) : super.send(message, timeout);
    }

    @Override
    public void send(Message message, SendCallback callback)
            throws MQClientException, RemotingException, InterruptedException {
        if (!interceptAsync(SendCall.of(message), getSendMsgTimeout(), callback)) {
            super.send(message, callback);
        }
    }

    @Override
    public void send(Message message, SendCallback callback, long timeout)
            throws MQClientException, RemotingException, InterruptedException {
        if (!interceptAsync(SendCall.of(message), timeout, callback)) {
            super.send(message, callback, timeout);
        }
    }

    @Override
    public void sendOneway(Message message) throws MQClientException, RemotingException, InterruptedException {
        if (isInGlobalTransaction()) {
            prepareOneway(SendCall.of(message));
        } else {
            super.sendOneway(message);
        }
    }

    @Override
    public SendResult send(Message message, MessageQueue queue)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        return isInGlobalTransaction()
                ? prepare(SendCall.of(message).to(queue), getSendMsgTimeout())
                : super.send(message, afterCommitted(queue, getSendMsgTimeout()));
    }

    @Override
    public SendResult send(Message message, MessageQueue queue, long timeout)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        return isInGlobalTransaction()
                ? prepare(SendCall.of(message).to(queue), timeout)
                : super.send(message, afterCommitted(queue, timeout), timeout);
    }

    @Override
    public void send(Message message, MessageQueue queue, SendCallback callback)
            throws MQClientException, RemotingException, InterruptedException {
        if (!interceptAsync(SendCall.of(message).to(queue), getSendMsgTimeout(), callback)) {
            super.send(message, queue, callback);
        }
    }

    @Override
    public void send(Message message, MessageQueue queue, SendCallback callback, long timeout)
            throws MQClientException, RemotingException, InterruptedException {
        if (!interceptAsync(SendCall.of(message).to(queue), timeout, callback)) {
            super.send(message, queue, callback, timeout);
        }
    }

    @Override
    public void sendOneway(Message message, MessageQueue queue)
            throws MQClientException, RemotingException, InterruptedException {
        if (isInGlobalTransaction()) {
            prepareOneway(SendCall.of(message).to(queue));
        } else {
            super.sendOneway(message, afterCommitted(queue, getSendMsgTimeout()));
        }
    }

    @Override
    public SendResult send(Message message, MessageQueueSelector selector, Object argument)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        return isInGlobalTransaction()
                ? prepare(SendCall.of(message).to(selector, argument), getSendMsgTimeout())
                : super.send(
                        message, awaitCommittedMessages(message, selector, argument, getSendMsgTimeout()), argument);
    }

    @Override
    public SendResult send(Message message, MessageQueueSelector selector, Object argument, long timeout)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        return isInGlobalTransaction()
                ? prepare(SendCall.of(message).to(selector, argument), timeout)
                : super.send(message, awaitCommittedMessages(message, selector, argument, timeout), argument, timeout);
    }

    @Override
    public void send(Message message, MessageQueueSelector selector, Object argument, SendCallback callback)
            throws MQClientException, RemotingException, InterruptedException {
        MessageQueueSelector decided = interceptAsync(message, selector, argument, getSendMsgTimeout(), callback);
        if (decided != null) {
            super.send(message, decided, argument, callback);
        }
    }

    @Override
    public void send(
            Message message, MessageQueueSelector selector, Object argument, SendCallback callback, long timeout)
            throws MQClientException, RemotingException, InterruptedException {
        MessageQueueSelector decided = interceptAsync(message, selector, argument, timeout, callback);
        if (decided != null) {
            super.send(message, decided, argument, callback, timeout);
        }
    }

    @Override
    public void sendOneway(Message message, MessageQueueSelector selector, Object argument)
            throws MQClientException, RemotingException, InterruptedException {
        if (isInGlobalTransaction()) {
            prepareOneway(SendCall.of(message).to(selector, argument));
        } else {
            super.sendOneway(
                    message, awaitCommittedMessages(message, selector, argument, getSendMsgTimeout()), argument);
        }
    }

    @Override
    public SendResult send(Collection<Message> messages)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        return isInGlobalTransaction() ? prepare(SendCall.of(messages), getSendMsgTimeout()) : super.send(messages);
    }

    @Override
    public SendResult send(Collection<Message> messages, long timeout)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        return isInGlobalTransaction() ? prepare(SendCall.of(messages), timeout) : super.send(messages, timeout);
    }

    @Override
    public void send(Collection<Message> messages, SendCallback callback)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        if (!interceptAsync(SendCall.of(messages), getSendMsgTimeout(), callback)) {
            super.send(messages, callback);
        }
    }

    @Override
    public void send(Collection<Message> messages, SendCallback callback, long timeout)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        if (!interceptAsync(SendCall.of(messages), timeout, callback)) {
            super.send(messages, callback, timeout);
        }
    }

    @Override
    public SendResult send(Collection<Message> messages, MessageQueue queue)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        return isInGlobalTransaction()
                ? prepare(SendCall.of(messages).to(queue), getSendMsgTimeout())
                : super.send(messages, afterCommitted(queue, getSendMsgTimeout()));
    }

    @Override
    public SendResult send(Collection<Message> messages, MessageQueue queue, long timeout)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        return isInGlobalTransaction()
                ? prepare(SendCall.of(messages).to(queue), timeout)
                : super.send(messages, afterCommitted(queue, timeout), timeout);
    }

    @Override
    public void send(Collection<Message> messages, MessageQueue queue, SendCallback callback)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        if (!interceptAsync(SendCall.of(messages).to(queue), getSendMsgTimeout(), callback)) {
            super.send(messages, queue, callback);
        }
    }

    @Override
    public void send(Collection<Message> messages, MessageQueue queue, SendCallback callback, long timeout)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        if (!interceptAsync(SendCall.of(messages).to(queue), timeout, callback)) {
            super.send(messages, queue, callback, timeout);
        }
    }

    @Override
    public @Nullable SendResult sendDirect(
            Message message, @Nullable MessageQueue queue, @Nullable SendCallback callback)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        if (isInGlobalTransaction()) {
            return prepareEitherWay(SendCall.of(message).to(queue), callback);
        }
        return awaitOrReport(queue, getSendMsgTimeout(), callback) ? super.sendDirect(message, queue, callback) : null;
    }

    @Override
    public @Nullable SendResult sendByAccumulator(
            Message message, @Nullable MessageQueue queue, @Nullable SendCallback callback)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        if (isInGlobalTransaction()) {
            return prepareEitherWay(SendCall.of(message).to(queue), callback);
        }
        return awaitOrReport(queue, getSendMsgTimeout(), callback)
                ? super.sendByAccumulator(message, queue, callback)
                : null;
    }

    boolean isInGlobalTransaction() {
        return client.current() != null;
    }

    /** Returns the queue, once the broker has what was committed to it. */
    MessageQueue afterCommitted(MessageQueue queue, long timeout)
            throws RemotingTooMuchRequestException, InterruptedException {
        awaitCommittedMessages(queue, timeout);
        return queue;
    }

    /** Returns whether the send is dealt with: it is being prepared, or its callback has been told of a failure. */
    private boolean interceptAsync(SendCall call, long timeout, SendCallback callback)
            throws MQClientException, RemotingException, InterruptedException {
        if (isInGlobalTransaction()) {
            prepareAsync(call, timeout, callback);
            return true;
        }
        return !awaitOrReport(call.queue(), timeout, callback);
    }

    /** Returns the selector for the plain send, or null if the send is dealt with. */
    private @Nullable MessageQueueSelector interceptAsync(
            Message message,
            MessageQueueSelector selector,
            Object argument,
            long timeout,
            @Nullable SendCallback callback)
            throws MQClientException, RemotingException, InterruptedException {
        if (isInGlobalTransaction()) {
            prepareAsync(SendCall.of(message).to(selector, argument), timeout, callback);
            return null;
        }
        try {
            return awaitCommittedMessages(message, selector, argument, timeout);
        } catch (MQClientException | RemotingException e) {
            if (callback == null) {
                throw e;
            }
            callback.onException(e);
            return null;
        }
    }

    private SendResult prepare(SendCall call, long timeout)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        return preparer().send(transaction(), call, timeout);
    }

    private void prepareAsync(SendCall call, long timeout, @Nullable SendCallback callback)
            throws MQClientException, InterruptedException {
        preparer().sendAsync(transaction(), call, timeout, callback);
    }

    private @Nullable SendResult prepareEitherWay(SendCall call, @Nullable SendCallback callback)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        if (callback == null) {
            return prepare(call, getSendMsgTimeout());
        }
        prepareAsync(call, getSendMsgTimeout(), callback);
        return null;
    }

    /** It is checked like any other send, because a failure must roll the transaction back. */
    private void prepareOneway(SendCall call) throws MQClientException, RemotingException, InterruptedException {
        try {
            prepare(call, getSendMsgTimeout());
        } catch (MQBrokerException e) {
            throw new MQClientException("The broker refused the message: " + e.getErrorMessage(), e)
                    .setResponseCode(e.getResponseCode());
        }
    }

    Participant transaction() {
        return Objects.requireNonNull(client.current());
    }

    /** False if the callback has been told of a failure. Without a callback, it throws. */
    private boolean awaitOrReport(@Nullable MessageQueue queue, long timeout, @Nullable SendCallback callback)
            throws RemotingTooMuchRequestException, InterruptedException {
        try {
            awaitCommittedMessages(queue, timeout);
            return true;
        } catch (RemotingTooMuchRequestException e) {
            if (callback == null) {
                throw e;
            }
            callback.onException(e);
            return false;
        }
    }
}
