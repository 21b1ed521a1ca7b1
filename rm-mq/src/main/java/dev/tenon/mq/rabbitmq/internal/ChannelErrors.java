package dev.tenon.mq.rabbitmq.internal;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.ShutdownSignalException;
import java.util.Optional;

/** RabbitMQ refuses a request by closing its channel. */
final class ChannelErrors {
    private ChannelErrors() {}

    /** Empty for any other failure, such as a lost connection. */
    static Optional<AMQP.Channel.Close> refusalIn(Throwable failure) {
        for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
            if (cause instanceof ShutdownSignalException signal
                    && !signal.isInitiatedByApplication()
                    && signal.getReason() instanceof AMQP.Channel.Close close) {
                return Optional.of(close);
            }
        }
        return Optional.empty();
    }
}
