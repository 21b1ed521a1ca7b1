package dev.tenon.server.internal.admin.metrics;

import dev.tenon.proto.internal.Wire;
import dev.tenon.server.internal.admin.view.DelegatedTally;
import dev.tenon.server.internal.admin.view.Overview;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/** The last five minutes, so that the console's charts are full when it opens. */
public final class ChartHistory {
    public static final Duration INTERVAL = Duration.ofSeconds(2);

    private static final int SAMPLES = 150;

    @SuppressWarnings("ArrayRecordComponent") // Readings are never compared.
    private record Reading(long nanos, long committed, long rolledBack, long[] latencies) {}

    private final LeaderCounters counters;
    private final Deque<Overview.Sample> samples = new ArrayDeque<>();
    private Reading last;

    public ChartHistory(LeaderCounters counters) {
        this.counters = counters;
        last = read();
    }

    /** Call it every {@link #INTERVAL}. */
    public synchronized void sample(Wire.Census census) {
        Reading reading = read();
        double seconds = Math.max(1, reading.nanos() - last.nanos()) / 1e9;
        samples.add(new Overview.Sample(
                Instant.ofEpochMilli(System.currentTimeMillis()),
                (reading.committed() - last.committed()) / seconds,
                (reading.rolledBack() - last.rolledBack()) / seconds,
                LatencyHistogram.quantile(0.5, last.latencies(), reading.latencies()),
                LatencyHistogram.quantile(0.99, last.latencies(), reading.latencies()),
                census.getPendingBranches(),
                census.getParkedBranches()));
        if (samples.size() > SAMPLES) {
            samples.remove();
        }
        last = reading;
    }

    public synchronized Overview overview(Wire.Census census, DelegatedTally delegated) {
        return new Overview(
                census.getLiveTransactions(),
                census.getLocks(),
                census.getLockWaits(),
                census.getPendingBranches(),
                census.getParkedBranches(),
                delegated.count(),
                delegated.oldestMillis(),
                List.copyOf(samples));
    }

    private Reading read() {
        return new Reading(
                System.nanoTime(), counters.committed.get(), counters.rolledBack(), counters.untilDecision.counts());
    }
}
