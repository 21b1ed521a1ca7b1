package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.Formats;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Set;
import java.util.function.Predicate;

/** What the leader remembers of phase-two work that failed: when to offer it again, and why it failed. */
final class FailedTasks {
    /** Only so many tasks, those that failed last, keep the words of their failure. */
    private static final int MAX_TROUBLED = 2048;

    private record Retry(long at, PhaseTwoTask task) {}

    private final Queue<Retry> retries = new PriorityQueue<>(Comparator.comparingLong(Retry::at));
    private final Set<PhaseTwoTask> troubled = new LinkedHashSet<>();

    /** Notes which of the branches of a lease that has ended are still not done, and returns their tasks. */
    Set<PhaseTwoTask> noteFailures(List<LiveBranch> leased, long clientId, String trouble) {
        Set<PhaseTwoTask> failed = new HashSet<>();
        for (LiveBranch branch : leased) {
            if (hasFailed(branch) && failed.add(branch.task())) {
                branch.task().noteFailure(clientId);
                noteTrouble(branch.task(), trouble);
            } else if (branch.task().isFinished()) {
                troubled.remove(branch.task());
            }
        }
        return failed;
    }

    void noteDelay(PhaseTwoTask task, long clientId, String reason) {
        task.noteDelay(clientId);
        if (!reason.isEmpty()) {
            noteTrouble(task, Formats.clip(reason));
        }
    }

    /** Keeps a task out of its backlog for a time that grows with its failures. */
    void backOff(PhaseTwoTask task, long now) {
        retries.add(new Retry(now + DelayedBranches.backoff(task.failures()), task));
    }

    long nextTimer() {
        return retries.isEmpty() ? Long.MAX_VALUE : retries.element().at();
    }

    void giveBackDue(long now) {
        while (!retries.isEmpty() && nextTimer() <= now) {
            retries.remove().task().giveBack();
        }
    }

    void giveBack(LiveTransaction transaction) {
        Predicate<Retry> own = retry -> retry.task().transaction().equals(transaction);
        retries.stream().filter(own).forEach(retry -> retry.task().giveBack());
        retries.removeIf(own);
    }

    void close() {
        giveBackDue(Long.MAX_VALUE);
        troubled.forEach(task -> task.setTrouble(""));
    }

    /** A branch that is delayed, or is behind one, waits for that delay and needs no back-off of its own. */
    private static boolean hasFailed(LiveBranch branch) {
        if (!branch.isPending() || branch.isDelayed()) {
            return false;
        }
        LiveBranch ahead = branch.firstAheadInLane();
        return ahead == null || !ahead.isDelayed();
    }

    private void noteTrouble(PhaseTwoTask task, String trouble) {
        task.setTrouble(trouble);
        troubled.remove(task);
        troubled.add(task);
        if (troubled.size() > MAX_TROUBLED) {
            PhaseTwoTask oldest = troubled.iterator().next();
            oldest.setTrouble("");
            troubled.remove(oldest);
        }
    }
}
