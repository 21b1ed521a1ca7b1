package dev.tenon.client.internal;

import dev.tenon.proto.internal.ReadMatcher;
import dev.tenon.proto.internal.Wire;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Knows all of a client's held commits. It ends holds that last too long, and has their readers wait. Thread-safe. */
public final class HoldWatch {
    private static final int LONGEST_HOLD_FACTOR = 10;
    private static final long SHORTEST_TICK_NANOS = TimeUnit.MILLISECONDS.toNanos(1);
    private static final long LONGEST_TICK_NANOS = TimeUnit.MILLISECONDS.toNanos(10);

    /** The timer goes on ticking this long after the last hold, so that a busy application need not wake it. */
    private static final long LINGER_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

    private final long holdNanos;
    private final Set<HeldCommits> holders = ConcurrentHashMap.newKeySet();
    private final ExecutorService threads =
            Executors.newCachedThreadPool(new DefaultThreadFactory("tenon-holds", true));
    private final AtomicBoolean ticking = new AtomicBoolean();
    private volatile long lastAddedNanos;

    HoldWatch(Duration holdTime) {
        holdNanos = holdTime.toNanos();
    }

    public boolean isEmpty() {
        return holders.isEmpty();
    }

    /**
     * Waits for the commits, held at this moment, whose rows these reads may depend on. The application has been told
     * that they are done, and may have passed that on to this thread.
     *
     * @param reader whose own are left out; null outside a global transaction
     * @return whether they all have ended
     */
    public boolean awaitRows(@Nullable Participant reader, List<Wire.Read> reads, Duration limit) {
        ReadMatcher.Budget budget = new ReadMatcher.Budget();
        long giveUp = System.nanoTime() + limit.toNanos();
        boolean allEnded = true;
        for (Wire.Read read : reads) {
            ReadMatcher matcher = new ReadMatcher(read, budget);
            Predicate<HeldCommit> met = commit -> meetsAny(matcher, commit.changes());
            for (HeldCommits holder : List.copyOf(holders)) {
                if (reader == null || !holder.equals(reader.held())) {
                    allEnded &= holder.awaitEnd(met, giveUp);
                }
            }
        }
        return allEnded;
    }

    boolean isOn() {
        return holdNanos > 0;
    }

    void add(HeldCommits holder) {
        lastAddedNanos = System.nanoTime();
        holders.add(holder);
        if (!ticking.get() && ticking.compareAndSet(false, true)) {
            threads.execute(this::tick);
        }
    }

    void remove(HeldCommits holder) {
        holders.remove(holder);
    }

    private static boolean meetsAny(ReadMatcher matcher, List<Wire.TableChanges> changes) {
        for (Wire.TableChanges table : changes) {
            if (matcher.meets(table)) {
                return true;
            }
        }
        return false;
    }

    /** Its threads end by themselves, so it outlives the client's close, and frees the connections of late holds. */
    private void tick() {
        long pause = Math.max(SHORTEST_TICK_NANOS, Math.min(LONGEST_TICK_NANOS, holdNanos / 2));
        do {
            while (!holders.isEmpty() || System.nanoTime() - lastAddedNanos < LINGER_NANOS) {
                LockSupport.parkNanos(pause);
                for (HeldCommits holder : holders) {
                    if (holder.claimIfOverdue(holdNanos, LONGEST_HOLD_FACTOR * holdNanos)) {
                        threads.execute(holder::commitAsBranches);
                    }
                }
            }
            ticking.set(false);
        } while (!holders.isEmpty() && ticking.compareAndSet(false, true));
    }
}
