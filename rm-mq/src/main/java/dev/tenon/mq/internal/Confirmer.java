package dev.tenon.mq.internal;

import dev.tenon.client.internal.Work;

/** Phase two of a {@link MessageResource}. */
public interface Confirmer extends AutoCloseable {
    /** See {@link dev.tenon.client.internal.ResourceManager#identity}. */
    String identity() throws Exception;

    /** Whether it publishes exactly once, and so needs its work in {@link Work#batch numbered batches}. */
    boolean isSequenced();

    /** Publishes committed messages, and marks each item as done, parked or delayed. */
    void confirm(Work work) throws Exception;

    /** Clears away what the broker holds of a message that was rolled back. */
    default void cancel(Work.Item item) throws Exception {}

    @Override
    void close();
}
