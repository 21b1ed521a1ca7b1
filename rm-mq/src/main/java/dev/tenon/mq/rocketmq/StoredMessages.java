package dev.tenon.mq.rocketmq;

import static org.apache.rocketmq.common.message.MessageConst.PROPERTY_CHECK_IMMUNITY_TIME_IN_SECONDS;
import static org.apache.rocketmq.common.message.MessageConst.PROPERTY_DELAY_TIME_LEVEL;
import static org.apache.rocketmq.common.message.MessageConst.PROPERTY_INNER_MULTI_DISPATCH;
import static org.apache.rocketmq.common.message.MessageConst.PROPERTY_LITE_TOPIC;
import static org.apache.rocketmq.common.message.MessageConst.PROPERTY_PRIORITY;
import static org.apache.rocketmq.common.message.MessageConst.PROPERTY_PRODUCER_GROUP;
import static org.apache.rocketmq.common.message.MessageConst.PROPERTY_TIMER_DELAY_MS;
import static org.apache.rocketmq.common.message.MessageConst.PROPERTY_TIMER_DELAY_SEC;
import static org.apache.rocketmq.common.message.MessageConst.PROPERTY_TIMER_DELIVER_MS;
import static org.apache.rocketmq.common.message.MessageConst.PROPERTY_TIMER_DEL_UNIQKEY;
import static org.apache.rocketmq.common.message.MessageConst.PROPERTY_TIMER_OUT_MS;
import static org.apache.rocketmq.common.message.MessageConst.PROPERTY_TRANSACTION_CHECK_TIMES;
import static org.apache.rocketmq.common.message.MessageConst.PROPERTY_TRANSACTION_ID;
import static org.apache.rocketmq.common.message.MessageConst.PROPERTY_TRANSACTION_PREPARED;
import static org.apache.rocketmq.common.message.MessageConst.PROPERTY_TRANSACTION_PREPARED_QUEUE_OFFSET;
import static org.apache.rocketmq.common.message.MessageConst.PROPERTY_UNIQ_CLIENT_MESSAGE_ID_KEYIDX;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.tenon.client.TenonException;
import dev.tenon.proto.internal.RocketMqBranch;
import java.util.HashMap;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageAccessor;
import org.apache.rocketmq.common.message.MessageClientIDSetter;
import org.apache.rocketmq.common.message.MessageQueue;
import org.apache.rocketmq.remoting.protocol.ResponseCode;

/** Turns the caller's message into the form that a branch stores, and that form into what the broker is sent. */
final class StoredMessages {
    static final int VERSION = 1;
    static final String XID_PROPERTY = "TENON_XID";

    /** Left on a message that has been in a transaction before, as a consumed one that is passed on may have. */
    private static final Set<String> TRANSACTION_MARKS = Set.of(
            PROPERTY_TRANSACTION_PREPARED,
            PROPERTY_PRODUCER_GROUP,
            PROPERTY_CHECK_IMMUNITY_TIME_IN_SECONDS,
            PROPERTY_TRANSACTION_CHECK_TIMES,
            PROPERTY_TRANSACTION_PREPARED_QUEUE_OFFSET,
            PROPERTY_TRANSACTION_ID);

    /** On a half message, a delay would lose it, a light queue would show it at once, and a priority is ignored. */
    private static final Set<String> UNFIT_FOR_A_HALF = Set.of(
            PROPERTY_DELAY_TIME_LEVEL,
            PROPERTY_TIMER_DELAY_SEC,
            PROPERTY_TIMER_DELAY_MS,
            PROPERTY_TIMER_DELIVER_MS,
            "__STARTDELIVERTIME",
            PROPERTY_INNER_MULTI_DISPATCH,
            PROPERTY_LITE_TOPIC,
            PROPERTY_PRIORITY);

    /** The broker refuses to cancel a timer that is due. */
    static final long SHORTEST_TIMER_PROBE_MILLIS = 10_000;

    private StoredMessages() {}

