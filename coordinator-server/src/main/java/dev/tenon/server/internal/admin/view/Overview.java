package dev.tenon.server.internal.admin.view;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One node's counts now, and its last few minutes, oldest first. */
public record Overview(
        long liveTransactions,
        long locks,
        long lockWaits,
        long pendingBranches,
        long parkedBranches,
        long delegatedTransactions,
        long oldestDelegatedMillis,
        List<Sample> history) {

    /** Rates are per second. Latency runs from a transaction's first branch to its decision. */
    public record Sample(
            Instant at,
            double committed,
            double rolledBack,
            @Nullable Double medianMillis,
            @Nullable Double p99Millis,
            long pendingBranches,
            long parkedBranches) {}
}
