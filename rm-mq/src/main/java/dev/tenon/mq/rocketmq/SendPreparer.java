package dev.tenon.mq.rocketmq;

import dev.tenon.client.internal.Participant;
import dev.tenon.client.internal.PhaseOneOperation;
import dev.tenon.mq.internal.MessageResource;
import dev.tenon.proto.internal.RocketMqBranch;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.concurrent.TimeUnit;
import org.apache.rocketmq.client.Validators;
import org.apache.rocketmq.client.exception.MQBrokerException;
import org.apache.rocketmq.client.exception.MQClientException;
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
import org.apache.rocketmq.remoting.protocol.ResponseCode;
import org.jspecify.annotations.Nullable;

/**
 * Sends in a global transaction: each message is checked and becomes a branch. Any failure rolls it back.
 *
 * @param halfMessages null unless messages are prepared on the broker too
 */
@SuppressWarnings("deprecation") // The first kind of namespace is deprecated, but the stock producer still applies it.
record SendPreparer(
        DefaultMQProducer settings,
        StockSends stock,
        TopicRoutes routes,
        @Nullable HalfMessages halfMessages,
        MessageResource resource,
        AsyncSends background) {
    /** What brokers allow by default. A longer timer is checked with the broker. */
    private static final long USUAL_LONGEST_TIMER_MILLIS = TimeUnit.DAYS.toMillis(3);

    /** A send call's messages, checked and copied. They go to one queue, which the first picks if none is chosen. */
    private record CopiedSend(
            List<RocketMqBranch> messages, @Nullable MessageQueue queue, String lane) {
        long bytes() {
            return messages.stream()
                    .mapToLong(RocketMqBranch::getSerializedSize)
                    .sum();
        }
    }

    SendResult send(Participant transaction, SendCall call, long timeoutMillis)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        try (PhaseOneOperation operation = resource.openSend(transaction)) {
            try {
                CopiedSend copied = copy(transaction, call, timeoutMillis);
                background.awaitEarlier(transaction, copied.lane());
                SendResult result = prepare(copied, operation, timeoutMillis);
                operation.succeed();
                return result;
            } catch (Exception e) {
                operation.fail(e);
                throw e;
            }
        }
    }

    /** Failures go to the callback, those of a bad message too, as they do outside a transaction. */
    void sendAsync(Participant transaction, SendCall call, long timeoutMillis, @Nullable SendCallback callback)
            throws InterruptedException {
        PhaseOneOperation operation = resource.openSend(transaction);
        try {
            CopiedSend copied = copy(transaction, call, timeoutMillis);
            AsyncSends.Send send = new AsyncSends.Send(
                    operation, copied.bytes(), () -> prepare(copied, operation, timeoutMillis), callback);
            background.submit(copied.lane(), send, timeoutMillis);
            operation.detach();
        } catch (InterruptedException e) {
            operation.fail(e);
            throw e;
        } catch (MQClientException | RemotingException | RuntimeException e) {
            operation.fail(e);
            if (callback != null) {
                callback.onException(e);
            }
        }
    }

    private CopiedSend copy(Participant transaction, SendCall call, long timeoutMillis)
            throws MQClientException, RemotingException, InterruptedException {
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
            copies.add(RocketMqPayloads.copyOf(message, settings.withNamespace(message.getTopic()), xid));
        }
        MessageQueue queue = call.queue();
        if (call.selector() != null) {
            Message first = RocketMqPayloads.toMessage(copies.get(0));
            queue = stock.select(first, call.selector(), call.selectorArgument(), timeoutMillis);
        }
        if (queue != null) {
            MessageQueue chosen = new MessageQueue(
                    settings.withNamespace(queue.getTopic()), queue.getBrokerName(), queue.getQueueId());
            if (!chosen.getTopic().equals(copies.get(0).getTopic())) {
                throw new MQClientException("The message's topic is not that of its queue.", null);
            }
            return new CopiedSend(copies, chosen, RocketMqPayloads.lane(chosen));
        }
        // A batch keeps its order, but nobody chose its queue, so it gets a lane of its own.
        return new CopiedSend(copies, null, copies.size() > 1 ? "batch " + RocketMqPayloads.id(copies.get(0)) : "");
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

    private SendResult prepare(CopiedSend send, PhaseOneOperation operation, long timeoutMillis)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        SendResult result = new SendResult(SendStatus.SEND_OK, null, null, null, -1);
        MessageQueue queue = send.queue();
        StringJoiner ids = new StringJoiner(",");
        for (RocketMqBranch message : send.messages()) {
            MessageQueue checked = check(message, queue, timeoutMillis);
            RocketMqBranch placed;
            if (halfMessages == null) {
                placed =
                        RocketMqPayloads.withQueue(message.toBuilder(), checked).build();
            } else {
                // One by one, because the broker shows a batch at once even if it is marked as half.
                HalfMessages.Accepted half = halfMessages.store(message, queue, timeoutMillis);
                placed = half.message();
                if (ids.length() == 0) {
                    result.setOffsetMsgId(half.answer().getOffsetMsgId());
                    result.setQueueOffset(half.answer().getQueueOffset());
                }
            }
            resource.prepare(operation, placed.toByteString(), send.lane());
            ids.add(RocketMqPayloads.id(placed));
            queue = RocketMqPayloads.queue(placed);
            result.setMessageQueue(new MessageQueue(
                    settings.withoutNamespace(placed.getTopic()), placed.getBroker(), placed.getQueueId()));
        }
        result.setMsgId(ids.toString());
        return result;
    }

    /** Checks what only RocketMQ can tell. Returns the chosen queue, or else any. */
    private MessageQueue check(RocketMqBranch message, @Nullable MessageQueue chosen, long timeoutMillis)
            throws MQClientException, MQBrokerException, InterruptedException {
        List<String> typeProperties = RocketMqPayloads.typeProperties(message);
        long timerMillis = typeProperties.isEmpty()
                ? 0
                : RocketMqPayloads.timerDelayMillis(message).orElse(0);
        MessageQueue queue = routes.check(message.getTopic(), typeProperties, chosen, timeoutMillis);
        if (halfMessages == null && timerMillis > USUAL_LONGEST_TIMER_MILLIS) {
            new ProbeMessages(stock).checkTimer(queue, timerMillis, timeoutMillis);
        }
        return queue;
    }
}
