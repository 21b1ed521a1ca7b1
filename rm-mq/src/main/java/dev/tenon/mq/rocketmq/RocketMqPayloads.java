package dev.tenon.mq.rocketmq;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.rocketmq.common.message.MessageConst.PROPERTY_CHECK_IMMUNITY_TIME_IN_SECONDS;
import static org.apache.rocketmq.common.message.MessageConst.PROPERTY_DELAY_TIME_LEVEL;
import static org.apache.rocketmq.common.message.MessageConst.PROPERTY_INNER_MULTI_DISPATCH;
import static org.apache.rocketmq.common.message.MessageConst.PROPERTY_LITE_TOPIC;
import static org.apache.rocketmq.common.message.MessageConst.PROPERTY_POP_CK;
import static org.apache.rocketmq.common.message.MessageConst.PROPERTY_PRIORITY;
import static org.apache.rocketmq.common.message.MessageConst.PROPERTY_PRODUCER_GROUP;
import static org.apache.rocketmq.common.message.MessageConst.PROPERTY_SHARDING_KEY;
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
import static org.apache.rocketmq.common.message.MessageConst.PROPERTY_WAIT_STORE_MSG_OK;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.tenon.client.TenonException;
import dev.tenon.mq.internal.TracePropagation;
import dev.tenon.proto.internal.RocketMqBranch;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.common.MixAll;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageAccessor;
import org.apache.rocketmq.common.message.MessageClientIDSetter;
import org.apache.rocketmq.common.message.MessageDecoder;
import org.apache.rocketmq.common.message.MessageQueue;
import org.apache.rocketmq.remoting.protocol.ResponseCode;

/** Turns the caller's message into the form that a branch stores, and that form into what the broker is sent. */
final class RocketMqPayloads {
    static final int VERSION = 1;
    static final String XID_PROPERTY = "TENON_XID";
    static final TracePropagation TRACES = new TracePropagation("rocketmq-client");

    /**
     * Properties that a forwarded message may have from its first delivery. Also the one that skips the broker's flush,
     * since Tenon forgets a message once it is acknowledged.
     */
    private static final Set<String> LEFT_OUT = Set.of(
            PROPERTY_TRANSACTION_PREPARED,
            PROPERTY_PRODUCER_GROUP,
            PROPERTY_CHECK_IMMUNITY_TIME_IN_SECONDS,
            PROPERTY_TRANSACTION_CHECK_TIMES,
            PROPERTY_TRANSACTION_PREPARED_QUEUE_OFFSET,
            PROPERTY_TRANSACTION_ID,
            PROPERTY_POP_CK,
            PROPERTY_WAIT_STORE_MSG_OK);

    /** The broker acts on these as it stores a message, and a proxy checks them against the topic's type. */
    private static final Set<String> TYPE_PROPERTIES = Set.of(
            PROPERTY_DELAY_TIME_LEVEL,
            PROPERTY_TIMER_DELAY_SEC,
            PROPERTY_TIMER_DELAY_MS,
            PROPERTY_TIMER_DELIVER_MS,
            "__STARTDELIVERTIME",
            PROPERTY_SHARDING_KEY,
            PROPERTY_INNER_MULTI_DISPATCH,
            PROPERTY_LITE_TOPIC,
            PROPERTY_PRIORITY);

    /** Leaves room for what the broker adds. In a batch, it does not check that the sum fits its two-byte length. */
    private static final int MAX_PROPERTY_BYTES_IN_A_BATCH = 16 << 10;

    /** The broker refuses to cancel a timer that is due. */
    static final long SHORTEST_TIMER_PROBE_MILLIS = 10_000;

    private RocketMqPayloads() {}

