package dev.tenon.mq.internal;

import java.util.List;

/** Publishes to a broker that takes each message at least once, under a stable id. Thread-safe. */
public interface MessagePublisher<M> extends MessageFormat<M> {
    /** See {@link dev.tenon.client.internal.ResourceManager#identity}. */
    String identity() throws Exception;

    /**
     * Names where the message goes, for operators: "queue 3 of topic orders on broker-a". Messages with one
     * destination are published together and are stuck together. All of a lane must have the same one.
     */
    String destination(M message);

    /**
     * Publishes as many of the first messages as suit one batch, and waits, bounded, for the broker's durable
     * acknowledgement. No message of a lane may arrive unless those before it have.
     *
     * @param messages at least one, all with one destination
     * @return how many of the first are acknowledged, at least one
     * @throws MessageRefusedException if the broker will never take this batch; its messages are then tried singly
     * @throws PartlyPublishedException if the messages went singly, and some failed
     * @throws Exception if it should be tried again later
     */
    int publish(List<M> messages) throws Exception;

    /** Clears away what the broker holds of a message that was rolled back. Nothing may depend on it. */
    default void cancel(M message) throws Exception {}
}
