package dev.tenon.server.internal.core;

import java.util.Comparator;
import java.util.NavigableSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Committed branches that their resource has set aside for a back-off. Unlike the leader's own back-off this is
 * replicated, because it decides what goes into a sealed batch.
 */
final class DelayedBranches {
    private static final long FIRST_BACKOFF = 20;
    private static final long MAX_BACKOFF = 5_000;

    private final CoordinatorState state;
    private final NavigableSet<LiveBranch> waiting = new TreeSet<>(
            Comparator.<LiveBranch>comparingLong(branch -> branch.stored().getDelayedUntil())
                    .thenComparingLong(LiveBranch::sequence));

    DelayedBranches(CoordinatorState state) {
        this.state = state;
    }

    static long backoff(int failures) {
        return Math.min(MAX_BACKOFF, FIRST_BACKOFF << Math.min(failures - 1, 16));
    }

    void track(LiveBranch branch) {
        if (branch.isDelayed()) {
            waiting.add(branch);
        }
    }

    void begin(LiveBranch branch) {
        int count = branch.stored().getDelays() + 1;
        set(branch, count, state.now() + backoff(count));
        branch.task().markDelayed();
    }

    void end(LiveBranch branch) {
        set(branch, branch.stored().getDelays(), 0);
        branch.task().wake();
    }

    /** For a branch that is about to park or be done. */
    void forget(LiveBranch branch) {
        if (branch.stored().getDelays() > 0) {
            set(branch, 0, 0);
        }
    }

    @Nullable
    LiveBranch nextDue() {
        return nextTimer() <= state.now() ? waiting.first() : null;
    }

    long nextTimer() {
        return waiting.isEmpty() ? Long.MAX_VALUE : waiting.first().stored().getDelayedUntil();
    }

    private void set(LiveBranch branch, int count, long until) {
        waiting.remove(branch);
        branch.setDelay(count, until);
        track(branch);
    }
}