    /** A copy with an id of its own: one inherited from an earlier send would make consumers drop it as a duplicate. */
    static RocketMqBranch copyOf(Message message, String topic, String xid) {
        RocketMqBranch.Builder copy = RocketMqBranch.newBuilder()
                .setVersion(VERSION)
                .setTopic(topic)
                .setFlag(message.getFlag())
                .setBody(ByteString.copyFrom(message.getBody()));
        if (message.getProperties() != null) {
            message.getProperties().forEach((name, value) -> {
                if (value != null && !TRANSACTION_MARKS.contains(name)) {
                    copy.putProperties(name, value);
                }
            });
        }
        return copy.putProperties(PROPERTY_UNIQ_CLIENT_MESSAGE_ID_KEYIDX, MessageClientIDSetter.createUniqID())
                .putProperties(XID_PROPERTY, xid)
                .build();
    }

    static RocketMqBranch parse(ByteString payload) throws InvalidProtocolBufferException {
        RocketMqBranch stored = RocketMqBranch.parseFrom(payload);
        if (stored.getVersion() > VERSION) {
            throw new TenonException("A message is stored in format " + stored.getVersion() + ", and this version of"
                    + " Tenon reads up to " + VERSION + ". It waits for an instance that has been upgraded.");
        }
        return stored;
    }

    static String id(RocketMqBranch stored) {
        return stored.getPropertiesOrThrow(PROPERTY_UNIQ_CLIENT_MESSAGE_ID_KEYIDX);
    }

    static MessageQueue queue(RocketMqBranch stored) {
        return new MessageQueue(stored.getTopic(), stored.getBroker(), stored.getQueueId());
    }

    static Message plain(RocketMqBranch stored) {
        Message message = new Message();
        message.setTopic(stored.getTopic());
        message.setFlag(stored.getFlag());
        message.setBody(stored.getBody().toByteArray());
        MessageAccessor.setProperties(message, new HashMap<>(stored.getPropertiesMap()));
        return message;
    }

    /** If not, its half message only proves that the broker accepts it, and phase two sends the stored one. */
    static boolean isDeliverableFromHalf(RocketMqBranch stored) {
        return UNFIT_FOR_A_HALF.stream().noneMatch(stored::containsProperties);
    }

    static Message half(RocketMqBranch stored, String producerGroup) throws MQClientException {
        Message half = plain(stored);
        Map<String, String> properties = half.getProperties();
        properties.keySet().removeIf(UNFIT_FOR_A_HALF::contains);
        properties.put(PROPERTY_TRANSACTION_PREPARED, "true");
        properties.put(PROPERTY_PRODUCER_GROUP, producerGroup);
        timerDelayMillis(stored).ifPresent(delay -> {
            // Only the broker knows its longest timer. It judges the cancellation of one alike, and delivers none.
            properties.put(PROPERTY_TIMER_DELAY_MS, Long.toString(Math.max(delay, SHORTEST_TIMER_PROBE_MILLIS)));
            properties.put(PROPERTY_TIMER_DEL_UNIQKEY, MessageClientIDSetter.createUniqID());
        });
        return half;
    }

    /** Reads the properties in the broker's order of precedence. */
    static OptionalLong timerDelayMillis(RocketMqBranch stored) throws MQClientException {
        if (number(stored, PROPERTY_DELAY_TIME_LEVEL) > 0 || stored.containsProperties(PROPERTY_TIMER_OUT_MS)) {
            return OptionalLong.empty();
        }
        if (stored.containsProperties(PROPERTY_TIMER_DELAY_SEC)) {
            return OptionalLong.of(TimeUnit.SECONDS.toMillis(number(stored, PROPERTY_TIMER_DELAY_SEC)));
        }
        if (stored.containsProperties(PROPERTY_TIMER_DELAY_MS)) {
            return OptionalLong.of(number(stored, PROPERTY_TIMER_DELAY_MS));
        }
        if (stored.containsProperties(PROPERTY_TIMER_DELIVER_MS)) {
            return OptionalLong.of(number(stored, PROPERTY_TIMER_DELIVER_MS) - System.currentTimeMillis());
        }
        return OptionalLong.empty();
    }

    private static long number(RocketMqBranch stored, String property) throws MQClientException {
        String value = stored.getPropertiesOrDefault(property, "0");
        try {
            return property.equals(PROPERTY_DELAY_TIME_LEVEL) ? Integer.parseInt(value) : Long.parseLong(value);
        } catch (NumberFormatException e) {
            throw new MQClientException(
                    ResponseCode.MESSAGE_ILLEGAL,
                    "The message's property " + property + " must be a whole number, but is \"" + value + "\".");
        }
    }
}
