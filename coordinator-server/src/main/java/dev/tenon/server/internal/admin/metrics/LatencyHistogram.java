package dev.tenon.server.internal.admin.metrics;

import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Durations in fixed buckets. Recording takes no lock and allocates nothing. */
final class LatencyHistogram {
    /** Upper bounds, in milliseconds. One more bucket holds whatever is longer. */
    private static final double[] BOUNDS = {
        0.25, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1_000, 2_000, 5_000, 10_000, 30_000, 60_000, 300_000
    };

    private final AtomicLongArray counts = new AtomicLongArray(BOUNDS.length + 1);
    private final AtomicLong totalMicros = new AtomicLong();

    /** A wall clock that was set back may give a negative duration, which counts as zero. */
    void record(double millis) {
        int bucket = 0;
        while (bucket < BOUNDS.length && millis > BOUNDS[bucket]) {
            bucket++;
        }
        counts.incrementAndGet(bucket);
        totalMicros.addAndGet((long) (Math.max(0, millis) * 1000));
    }

    long[] counts() {
        return IntStream.range(0, counts.length()).mapToLong(counts::get).toArray();
    }

    double totalSeconds() {
        return totalMicros.get() / 1e6;
    }

    static double[] boundsInSeconds() {
        return IntStream.rangeClosed(0, BOUNDS.length)
                .mapToDouble(i -> i < BOUNDS.length ? BOUNDS[i] / 1000 : Double.POSITIVE_INFINITY)
                .toArray();
    }

    /** In milliseconds, for what was recorded between two readings of {@link #counts}; null if nothing was. */
    static @Nullable Double quantile(double quantile, long[] earlier, long[] later) {
        double rank =
                quantile * (Arrays.stream(later).sum() - Arrays.stream(earlier).sum());
        if (rank == 0) {
            return null;
        }
        for (int i = 0; i < BOUNDS.length; i++) {
            long count = later[i] - earlier[i];
            if (rank <= count) {
                double lower = i == 0 ? 0 : BOUNDS[i - 1];
                return lower + (BOUNDS[i] - lower) * rank / count;
            }
            rank -= count;
        }
        return BOUNDS[BOUNDS.length - 1];
    }
}
