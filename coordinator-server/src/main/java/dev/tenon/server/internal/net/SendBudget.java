package dev.tenon.server.internal.net;

import java.util.concurrent.atomic.AtomicLong;

/** The memory for frames that have yet to be written to their sockets, shared by all connections. Thread-safe. */
final class SendBudget {
    /** What any connection may have unsent, whatever the others have. */
    private static final int SMALL_BYTES = 16 << 10;

    /** Leases stop at the budget but the last may be a whole frame, and answers need room after that. */
    private static final int OVERDRAFT_BYTES = 16 << 20;

    private final long bytes;
    private final AtomicLong total = new AtomicLong();

    SendBudget(long bytes) {
        this.bytes = bytes;
    }

    /** One connection's part. */
    final class Account {
        private final AtomicLong own = new AtomicLong();

        void add(long change) {
            own.addAndGet(change);
            total.addAndGet(change);
        }

        boolean hasRoomForLease() {
            return own.get() < bytes / 2 && total.get() < bytes;
        }

        /** Whether to take no more requests from this client until it has read some of what it was sent. */
        boolean isBehind() {
            return own.get() > bytes || (own.get() > SMALL_BYTES && total.get() > bytes);
        }

        /** Whether the answers to requests that were taken earlier have piled up too. */
        boolean isOverdrawn() {
            return own.get() > SMALL_BYTES && total.get() > bytes + OVERDRAFT_BYTES;
        }
    }
}
