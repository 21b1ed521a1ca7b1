package dev.tenon.mq.rabbitmq.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tenon.proto.internal.Formats;

/** Where a message is published. */
record PublishRoute(String exchange, String routingKey) {
    private static final int MAX_NAME_BYTES = 255;

    /** The default exchange routes to the queue that the routing key names. */
    boolean isToQueue() {
        return exchange.isEmpty();
    }

    /** Routes whose names are too long to tell apart share a lane, which costs only speed. */
    String lane() {
        return Formats.clip(
                isToQueue()
                        ? "queue '" + routingKey + "'"
                        : "routing key '" + routingKey + "' of exchange '" + exchange + "'",
                Formats.MAX_NAME_CHARS);
    }

    /** Reads an operator's target: {@code exchange}, {@code exchange/key} or {@code /queue}. */
    PublishRoute redirectedTo(String target) {
        int slash = target.indexOf('/');
        return slash < 0
                ? new PublishRoute(target, routingKey)
                : new PublishRoute(target.substring(0, slash), target.substring(slash + 1));
    }

    void checkLengths() {
        if (exchange.getBytes(UTF_8).length > MAX_NAME_BYTES || routingKey.getBytes(UTF_8).length > MAX_NAME_BYTES) {
            throw new IllegalArgumentException(
                    "An exchange's name and a routing key may each have at most " + MAX_NAME_BYTES + " bytes.");
        }
    }
}
