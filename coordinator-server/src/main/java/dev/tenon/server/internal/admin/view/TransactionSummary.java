package dev.tenon.server.internal.admin.view;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One transaction, live or finished.
 *
 * @param startedAt when the coordinator first heard of it, which is at its first branch or lock
 * @param cause why it rolled back, with {@code reason} in words
 */
public record TransactionSummary(
        String xid,
        String name,
        String businessKey,
        TransactionState state,
        String decision,
        @Nullable String cause,
        @Nullable String reason,
        Instant startedAt,
        @Nullable Instant decidedAt,
        @Nullable Instant finishedAt,
        long ageMillis,
        int branches,
        List<String> resources) {

    /** Even a page that is not full may have a {@code next} to continue from. It is null at the end. */
    public record Page(
            List<TransactionSummary> transactions, @Nullable String next) {}
}
