package dev.tenon.mq.rocketmqgrpc;

import org.apache.rocketmq.client.apis.message.MessageId;
import org.apache.rocketmq.client.apis.producer.SendReceipt;

/** The receipt for a message that waits for its transaction. It has the id that consumers will see. */
record PreparedReceipt(MessageId id, boolean delayed) implements SendReceipt {
    @Override
    public MessageId getMessageId() {
        return id;
    }

    /** The stock receipt has an empty one for a message with no delay. */
    @Override
    public String getRecallHandle() {
        if (delayed) {
            throw new IllegalStateException("A message sent in a global transaction has no recall handle, because the"
                    + " broker makes that at delivery. Send a message that may be recalled outside the transaction.");
        }
        return "";
    }
}
