package dev.tenon.mq.rabbitmq.internal;

import com.rabbitmq.client.Channel;
import com.rabbitmq.client.ConfirmCallback;
import com.rabbitmq.client.ConfirmListener;
import java.io.IOException;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Confirms on the application's channel. A prepared message takes a sequence number and is confirmed at once. The
 * broker never counts it, so the broker's later numbers are shifted to the application's.
 */
final class PublisherConfirms {
    private static final Logger LOG = LoggerFactory.getLogger(PublisherConfirms.class);

    private final LazyChannel stock;
    private final List<ConfirmListener> listeners = new CopyOnWriteArrayList<>();

    /** The application's numbers by the broker's, for unconfirmed plain publishes where they differ. */
    private final NavigableMap<Long, Long> shifted = new ConcurrentSkipListMap<>();

    private final AtomicLong shift = new AtomicLong();
    private volatile boolean selected;

    /** Counts the start and the end of each plain publish, because another thread may wait meanwhile. */
    private final AtomicLong plainActivity = new AtomicLong();

    private volatile long waitedThrough;

    PublisherConfirms(LazyChannel stock) {
        this.stock = stock;
    }

    static ConfirmListener listenerOf(ConfirmCallback onAck, ConfirmCallback onNack) {
        return new ConfirmListener() {
            @Override
            public void handleAck(long number, boolean multiple) throws IOException {
                onAck.handle(number, multiple);
            }

            @Override
            public void handleNack(long number, boolean multiple) throws IOException {
                onNack.handle(number, multiple);
            }
        };
    }

    List<ConfirmListener> listeners() {
        return listeners;
    }

    void select() throws IOException {
        if (!selected) {
            stock.apply(channel -> {
                channel.confirmSelect();
                channel.addConfirmListener(
                        (number, multiple) -> notifyListeners(true, toApplicationNumber(number, multiple), multiple),
                        (number, multiple) -> notifyListeners(false, toApplicationNumber(number, multiple), multiple));
            });
            selected = true;
        }
    }

    long nextNumber() {
        if (!selected) {
            return 0;
        }
        Channel channel = stock.ifOpened();
        return (channel == null ? 1 : channel.getNextPublishSeqNo()) + shift.get();
    }

    void beforePlainPublish(Channel channel) {
        plainActivity.incrementAndGet();
        if (shift.get() > 0) {
            shifted.put(channel.getNextPublishSeqNo(), nextNumber());
        }
    }

    /** Acks or nacks a publish that the broker never sees here: it was prepared, or failed before it was written. */
    void answerLocally(boolean accepted) {
        if (selected) {
            long number = nextNumber();
            shift.incrementAndGet();
            try {
                notifyListeners(accepted, number, false);
            } catch (IOException | RuntimeException e) {
                LOG.warn("A confirm listener failed.", e);
            }
        }
    }

    void afterPlainPublish() {
        plainActivity.incrementAndGet();
    }

    /** Prepared messages alone need no wait on the application's connection, which may be down. */
    @Nullable
    Object await(Method wait, @Nullable Object[] arguments) throws Throwable {
        Channel channel = stock.ifOpened();
        long activity = plainActivity.get();
        if (!selected) {
            throw new IllegalStateException("Confirms not selected");
        }
        if (channel == null || (!channel.isOpen() && shift.get() > 0 && activity == waitedThrough)) {
            return true;
        }
        Object allAccepted = LazyChannel.forward(channel, wait, arguments);
        waitedThrough = activity;
        return allAccepted;
    }

    private long toApplicationNumber(long number, boolean multiple) {
        Long own = shifted.remove(number);
        if (multiple) {
            // The last one may have been confirmed by itself already.
            Map.Entry<Long, Long> before = shifted.lowerEntry(number);
            if (own == null && before != null) {
                own = before.getValue();
            }
            shifted.headMap(number).clear();
        }
        return own == null ? number : own;
    }

    private void notifyListeners(boolean accepted, long number, boolean multiple) throws IOException {
        for (ConfirmListener listener : listeners) {
            if (accepted) {
                listener.handleAck(number, multiple);
            } else {
                listener.handleNack(number, multiple);
            }
        }
    }
}
