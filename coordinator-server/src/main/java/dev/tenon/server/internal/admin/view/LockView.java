package dev.tenon.server.internal.admin.view;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** One key, with those that hold it and, in the order of arrival, those that wait for it. */
public record LockView(String resource, String table, String key, List<Party> holders, List<Party> waiters) {
    /** A holder, or a waiter, which alone has {@code waitedMillis}. */
    public record Party(
            String xid,
            String name,
            TransactionState state,
            String mode,
            @Nullable Long waitedMillis) {}

    /** The first keys that match, and whether there are more. */
    public record Page(List<LockView> locks, boolean more) {}
}
