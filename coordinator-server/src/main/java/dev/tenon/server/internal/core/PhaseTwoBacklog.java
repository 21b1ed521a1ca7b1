package dev.tenon.server.internal.core;

import dev.tenon.server.internal.core.ServingClients.Slot;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** One resource's unfinished work of one kind, and the rules for what may be done next. */
final class PhaseTwoBacklog {
    enum Kind {
        COMMIT,
        ROLLBACK,
        SEQUENCED
    }

    private static final int MAX_ITEMS = 1024;
    private static final int MAX_BYTES = 1 << 20;

    private final Kind kind;

    /** Every task that may have something to do. One that is held back drops out, and costs nothing until woken. */
    private final NavigableSet<PhaseTwoTask> awake = new TreeSet<>();

    /** The same for commits that were delayed. They are likely to be slow again, so they are leased apart. */
    private final NavigableSet<PhaseTwoTask> awakeRetries = new TreeSet<>();

    private final Map<String, NavigableSet<LiveBranch>> lanes = new HashMap<>();
    private int taskCount;

    PhaseTwoBacklog(Kind kind) {
        this.kind = kind;
    }

    int taskCount() {
        return taskCount;
    }

    /** The oldest task that may have something to do in this kind of lease. */
    @Nullable
    PhaseTwoTask next(Slot slot) {
        return queueFor(slot).isEmpty() ? null : queueFor(slot).first();
    }

    /** The branch that this one's lane is waiting for, or null if it is the first. */
    @Nullable
    LiveBranch firstAhead(LiveBranch branch) {
        NavigableSet<LiveBranch> lane = lanes.get(branch.lane());
        return lane == null || lane.first().equals(branch) ? null : lane.first();
    }

    void add(PhaseTwoTask task) {
        taskCount++;
        for (LiveBranch branch : task.branches()) {
            enterLane(branch);
        }
        task.wake();
    }

    /** A delegated transaction's branch enters before it has a task, and holds back those that come later. */
    void enterLane(LiveBranch branch) {
        if (kind != Kind.ROLLBACK && !branch.lane().isEmpty()) {
            lanes.computeIfAbsent(branch.lane(), unused -> new TreeSet<>(LiveBranch.COMMIT_ORDER))
                    .add(branch);
        }
    }

    /** A branch that entered its lane at the delegation now has its decision. */
    void decidedInLane(LiveBranch branch) {
        wakeFollower(branch);
        if (!branch.commits()) {
            leaveLane(branch);
        }
    }

    /** Call it once the branch is no longer counted in its task. */
    void remove(LiveBranch branch) {
        leaveLane(branch);
        if (branch.task().isFinished()) {
            taskCount--;
            dequeue(branch.task());
        } else {
            branch.task().wake();
        }
    }

    /** Like {@link #dequeue}, for the task itself to call. */
    void enqueue(PhaseTwoTask task) {
        queueOf(task).add(task);
    }

    void dequeue(PhaseTwoTask task) {
        queueOf(task).remove(task);
    }

    /**
     * Takes the next branches that may be done together, in the order to do them: one transaction's for a rollback,
     * many transactions' for a commit. A sequenced transaction is not split for size, so that its messages appear
     * together.
     */
    List<LiveBranch> take(Slot slot) {
        NavigableSet<PhaseTwoTask> queue = queueFor(slot);
        Set<LiveBranch> chosen = new LinkedHashSet<>();
        long bytes = 0;
        while (!queue.isEmpty()) {
            PhaseTwoTask task = queue.first();
            List<LiveBranch> eligible = kind == Kind.ROLLBACK ? newestFirst(task) : inLaneOrder(task, chosen);
            int count = kind == Kind.SEQUENCED ? eligible.size() : countThatFit(eligible);
            if (count == 0) {
                queue.remove(task);
                continue;
            }
            List<LiveBranch> fitting = eligible.subList(0, count);
            long size = fitting.stream().mapToLong(LiveBranch::leasedBytes).sum();
            if (!chosen.isEmpty() && (chosen.size() + count > MAX_ITEMS || bytes + size > MAX_BYTES)) {
                break;
            }
            task.take();
            bytes += size;
            chosen.addAll(fitting);
            fitting.forEach(this::wakeFollower);
            if (kind == Kind.ROLLBACK) {
                break;
            }
        }
        return List.copyOf(chosen);
    }

