package dev.tenon.server.internal.core.view;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** One key, with those that hold it and, in the order of arrival, those that wait for it. */
public record LockView(String resource, String table, String key, List<Party> holders, List<Party> waiters) {
    /** @param waitedMillis null for a holder */
    public record Party(
            String xid,
            String name,
            State state,
            String mode,
            @Nullable Long waitedMillis) {}

    /** @param more whether further keys match */
    public record Page(List<LockView> locks, boolean more) {}
}
