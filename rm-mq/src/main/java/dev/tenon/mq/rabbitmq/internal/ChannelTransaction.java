package dev.tenon.mq.rabbitmq.internal;

import com.rabbitmq.client.Channel;
import dev.tenon.client.internal.PhaseOneOperation;
import java.io.IOException;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;

/** AMQP's own transaction on the application's channel. Its rollback withdraws the messages prepared in it. */
final class ChannelTransaction {
    private final LazyChannel stock;
    private final Queue<PhaseOneOperation> prepared = new ConcurrentLinkedQueue<>();
    private volatile boolean selected;
    private final AtomicBoolean brokerHasWork = new AtomicBoolean();

    ChannelTransaction(LazyChannel stock) {
        this.stock = stock;
    }

    void select() throws IOException {
        stock.apply(Channel::txSelect);
        selected = true;
    }

    void add(PhaseOneOperation send) {
        if (selected) {
            // Bounds the queue of a channel that is never committed.
            PhaseOneOperation oldest = prepared.peek();
            if (oldest != null && oldest.participant().hasEnded()) {
                prepared.removeIf(earlier -> earlier.participant().hasEnded());
            }
            prepared.add(send);
        }
    }

    /** A plain publish or an acknowledgement. */
    void addBrokerWork() {
        brokerHasWork.set(true);
    }

    void commit() throws IOException {
        try {
            if (mustEndOnBroker()) {
                stock.get().txCommit();
            }
            prepared.clear();
        } finally {
            withdrawPrepared();
        }
    }

    void rollBack() throws IOException {
        boolean needsBroker = mustEndOnBroker();
        withdrawPrepared();
        if (needsBroker) {
            stock.get().txRollback();
        }
    }

    void withdrawPrepared() {
        for (PhaseOneOperation send = prepared.poll(); send != null; send = prepared.poll()) {
            send.withdraw();
        }
    }

    /** A transaction of prepared messages alone ends without the broker, which may be down. */
    private boolean mustEndOnBroker() {
        return brokerHasWork.getAndSet(false) || !selected || (prepared.isEmpty() && stock.ifOpened() != null);
    }
}
