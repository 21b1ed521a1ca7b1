package dev.tenon.mq.rabbitmq.internal;

import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.ConnectionFactory;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/** Refuses, at the send, what RabbitMQ would refuse after the commit, and what cannot wait for the commit. */
final class PublishRules {
    private static final String DIRECT_REPLY_TO = "amq.rabbitmq.reply-to";
    private static final Pattern MILLISECONDS = Pattern.compile("\\+?[0-9]{1,18}");
    private static final long MAX_EXPIRATION_MILLIS = 315_360_000_000L;

    /** The frame's own eight bytes, then the class, the weight and the body's size. */
    private static final int HEADER_FRAME_OVERHEAD = 20;

    private final ConnectionFactory factory;
    private final Predicate<StackWalker.StackFrame> awaitsReply;

    PublishRules(ConnectionFactory factory, Predicate<StackWalker.StackFrame> awaitsReply) {
        this.factory = factory;
        this.awaitsReply = awaitsReply.or(frame -> frame.getClassName().equals("com.rabbitmq.client.RpcClient"));
    }

    void check(PublishCall call) {
        PublishRoute route = call.route();
        route.checkLengths();
        BasicProperties properties = call.properties();
        if (call.isImmediate()) {
            throw new IllegalArgumentException("RabbitMQ does not support the flag 'immediate'.");
        }
        checkRequestAndReply(route, properties);
        String userId = properties.getUserId();
        if (userId != null && !userId.equals(factory.getUsername())) {
            throw new IllegalArgumentException("In a global transaction, the property user-id must be absent or '"
                    + factory.getUsername() + "', the connection's user. Put another name in a header.");
        }
        String expiration = properties.getExpiration();
        if (expiration != null
                && !(MILLISECONDS.matcher(expiration).matches()
                        && Long.parseLong(expiration) <= MAX_EXPIRATION_MILLIS)) {
            throw new IllegalArgumentException(
                    "The property expiration must be a number of milliseconds, up to ten years.");
        }
        checkHeaders(Objects.requireNonNullElse(properties.getHeaders(), Map.of()));
    }

    /** @param frameMax zero for no limit */
    static void checkHeaderSize(StoredRabbitMessage message, int frameMax) {
        int size = message.encodedProperties().size() + HEADER_FRAME_OVERHEAD;
        if (frameMax > 0 && size > frameMax) {
            throw new IllegalArgumentException("The properties and headers take " + size
                    + " bytes, and must fit in one frame of " + frameMax + ".");
        }
    }

    private void checkRequestAndReply(PublishRoute route, BasicProperties properties) {
        String replyTo = properties.getReplyTo();
        // Only the call stack shows whether the sender waits for a reply, or merely names a reply queue.
        if (replyTo != null
                && (replyTo.equals(DIRECT_REPLY_TO)
                        || StackWalker.getInstance().walk(frames -> frames.anyMatch(awaitsReply)))) {
            throw new UnsupportedOperationException("A request that waits for its reply cannot be part of a global"
                    + " transaction, because it would be published only after the commit. Make it with propagation"
                    + " NOT_SUPPORTED, or send a plain message that names a reply queue.");
        }
        if (route.isToQueue() && route.routingKey().startsWith(DIRECT_REPLY_TO)) {
            throw new UnsupportedOperationException("A direct reply cannot be part of a global transaction, because"
                    + " RabbitMQ does not tell whether it arrived. Reply after the commit.");
        }
    }

    private static void checkHeaders(Map<String, Object> headers) {
        for (String name : List.of("CC", "BCC")) {
            Object keys = headers.get(name);
            if (headers.containsKey(name) && !(keys instanceof List<?> || keys instanceof Object[])) {
                throw new IllegalArgumentException("The header " + name + " must be a list of routing keys.");
            }
        }
        // The plugin makes the delay negative in a message that it has delivered.
        String delay = Objects.toString(headers.get("x-delay"), "0");
        if (!delay.startsWith("-") && !delay.equals("0")) {
            throw new UnsupportedOperationException("A message with the header x-delay cannot be part of a global"
                    + " transaction, because the delayed-message exchange reports every such message as unroutable."
                    + " Delay it in a queue with a time to live and a dead-letter exchange.");
        }
    }
}
