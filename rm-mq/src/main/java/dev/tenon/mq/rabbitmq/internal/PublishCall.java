package dev.tenon.mq.rabbitmq.internal;

import com.google.protobuf.ByteString;
import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.MessageProperties;
import com.rabbitmq.client.WriteListener;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** The arguments of any form of {@code basicPublish}. Which forms there are depends on the client's version. */
final class PublishCall {
    private static final int IMMEDIATE = 3;
    private static final int ARGUMENTS_WITH_WRITE_LISTENER = 7;

    private final @Nullable Object[] arguments;

    PublishCall(@Nullable Object[] arguments) {
        this.arguments = arguments;
    }

    PublishRoute route() {
        if (arguments[0] instanceof String exchange && arguments[1] instanceof String routingKey) {
            return new PublishRoute(exchange, routingKey);
        }
        throw new IllegalStateException("Invalid configuration: 'exchange' and 'routingKey' must be non-null.");
    }

    boolean isImmediate() {
        return Boolean.TRUE.equals(arguments[IMMEDIATE]);
    }

    BasicProperties properties() {
        for (Object argument : arguments) {
            if (argument instanceof BasicProperties properties) {
                return properties;
            }
        }
        return MessageProperties.MINIMAL_BASIC;
    }

    ByteString copyOfBody() {
        for (Object argument : arguments) {
            if (argument instanceof byte[] bytes) {
                return ByteString.copyFrom(bytes);
            }
            if (argument instanceof ByteBuffer buffer) {
                return ByteString.copyFrom(buffer.duplicate());
            }
        }
        return ByteString.EMPTY;
    }

    /** Tells a caller who has asked that its buffer is free again. Older clients have no such listener. */
    void releaseBody(@Nullable Throwable failure) {
        if (arguments.length == ARGUMENTS_WITH_WRITE_LISTENER
                && arguments[arguments.length - 1] instanceof WriteListener listener) {
            listener.done(failure == null, failure);
        }
    }
}
