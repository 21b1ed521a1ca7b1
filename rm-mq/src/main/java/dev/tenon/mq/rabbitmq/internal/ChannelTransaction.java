package dev.tenon.mq.rabbitmq.internal;

import com.rabbitmq.client.Channel;
import dev.tenon.client.internal.Attempt;
import java.io.IOException;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** AMQP's own transaction on the application's channel. Its rollback withdraws the messages prepared in it. */
final class ChannelTransaction {
    private final StockChannel stock;
    private final Queue<Attempt> prepared = new ConcurrentLinkedQueue<>();
    private volatile boolean selected;
    private volatile boolean brokerHasWork;

    ChannelTransaction(StockChannel stock) {
        this.stock = stock;
    }

    void select() throws IOException {
        stock.apply(Channel::txSelect);
        selected = true;
    }

    void add(Attempt send) {
        if (selected) {
            // Bounds the queue of a channel that is never committed.
            Attempt oldest = prepared.peek();
            if (oldest != null && oldest.participant().hasEnded()) {
                prepared.removeIf(earlier -> earlier.participant().hasEnded());
            }
            prepared.add(send);
        }
    }

    /** A plain publish or an acknowledgement. */
    void addBrokerWork() {
        brokerHasWork = true;
    }

    void commit() throws IOException {
        try {
            if (needsBroker()) {
                stock.get().txCommit();
            }
            prepared.clear();
        } finally {
            brokerHasWork = false;
            withdrawPrepared();
        }
    }

    void rollBack() throws IOException {
        boolean needsBroker = needsBroker();
        brokerHasWork = false;
        withdrawPrepared();
        if (needsBroker) {
            stock.get().txRollback();
        }
    }

    void withdrawPrepared() {
        for (Attempt send = prepared.poll(); send != null; send = prepared.poll()) {
            send.withdraw();
        }
    }

    /** A transaction of prepared messages alone ends without the broker, which may be down. */
    private boolean needsBroker() {
        return !selected || brokerHasWork || (prepared.isEmpty() && stock.ifOpened() != null);
    }
}
