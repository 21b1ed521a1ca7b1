package dev.tenon.server.internal.core;

import java.util.Comparator;
import java.util.NavigableSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Committed branches that their resource has set aside for a back-off. Unlike the leader's own back-off this is
 * replicated, because it decides what goes into a sealed batch.
 */
final class Delays {
    private static final long FIRST_BACKOFF = 20;
    private static final long MAX_BACKOFF = 5_000;

    private final Ledger ledger;
    private final NavigableSet<Branch> waiting =
            new TreeSet<>(Comparator.<Branch>comparingLong(branch -> branch.stored.getDelayedUntil())
                    .thenComparingLong(branch -> branch.sequence));

    Delays(Ledger ledger) {
        this.ledger = ledger;
    }

    static long backoff(int failures) {
        return Math.min(MAX_BACKOFF, FIRST_BACKOFF << Math.min(failures - 1, 16));
    }

    void restore(Branch branch) {
        if (branch.isDelayed()) {
            waiting.add(branch);
        }
        if (branch.stored.getDelays() > 0) {
            branch.task().wasDelayed = true;
        }
    }

    void begin(Branch branch) {
        int count = branch.stored.getDelays() + 1;
        set(branch, count, ledger.now() + backoff(count));
        branch.task().backlog.noteDelayed(branch.task());
    }

    void end(Branch branch) {
        set(branch, branch.stored.getDelays(), 0);
        branch.task().backlog.wake(branch.task());
    }

    /** For a branch that is about to park or be done. */
    void forget(Branch branch) {
        if (branch.stored.getDelays() > 0) {
            set(branch, 0, 0);
        }
    }

    @Nullable
    Branch nextDue() {
        return nextTimer() <= ledger.now() ? waiting.first() : null;
    }

    long nextTimer() {
        return waiting.isEmpty() ? Long.MAX_VALUE : waiting.first().stored.getDelayedUntil();
    }

    private void set(Branch branch, int count, long until) {
        waiting.remove(branch);
        branch.stored = branch.stored.toBuilder()
                .setDelays(count)
                .setDelayedUntil(until)
                .build();
        ledger.records.save(branch);
        if (until != 0) {
            waiting.add(branch);
        }
    }
}
