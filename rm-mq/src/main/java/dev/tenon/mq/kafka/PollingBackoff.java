package dev.tenon.mq.kafka;

import java.time.Duration;
import org.apache.kafka.common.errors.InterruptException;

/** The growing pauses between the rounds of asking Kafka one question, for a bounded time. */
final class PollingBackoff {
    private static final long MAX_PAUSE_MILLIS = 200;

    private final long giveUpNanos;
    private long pauseMillis = 2;

    PollingBackoff(Duration limit) {
        giveUpNanos = System.nanoTime() + limit.toNanos();
    }

    /** Returns false, at once, if the time is up. */
    boolean pauseIfTimeLeft() {
        if (System.nanoTime() - giveUpNanos >= 0) {
            return false;
        }
        try {
            Thread.sleep(pauseMillis);
        } catch (InterruptedException e) {
            throw new InterruptException(e);
        }
        pauseMillis = Math.min(MAX_PAUSE_MILLIS, 2 * pauseMillis);
        return true;
    }
}
