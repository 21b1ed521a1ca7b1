package dev.tenon.mq.rabbitmq.internal;

import com.google.protobuf.ByteString;
import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.impl.ContentHeaderPropertyWriter;
import dev.tenon.client.TenonException;
import dev.tenon.mq.internal.TracePropagation;
import dev.tenon.proto.internal.RabbitMqBranch;
import dev.tenon.proto.internal.RabbitMqFormat;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;

/** A message as the coordinator keeps it. Its properties stay in AMQP's own encoding, which has every header type. */
record StoredRabbitMessage(PublishRoute route, ByteString encodedProperties, ByteString body) {
    private static final int VERSION = 1;
    private static final int PERSISTENT = 2;
    private static final TracePropagation TRACES = new TracePropagation("rabbitmq");

    /** The weight and the body's size, which come before the properties in a content header. */
    private static final ByteString HEADER_START = ByteString.copyFrom(new byte[Short.BYTES + Long.BYTES]);

    /** Gives it an id if it has none, and makes it persistent: otherwise a confirm would promise nothing. */
    static StoredRabbitMessage of(PublishCall call) {
        BasicProperties given = call.properties();
        BasicProperties.Builder properties = given.builder().deliveryMode(PERSISTENT);
        if (given.getMessageId() == null || given.getMessageId().isEmpty()) {
            properties.messageId(UUID.randomUUID().toString());
        }
        if (TRACES.isActive()) {
            Map<String, Object> headers = new HashMap<>(given.getHeaders() == null ? Map.of() : given.getHeaders());
            headers.putAll(TRACES.currentFields());
            properties.headers(headers);
        }
        try {
            ByteString.Output encoded = ByteString.newOutput();
            properties.build().writePropertiesTo(new ContentHeaderPropertyWriter(new DataOutputStream(encoded)));
            StoredRabbitMessage message =
                    new StoredRabbitMessage(call.route(), encoded.toByteString(), call.copyOfBody());
            // The client writes some headers that it will not read, such as deeply nested ones.
            BasicProperties unused = message.properties();
            return message;
        } catch (IOException e) {
            throw new IllegalArgumentException("The message's properties cannot be stored: " + e.getMessage(), e);
        }
    }

    static StoredRabbitMessage fromPayload(ByteString payload) throws IOException {
        int version = RabbitMqFormat.parseFrom(payload).getFormatVersion();
        if (version != VERSION) {
            throw new TenonException("A RabbitMQ message has format " + Integer.toUnsignedString(version)
                    + ", and this release of Tenon reads " + VERSION
                    + ". It waits for an instance that has been upgraded.");
        }
        RabbitMqBranch branch = RabbitMqBranch.parseFrom(payload);
        return new StoredRabbitMessage(
                new PublishRoute(branch.getExchange(), branch.getRoutingKey()),
                branch.getProperties(),
                branch.getBody());
    }

    /** Puts this thread in the trace of the message's send, until the result is run. */
    static Runnable enterTrace(BasicProperties properties) {
        Map<String, String> fields = new HashMap<>();
        if (TRACES.isActive() && properties.getHeaders() != null) {
            properties.getHeaders().forEach((name, value) -> fields.put(name, String.valueOf(value)));
        }
        return TRACES.enter(fields);
    }

    ByteString toPayload() {
        return RabbitMqBranch.newBuilder()
                .setFormatVersion(VERSION)
                .setExchange(route.exchange())
                .setRoutingKey(route.routingKey())
                .setProperties(encodedProperties)
                .setBody(body)
                .build()
                .toByteString();
    }

    BasicProperties properties() throws IOException {
        // One array, because the client compares lengths with what the stream says is available.
        byte[] header = HEADER_START.concat(encodedProperties).toByteArray();
        return new BasicProperties(new DataInputStream(new ByteArrayInputStream(header)));
    }
}
