package dev.tenon.mq.rocketmq;

import java.util.List;
import org.apache.rocketmq.client.exception.MQBrokerException;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.common.MixAll;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageAccessor;
import org.apache.rocketmq.common.message.MessageConst;
import org.apache.rocketmq.common.message.MessageQueue;
import org.apache.rocketmq.remoting.exception.RemotingException;

/** Tests a broker by sending it messages that no consumer can ever get, since the client has no call for that. */
record ProbeMessages(StockSends stock) {
    /** No producer joins it, so nothing commits its half messages. */
    private static final String GROUP = "TENON_PROBE";

    /** More than the two-byte length of a stored message's properties can hold. */
    private static final String UNSTORABLE = "x".repeat(Short.MAX_VALUE + 1);

    /**
     * Returns if the broker is up and would take such a message for the topic. The probe names a queue that does not
     * exist, which the broker checks after the sender's rights, the topic and its type.
     *
     * @param typeProperties from {@link RocketMqPayloads#typeProperties}
     */
    void requireAccepted(MessageQueue queue, List<String> typeProperties, long timeoutMillis)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        // The client finds a static topic's broker by the queue's number.
        if (queue.getBrokerName().startsWith(MixAll.LOGICAL_QUEUE_MOCK_BROKER_PREFIX)) {
            return;
        }
        Message probe = new Message(queue.getTopic(), new byte[1]);
        typeProperties.forEach(name -> MessageAccessor.putProperty(probe, name, "1"));
        MessageAccessor.putProperty(probe, GROUP, UNSTORABLE);
        try {
            stock.send(
                    probe, new MessageQueue(queue.getTopic(), queue.getBrokerName(), Integer.MAX_VALUE), timeoutMillis);
        } catch (MQBrokerException refusal) {
            BrokerRefusal answer = BrokerRefusal.of(refusal);
            if (answer != BrokerRefusal.NO_SUCH_QUEUE && answer != BrokerRefusal.ILLEGAL_MESSAGE) {
                throw refusal;
            }
        }
    }

    /** How a write fares with the broker's flush and replicas. A proxy may refuse to pass it on. */
    SendStatus write(MessageQueue queue, long timeoutMillis)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        return stock.send(half(queue), queue, timeoutMillis).getSendStatus();
    }

    /** Throws only if the broker answers that the timer is too long. */
    void checkTimer(MessageQueue queue, long delayMillis, long timeoutMillis)
            throws MQBrokerException, InterruptedException {
        Message probe = half(queue);
        RocketMqPayloads.addTimerProbe(probe, delayMillis);
        try {
            stock.send(probe, queue, timeoutMillis);
        } catch (MQBrokerException refusal) {
            if (BrokerRefusal.of(refusal) == BrokerRefusal.ILLEGAL_MESSAGE) {
                throw refusal;
            }
        } catch (MQClientException | RemotingException unanswered) {
            // If the timer is too long after all, the message parks.
        }
    }

    private static Message half(MessageQueue queue) {
        Message half = new Message(queue.getTopic(), new byte[1]);
        MessageAccessor.putProperty(half, MessageConst.PROPERTY_TRANSACTION_PREPARED, "true");
        MessageAccessor.putProperty(half, MessageConst.PROPERTY_PRODUCER_GROUP, GROUP);
        // So the broker drops it at the first check-back.
        MessageAccessor.putProperty(
                half, MessageConst.PROPERTY_TRANSACTION_CHECK_TIMES, Integer.toString(Short.MAX_VALUE));
        return half;
    }
}
