package dev.tenon.server.internal.admin.view;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A named database, producer or action, and its unfinished phase two.
 *
 * @param servers the clients that take its work; only the leader knows them, so null elsewhere
 * @param oldestPendingMillis since the decision of the oldest transaction that waits for it and is not parked
 * @param delegatedTransactions those whose decision waits for this database
 * @param trouble why an attempt that will be repeated has failed
 */
public record ResourceView(
        String name,
        String kind,
        String identity,
        @Nullable List<String> servers,
        int pendingBranches,
        int parkedBranches,
        long oldestPendingMillis,
        int delegatedTransactions,
        long oldestDelegatedMillis,
        @Nullable String trouble) {

    public record Page(List<ResourceView> resources) {}
}
