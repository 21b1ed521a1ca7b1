package dev.tenon.mq.internal;

import dev.tenon.client.internal.PhaseTwoWork;

/** Phase two of a {@link MessageResource}. */
public interface MessageConfirmer extends AutoCloseable {
    /** See {@link dev.tenon.client.internal.ResourceManager#identity}. */
    String identity() throws Exception;

    /** Whether it publishes exactly once, and so needs its work in {@link PhaseTwoWork#batch numbered batches}. */
    boolean isSequenced();

    /** Publishes committed messages, and marks each item as done, parked or delayed. */
    void confirm(PhaseTwoWork work) throws Exception;

    /** Clears away what the broker holds of a message that was rolled back. */
    default void cancel(PhaseTwoWork.Item item) throws Exception {}

    @Override
    void close();
}
