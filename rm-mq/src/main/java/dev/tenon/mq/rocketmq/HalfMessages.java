package dev.tenon.mq.rocketmq;

import dev.tenon.client.Tenon;
import dev.tenon.proto.internal.RocketMqBranch;
import java.lang.reflect.Method;
import java.net.UnknownHostException;
import java.util.HexFormat;
import org.apache.rocketmq.client.exception.MQBrokerException;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageDecoder;
import org.apache.rocketmq.common.message.MessageQueue;
import org.apache.rocketmq.remoting.exception.RemotingException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Prepares messages on the broker, as half messages, and cancels those afterwards. It never commits one: the broker
 * acknowledges a commit that is not yet durable, a proxy even one that failed, and the message would keep properties
 * that make it vanish if a consumer forwards it.
 *
 * <p>The only class that uses the client's internals, as the public API ends a half message only within its send.
 */
final class HalfMessages implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(HalfMessages.class);

    /** Half messages have a group of their own, so no listener that the application still runs can commit them. */
    private static final String GROUP_SUFFIX = "_TENON";

    /** A message with the queue that took it and the position of its half, and what the broker answered. */
    record Accepted(RocketMqBranch message, SendResult answer) {}

    private final TransactionMQProducer halfProducer;

    /** Shares the connections of the producer, which must have started. */
    HalfMessages(Tenon tenon, DefaultMQProducer producer) throws MQClientException {
        halfProducer = new TransactionMQProducer(producer.getProducerGroup() + GROUP_SUFFIX);
        halfProducer.resetClientConfig(producer);
        RocketMqClientVersion.disableTrace(halfProducer);
        halfProducer.setCreateTopicKey(producer.getCreateTopicKey());
        halfProducer.setDefaultTopicQueueNums(producer.getDefaultTopicQueueNums());
        halfProducer.setRetryTimesWhenSendFailed(producer.getRetryTimesWhenSendFailed());
        halfProducer.setRetryAnotherBrokerWhenNotStoreOK(producer.isRetryAnotherBrokerWhenNotStoreOK());
        halfProducer.setCompressMsgBodyOverHowmuch(producer.getCompressMsgBodyOverHowmuch());
        halfProducer.setSendMsgTimeout(producer.getSendMsgTimeout());
        // Each message has passed the producer's own limit.
        halfProducer.setMaxMessageSize(Integer.MAX_VALUE);
        halfProducer.setTransactionListener(new CheckBackListener(tenon));
        try {
            halfProducer.start();
        } catch (MQClientException | RuntimeException e) {
            halfProducer.shutdown();
            throw e;
        }
    }

    /** Throws if this client lacks the internals that {@link #cancel} calls. */
    static void checkClient() throws MQClientException {
        try {
            Method accessor = DefaultMQProducer.class.getMethod("getDefaultMQProducerImpl");
            Class<?> internals = accessor.getReturnType();
            internals.getMethod(
                    "endTransaction", Message.class, SendResult.class, LocalTransactionState.class, Throwable.class);
        } catch (NoSuchMethodException e) {
            throw new MQClientException(
                    "Cannot prepare on the broker: this rocketmq-client has no " + e.getMessage()
                            + ". Use a version from 4.9 to 5.5, or leave prepareOnBroker off.",
                    e);
        }
    }

    /**
     * Has the broker store the message as a half message.
     *
     * @param queue null to let the client choose, and try several brokers
     */
    Accepted store(RocketMqBranch message, @Nullable MessageQueue queue, long timeoutMillis)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        SendResult sent =
                send(RocketMqPayloads.toHalfMessage(message, halfProducer.getProducerGroup()), queue, timeoutMillis);
        if (sent.getSendStatus() != SendStatus.SEND_OK) {
            throw new MQClientException(
                    "The broker answered " + sent.getSendStatus() + ", so it cannot keep messages as it is set to."
                            + " The global transaction will roll back.",
                    null);
        }
        RocketMqBranch.Builder stored = message.toBuilder()
                .setBroker(sent.getMessageQueue().getBrokerName())
                .setQueueId(sent.getMessageQueue().getQueueId());
        // A timer's half message needs no cancelling: see RocketMqPayloads.addTimerProbe.
        if (RocketMqPayloads.timerDelayMillis(message).isEmpty()) {
            stored.getHalfBuilder()
                    .setProducerGroup(halfProducer.getProducerGroup())
                    .setQueueOffset(sent.getQueueOffset())
                    .setCommitLogOffset(commitLogOffset(sent));
        }
        return new Accepted(stored.build(), sent);
    }

    /**
     * Spares the broker its check-backs, without waiting. If the broker has lost the tail of its log, this may cancel
     * another half message of the group, which does that one no harm.
     */
    @SuppressWarnings("deprecation")
    void cancel(RocketMqBranch stored) throws RemotingException {
        RocketMqBranch.Half half = stored.hasHalf() ? stored.getHalf() : stored.getConfirmableHalf();
        if (!half.getProducerGroup().equals(halfProducer.getProducerGroup())) {
            return;
        }
        String id = RocketMqPayloads.id(stored);
        // An address, which the client ignores, and then the offset.
        String position = "0".repeat(16) + HexFormat.of().withUpperCase().toHexDigits(half.getCommitLogOffset());
        SendResult sent =
                new SendResult(SendStatus.SEND_OK, id, position, RocketMqPayloads.queue(stored), half.getQueueOffset());
        sent.setTransactionId(id);
        try {
            Message empty = new Message(stored.getTopic(), new byte[0]);
            halfProducer
                    .getDefaultMQProducerImpl()
                    .endTransaction(empty, sent, LocalTransactionState.ROLLBACK_MESSAGE, null);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } catch (MQBrokerException | UnknownHostException | RuntimeException e) {
            LOG.debug("Left half message {} to the broker's check-back.", id, e);
        }
    }

    @Override
    public void close() {
        halfProducer.shutdown();
    }

    private SendResult send(Message half, @Nullable MessageQueue queue, long timeoutMillis)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        String topic = half.getTopic();
        try {
            return queue == null
                    ? halfProducer.send(half, timeoutMillis)
                    : halfProducer.send(half, queue, timeoutMillis);
        } catch (MQBrokerException refusal) {
            if (BrokerRefusal.of(refusal) != BrokerRefusal.WRONG_TOPIC_TYPE) {
                throw refusal;
            }
            throw new MQBrokerException(
                    refusal.getResponseCode(),
                    "The proxy takes no half message for topic " + topic + ". Set enableMixedMessageType on its"
                            + " brokers and give it the message.type MIXED, or leave prepareOnBroker off.");
        }
    }

    private static long commitLogOffset(SendResult sent) throws MQClientException {
        try {
            return MessageDecoder.decodeMessageId(sent.getOffsetMsgId()).getOffset();
        } catch (UnknownHostException e) {
            throw new MQClientException("The broker gave no offset for a half message: " + sent, e);
        }
    }
}
