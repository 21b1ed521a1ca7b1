package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import dev.tenon.server.internal.core.ServingClients.Offer;
import dev.tenon.server.internal.core.ServingClients.Slot;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Decides when each resource's phase-two work is leased to a client, and takes it back when the lease ends. Leases are
 * the leader's alone: a new leader offers everything again, and resource managers make a repeat harmless.
 */
final class LeaseDispatcher {
    /** Frees the work of a client that is connected but stuck. */
    private static final long LEASE_MILLIS = 300_000;

    private static final long MAX_COMMIT_INTERVAL = 1_000;

    /** When, and to whom, a resource that has been served under this leader gets its next leases. */
    private static final class Schedule {
        final RegisteredResource resource;
        final ServingClients clients;
        long nextCommitsAt;

        /** Publishers fence each other, so batches stay with one until it fails. */
        @Nullable
        Offer publisher;

        boolean batchLeased;
        int batchFailures;
        long batchRetryAt;

        Schedule(RegisteredResource resource) {
            this.resource = resource;
            clients = new ServingClients(resource);
        }
    }

    private record Lease(
            Schedule schedule, Offer offer, Slot slot, List<LiveBranch> branches, long batch, long expiresAt) {}

    private final CoordinatorState state;
    private final Map<String, Schedule> schedules = new LinkedHashMap<>();
    private final FailedTasks failedTasks = new FailedTasks();

    /** Oldest first. */
    private final Map<Long, Lease> leases = new LinkedHashMap<>();

    private long offerBytes;
    private long lastId;
    private long nextWake = Long.MAX_VALUE;

    /** Ids count up from {@code firstId}, which keeps one leader's leases apart from another's. */
    LeaseDispatcher(CoordinatorState state, long firstId) {
        this.state = state;
        lastId = firstId;
    }

    void serve(Caller caller, Wire.Serve terms) {
        RegisteredResource resource = state.resource(terms.getResource().getName());
        if (resource != null && caller.isPresent()) {
            Schedule schedule = schedules.computeIfAbsent(resource.name(), unused -> new Schedule(resource));
            offerBytes += schedule.clients.put(++lastId, caller, terms);
        }
    }

    List<Caller> servers(RegisteredResource resource, Predicate<Wire.Serve> which) {
        Schedule schedule = schedules.get(resource.name());
        return schedule == null ? List.of() : schedule.clients.callers(which);
    }

    /** A client that has a free slot for a look in this resource. */
    @Nullable
    Offer chooseLooker(RegisteredResource resource, long lastClientId) {
        Schedule schedule = schedules.get(resource.name());
        return schedule == null ? null : schedule.clients.choose(offer -> offer.canTake(Slot.LOOK), lastClientId);
    }

    long nextLeaseId() {
        return ++lastId;
    }

    long heapBytes() {
        return offerBytes;
    }

    /** Call it after the core has applied the report. */
    void reported(Wire.Report report, long now) {
        Lease lease = leases.remove(report.getLeaseId());
        if (lease == null) {
            return;
        }
        end(lease, Formats.clip(report.getTrouble()), now);
        for (Wire.Report.Delay delay : report.getDelaysList()) {
            Wire.BranchName name = delay.getBranch();
            LiveBranch branch = state.branch(RawXid.from(name.getXid()), name.getId());
            if (branch != null && branch.isDelayed()) {
                failedTasks.noteDelay(branch.task(), lease.offer().id(), delay.getReason());
            }
        }
    }

    /** Some of the payloads that a lease left out, or none while the caller's connection is full. */
    Wire.Response payloads(Caller caller, Wire.FetchPayloads fetch) {
        Lease lease = leases.get(fetch.getLeaseId());
        List<LiveBranch> branches =
                lease == null || !lease.offer().caller().equals(caller) ? List.of() : lease.branches();
        int first = fetch.getFirst();
        if (first < 0 || first >= branches.size() || branches.stream().anyMatch(LiveBranch::isDone)) {
            return WireFailures.response(WireFailures.of(Wire.Failure.Code.NOT_FOUND, "That lease has ended."));
        }
        return LeaseFrames.payloads(caller.hasRoomForLease() ? branches.subList(first, branches.size()) : List.of());
    }

    void callerGone(Caller caller, long now) {
        schedules.values().forEach(schedule -> offerBytes += schedule.clients.remove(caller));
        endLeases(lease -> lease.offer().caller().equals(caller), "Its client disconnected.", now);
    }

    void dispatch(long now) {
        if (nextExpiry() <= now) {
            endLeases(lease -> lease.expiresAt() <= now, "Its client did not report in time.", now);
        }
        failedTasks.giveBackDue(now);
        nextWake = Long.MAX_VALUE;
        for (Schedule schedule : schedules.values()) {
            dispatch(schedule, Slot.ROLLBACK, now);
            dispatch(schedule, Slot.RETRY, now);
            dispatchBatch(schedule, now);
            if (schedule.nextCommitsAt <= now) {
                dispatch(schedule, Slot.COMMIT, now);
            }
            if (schedule.nextCommitsAt > now && schedule.resource.next(Slot.COMMIT) != null) {
                nextWake = Math.min(nextWake, schedule.nextCommitsAt);
            }
        }
    }

