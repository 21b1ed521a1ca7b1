package dev.tenon.mq.rocketmq;

import com.google.protobuf.ByteString;
import dev.tenon.mq.internal.EarlierMessagePendingException;
import dev.tenon.mq.internal.MessageResource;
import java.time.Duration;
import java.util.Collection;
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

/** Keeps a plain send to a chosen queue from overtaking the messages that this producer has committed to it. */
abstract class OrderKeepingProducer extends TransactionMQProducer {
    final StockSends stock = new StockSends() {
        @Override
        public SendResult send(Message message, MessageQueue queue, long timeout)
                throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
            return OrderKeepingProducer.super.send(message, queue, timeout);
        }

        @Override
        public void send(Message message, MessageQueueSelector selector, @Nullable Object argument, long timeout)
                throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
            OrderKeepingProducer.super.send(message, selector, argument, timeout);
        }
    };

    OrderKeepingProducer(String producerGroup, @Nullable RPCHook rpcHook) {
        super(producerGroup, rpcHook);
    }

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
    public SendResult send(Message message, MessageQueue queue)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        awaitCommittedMessages(queue, getSendMsgTimeout());
        return super.send(message, queue);
    }

    @Override
    public void send(Message message, MessageQueue queue, SendCallback callback)
            throws MQClientException, RemotingException, InterruptedException {
        if (awaitOrReport(queue, getSendMsgTimeout(), callback)) {
            super.send(message, queue, callback);
        }
    }

    @Override
    public SendResult send(Message message, MessageQueue queue, long timeout)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        awaitCommittedMessages(queue, timeout);
        return super.send(message, queue, timeout);
    }

    @Override
    public void send(Message message, MessageQueue queue, SendCallback callback, long timeout)
            throws MQClientException, RemotingException, InterruptedException {
        if (awaitOrReport(queue, timeout, callback)) {
            super.send(message, queue, callback, timeout);
        }
    }

    @Override
    public SendResult send(Collection<Message> messages, MessageQueue queue)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        awaitCommittedMessages(queue, getSendMsgTimeout());
        return super.send(messages, queue);
    }

    @Override
    public void send(Collection<Message> messages, MessageQueue queue, SendCallback callback)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        if (awaitOrReport(queue, getSendMsgTimeout(), callback)) {
            super.send(messages, queue, callback);
        }
    }

    @Override
    public SendResult send(Collection<Message> messages, MessageQueue queue, long timeout)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        awaitCommittedMessages(queue, timeout);
        return super.send(messages, queue, timeout);
    }

    @Override
    public void send(Collection<Message> messages, MessageQueue queue, SendCallback callback, long timeout)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        if (awaitOrReport(queue, timeout, callback)) {
            super.send(messages, queue, callback, timeout);
        }
    }

    @Override
    public void sendOneway(Message message, MessageQueue queue)
            throws MQClientException, RemotingException, InterruptedException {
        awaitCommittedMessages(queue, getSendMsgTimeout());
        super.sendOneway(message, queue);
    }

    @Override
    public SendResult send(Message message, MessageQueueSelector selector, Object argument)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        MessageQueueSelector cleared = awaitCommittedMessages(message, selector, argument, getSendMsgTimeout());
        return super.send(message, cleared, argument);
    }

    @Override
    public void send(Message message, MessageQueueSelector selector, Object argument, SendCallback callback)
            throws MQClientException, RemotingException, InterruptedException {
        MessageQueueSelector cleared = awaitOrReport(message, selector, argument, getSendMsgTimeout(), callback);
        if (cleared != null) {
            super.send(message, cleared, argument, callback);
        }
    }

    @Override
    public SendResult send(Message message, MessageQueueSelector selector, Object argument, long timeout)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        MessageQueueSelector cleared = awaitCommittedMessages(message, selector, argument, timeout);
        return super.send(message, cleared, argument, timeout);
    }

    @Override
    public void send(
            Message message, MessageQueueSelector selector, Object argument, SendCallback callback, long timeout)
            throws MQClientException, RemotingException, InterruptedException {
        MessageQueueSelector cleared = awaitOrReport(message, selector, argument, timeout, callback);
        if (cleared != null) {
            super.send(message, cleared, argument, callback, timeout);
        }
    }

    @Override
    public void sendOneway(Message message, MessageQueueSelector selector, Object argument)
            throws MQClientException, RemotingException, InterruptedException {
        super.sendOneway(message, awaitCommittedMessages(message, selector, argument, getSendMsgTimeout()), argument);
    }

    @Override
    public @Nullable SendResult sendDirect(
            Message message, @Nullable MessageQueue queue, @Nullable SendCallback callback)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        return awaitOrReport(queue, getSendMsgTimeout(), callback) ? super.sendDirect(message, queue, callback) : null;
    }

    @Override
    public @Nullable SendResult sendByAccumulator(
            Message message, @Nullable MessageQueue queue, @Nullable SendCallback callback)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        return awaitOrReport(queue, getSendMsgTimeout(), callback)
                ? super.sendByAccumulator(message, queue, callback)
                : null;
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

    private @Nullable MessageQueueSelector awaitOrReport(
            Message message,
            MessageQueueSelector selector,
            Object argument,
            long timeout,
            @Nullable SendCallback callback)
            throws MQClientException, RemotingException, InterruptedException {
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
}
