package dev.tenon.bench.load;

import java.time.Duration;
import java.util.Collections;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import org.HdrHistogram.Recorder;
import org.jspecify.annotations.Nullable;

/** Runs an application in a closed loop, and counts a transaction once nothing of it is unfinished. */
final class Driver {
    private static final Duration POLL = Duration.ofMillis(20);
    private static final Duration PATIENCE = Duration.ofMinutes(1);

    /** Not charged to a turn: a timer that starts phase two would otherwise cost a short turn more than a long one. */
    private static final Duration GRACE = Duration.ofMillis(150);

    private final Application application;
    private final Recorder latencies;
    private final ExecutorService workers;
    private final LongAdder succeeded = new LongAdder();
    private final AtomicLong failed = new AtomicLong();

    Driver(Application application, Recorder latencies, ExecutorService workers) {
        this.workers = workers;
        this.application = application;
        this.latencies = latencies;
    }

    Turn run(int threads, Duration length) throws Exception {
        succeeded.reset();
        failed.set(0);
        latencies.reset();
        long start = System.nanoTime();
        Callable<Void> worker = () -> work(start + length.toNanos());
        for (Future<Void> ended : workers.invokeAll(Collections.nCopies(threads, worker))) {
            ended.get();
        }
        double perSecond = drain(start, System.nanoTime());
        return new Turn(perSecond, succeeded.sum(), failed.get(), latencies.getIntervalHistogram());
    }

    private @Nullable Void work(long endNanos) {
        for (long began = System.nanoTime(); began - endNanos < 0; began = System.nanoTime()) {
            try {
                application.transact();
                succeeded.increment();
                if (!application.timesItself()) {
                    latencies.recordValue(System.nanoTime() - began);
                }
            } catch (Exception e) {
                if (failed.getAndIncrement() == 0) {
                    System.out.println("The turn's first failure: " + e);
                }
            }
        }
        return null;
    }

    /** The best rate at any moment of the drain, so that waiting for a timer to sweep up the last few costs nothing. */
    private double drain(long startNanos, long loadEndNanos) throws Exception {
        long giveUp = System.nanoTime() + PATIENCE.toNanos();
        double best = 0;
        while (true) {
            long unfinished = application.unfinished();
            long now = System.nanoTime();
            long charged = Math.max(loadEndNanos - startNanos, now - startNanos - GRACE.toNanos());
            best = Math.max(best, (succeeded.sum() - unfinished) * 1e9 / charged);
            if (unfinished <= 0) {
                return best;
            }
            if (now - giveUp > 0) {
                throw new IllegalStateException(unfinished + " transactions were unfinished after " + PATIENCE);
            }
            Thread.sleep(POLL.toMillis());
        }
    }
}
