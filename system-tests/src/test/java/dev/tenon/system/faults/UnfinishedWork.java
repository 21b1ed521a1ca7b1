package dev.tenon.system.faults;

import dev.tenon.server.internal.admin.view.BranchView;
import dev.tenon.server.internal.admin.view.ResourceView;
import dev.tenon.server.internal.admin.view.TransactionDetail;
import dev.tenon.server.internal.admin.view.TransactionSummary;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.function.Supplier;

/** Tells every so often what a long wait is for, so that a run that is cut short leaves a clue. */
final class UnfinishedWork {
    private static final Duration INTERVAL = Duration.ofSeconds(15);
    private static final int TRANSACTIONS_SHOWN = 8;

    private final CoordinatorCluster coordinators;
    private final Timeline timeline;

    UnfinishedWork(CoordinatorCluster coordinators, Timeline timeline) {
        this.coordinators = coordinators;
        this.timeline = timeline;
    }

    /** Reports, from one interval on, until the result is closed. */
    RepeatingStep reportWhileWaitingFor(Supplier<String> awaited) {
        Instant start = Instant.now();
        return new RepeatingStep(INTERVAL, () -> {
            Duration waited = Duration.between(start, Instant.now());
            if (waited.compareTo(INTERVAL.dividedBy(2)) > 0) {
                timeline.note("After " + waited.toSeconds() + " s, still waiting for " + awaited.get());
                report();
            }
        });
    }

    private void report() {
        try {
            AdminApi admin = coordinators.leaderAdmin();
            List<ResourceView> resources =
                    admin.get("/resources", ResourceView.Page.class).resources();
            resources.forEach(resource -> timeline.note("  Resource %s: served by %s, %d pending, %d parked%s"
                    .formatted(
                            resource.name(),
                            resource.servers(),
                            resource.pendingBranches(),
                            resource.parkedBranches(),
                            resource.trouble() == null ? "" : ", " + resource.trouble())));
            List<TransactionSummary> oldestFirst =
                    admin
                            .get("/transactions?state=live&limit=1000", TransactionSummary.Page.class)
                            .transactions()
                            .stream()
                            .sorted(Comparator.comparing(TransactionSummary::startedAt))
                            .limit(TRANSACTIONS_SHOWN)
                            .toList();
            for (TransactionSummary transaction : oldestFirst) {
                report(admin.get("/transactions/" + transaction.xid(), TransactionDetail.class));
            }
        } catch (IOException e) {
            timeline.note("  The coordinators do not tell: " + e);
        }
    }

    private void report(TransactionDetail detail) {
        TransactionSummary transaction = detail.transaction();
        timeline.note("  Transfer %s (%s): %s, %d ms old, waits for %s"
                .formatted(
                        transaction.businessKey(),
                        transaction.xid(),
                        transaction.state(),
                        transaction.ageMillis(),
                        detail.waitingFor()));
        for (BranchView branch : detail.branches()) {
            if (branch.doneAt() == null) {
                timeline.note("    Branch on %s: %s, %d failures, trouble: %s, parking: %s"
                        .formatted(
                                branch.resource(),
                                branch.state(),
                                branch.failures(),
                                branch.trouble(),
                                branch.parking()));
            }
        }
    }
}
