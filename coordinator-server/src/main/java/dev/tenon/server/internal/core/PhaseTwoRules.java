package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.Log;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import dev.tenon.proto.internal.Wire.Failure.Code;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Takes a decided transaction to its end: queues its branches, records their results and frees its locks. */
final class PhaseTwoRules {
    private final CoordinatorState state;
    private final LockRules locking;
    private final DelayedBranches delays;

    /** Resources that may have a batch to seal. Empty between entries. */
    private final Set<RegisteredResource> sealable = new LinkedHashSet<>();

    private long unfinishedBranches;
    private long parkedBranches;

    PhaseTwoRules(CoordinatorState state, LockRules locking) {
        this.state = state;
        this.locking = locking;
        delays = new DelayedBranches(state);
    }

    long pendingBranches() {
        return unfinishedBranches - parkedBranches;
    }

    long parkedBranches() {
        return parkedBranches;
    }

    void begin(LiveTransaction transaction) {
        for (LiveBranch branch : transaction.branches.values()) {
            if (branch.stored.getSequenced() && !branch.commits()) {
                markDone(branch);
            }
        }
        queue(transaction);
        advance(transaction);
    }

    /** Puts a decided transaction's unfinished branches in their backlogs. */
    void queue(LiveTransaction transaction) {
        Map<PhaseTwoBacklog, PhaseTwoTask> tasks = new HashMap<>();
        for (LiveBranch branch : transaction.branches.values()) {
            if (branch.stored.getDone()) {
                continue;
            }
            RegisteredResource resource = branch.resource;
            PhaseTwoBacklog backlog = !branch.commits()
                    ? resource.rollbacks
                    : branch.stored.getSequenced() ? resource.sequenced : resource.commits;
            PhaseTwoTask task =
                    tasks.computeIfAbsent(backlog, unused -> new PhaseTwoTask(transaction, resource, backlog));
            if (task.branches.isEmpty()) {
                transaction.tasks.add(task);
            }
            task.branches.add(branch);
            branch.assignTo(task);
            countUnfinished(branch, 1);
            delays.restore(branch);
            if (branch.stored.getParked()) {
                countParked(branch, 1);
            }
            if (branch.stored.getBatch() != 0) {
                resource.batch.add(branch);
                task.taken = true;
            }
        }
        for (PhaseTwoTask task : transaction.tasks) {
            task.backlog.add(task);
            sealable.add(task.resource);
        }
    }

    void report(Wire.Report report) {
        RegisteredResource resource = state.resources.get(report.getResource());
        if (resource == null) {
            return;
        }
        boolean settles = !resource.batch.isEmpty() && report.getSettledBatch() == resource.batchNumber;
        Set<LiveTransaction> moved = new LinkedHashSet<>();
        for (Wire.Report.Item item : report.getItemsList()) {
            LiveBranch branch = find(RawXid.from(item.getXid()), item.getBranchId());
            if (branch == null || !takesReport(branch, resource, settles)) {
                continue;
            }
            if (!item.hasParking()) {
                finish(branch);
            } else if (!branch.stored.getParked() && item.getRevision() == branch.stored.getRevision()) {
                park(branch, item.getParking());
            }
            moved.add(branch.transaction);
        }
        for (Wire.Report.Delay delay : report.getDelaysList()) {
            LiveBranch branch = find(delay.getBranch());
            if (branch != null
                    && takesReport(branch, resource, settles)
                    && branch.commits()
                    && branch.isUnfinished()
                    && !branch.isDelayed()) {
                delays.begin(branch);
            }
        }
        if (settles) {
            unseal(resource);
        }
        moved.forEach(this::advance);
    }

    private static boolean takesReport(LiveBranch branch, RegisteredResource resource, boolean settles) {
        return branch.resource.equals(resource)
                && !branch.stored.getDone()
                && (!branch.stored.getSequenced() || (settles && branch.stored.getBatch() != 0));
    }

    long nextTimer() {
        return delays.nextTimer();
    }

    void endDueDelays() {
        for (LiveBranch due = delays.nextDue(); due != null; due = delays.nextDue()) {
            endDelay(due);
        }
    }

    void endDelays(RawXid xid) {
        LiveTransaction transaction = state.live.get(xid);
        if (transaction != null) {
            transaction.branches.values().stream().filter(LiveBranch::isDelayed).forEach(this::endDelay);
        }
    }

    private void endDelay(LiveBranch branch) {
        delays.end(branch);
        sealable.add(branch.resource);
    }

    /** To park a delayed branch is left to its resource too, which alone knows that no try is under way. */
    Wire.@Nullable Failure resolve(Log.Resolve resolve) {
        LiveBranch branch = find(RawXid.from(resolve.getXid()), resolve.getBranchId());
        boolean parks = resolve.getResolution().getAction() == Wire.Resolution.Action.PARK;
        if (branch == null
                || !(parks ? branch.stored.getDelays() > 0 : branch.stored.getParked())
                || branch.stored.getRevision() != resolve.getRevision()) {
            return WireFailures.of(
                    Code.NOT_FOUND,
                    "That branch is not " + (parks ? "stuck" : "parked")
                            + ", or was resolved since you looked. Look at it again.");
        }
        if (parks) {
            endDelay(branch);
        } else {
            unpark(branch);
        }
        branch.stored = branch.stored.toBuilder()
                .setResolution(resolve.getResolution().toBuilder().setClusterId(state.meta.getClusterId()))
                .setRevision(branch.stored.getRevision() + 1)
                .build();
        state.store.save(branch);
        branch.task().backlog.wake(branch.task());
        sealable.add(branch.resource);
        return null;
    }

