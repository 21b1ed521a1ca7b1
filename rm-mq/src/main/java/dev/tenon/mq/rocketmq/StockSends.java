package dev.tenon.mq.rocketmq;

import java.util.ArrayList;
import java.util.List;
import org.apache.rocketmq.client.exception.MQBrokerException;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.MessageQueueSelector;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageQueue;
import org.apache.rocketmq.remoting.exception.RemotingException;
import org.jspecify.annotations.Nullable;

/** The producer's sends as the client has them: they join no transaction and wait for no earlier message. */
interface StockSends {
    SendResult send(Message message, MessageQueue queue, long timeoutMillis)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException;

    void send(Message message, MessageQueueSelector selector, @Nullable Object argument, long timeoutMillis)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException;

    /**
     * Runs the selector on the queues that a plain send would show it, and sends nothing. The client offers them only
     * to the selector of a send, and gives that send up if the selector picks no queue.
     */
    default MessageQueue select(
            Message message, MessageQueueSelector selector, @Nullable Object argument, long timeoutMillis)
            throws MQClientException, RemotingException, InterruptedException {
        List<@Nullable MessageQueue> picked = new ArrayList<>(1);
        MessageQueueSelector abstaining = (queues, shown, given) -> {
            picked.add(selector.select(queues, shown, given));
            return null;
        };
        try {
            send(message, abstaining, argument, timeoutMillis);
        } catch (MQClientException | MQBrokerException | RuntimeException givenUp) {
            MessageQueue queue = picked.isEmpty() ? null : picked.get(0);
            if (queue != null) {
                return queue;
            }
            throw givenUp instanceof MQClientException failure
                    ? failure
                    : new MQClientException("Cannot select a queue: " + givenUp, givenUp);
        }
        throw new IllegalStateException("The client made a send for which no queue was selected.");
    }

    /** The client's own list, which stands in for a topic that brokers would create. It then knows their addresses. */
    default List<MessageQueue> queuesOf(String topic, long timeoutMillis)
            throws MQClientException, RemotingException, InterruptedException {
        List<MessageQueue> found = new ArrayList<>();
        MessageQueueSelector noting = (queues, message, argument) -> {
            found.addAll(queues);
            return queues.get(0);
        };
        select(new Message(topic, new byte[1]), noting, null, timeoutMillis);
        return found;
    }
}
