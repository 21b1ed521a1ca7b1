package dev.tenon.mq.rabbitmq.internal;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Return;
import com.rabbitmq.client.ShutdownSignalException;
import dev.tenon.mq.internal.MessageRefusedException;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A channel with one message in flight, so that a return, a nack or an error can only be about that one. */
final class SingleFlightChannel {
    private final Channel channel;
    private volatile CompletableFuture<Boolean> answer = new CompletableFuture<>();
    private volatile @Nullable String returned;
    private volatile boolean discarded;

    SingleFlightChannel(Channel channel) throws IOException {
        this.channel = channel;
        channel.addReturnListener((Return message) -> returned = message.getReplyText());
        channel.addConfirmListener((number, multiple) -> acknowledged(), (number, multiple) -> rejected());
        channel.addShutdownListener(this::closed);
        channel.confirmSelect();
    }

    /**
     * May block while the broker does not read.
     *
     * @param answer completes once the message is safe, or else with the reason why not
     */
    void publish(PublishRoute route, AMQP.BasicProperties properties, byte[] body, CompletableFuture<Boolean> answer) {
        returned = null;
        this.answer = answer;
        try {
            channel.basicPublish(route.exchange(), route.routingKey(), true, properties, body);
        } catch (IOException | RuntimeException e) {
            // From here on, the client and the broker may count differently.
            discarded = true;
            boolean unfit = e instanceof IllegalArgumentException;
            answer.completeExceptionally(unfit ? new MessageRefusedException(String.valueOf(e.getMessage())) : e);
        }
    }

    boolean isOpen() {
        return channel.isOpen();
    }

    boolean isUsable() {
        return !discarded && isOpen();
    }

    /** May block while the broker does not answer. */
    void abort() {
        try {
            channel.abort();
        } catch (IOException | ShutdownSignalException alreadyLost) {
            // The broker has dropped it too.
        }
    }

    /** A return comes before its message's confirm. */
    private void acknowledged() {
        String reason = returned;
        if (reason == null) {
            answer.complete(true);
        } else {
            answer.completeExceptionally(
                    new MessageRefusedException("RabbitMQ has no queue for the message (" + reason + ")."));
        }
    }

    private void rejected() {
        answer.completeExceptionally(
                new IOException("RabbitMQ rejected the message (nack). A queue is full or unavailable."));
    }

    private void closed(ShutdownSignalException signal) {
        answer.completeExceptionally(ChannelErrors.refusalIn(signal)
                .<Exception>map(close -> new MessageRefusedException(close.getReplyText()))
                .orElseGet(() -> new IOException("The connection to RabbitMQ was lost: " + signal.getMessage())));
    }
}
