package dev.tenon.mq.rabbitmq.internal;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Connection;
import dev.tenon.mq.internal.KnownDestinations;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.Optional;

/** Checks at the send that an exchange exists, or for the default exchange, the queue. Thread-safe. */
final class DestinationCheck implements AutoCloseable {
    private static final class NotFoundException extends IOException {
        NotFoundException(String message) {
            super(message);
        }
    }

    private final ReopeningConnection connection;

    /** The largest frame of the broker that has the destination. */
    private final KnownDestinations<PublishRoute, Integer> known;

    DestinationCheck(String resource, ReopeningConnection connection) {
        this.connection = connection;
        known = new KnownDestinations<>(resource, this::lookUp, failure -> !(failure instanceof NotFoundException));
    }

    /** Returns the size of the broker's largest frame; zero for no limit. */
    int require(PublishRoute route) throws IOException {
        try {
            return known.get(destinationOf(route));
        } catch (NotFoundException e) {
            throw new IOException(e.getMessage(), e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("Interrupted while checking " + route.lane() + ".");
        } catch (Exception e) {
            throw new IOException(
                    "Cannot check " + route.lane() + ", which is not known from an earlier send: " + e, e);
        }
    }

    void forget(PublishRoute route) {
        known.forget(destinationOf(route));
    }

    boolean isBrokerInReach() {
        return connection.isOpen();
    }

    @Override
    public void close() {
        known.close();
        connection.close();
    }

    private static PublishRoute destinationOf(PublishRoute route) {
        return route.isToQueue() ? route : new PublishRoute(route.exchange(), "");
    }

    private Integer lookUp(PublishRoute destination) throws IOException, InterruptedException {
        Connection open = connection.get();
        try {
            Channel channel = open.openChannel().orElseThrow(() -> new IOException("No channel is free."));
            if (destination.isToQueue()) {
                channel.queueDeclarePassive(destination.routingKey());
            } else {
                channel.exchangeDeclarePassive(destination.exchange());
            }
            channel.abort();
        } catch (IOException e) {
            Optional<AMQP.Channel.Close> refusal = ChannelErrors.refusalIn(e);
            if (refusal.isEmpty()) {
                connection.drop(open);
                throw e;
            }
            // The other refusals are for another connection's exclusive queue, or for a user who may not look.
            if (refusal.get().getReplyCode() == AMQP.NOT_FOUND) {
                String text = refusal.get().getReplyText();
                // RabbitMQ gives the same code for a queue that exists, but whose node is down.
                throw text.startsWith("NOT_FOUND - no ") ? new NotFoundException(text) : new IOException(text);
            }
        }
        return open.getFrameMax();
    }
}
