package dev.tenon.server.internal.admin.view;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * All that is known of one transaction.
 *
 * @param waitingFor in words, what keeps it from finishing
 * @param locks the first of those that it holds or waits for, of {@code lockCount}
 */
public record TransactionDetail(
        TransactionSummary transaction,
        List<String> waitingFor,
        @Nullable Long timesOutInMillis,
        @Nullable DelegationView delegation,
        List<BranchView> branches,
        int lockCount,
        List<LockView> locks,
        List<Moment> timeline,
        List<AuditView> audit) {

    public record Moment(Instant at, String what) {}

    public List<BranchView> parkedBranches() {
        return branches.stream()
                .filter(branch -> branch.state() == TransactionState.PARKED)
                .toList();
    }
}
