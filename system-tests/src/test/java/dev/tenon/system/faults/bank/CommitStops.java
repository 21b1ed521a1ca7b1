package dev.tenon.system.faults.bank;

import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/** Follows the tellers' deciding commits, and on request stops one at a step, so that the run can kill a process there. */
final class CommitStops {
    /** In case the run never says to go on. */
    private static final Duration LONGEST_STOP = Duration.ofMinutes(1);

    private record Stop(CommitStep step, AtomicBoolean taken, Semaphore goOn) {}

    private static final ThreadLocal<Long> TRANSFER = new ThreadLocal<>();

    final CommitStepWatch watch = new CommitStepWatch(this::reached);

    private final Map<String, Stop> stops = new ConcurrentHashMap<>();
    private final Journal journal;

    CommitStops(Journal journal) {
        this.journal = journal;
    }

    /** The next transfer to reach the step journals the name, and waits. */
    void stopAt(String name, CommitStep step) {
        stops.put(name, new Stop(step, new AtomicBoolean(), new Semaphore(0)));
    }

    void goOn(String name) {
        Stop stop = stops.remove(name);
        if (stop != null) {
            stop.goOn().release();
        }
    }

    void begun(long transfer) {
        TRANSFER.set(transfer);
    }

    void ended() {
        watch.ended();
        TRANSFER.remove();
    }

    private void reached(CommitStep step, int decidingDatabase) {
        Long transfer = TRANSFER.get();
        if (transfer == null) {
            return;
        }
        if (step == CommitStep.OTHERS_COMMITTED) {
            journal.write(transfer, Journal.Event.OTHERS_COMMITTED, "");
        } else if (step == CommitStep.DECIDER_COMMITTED) {
            journal.write(transfer, Journal.Event.DECIDER_COMMITTED, "");
        }
        stops.forEach((name, stop) -> {
            if (stop.step() == step && stop.taken().compareAndSet(false, true)) {
                journal.write(transfer, Journal.Event.STOPPED, name + " " + decidingDatabase);
                await(stop);
            }
        });
    }

    private static void await(Stop stop) {
        try {
            boolean unused = stop.goOn().tryAcquire(LONGEST_STOP.toSeconds(), TimeUnit.SECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
