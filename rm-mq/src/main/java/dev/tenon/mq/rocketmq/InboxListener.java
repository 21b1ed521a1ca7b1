package dev.tenon.mq.rocketmq;

import dev.tenon.mq.Inbox;
import java.sql.Connection;
import java.util.List;
import java.util.Objects;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.ConsumeOrderlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.consumer.listener.MessageListenerOrderly;
import org.apache.rocketmq.common.message.MessageClientIDSetter;
import org.apache.rocketmq.common.message.MessageConst;
import org.apache.rocketmq.common.message.MessageExt;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Listeners for a push consumer that handle each message once, through an {@link Inbox}. If the handler throws, its
 * writes are rolled back and RocketMQ delivers the message again.
 *
 * <pre>{@code
 * consumer.registerMessageListener(
 *         InboxListener.concurrently(inbox, "billing", (connection, message) -> credit(connection, message)));
 * }</pre>
 */
public final class InboxListener {
    private static final Logger LOG = LoggerFactory.getLogger(InboxListener.class);

    /** A consumer's writes for one message. */
    @FunctionalInterface
    public interface Handler {
        /** Writes through {@code connection}, and neither commits nor closes it. */
        void handle(Connection connection, MessageExt message) throws Exception;
    }

    private final Inbox inbox;
    private final String group;
    private final Handler handler;

    private InboxListener(Inbox inbox, String group, Handler handler) {
        this.inbox = Objects.requireNonNull(inbox, "inbox");
        this.group = Objects.requireNonNull(group, "group");
        this.handler = Objects.requireNonNull(handler, "handler");
    }

    /** A failed message comes again later, and others go on meanwhile. {@code group} is the consumer group. */
    public static MessageListenerConcurrently concurrently(Inbox inbox, String group, Handler handler) {
        InboxListener listener = new InboxListener(inbox, group, handler);
        return (messages, context) -> {
            int handled = listener.handleUntilFailure(messages);
            context.setAckIndex(handled - 1);
            return handled == 0 ? ConsumeConcurrentlyStatus.RECONSUME_LATER : ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
        };
    }

    /** A failed message holds back its queue until it succeeds. {@code group} is the consumer group. */
    public static MessageListenerOrderly orderly(Inbox inbox, String group, Handler handler) {
        InboxListener listener = new InboxListener(inbox, group, handler);
        return (messages, context) -> listener.handleUntilFailure(messages) == messages.size()
                ? ConsumeOrderlyStatus.SUCCESS
                : ConsumeOrderlyStatus.SUSPEND_CURRENT_QUEUE_A_MOMENT;
    }

    private int handleUntilFailure(List<MessageExt> messages) {
        int handled = 0;
        for (MessageExt message : messages) {
            try {
                inbox.once(group, stableId(message), connection -> handler.handle(connection, message));
                handled++;
            } catch (Exception e) {
                if (e instanceof InterruptedException) {
                    Thread.currentThread().interrupt();
                }
                LOG.warn(
                        "Group {} failed on the message at offset {} of queue {} of {}. It will come again.",
                        group,
                        message.getQueueOffset(),
                        message.getQueueId(),
                        message.getTopic(),
                        e);
                break;
            }
        }
        return handled;
    }

    /** The producer's id, which every copy keeps. Without one, the place where the broker first stored the message. */
    private static String stableId(MessageExt message) {
        String id = MessageClientIDSetter.getUniqID(message);
        if (id == null) {
            id = message.getProperty(MessageConst.PROPERTY_ORIGIN_MESSAGE_ID);
        }
        return id == null ? message.getMsgId() : id;
    }
}
