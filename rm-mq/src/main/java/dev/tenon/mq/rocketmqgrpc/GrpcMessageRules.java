package dev.tenon.mq.rocketmqgrpc;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tenon.proto.internal.RocketMqGrpcBranchOrBuilder;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.apache.rocketmq.client.apis.ClientException;

/** What the proxy demands of a message and the client leaves to it. The limits are the proxy's defaults. */
final class GrpcMessageRules {
    private static final int MAX_PROPERTIES = 128;
    private static final int MAX_PROPERTY_BYTES = 16 * 1024;
    private static final int MAX_GROUP_BYTES = 63;

    /** The earliest time that the protocol can carry. */
    private static final Instant YEAR_ONE = Instant.parse("0001-01-01T00:00:00Z");

    /** RocketMQ's own, and last the one that would change the message's type. */
    private static final Set<String> RESERVED_PROPERTIES = Set.of("""
            1ST_POP_TIME ARRIVE_TIME BORN_TIMESTAMP BUYER_ID CLUSTER CONSUME_START_TIME CORRECTION_FLAG CORRELATION_ID
            DELAY DLQ_ORIGIN_MESSAGE_ID DLQ_ORIGIN_TOPIC DUP_INFO EXTEND_UNIQ_INFO INNER_MULTI_QUEUE_OFFSET INSTANCE_ID
            KEYS MAX_OFFSET MAX_RECONSUME_TIMES MIN_OFFSET MQ2_FLAG MSG_REGION MSG_TYPE ORIGIN_GROUP ORIGIN_MESSAGE_ID
            PGROUP POP_CK POP_CK_OFFSET PUSH_REPLY_TIME REAL_QID REAL_TOPIC RECONSUME_TIME REPLY_TO_CLIENT RETRY_TOPIC
            TAGS TIMER_DELAY_LEVEL TIMER_DELAY_MS TIMER_DELAY_SEC TIMER_DELIVER_MS TIMER_DEL_UNIQKEY TIMER_DEQUEUE_MS
            TIMER_ENQUEUE_MS TIMER_OUT_MS TIMER_ROLL_TIMES TRACE_ON TRANSFER_FLAG TRAN_MSG TRAN_PREPARED_QUEUE_OFFSET
            TTL UNIQ_KEY WAIT _SYS_MSG_PRIORITY_ __BORNHOST __CRC32# __LITE_TOPIC __SHARDINGKEY""".split("\\s"));

    private GrpcMessageRules() {}

    static void check(RocketMqGrpcBranchOrBuilder message, Duration maxDelay) throws ClientException {
        // A Message need not come from the client's builder, which phase two will put it through.
        GrpcPayloads.restore(message);
        checkTexts(message);
        if (message.hasDeliveryTimestamp()) {
            Instant delivery = Instant.ofEpochMilli(message.getDeliveryTimestamp());
            require(delivery.isAfter(YEAR_ONE), "its delivery timestamp is before the year 1.");
            require(
                    Duration.between(Instant.now(), delivery).compareTo(maxDelay) <= 0,
                    "its delivery timestamp is more than " + maxDelay + " ahead. If the proxy and the brokers allow"
                            + " more, give Tenon's producer that longest delay.");
        }
    }

    private static void checkTexts(RocketMqGrpcBranchOrBuilder message) throws ClientException {
        require(
                message.getPropertiesCount() <= MAX_PROPERTIES,
                "it has more than " + MAX_PROPERTIES + " properties, counting Tenon's own.");
        List<String> texts = new ArrayList<>(message.getKeysList());
        texts.add(message.getTag());
        for (var property : message.getPropertiesMap().entrySet()) {
            if (RESERVED_PROPERTIES.contains(property.getKey())) {
                throw refusal("RocketMQ keeps the property name " + property.getKey() + " for itself.");
            }
            texts.add(property.getKey());
            texts.add(property.getValue());
        }
        require(
                texts.stream().mapToLong(text -> text.getBytes(UTF_8).length).sum() <= MAX_PROPERTY_BYTES,
                "its tag, keys and properties, counting Tenon's own, exceed " + MAX_PROPERTY_BYTES + " bytes.");
        require(
                message.getMessageGroupBytes().size() <= MAX_GROUP_BYTES,
                "its message group exceeds " + MAX_GROUP_BYTES + " bytes.");
        texts.add(message.getMessageGroup());
        require(
                texts.stream().flatMapToInt(String::chars).noneMatch(Character::isISOControl),
                "its tag, group, keys or properties contain a control character.");
    }

    private static void require(boolean met, String otherwise) throws ClientException {
        if (!met) {
            throw refusal(otherwise);
        }
    }

    private static ClientException refusal(String reason) {
        return new ClientException("RocketMQ's proxy would refuse this message after the commit: " + reason);
    }
}
