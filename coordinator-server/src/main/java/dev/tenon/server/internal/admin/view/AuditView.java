package dev.tenon.server.internal.admin.view;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One thing that an operator did. */
public record AuditView(
        long number,
        Instant at,
        String action,
        String operator,
        String origin,
        String note,
        @Nullable String xid,
        @Nullable String branch,
        String subject,
        List<BranchView.Difference> differences) {

    public record Page(List<AuditView> actions, @Nullable String next) {}
}