    long nextTimer() {
        return Math.min(failedTasks.nextTimer(), Math.min(nextWake, nextExpiry()));
    }

    /** Whether work decided up to this sequence number is leased, or could be. Work that backs off does not count. */
    boolean hasWorkDue(String resourceName, long sequence) {
        RegisteredResource resource = state.resource(resourceName);
        if (resource == null) {
            return false;
        }
        Schedule schedule = schedules.get(resourceName);
        List<@Nullable PhaseTwoTask> oldest = new ArrayList<>();
        oldest.add(resource.next(Slot.COMMIT));
        oldest.add(resource.next(Slot.ROLLBACK));
        if (resource.sealedBatchNumber() != 0 && (schedule == null || schedule.batchFailures == 0)) {
            oldest.add(resource.sealedBatch().get(0).task());
        }
        leases.values().stream()
                .filter(lease -> lease.schedule().resource.equals(resource))
                .forEach(lease -> oldest.add(lease.branches().get(0).task()));
        return oldest.stream().anyMatch(task -> task != null && task.order() <= sequence);
    }

    /** Ends the back-off of the transaction's work. */
    void retryNow(LiveTransaction transaction) {
        failedTasks.giveBack(transaction);
        for (PhaseTwoTask task : transaction.tasks()) {
            Schedule schedule = schedules.get(task.resource().name());
            if (schedule != null) {
                schedule.batchRetryAt = 0;
            }
        }
    }

    /** Hands everything back to the backlogs, for whoever leads next. */
    void close() {
        endLeases(lease -> true, "", 0);
        failedTasks.close();
    }

    private void dispatch(Schedule schedule, Slot slot, long now) {
        while (true) {
            PhaseTwoTask next = schedule.resource.next(slot);
            Offer offer = next == null
                    ? null
                    : schedule.clients.choose(candidate -> candidate.canTake(slot), next.lastClientId());
            if (offer == null) {
                return;
            }
            List<LiveBranch> branches = schedule.resource.take(slot);
            if (branches.isEmpty()) {
                return;
            }
            send(new Lease(schedule, offer, slot, branches, 0, now + LEASE_MILLIS));
            if (slot == Slot.COMMIT) {
                long interval = Integer.toUnsignedLong(offer.terms().getCommitInterval());
                if (branches.get(0).stored().getMessage()) {
                    // A consumer waits for these. So the pause grows only above a thousand messages a second.
                    interval = Math.min(interval, branches.size() - 1);
                }
                schedule.nextCommitsAt = now + Math.min(interval, MAX_COMMIT_INTERVAL);
            }
        }
    }

    private void dispatchBatch(Schedule schedule, long now) {
        long number = schedule.resource.sealedBatchNumber();
        if (number == 0 || schedule.batchLeased) {
            return;
        }
        if (schedule.batchRetryAt > now) {
            nextWake = Math.min(nextWake, schedule.batchRetryAt);
            return;
        }
        List<LiveBranch> batch = schedule.resource.sealedBatch();
        Predicate<Offer> able = candidate -> candidate.canTake(Slot.COMMIT)
                && (candidate.terms().getFetchesPayloads() || !LeaseFrames.exceedsFrame(batch));
        Offer offer = schedule.publisher;
        if (offer == null || !able.test(offer)) {
            offer = schedule.clients.choose(able, batch.get(0).task().lastClientId());
        }
        if (offer != null && offer.caller().hasRoomForLease()) {
            schedule.publisher = offer;
            schedule.batchLeased = true;
            send(new Lease(schedule, offer, Slot.COMMIT, List.copyOf(batch), number, now + LEASE_MILLIS));
        }
    }

    private void send(Lease lease) {
        leases.put(++lastId, lease);
        lease.offer().countLease(lease.slot(), 1);
        lease.offer().caller().lease(LeaseFrames.lease(lastId, lease.slot(), lease.branches(), lease.batch()));
    }

    private void endLeases(Predicate<Lease> which, String trouble, long now) {
        List<Lease> ended = leases.values().stream().filter(which).toList();
        leases.values().removeIf(which);
        ended.forEach(lease -> end(lease, trouble, now));
    }

    private void end(Lease lease, String trouble, long now) {
        lease.offer().countLease(lease.slot(), -1);
        Set<PhaseTwoTask> failed =
                failedTasks.noteFailures(lease.branches(), lease.offer().id(), trouble);
        if (lease.batch() != 0) {
            endBatch(lease, now);
            return;
        }
        lease.branches().stream().map(LiveBranch::task).distinct().forEach(task -> {
            if (failed.contains(task)) {
                failedTasks.backOff(task, now);
            } else {
                task.giveBack();
            }
        });
    }

    private static void endBatch(Lease lease, long now) {
        boolean fruitless = lease.branches().stream().allMatch(branch -> branch.isPending() && !branch.isDelayed());
        Schedule schedule = lease.schedule();
        schedule.batchLeased = false;
        schedule.batchFailures = fruitless ? schedule.batchFailures + 1 : 0;
        if (fruitless) {
            schedule.publisher = null;
            schedule.batchRetryAt = now + DelayedBranches.backoff(schedule.batchFailures);
        }
    }

    private long nextExpiry() {
        return leases.isEmpty()
                ? Long.MAX_VALUE
                : leases.values().iterator().next().expiresAt();
    }
}