    private void leaveLane(LiveBranch branch) {
        NavigableSet<LiveBranch> lane = lanes.get(branch.lane());
        if (lane != null) {
            lane.remove(branch);
            if (lane.isEmpty()) {
                lanes.remove(branch.lane());
            } else {
                lane.first().wake();
            }
        }
    }

    private NavigableSet<PhaseTwoTask> queueFor(Slot slot) {
        return slot == Slot.RETRY ? awakeRetries : awake;
    }

    private NavigableSet<PhaseTwoTask> queueOf(PhaseTwoTask task) {
        return kind == Kind.COMMIT && task.wasDelayed() ? awakeRetries : awake;
    }

    private static List<LiveBranch> newestFirst(PhaseTwoTask task) {
        List<LiveBranch> eligible = new ArrayList<>();
        long sagaReached = newestSagaStepElsewhere(task);
        for (int i = task.branches().size() - 1; i >= 0; i--) {
            LiveBranch branch = task.branches().get(i);
            if (branch.isParked()) {
                break;
            }
            if (!branch.isDone()) {
                if (branch.stored().getCompensating() && branch.sequence() < sagaReached) {
                    break;
                }
                eligible.add(branch);
            }
        }
        return eligible;
    }

    /** The sequence number of the last step that another resource has yet to compensate, or zero. */
    private static long newestSagaStepElsewhere(PhaseTwoTask task) {
        return task.transaction().tasks().stream()
                .filter(other -> !other.equals(task))
                .flatMap(other -> other.branches().stream())
                .filter(branch -> branch.stored().getCompensating() && !branch.commits() && !branch.isDone())
                .mapToLong(LiveBranch::sequence)
                .max()
                .orElse(0);
    }

    private List<LiveBranch> inLaneOrder(PhaseTwoTask task, Set<LiveBranch> chosen) {
        if (kind == Kind.SEQUENCED && holdsWhole(task)) {
            return List.of();
        }
        Set<LiveBranch> eligible = new LinkedHashSet<>();
        for (LiveBranch branch : task.branches()) {
            if (branch.isPending() && !branch.isDelayed() && !branch.awaitsHiddenWork()) {
                LiveBranch ahead = ahead(branch);
                if (ahead == null || chosen.contains(ahead) || eligible.contains(ahead)) {
                    eligible.add(branch);
                }
            }
        }
        return List.copyOf(eligible);
    }

    /** Waiting for hidden work or for a notice is routine, so it must not split this transaction or one behind it in a lane. */
    private boolean holdsWhole(PhaseTwoTask task) {
        boolean held = false;
        for (LiveBranch branch : task.branches()) {
            if (!branch.isDone()) {
                LiveBranch ahead = ahead(branch);
                boolean behindHeld = ahead != null
                        && (ahead.transaction().isDelegated()
                                || (!ahead.task().equals(task) && ahead.task().isHeldWhole()));
                held |= branch.awaitsHiddenWork() || behindHeld;
            }
        }
        if (held != task.isHeldWhole()) {
            task.setHeldWhole(held);
            task.branches().forEach(this::wakeFollower);
        }
        return held;
    }

    private @Nullable LiveBranch ahead(LiveBranch branch) {
        NavigableSet<LiveBranch> lane = lanes.get(branch.lane());
        return lane == null ? null : lane.lower(branch);
    }

    private void wakeFollower(LiveBranch branch) {
        NavigableSet<LiveBranch> lane = lanes.get(branch.lane());
        LiveBranch follower = lane == null ? null : lane.higher(branch);
        if (follower != null) {
            follower.wake();
        }
    }

    /** At least one, if there is one: any single branch fits in a frame. */
    private static int countThatFit(List<LiveBranch> branches) {
        long bytes = 0;
        int count = 0;
        for (LiveBranch branch : branches) {
            bytes += branch.leasedBytes();
            if (count > 0 && (count == MAX_ITEMS || bytes > MAX_BYTES)) {
                break;
            }
            count++;
        }
        return count;
    }
}
