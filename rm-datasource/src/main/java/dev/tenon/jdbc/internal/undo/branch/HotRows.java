package dev.tenon.jdbc.internal.undo.branch;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.tenon.client.internal.LockRequest;
import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.undo.capture.ModifyCapture;
import dev.tenon.proto.internal.Wire;
import java.time.Duration;
import java.util.List;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The rows whose global locks were lately contended, by {@link ModifyCapture#namedKey}. A write to one takes the global
 * lock before the database's. A wrong entry costs a round trip and nothing else. Thread-safe.
 */
final class HotRows {
    private static final int MAX_ROWS = 10_000;
    private static final int MAX_NOTED_AT_ONCE = 16;

    private static final Duration BRIEF = Duration.ofMillis(500);
    private static final Duration LONG = Duration.ofSeconds(30);

    private record Lock(String table, String key, long notedNanos, boolean brief) {}

    private final Cache<String, Lock> rows = Caffeine.newBuilder()
            .maximumSize(MAX_ROWS)
            .expireAfterWrite(LONG)
            .executor(Runnable::run)
            .build();

    private final LongSupplier clock;
    private volatile long lastDeadlockNanos;

    HotRows(LongSupplier clock) {
        this.clock = clock;
        lastDeadlockNanos = clock.getAsLong() - LONG.toNanos();
    }

    /**
     * Notes the rows that these statements named, since one of them met a conflict.
     *
     * @param brief for held writes that can run again, which queue in the database at less cost
     */
    void note(List<ChangeJournal.Entry> entries, boolean brief) {
        for (ChangeJournal.Entry entry : entries.subList(0, Math.min(MAX_NOTED_AT_ONCE, entries.size()))) {
            if (entry.namedKey() != null && !entry.changes().isEmpty()) {
                RowChange change = entry.changes().get(0);
                String key = change.table().key().lockValue(change.before());
                if (key != null) {
                    note(entry.namedKey(), change.table().key().lockName(), key, brief);
                }
            }
        }
    }

    void note(String namedKey, String table, String key, boolean brief) {
        rows.put(namedKey, new Lock(table, key, clock.getAsLong(), brief));
    }

    /** Keeps all rows hot for long. The coordinator finds a cycle at once; one across databases waits for a hold's timer. */
    void noteDeadlock() {
        lastDeadlockNanos = clock.getAsLong();
    }

    @Nullable
    LockRequest lockOf(String namedKey) {
        Lock lock = rows.getIfPresent(namedKey);
        if (lock == null) {
            return null;
        }
        long now = clock.getAsLong();
        Duration hotFor = lock.brief && now - lastDeadlockNanos >= LONG.toNanos() ? BRIEF : LONG;
        return now - lock.notedNanos < hotFor.toNanos()
                ? new LockRequest().add(lock.table, lock.key, Wire.LockMode.EXCLUSIVE)
                : null;
    }
}
