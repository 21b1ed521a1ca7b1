package dev.tenon.mq.rocketmq;

import dev.tenon.client.internal.Attempt;
import dev.tenon.client.internal.MessageBranch;
import dev.tenon.client.internal.Participant;
import dev.tenon.client.internal.ServedResource;
import dev.tenon.proto.internal.RocketMqBranch;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import org.apache.rocketmq.client.Validators;
import org.apache.rocketmq.client.exception.MQBrokerException;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.impl.producer.DefaultMQProducerImpl;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendCallback;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.common.MixAll;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageBatch;
import org.apache.rocketmq.common.message.MessageConst;
import org.apache.rocketmq.common.message.MessageQueue;
import org.apache.rocketmq.remoting.exception.RemotingException;
import org.apache.rocketmq.remoting.exception.RemotingTooMuchRequestException;
import org.apache.rocketmq.remoting.protocol.ResponseCode;
import org.jspecify.annotations.Nullable;

/** Sends in a global transaction: each message becomes a half message and a branch. Any failure rolls it back. */
@SuppressWarnings("deprecation") // The first kind of namespace is deprecated, but the stock producer still applies it.
final class PhaseOne implements AutoCloseable {
    private final DefaultMQProducerImpl producer;
    private final DefaultMQProducer settings;
    private final HalfMessages halves;
    private final ServedResource resource;
    private final AsyncSends background;

    /** A send call's messages, checked and copied. They go to one queue, which the first picks if none is chosen. */
    private record Prepared(
            List<RocketMqBranch> messages, @Nullable MessageQueue queue, String lane) {
        long bytes() {
            return messages.stream()
                    .mapToLong(RocketMqBranch::getSerializedSize)
                    .sum();
        }
    }

    PhaseOne(DefaultMQProducerImpl producer, HalfMessages halves, ServedResource resource) {
        this.producer = producer;
        this.halves = halves;
        this.resource = resource;
        settings = producer.getDefaultMQProducer();
        background = new AsyncSends(producer, resource.name());
    }

    SendResult send(Participant transaction, SendCall call, long timeoutMillis)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        try (Attempt attempt = transaction.openSend(resource)) {
            try {
                Prepared prepared = prepare(transaction, call, timeoutMillis);
                background.awaitEarlier(transaction, prepared.lane());
                SendResult result = store(prepared, attempt, timeoutMillis);
                attempt.succeed();
                return result;
            } catch (Exception e) {
                attempt.fail(e);
                throw e;
            }
        }
    }

    /** Failures go to the callback, those of a bad message too, as they do outside a transaction. */
    void sendAsync(Participant transaction, SendCall call, long timeoutMillis, @Nullable SendCallback callback)
            throws InterruptedException {
        Attempt attempt = transaction.openSend(resource);
        try {
            Prepared prepared = prepare(transaction, call, timeoutMillis);
            AsyncSends.Send send = new AsyncSends.Send(
                    attempt, prepared.bytes(), () -> store(prepared, attempt, timeoutMillis), callback);
            background.submit(transaction, prepared.lane(), send, timeoutMillis);
            attempt.detach();
        } catch (InterruptedException e) {
            attempt.fail(e);
            throw e;
        } catch (MQClientException | RemotingException | RuntimeException e) {
            attempt.fail(e);
            if (callback != null) {
                callback.onException(e);
            }
        }
    }

    /** Finishes the phase-two work that is due, for a few seconds at most. */
    @Override
    public void close() {
        background.close();
        resource.close();
    }

    private Prepared prepare(Participant transaction, SendCall call, long timeoutMillis)
            throws MQClientException, RemotingTooMuchRequestException {
        if (call.batch()) {
            checkBatch(call);
        }
        String xid = transaction.xid().toString();
        List<RocketMqBranch> copies = new ArrayList<>();
        for (Message message : call.messages()) {
            Validators.checkMessage(message, settings);
            if (message.getProperties() != null
                    && MixAll.REPLY_MESSAGE_FLAG.equals(message.getProperty(MessageConst.PROPERTY_MESSAGE_TYPE))) {
                throw new MQClientException(
                        "Cannot send a reply inside a global transaction: the broker passes it on at once."
                                + " Send it after the transaction.",
                        null);
            }
            copies.add(StoredMessages.copyOf(message, settings.withNamespace(message.getTopic()), xid));
        }
        MessageQueue queue = call.queue() == null ? null : settings.queueWithNamespace(call.queue());
        if (call.selector() != null) {
            queue = producer.invokeMessageQueueSelector(
                    StoredMessages.plain(copies.get(0)), call.selector(), call.selectorArgument(), timeoutMillis);
        }
        if (queue != null) {
            return new Prepared(
                    copies, queue, queue.getTopic() + "/" + queue.getBrokerName() + "/" + queue.getQueueId());
        }
        // A batch keeps its order, but nobody chose its queue, so it should not hold back those who do.
        return new Prepared(copies, null, copies.size() > 1 ? "batch " + StoredMessages.id(copies.get(0)) : "");
    }

    /** By the client's own rules, so that what works inside a transaction also works outside. */
    private static void checkBatch(SendCall call) throws MQClientException {
        if (call.messages().isEmpty()) {
            throw new MQClientException(ResponseCode.MESSAGE_ILLEGAL, "The batch has no message.");
        }
        try {
            MessageBatch.generateFromList(call.messages());
        } catch (RuntimeException e) {
            throw new MQClientException("These messages cannot form a batch: " + e.getMessage(), e);
        }
    }

    /** One by one, because the broker shows a batch at once even if it is marked as half. */
    private SendResult store(Prepared prepared, Attempt attempt, long timeoutMillis)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        List<RocketMqBranch> messages = prepared.messages();
        SendResult first = store(messages.get(0), prepared.queue(), prepared.lane(), attempt, timeoutMillis);
        if (messages.size() > 1) {
            MessageQueue queue = settings.queueWithNamespace(first.getMessageQueue());
            StringJoiner ids = new StringJoiner(",").add(first.getMsgId());
            for (RocketMqBranch message : messages.subList(1, messages.size())) {
                ids.add(store(message, queue, prepared.lane(), attempt, timeoutMillis)
                        .getMsgId());
            }
            first.setMsgId(ids.toString());
        }
        return first;
    }

    private SendResult store(
            RocketMqBranch message, @Nullable MessageQueue queue, String lane, Attempt attempt, long timeoutMillis)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        Message half = StoredMessages.half(message, halves.group());
        long sentAtNanos = System.nanoTime();
        SendResult sent =
                queue == null ? producer.send(half, timeoutMillis) : producer.send(half, queue, timeoutMillis);
        if (sent.getSendStatus() != SendStatus.SEND_OK) {
            throw new MQClientException(
                    "The broker answered " + sent.getSendStatus() + ", so it cannot keep messages as it is set to."
                            + " The global transaction will roll back.",
                    null);
        }
        RocketMqBranch.Builder branch = message.toBuilder()
                .setBroker(sent.getMessageQueue().getBrokerName())
                .setQueueId(sent.getMessageQueue().getQueueId())
                .setHalf(halves.position(sent, sentAtNanos));
        if (!StoredMessages.isDeliverableFromHalf(message)) {
            if (StoredMessages.timerDelayMillis(message).isEmpty()) {
                halves.cancel(branch.build());
            }
            branch.clearHalf();
            // It would recall the probe, not the message.
            sent.setRecallHandle(null);
        }
        attempt.enlist(new MessageBranch(branch.build().toByteString(), lane, false));
        return sent;
    }
}
