package dev.tenon.mq.rocketmq;

import com.google.protobuf.InvalidProtocolBufferException;
import dev.tenon.client.internal.PhaseTwoWork;
import dev.tenon.mq.internal.MessagePublisher;
import dev.tenon.mq.internal.MessageRefusedException;
import dev.tenon.proto.internal.RocketMqBranch;
import dev.tenon.proto.internal.Wire;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.rocketmq.client.Validators;
import org.apache.rocketmq.client.exception.MQBrokerException;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageBatch;
import org.apache.rocketmq.common.message.MessageQueue;
import org.apache.rocketmq.remoting.exception.RemotingException;
import org.apache.rocketmq.remoting.protocol.ResponseCode;
import org.jspecify.annotations.Nullable;

/** Publishes committed messages by plain sends, whether or not they were prepared on the broker. */
record RocketMqPublisher(
        @Override String identity,
        DefaultMQProducer settings,
        StockSends stock,
        TopicRoutes routes,
        BrokerHealth health,
        @Nullable HalfMessages halfMessages)
        implements MessagePublisher<RocketMqPublisher.Outgoing> {
    private static final int MAX_BATCH_BYTES = 512 << 10;

    /** More than the broker adds to each message of a batch. */
    private static final int OVERHEAD_BYTES = 256;

    /** @param inLane whether it must go to its stored queue, rather than to any of the topic */
    record Outgoing(RocketMqBranch stored, boolean inLane) {}

    static String identityOf(DefaultMQProducer settings) {
        // This kind of namespace travels with each request, so an instance in another one would deliver to its own.
        String namespace = RocketMqClientVersion.namespaceV2(settings);
        return namespace.isEmpty() ? "rocketmq" : "rocketmq:" + namespace;
    }

    @Override
    public Outgoing read(PhaseTwoWork.Item item) throws InvalidProtocolBufferException {
        return new Outgoing(RocketMqPayloads.parse(item.payload()), !item.lane().isEmpty());
    }

    /** Messages for any queue share one batch. Those that fit none are spread, so that they go side by side. */
    @Override
    public String destination(Outgoing message) {
        RocketMqBranch stored = message.stored();
        if (!message.inLane() && fitsABatch(stored)) {
            return "topic " + stored.getTopic();
        }
        String queue = TopicRoutes.describe(RocketMqPayloads.queue(stored));
        return message.inLane() ? queue : queue + ", or any other";
    }

    @Override
    public int publish(List<Outgoing> messages) throws Exception {
        Outgoing first = messages.get(0);
        List<RocketMqBranch> batch = firstBatch(messages);
        MessageQueue usual = RocketMqPayloads.queue(first.stored());
        if (first.inLane()) {
            send(batch, usual, false);
        } else {
            sendToAnyQueue(batch, usual);
        }
        for (Outgoing published : messages.subList(0, batch.size())) {
            cancel(published);
        }
        return batch.size();
    }

    /** Leaves the half message to the check-back if prepareOnBroker is off here, or the broker is down. */
    @Override
    public void cancel(Outgoing message) {
        RocketMqBranch stored = message.stored();
        if (halfMessages != null && health.isUp(stored.getBroker())) {
            try {
                halfMessages.cancel(stored);
            } catch (RemotingException e) {
                health.noteFailure(RocketMqPayloads.queue(stored), RocketMqPayloads.typeProperties(stored), e);
            }
        }
    }

    @Override
    @SuppressWarnings("deprecation") // See SendPreparer.
    public Outgoing redirect(Outgoing message, String target) throws MessageRefusedException, InterruptedException {
        RocketMqBranch stored = message.stored();
        String topic = settings.withNamespace(target);
        try {
            Validators.checkTopic(topic);
            Validators.isNotAllowedSendTopic(topic);
        } catch (MQClientException e) {
            throw new MessageRefusedException(
                    "Cannot redirect the message to \"" + target + "\": " + e.getErrorMessage());
        }
        MessageQueue queue = routes.nearestQueue(new MessageQueue(topic, stored.getBroker(), stored.getQueueId()));
        return new Outgoing(
                RocketMqPayloads.withQueue(stored.toBuilder().clearHalf().clearConfirmableHalf(), queue)
                        .build(),
                message.inLane());
    }

    @Override
    public Wire.Parking.Builder describe(Outgoing message) {
        RocketMqBranch stored = message.stored();
        Wire.Parking.Builder parking = Wire.Parking.newBuilder()
                .setBody(stored.getBody())
                .putDetails("topic", stored.getTopic())
                .putDetails("broker", stored.getBroker())
                .putDetails("queue", Integer.toString(stored.getQueueId()))
                .putDetails("flag", Integer.toString(stored.getFlag()))
                .putDetails("message id", RocketMqPayloads.id(stored));
        stored.getPropertiesMap().forEach((name, value) -> parking.putDetails("property " + name, value));
        return parking;
    }

    /**
     * The client compresses no batch, the broker reads no delay or other type from a message inside one, and the
     * OpenTelemetry agent gives a batch one trace.
     */
    private boolean fitsABatch(RocketMqBranch stored) {
        return stored.getBody().size() < settings.getCompressMsgBodyOverHowmuch()
                && RocketMqPayloads.isOrdinary(stored)
                && !RocketMqPayloads.TRACES.isActive();
    }

    private List<RocketMqBranch> firstBatch(List<Outgoing> messages) {
        List<RocketMqBranch> batch = new ArrayList<>();
        int room = Math.min(MAX_BATCH_BYTES, settings.getMaxMessageSize());
        for (Outgoing message : messages) {
            room -= message.stored().getSerializedSize() + OVERHEAD_BYTES;
            if (room < 0 || !fitsABatch(message.stored())) {
                break;
            }
            batch.add(message.stored());
        }
        return batch.isEmpty() ? List.of(messages.get(0).stored()) : batch;
    }

    private void sendToAnyQueue(List<RocketMqBranch> batch, MessageQueue usual) throws Exception {
        Set<String> failedBrokers = new HashSet<>();
        MessageQueue queue = routes.anyQueue(usual, failedBrokers);
        while (true) {
            try {
                send(batch, queue, true);
                return;
            } catch (MQClientException | RemotingException | MQBrokerException e) {
                failedBrokers.add(queue.getBrokerName());
                queue = routes.anyQueue(queue, failedBrokers);
                if (failedBrokers.contains(queue.getBrokerName())) {
                    throw e;
                }
            }
        }
    }

    private void send(List<RocketMqBranch> batch, MessageQueue queue, boolean mayMove)
            throws MessageRefusedException, MQClientException, RemotingException, MQBrokerException,
                    InterruptedException {
        health.requireUp(queue.getBrokerName());
        Message message = toMessage(batch);
        List<String> typeProperties = RocketMqPayloads.typeProperties(batch.get(0));
        SendStatus status;
        Runnable leaveTrace = RocketMqPayloads.TRACES.enter(batch.get(0).getPropertiesMap());
        try {
            status = stock.send(message, queue, settings.getSendMsgTimeout()).getSendStatus();
        } catch (MQClientException | RemotingException e) {
            health.noteFailure(queue, typeProperties, e);
            throw e;
        } catch (MQBrokerException refusal) {
            // A batch above the broker's size limit draws a general error.
            if (isFinal(refusal, queue, mayMove)
                    || (batch.size() > 1 && refusal.getResponseCode() == ResponseCode.SYSTEM_ERROR)) {
                throw new MessageRefusedException("Broker " + queue.getBrokerName() + " refuses the message for topic "
                        + queue.getTopic() + ": " + refusal.getErrorMessage());
            }
            if (BrokerRefusal.of(refusal) == BrokerRefusal.UNAVAILABLE) {
                health.noteFailure(queue, typeProperties, refusal);
            }
            throw refusal;
        } finally {
            leaveTrace.run();
        }
        if (status != SendStatus.SEND_OK) {
            String reason = "Broker " + queue.getBrokerName() + " answered " + status;
            health.noteUnsafeWrite(queue, typeProperties, reason);
            throw new RemotingException(reason);
        }
    }

    private boolean isFinal(MQBrokerException refusal, MessageQueue queue, boolean mayMove)
            throws InterruptedException {
        return switch (BrokerRefusal.of(refusal)) {
            case ILLEGAL_MESSAGE -> true;
            case WRONG_TOPIC_TYPE -> {
                routes.forget(queue.getTopic());
                yield true;
            }
            case NO_SUCH_TOPIC, NO_SUCH_QUEUE -> {
                routes.forget(queue.getTopic());
                yield !mayMove || routes.nearestQueue(queue).equals(queue);
            }
            case UNKNOWN_TOPIC_TYPE, CLIENT_DENIED, UNAVAILABLE -> false;
        };
    }

    private Message toMessage(List<RocketMqBranch> batch) throws MessageRefusedException {
        if (batch.size() > 1) {
            // The client's own way gives the batch an id, which older brokers write over that of each message in it.
            MessageBatch joined = MessageBatch.generateFromList(
                    batch.stream().map(RocketMqPayloads::toMessage).toList());
            joined.setBody(joined.encode());
            return joined;
        }
        Message message = RocketMqPayloads.toMessage(batch.get(0));
        try {
            Validators.checkMessage(message, settings);
        } catch (MQClientException e) {
            throw new MessageRefusedException("The producer refuses the message: " + e.getErrorMessage());
        }
        return message;
    }
}
