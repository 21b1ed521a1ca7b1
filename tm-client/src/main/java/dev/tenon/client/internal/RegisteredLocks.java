package dev.tenon.client.internal;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The locks that this client's branches have taken in one resource, and may still hold. A commit that needs one of them
 * must not be held: it would be taken for done during a wait in which its readers cannot see it. Thread-safe.
 */
public final class RegisteredLocks {
    private static final int MAX_LOCKS = 50_000;

    /** Beyond this, a transaction's locks stand for their tables. */
    private static final int MAX_OF_ONE = 1_000;

    /** @param key null for all of the table */
    private record Lock(String table, @Nullable String key, boolean exclusive) {}

    private record Holder(Set<Lock> locks, long deadlineNanos) {}

    /** Oldest first. */
    private final Map<RawXid, Holder> holders = new LinkedHashMap<>();

    private final Map<Lock, Integer> holderCounts = new HashMap<>();
    private int size;

    /** Whether a transaction other than this one may keep it from these locks. */
    public synchronized boolean mayBlock(RawXid xid, LockRequest wanted) {
        dropOldest();
        Holder own = holders.get(xid);
        Set<Lock> ownLocks = own == null ? Set.of() : own.locks;
        return wanted.anyMatch((table, key, mode) -> isOthers(new Lock(table, null, true), ownLocks)
                || isOthers(new Lock(table, key, true), ownLocks)
                || (mode == Wire.LockMode.EXCLUSIVE && isOthers(new Lock(table, key, false), ownLocks)));
    }

    /** @param timeLeft until the timeout, which is all that ends them here if another instance does phase two */
    synchronized void add(RawXid xid, LockRequest granted, Duration timeLeft) {
        Set<Lock> locks = holders.computeIfAbsent(
                        xid, first -> new Holder(new HashSet<>(), System.nanoTime() + timeLeft.toNanos()))
                .locks;
        granted.forEach((table, key, mode) -> {
            Lock lock = locks.size() < MAX_OF_ONE
                    ? new Lock(table, key, mode == Wire.LockMode.EXCLUSIVE)
                    : new Lock(table, null, true);
            if (mode != Wire.LockMode.CHECK && locks.add(lock)) {
                holderCounts.merge(lock, 1, Integer::sum);
                size++;
            }
        });
        dropOldest();
    }

    synchronized void remove(RawXid xid) {
        Holder holder = holders.remove(xid);
        if (holder != null) {
            holder.locks.forEach(
                    lock -> holderCounts.computeIfPresent(lock, (same, count) -> count == 1 ? null : count - 1));
            size -= holder.locks.size();
        }
    }

    private boolean isOthers(Lock lock, Set<Lock> own) {
        return holderCounts.getOrDefault(lock, 0) > (own.contains(lock) ? 1 : 0);
    }

    private void dropOldest() {
        while (!holders.isEmpty()) {
            Map.Entry<RawXid, Holder> oldest = holders.entrySet().iterator().next();
            if (size <= MAX_LOCKS && oldest.getValue().deadlineNanos - System.nanoTime() > 0) {
                return;
            }
            remove(oldest.getKey());
        }
    }
}
