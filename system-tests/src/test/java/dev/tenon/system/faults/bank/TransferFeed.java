package dev.tenon.system.faults.bank;

/** A way in which a transfer is announced. Each is a resource of its own. */
public enum TransferFeed {
    ROCKETMQ,
    /** RocketMQ, with each message prepared on the broker. */
    HALF_MESSAGES,
    RABBITMQ,
    KAFKA;

    public boolean isExactlyOnce() {
        return this == KAFKA;
    }

    /** On the others, every message goes by its account's key. */
    boolean takesUnorderedMessages() {
        return this == ROCKETMQ || this == HALF_MESSAGES;
    }
}
