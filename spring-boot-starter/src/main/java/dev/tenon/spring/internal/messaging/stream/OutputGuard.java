package dev.tenon.spring.internal.messaging.stream;

import dev.tenon.spring.internal.messaging.SendRefusal;
import org.jspecify.annotations.Nullable;
import org.springframework.integration.channel.DirectChannel;
import org.springframework.messaging.Message;
import org.springframework.messaging.MessageChannel;
import org.springframework.messaging.support.ChannelInterceptor;
import org.springframework.messaging.support.InterceptableChannel;
import org.springframework.util.CollectionUtils;

/** Refuses sends to a Spring Cloud Stream output in a global transaction, until its binding is known to take part. */
final class OutputGuard implements ChannelInterceptor {
    private final SendRefusal refusal;
    private volatile @Nullable String obstacle =
            "Either it is not bound yet, or its binder is not one that Tenon covers: Kafka, RocketMQ or RabbitMQ.";

    OutputGuard(SendRefusal refusal) {
        this.refusal = refusal;
    }

    static @Nullable OutputGuard of(InterceptableChannel channel) {
        return CollectionUtils.findValueOfType(channel.getInterceptors(), OutputGuard.class);
    }

    void allow() {
        obstacle = null;
    }

    /** The reason is whole sentences. */
    void refuse(String reason) {
        obstacle = reason;
    }

    @Override
    public Message<?> preSend(Message<?> message, MessageChannel channel) {
        String reason = channel instanceof DirectChannel
                ? obstacle
                : "Its channel hands messages to another thread, as it does after StreamBridge.setAsync(true).";
        if (reason != null) {
            refusal.raiseInGlobalTransaction("The Stream output " + channel + " cannot take part. " + reason);
        }
        return message;
    }
}
