package dev.tenon.jdbc.internal.undo.branch;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.tenon.client.internal.LockRequest;
import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.undo.capture.ModifyCapture;
import dev.tenon.proto.internal.Wire;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The rows whose global locks were lately contended, by {@link ModifyCapture#namedKey}. A write to one takes the global
 * lock before the database's. A wrong entry costs a round trip and nothing else. Thread-safe.
 */
final class HotRows {
    private static final int MAX_ROWS = 10_000;
    private static final int MAX_NOTED_AT_ONCE = 16;

    private record Lock(String table, String key) {}

    private final Cache<String, Lock> rows = Caffeine.newBuilder()
            .maximumSize(MAX_ROWS)
            .expireAfterWrite(Duration.ofSeconds(30))
            .executor(Runnable::run)
            .build();

    /** Notes the rows that these statements named, since one of them met a conflict. */
    void note(List<ChangeJournal.Entry> entries) {
        for (ChangeJournal.Entry entry : entries.subList(0, Math.min(MAX_NOTED_AT_ONCE, entries.size()))) {
            if (entry.namedKey() != null && !entry.changes().isEmpty()) {
                RowChange change = entry.changes().get(0);
                String key = change.table().key().lockValue(change.before());
                if (key != null) {
                    rows.put(entry.namedKey(), new Lock(change.table().key().lockName(), key));
                }
            }
        }
    }

    @Nullable
    LockRequest lockOf(String namedKey) {
        Lock lock = rows.getIfPresent(namedKey);
        return lock == null ? null : new LockRequest().add(lock.table, lock.key, Wire.LockMode.EXCLUSIVE);
    }
}