    Wire.BranchProgress progress(Wire.BranchName name) {
        RawXid xid = RawXid.from(name.getXid());
        if (state.verdict(xid).getDecision() == Wire.Decision.UNDECIDED) {
            return Wire.BranchProgress.AWAITS_DECISION;
        }
        LiveBranch branch = find(name);
        if (branch == null || !branch.commits() || branch.stored.getDone()) {
            return Wire.BranchProgress.OVER;
        }
        return branch.stored.getParked() ? Wire.BranchProgress.AWAITS_OPERATOR : Wire.BranchProgress.AWAITS_COMMIT;
    }

    /** Gives each resource that has sequenced work, and no batch out, its next batch. */
    void sealBatches() {
        for (RegisteredResource resource : sealable) {
            if (resource.batch.isEmpty()
                    && resource.sequenced.next() != null
                    && resource.batch.addAll(resource.sequenced.take())) {
                resource.batchNumber++;
                state.store.save(resource);
                resource.batch.forEach(branch -> setBatch(branch, resource.batchNumber));
            }
        }
        sealable.clear();
    }

    private void unseal(RegisteredResource resource) {
        for (LiveBranch branch : resource.batch) {
            setBatch(branch, 0);
            resource.sequenced.giveBack(branch.task());
        }
        resource.batch.clear();
        sealable.add(resource);
    }

    private void setBatch(LiveBranch branch, long number) {
        branch.stored = branch.stored.toBuilder().setBatch(number).build();
        state.store.save(branch);
    }

    private @Nullable LiveBranch find(Wire.BranchName name) {
        return find(RawXid.from(name.getXid()), name.getId());
    }

    private @Nullable LiveBranch find(RawXid xid, long branchId) {
        LiveBranch branch = state.branch(xid, branchId);
        return branch == null || !branch.transaction.isDecided() ? null : branch;
    }

    private void finish(LiveBranch branch) {
        if (branch.stored.getParked()) {
            unpark(branch);
        }
        delays.forget(branch);
        markDone(branch);
        countUnfinished(branch, -1);
        branch.task().backlog.remove(branch);
        if (branch.stored.getCompensating() && !branch.commits()) {
            branch.transaction.tasks.forEach(task -> task.backlog.wake(task));
        }
        if (branch.hidesWork() && branch.transaction.hiddenBranches == 0) {
            for (PhaseTwoTask task : branch.transaction.tasks) {
                task.backlog.wake(task);
                sealable.add(task.resource);
            }
        }
    }

    private void markDone(LiveBranch branch) {
        branch.stored = branch.stored.toBuilder()
                .setDone(true)
                .setDoneAt(state.wallClock())
                .build();
        branch.resource.uses--;
        state.store.save(branch);
        state.store.deletePayload(branch);
    }

    private void park(LiveBranch branch, Wire.Parking parking) {
        delays.forget(branch);
        branch.stored = branch.stored.toBuilder().setParked(true).build();
        countParked(branch, 1);
        state.store.save(branch);
        state.store.saveParking(branch, parking);
    }

    private void unpark(LiveBranch branch) {
        branch.stored = branch.stored.toBuilder().setParked(false).build();
        countParked(branch, -1);
        state.store.deleteParking(branch);
    }

    /**
     * A commit frees its locks at the decision. A rollback frees each resource's when that resource is undone, so that
     * one that is offline or parked does not keep the rows of the others locked.
     */
    private void advance(LiveTransaction transaction) {
        transaction.tasks.removeIf(task -> task.unfinished == 0);
        Set<RegisteredResource> unfinished = new HashSet<>();
        transaction.tasks.forEach(task -> unfinished.add(task.resource));
        for (LockClaim claim : List.copyOf(transaction.claims.values())) {
            if (claim.isReservation() || !isNeeded(claim, unfinished)) {
                locking.drop(claim);
            }
        }
        if (transaction.tasks.isEmpty()) {
            state.finish(transaction);
        }
        state.emit(new CoreEvent.Changed(transaction.xid));
    }

    /** A lock kept for a lane guards consumed records, whose next handler must not meet what is yet to be undone. */
    private static boolean isNeeded(LockClaim claim, Set<RegisteredResource> unfinished) {
        if (!claim.transaction.isRolledBack()) {
            return unfinished.contains(claim.resource) && laneIsOpen(claim);
        }
        return claim.keepForLane().isEmpty() ? unfinished.contains(claim.resource) : !unfinished.isEmpty();
    }

    private static boolean laneIsOpen(LockClaim claim) {
        return !claim.keepForLane().isEmpty()
                && claim.transaction.branches.values().stream()
                        .anyMatch(branch -> !branch.stored.getDone()
                                && branch.resource.equals(claim.resource)
                                && branch.stored.getLane().equals(claim.keepForLane()));
    }

    private void countUnfinished(LiveBranch branch, int change) {
        branch.task().unfinished += change;
        branch.resource.backlog += change;
        branch.transaction.hiddenBranches += branch.hidesWork() ? change : 0;
        unfinishedBranches += change;
    }

    private void countParked(LiveBranch branch, int change) {
        branch.task().parked += change;
        parkedBranches += change;
    }
}
