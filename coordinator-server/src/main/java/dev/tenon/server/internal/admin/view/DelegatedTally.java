package dev.tenon.server.internal.admin.view;

/** How many transactions wait for a database's decision, and for how long the oldest has. */
public record DelegatedTally(int count, long oldestMillis) {
    public static final DelegatedTally NONE = new DelegatedTally(0, 0);

    public DelegatedTally plus(DelegatedTally other) {
        return new DelegatedTally(count + other.count, Math.max(oldestMillis, other.oldestMillis));
    }
}
