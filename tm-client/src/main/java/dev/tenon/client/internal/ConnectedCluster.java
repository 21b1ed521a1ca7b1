package dev.tenon.client.internal;

import dev.tenon.proto.internal.Wire;
import java.time.Duration;

/** What the client knows from one accepted connection: the cluster, its time and its history. */
final class ConnectedCluster {
    private final Wire.Welcome welcome;

    /** Coordinator time less this JVM's monotonic time. The wall clock plays no part. */
    private volatile long clockOffset;

    private volatile long history;

    ConnectedCluster(Wire.Welcome welcome) {
        this.welcome = welcome;
        history = welcome.getHistory();
        clockOffset = welcome.getNow() - monotonicMillis();
    }

    /** A reading is late by however long it took to arrive, so the best estimate is the highest. */
    void adjustClock(long coordinatorTime) {
        long current = clockOffset;
        // Slipping back by a millisecond a reading follows a coordinator whose clock runs slower than ours.
        clockOffset = Math.max(current - 1, coordinatorTime - monotonicMillis());
    }

    /** Only the event loop calls it. */
    void reached(long point) {
        history = Math.max(history, point);
    }

    long history() {
        return history;
    }

    long now() {
        return monotonicMillis() + clockOffset;
    }

    long clusterId() {
        return welcome.getClusterId();
    }

    Duration maxTimeout() {
        return Duration.ofMillis(welcome.getMaxTimeout());
    }

    private static long monotonicMillis() {
        return Math.floorDiv(System.nanoTime(), 1_000_000);
    }
}
