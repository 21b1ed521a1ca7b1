package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.Log;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;

/**
 * Every limit that an operator can set. The sizes that the wire format fixes are in {@code Formats}.
 *
 * @param changed the counts and sizes that do not have their default
 */
public record ServerLimits(Map<Limit, Integer> changed, Duration maxTimeout, Duration outcomeRetention) {
    public enum Limit {
        MAX_LIVE_TRANSACTIONS(200_000),
        MAX_BRANCHES_PER_TRANSACTION(10_000),
        MAX_LOCKS_PER_TRANSACTION(500_000),
        MAX_LOCKS(1_000_000),
        MAX_BACKLOG_PER_RESOURCE(100_000),
        MAX_RESOURCES(10_000),
        /** The heap that unfinished work may take. Like the next, it is lowered to what the node has room for. */
        MAX_STATE_MB(Integer.MAX_VALUE),
        MAX_CONNECTIONS(10_000),
        MIN_FREE_DISK_MB(128),

        /** A snapshot is taken, and the log trimmed, after this many entries or 64 MB. */
        MAX_LOG_ENTRIES(20_000);

        private final int defaultValue;

        Limit(int defaultValue) {
            this.defaultValue = defaultValue;
        }

        /** Reads a name as {@link #toString} writes it, in any letter case and with underscores or dashes. */
        public static Limit parse(String name) {
            String wanted = name.strip().toLowerCase(Locale.ROOT).replace('_', '-');
            return Arrays.stream(values())
                    .filter(limit -> limit.toString().equals(wanted))
                    .findFirst()
                    .orElseThrow(() -> new IllegalArgumentException(
                            "There is no limit '" + name.strip() + "'. The limits are " + Arrays.toString(values())));
        }

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT).replace('_', '-');
        }
    }

    private static final Duration LONGEST = Duration.ofDays(3650);

    public static final ServerLimits DEFAULTS = new ServerLimits(Map.of(), Duration.ofHours(1), Duration.ofHours(1));

    public ServerLimits {
        changed = Map.copyOf(changed);
        changed.forEach((limit, value) -> {
            if (value < 1) {
                throw new IllegalArgumentException("The limit " + limit + " must be at least 1, but is " + value + ".");
            }
        });
        requireInRange("max-timeout", maxTimeout);
        requireInRange("outcome-retention", outcomeRetention);
    }

    public int get(Limit limit) {
        return changed.getOrDefault(limit, limit.defaultValue);
    }

    public ServerLimits with(Limit limit, int value) {
        Map<Limit, Integer> copy = new HashMap<>(changed);
        copy.put(limit, value);
        return new ServerLimits(copy, maxTimeout, outcomeRetention);
    }

    public ServerLimits withMaxTimeout(Duration timeout) {
        return new ServerLimits(changed, timeout, outcomeRetention);
    }

    public ServerLimits withOutcomeRetention(Duration retention) {
        return new ServerLimits(changed, maxTimeout, retention);
    }

    /** The part that the replicated core applies. */
    public Log.Rules rules() {
        return Log.Rules.newBuilder()
                .setMaxTimeout(maxTimeout.toMillis())
                .setOutcomeRetention(outcomeRetention.toMillis())
                .setMaxLiveTransactions(get(Limit.MAX_LIVE_TRANSACTIONS))
                .setMaxBranchesPerTransaction(get(Limit.MAX_BRANCHES_PER_TRANSACTION))
                .setMaxLocksPerTransaction(get(Limit.MAX_LOCKS_PER_TRANSACTION))
                .setMaxLocks(get(Limit.MAX_LOCKS))
                .setMaxBacklogPerResource(get(Limit.MAX_BACKLOG_PER_RESOURCE))
                .setMaxResources(get(Limit.MAX_RESOURCES))
                .build();
    }

    private static void requireInRange(String name, Duration value) {
        if (value.compareTo(Duration.ofMillis(1)) < 0 || value.compareTo(LONGEST) > 0) {
            throw new IllegalArgumentException(name + " must be between 1 ms and 3650 days, but is " + value + ".");
        }
    }
}
