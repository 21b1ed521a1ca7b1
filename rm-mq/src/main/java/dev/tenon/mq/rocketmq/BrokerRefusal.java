package dev.tenon.mq.rocketmq;

import org.apache.rocketmq.client.exception.MQBrokerException;
import org.apache.rocketmq.remoting.protocol.ResponseCode;

/** What a refusal by a broker or a proxy means. Several share a code, so some are told apart by their text. */
enum BrokerRefusal {
    NO_SUCH_TOPIC,
    NO_SUCH_QUEUE,
    ILLEGAL_MESSAGE,

    /** A proxy lets each topic take one type of message, unless the topic's type is {@code MIXED}. */
    WRONG_TOPIC_TYPE,

    /** A proxy says this of a missing topic, and also of one whose brokers it cannot reach. */
    UNKNOWN_TOPIC_TYPE,

    /** The client lacks a right, or is too old for the proxy. */
    CLIENT_DENIED,

    UNAVAILABLE;

    static BrokerRefusal of(MQBrokerException refusal) {
        String text = String.valueOf(refusal.getErrorMessage());
        if (text.startsWith("request queueId")) {
            return NO_SUCH_QUEUE;
        }
        if (text.startsWith("TopicMessageType validate failed")) {
            return text.contains("expected type is UNSPECIFIED") ? UNKNOWN_TOPIC_TYPE : WRONG_TOPIC_TYPE;
        }
        return switch (refusal.getResponseCode()) {
            // A proxy may pass on the name server's code, which also stands for a topic whose brokers are down.
            case ResponseCode.TOPIC_NOT_EXIST -> text.startsWith("topic[") ? NO_SUCH_TOPIC : UNAVAILABLE;
            case ResponseCode.MESSAGE_ILLEGAL, ResponseCode.INVALID_PARAMETER -> ILLEGAL_MESSAGE;
            case ResponseCode.NO_PERMISSION, ResponseCode.VERSION_NOT_SUPPORTED -> CLIENT_DENIED;
            default -> text.contains("AclException") ? CLIENT_DENIED : UNAVAILABLE;
        };
    }
}
