package dev.tenon.mq.rocketmqgrpc;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.tenon.client.TenonException;
import dev.tenon.proto.internal.RocketMqGrpcBranch;
import dev.tenon.proto.internal.RocketMqGrpcBranchOrBuilder;
import java.util.Set;
import org.apache.rocketmq.client.apis.ClientException;
import org.apache.rocketmq.client.apis.message.Message;
import org.apache.rocketmq.client.apis.message.MessageBuilder;

/** Turns the caller's message into the form that a branch stores, and back. */
final class GrpcPayloads {
    private static final int VERSION = 1;
    private static final String XID_PROPERTY = "TENON_XID";
    private static final Set<String> STORED_TYPES = Set.of("NORMAL", "FIFO", "DELAY");

    private GrpcPayloads() {}

    static RocketMqGrpcBranch.Builder copyOf(Message message, GrpcClientInternals.CheckedMessage checked, String xid)
            throws ClientException {
        if (!STORED_TYPES.contains(checked.type())) {
            throw new ClientException("A global transaction takes normal, FIFO and delayed messages, but this one has"
                    + " type " + checked.type() + ". Send it before or after the transaction.");
        }
        RocketMqGrpcBranch.Builder copy = RocketMqGrpcBranch.newBuilder()
                .setVersion(VERSION)
                .setTopic(message.getTopic())
                .setMessageId(checked.id().toString())
                .setBody(ByteString.copyFrom(message.getBody()))
                .addAllKeys(message.getKeys())
                .putAllProperties(message.getProperties())
                .putProperties(XID_PROPERTY, xid);
        message.getTag().ifPresent(copy::setTag);
        message.getDeliveryTimestamp().ifPresent(copy::setDeliveryTimestamp);
        message.getMessageGroup().ifPresent(copy::setMessageGroup);
        return copy;
    }

    static RocketMqGrpcBranch parse(ByteString payload) throws InvalidProtocolBufferException {
        RocketMqGrpcBranch stored = RocketMqGrpcBranch.parseFrom(payload);
        if (stored.getVersion() > VERSION) {
            throw new TenonException("This message needs a newer Tenon, which reads format " + stored.getVersion()
                    + ". It waits for an instance that has been upgraded.");
        }
        return stored;
    }

    /** @throws IllegalArgumentException if the client rejects a part of it */
    static Message restore(RocketMqGrpcBranchOrBuilder stored) {
        MessageBuilder message = GrpcClientInternals.newMessage()
                .setTopic(stored.getTopic())
                .setBody(stored.getBody().toByteArray())
                .setKeys(stored.getKeysList().toArray(String[]::new));
        stored.getPropertiesMap().forEach(message::addProperty);
        if (!stored.getTag().isEmpty()) {
            message.setTag(stored.getTag());
        }
        if (stored.hasMessageGroup()) {
            message.setMessageGroup(stored.getMessageGroup());
        }
        if (stored.hasDeliveryTimestamp()) {
            message.setDeliveryTimestamp(stored.getDeliveryTimestamp());
        }
        return message.build();
    }

    /** As RocketMQ names the types of topics. */
    static String type(RocketMqGrpcBranch stored) {
        return switch (stored.getTypeCase()) {
            case MESSAGE_GROUP -> "FIFO";
            case DELIVERY_TIMESTAMP -> "DELAY";
            case TYPE_NOT_SET -> "NORMAL";
        };
    }

    static String lane(RocketMqGrpcBranchOrBuilder stored) {
        return stored.hasMessageGroup() ? lane(stored.getTopic(), stored.getMessageGroup()) : "";
    }

    static String lane(String topic, String group) {
        return "message group " + group + " of topic " + topic;
    }
}
