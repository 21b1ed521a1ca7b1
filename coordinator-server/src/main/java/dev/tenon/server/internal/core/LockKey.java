package dev.tenon.server.internal.core;

import java.util.Comparator;

/** Comparable, so that keys chosen to collide cannot slow a hash map down. */
public record LockKey(String resource, String table, String key) implements Comparable<LockKey> {
    private static final Comparator<LockKey> ORDER = Comparator.comparing(LockKey::resource)
            .thenComparing(LockKey::table)
            .thenComparing(LockKey::key);

    @Override
    public int compareTo(LockKey other) {
        return ORDER.compare(this, other);
    }

    @Override
    public String toString() {
        return "key " + key + " of " + table + " in resource '" + resource + "'";
    }
}