    /** A copy with an id of its own: one inherited from an earlier send would make consumers drop it as a duplicate. */
    static RocketMqBranch copyOf(Message message, String topic, String xid) throws MQClientException {
        RocketMqBranch.Builder copy = RocketMqBranch.newBuilder()
                .setVersion(VERSION)
                .setTopic(topic)
                .setFlag(message.getFlag())
                .setBody(ByteString.copyFrom(message.getBody()));
        if (message.getProperties() != null) {
            message.getProperties().forEach((name, value) -> {
                if (value != null && !LEFT_OUT.contains(name)) {
                    copy.putProperties(name, value);
                }
            });
        }
        copy.putAllProperties(TRACES.currentFields());
        RocketMqBranch stored = copy.putProperties(
                        PROPERTY_UNIQ_CLIENT_MESSAGE_ID_KEYIDX, MessageClientIDSetter.createUniqID())
                .putProperties(XID_PROPERTY, xid)
                .build();
        checkPropertySize(stored);
        return stored;
    }

    static RocketMqBranch.Builder withQueue(RocketMqBranch.Builder message, MessageQueue queue) {
        return message.setTopic(queue.getTopic())
                .setBroker(queue.getBrokerName())
                .setQueueId(queue.getQueueId());
    }

    static String lane(MessageQueue queue) {
        return queue.getTopic() + "/" + queue.getBrokerName() + "/" + queue.getQueueId();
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

    static Message toMessage(RocketMqBranch stored) {
        Message message = new Message();
        message.setTopic(stored.getTopic());
        message.setFlag(stored.getFlag());
        message.setBody(stored.getBody().toByteArray());
        MessageAccessor.setProperties(message, new HashMap<>(stored.getPropertiesMap()));
        // The first release stored it.
        MessageAccessor.clearProperty(message, PROPERTY_WAIT_STORE_MSG_OK);
        return message;
    }

    /** The names of those of its properties that make it a special type of message, such as a delayed one. */
    static List<String> typeProperties(RocketMqBranch stored) {
        Map<String, String> properties = stored.getPropertiesMap();
        for (String name : properties.keySet()) {
            if (TYPE_PROPERTIES.contains(name)) {
                return TYPE_PROPERTIES.stream().filter(properties::containsKey).toList();
            }
        }
        return List.of();
    }

    /** Whether the broker treats it the same inside a batch as on its own. */
    static boolean isOrdinary(RocketMqBranch stored) {
        return typeProperties(stored).isEmpty()
                && !stored.getTopic().startsWith(MixAll.RETRY_GROUP_TOPIC_PREFIX)
                && stored.getSerializedSize() - stored.getBody().size() < MAX_PROPERTY_BYTES_IN_A_BATCH;
    }

    static Message toHalfMessage(RocketMqBranch stored, String producerGroup) throws MQClientException {
        Message half = toMessage(stored);
        Map<String, String> properties = half.getProperties();
        // The broker would act on them at once. A light queue would even show the message.
        properties.keySet().removeAll(TYPE_PROPERTIES);
        properties.put(PROPERTY_TRANSACTION_PREPARED, "true");
        properties.put(PROPERTY_PRODUCER_GROUP, producerGroup);
        timerDelayMillis(stored).ifPresent(delay -> addTimerProbe(half, delay));
        return half;
    }

    /** Makes it the cancellation of a timer, which the broker checks against its longest delay but never delivers. */
    static void addTimerProbe(Message half, long delayMillis) {
        Map<String, String> properties = half.getProperties();
        properties.put(PROPERTY_TIMER_DELAY_MS, Long.toString(Math.max(delayMillis, SHORTEST_TIMER_PROBE_MILLIS)));
        properties.put(PROPERTY_TIMER_DEL_UNIQKEY, MessageClientIDSetter.createUniqID());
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

    private static void checkPropertySize(RocketMqBranch stored) throws MQClientException {
        Map<String, String> properties = stored.getPropertiesMap();
        long chars = 0;
        for (Map.Entry<String, String> property : properties.entrySet()) {
            chars += property.getKey().length() + property.getValue().length() + 2;
        }
        // A char takes three bytes at most.
        if (3 * chars > Short.MAX_VALUE
                && MessageDecoder.messageProperties2String(properties).getBytes(UTF_8).length > Short.MAX_VALUE) {
            throw new MQClientException(
                    ResponseCode.MESSAGE_ILLEGAL, "The message's properties are above RocketMQ's limit of 32 KiB.");
        }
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
