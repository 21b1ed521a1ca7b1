package dev.tenon.server.internal.raft;

import java.util.concurrent.TimeUnit;

/**
 * Group commit: under load, delays the next entry by up to 5 ms so that the callers just answered can send their next
 * requests and share its fsync. Without it they split into two groups that take turns, each waiting out the other's entry.
 * After delays that nobody came back in, it backs off exponentially.
 */
final class GroupCommitDelay {
    private static final long MAX_WAIT_NANOS = TimeUnit.MILLISECONDS.toNanos(5);

    /** The last few are not worth waiting for. */
    private static final double SHARE = 0.8;

    private static final int MAX_MISSES = 8;

    interface Queue {
        /** Returns whether it came to hold this many commands in time. */
        boolean awaitSize(int commands, long nanos) throws InterruptedException;
    }

    private final Queue queue;
    private int misses;
    private int entriesToSkip;

    GroupCommitDelay(Queue queue) {
        this.queue = queue;
    }

    /**
     * @param answered the callers in the last entry
     * @param waiting the commands that arrived during it
     * @param loggingNanos how long it took to log, which is what one entry fewer would save
     */
    void awaitReturningCallers(int answered, int waiting, long loggingNanos) throws InterruptedException {
        int wanted = (int) Math.ceil(SHARE * (answered + waiting));
        if (wanted <= Math.max(1, waiting)) {
            return;
        }
        if (entriesToSkip > 0) {
            entriesToSkip--;
            return;
        }
        // Beyond this, those who are waiting lose more time than those who come back can gain.
        long breakEven = loggingNanos * answered / (answered + waiting);
        if (queue.awaitSize(wanted, Math.min(breakEven, MAX_WAIT_NANOS))) {
            misses = Math.max(0, misses - 1);
        } else {
            misses = Math.min(MAX_MISSES, misses + 1);
            // None after one miss, and at most 64.
            entriesToSkip = (1 << misses) / 4;
        }
    }
}
