package dev.tenon.server.internal.core;

import com.google.protobuf.ByteString;
import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Leases phase-two work to the clients that serve each resource, and retries it with back-off. Leases are the leader's
 * alone: a new leader offers everything again, and resource managers make a repeat harmless.
 */
final class LeaseDispatcher {
    /** What a lease may take in its frame. A larger one leaves its payloads to be fetched. */
    static final int MAX_LEASE_BYTES = 7 << 20;

    private static final int FETCH_BYTES = 2 << 20;

    /** Frees the work of a client that is connected but stuck. */
    private static final long LEASE_MILLIS = 300_000;

    private static final int MAX_SLOTS = 64;
    private static final long MAX_COMMIT_INTERVAL = 1_000;

    /** Only so many tasks, those that failed last, keep the words of their failure. */
    private static final int MAX_TROUBLED = 2048;

    private static final int SERVER_BYTES = 200;

    /** The kinds of lease that a client runs side by side. */
    private enum Slot {
        COMMIT,
        RETRY,
        ROLLBACK
    }

    /** One client's offer to serve one resource. */
    private static final class Server {
        final long id;
        final Caller caller;
        Wire.Serve offer;
        int commits;
        int rollbacks;
        int retries;

        Server(long id, Caller caller, Wire.Serve offer) {
            this.id = id;
            this.caller = caller;
            this.offer = offer;
        }

        long heapBytes() {
            Wire.Resource resource = offer.getResource();
            return SERVER_BYTES + HeapCost.text(resource.getName()) + HeapCost.text(resource.getIdentity());
        }

        boolean hasRoomFor(Slot slot) {
            return switch (slot) {
                case COMMIT -> commits < Math.min(offer.getCommitSlots(), MAX_SLOTS);
                case RETRY -> retries < Math.min(offer.getCommitSlots(), 1);
                case ROLLBACK -> rollbacks < Math.min(offer.getRollbackSlots(), MAX_SLOTS);
            };
        }

        void count(Slot slot, int change) {
            switch (slot) {
                case COMMIT -> commits += change;
                case RETRY -> retries += change;
                case ROLLBACK -> rollbacks += change;
            }
        }
    }

    /** A resource that has been served under this leader. */
    private static final class Service {
        final RegisteredResource resource;
        final List<Server> servers = new ArrayList<>();
        int turn;
        long nextCommitsAt;

        /** Publishers fence each other, so batches stay with one until it fails. */
        @Nullable
        Server publisher;

        boolean batchLeased;
        int batchFailures;
        long batchRetryAt;

        Service(RegisteredResource resource) {
            this.resource = resource;
        }
    }

    private record Lease(
            Service service, Server server, Slot slot, List<LiveBranch> branches, long batch, long expiresAt) {}

    private record Retry(long at, PhaseTwoTask task) {}

    private final CoordinatorState state;
    private final Map<String, Service> services = new LinkedHashMap<>();

    /** Oldest first. */
    private final Map<Long, Lease> leases = new LinkedHashMap<>();

    private final Queue<Retry> retries = new PriorityQueue<>(Comparator.comparingLong(Retry::at));
    private final Set<PhaseTwoTask> troubled = new LinkedHashSet<>();
    private long serverBytes;
    private long lastId;
    private long nextWake = Long.MAX_VALUE;

    /** Ids count up from {@code firstId}, which keeps one leader's leases apart from another's. */
    LeaseDispatcher(CoordinatorState state, long firstId) {
        this.state = state;
        lastId = firstId;
    }

    void serve(Caller caller, Wire.Serve offer) {
        RegisteredResource resource = state.resources.get(offer.getResource().getName());
        if (resource == null || !caller.isPresent()) {
            return;
        }
        Service service = services.computeIfAbsent(resource.name, unused -> new Service(resource));
        for (Server server : service.servers) {
            if (server.caller.equals(caller)) {
                serverBytes -= server.heapBytes();
                server.offer = offer;
                serverBytes += server.heapBytes();
                return;
            }
        }
        Server server = new Server(++lastId, caller, offer);
        service.servers.add(server);
        serverBytes += server.heapBytes();
    }

    long heapBytes() {
        return serverBytes;
    }

    /** Call it after the core has applied the report. */
    void reported(Wire.Report report, long now) {
        Lease lease = leases.remove(report.getLeaseId());
        if (lease != null) {
            end(lease, Formats.clip(report.getTrouble()), now);
            report.getDelaysList().forEach(delay -> noteDelay(delay, lease.server()));
        }
    }

    /** Some of the payloads that a lease left out, or none while the caller's connection is full. */
    Wire.Response payloads(Caller caller, Wire.FetchPayloads fetch) {
        Lease lease = leases.get(fetch.getLeaseId());
        List<LiveBranch> branches =
                lease == null || !lease.server().caller.equals(caller) ? List.of() : lease.branches();
        int first = fetch.getFirst();
        if (first < 0 || first >= branches.size() || branches.stream().anyMatch(branch -> branch.stored.getDone())) {
            return CoordinatorCore.respond(WireFailures.of(Wire.Failure.Code.NOT_FOUND, "That lease has ended."));
        }
        Wire.Response.Builder response = Wire.Response.newBuilder();
        long bytes = 0;
        for (LiveBranch branch :
                caller.hasRoomForLease() ? branches.subList(first, branches.size()) : List.<LiveBranch>of()) {
            bytes += branch.leasedBytes();
            if (bytes > FETCH_BYTES && response.getPayloadsCount() > 0) {
                break;
            }
            response.addPayloads(state.store.payload(branch));
        }
        return response.build();
    }

    void callerGone(Caller caller, long now) {
        for (Service service : services.values()) {
            service.servers.removeIf(server -> {
                boolean gone = server.caller.equals(caller);
                serverBytes -= gone ? server.heapBytes() : 0;
                return gone;
            });
        }
        endLeases(lease -> lease.server().caller.equals(caller), "Its client disconnected.", now);
    }

    void dispatch(long now) {
        if (nextExpiry() <= now) {
            endLeases(lease -> lease.expiresAt() <= now, "Its client did not report in time.", now);
        }
        while (!retries.isEmpty() && retries.element().at() <= now) {
            PhaseTwoTask task = retries.remove().task();
            task.backlog.giveBack(task);
        }
        nextWake = Long.MAX_VALUE;
        for (Service service : services.values()) {
            dispatch(service, Slot.ROLLBACK, now);
            dispatch(service, Slot.RETRY, now);
            dispatchBatch(service, now);
            if (service.nextCommitsAt <= now) {
                dispatch(service, Slot.COMMIT, now);
            }
            if (service.nextCommitsAt > now && service.resource.commits.next() != null) {
                nextWake = Math.min(nextWake, service.nextCommitsAt);
            }
        }
    }

    long nextTimer() {
        long retry = retries.isEmpty() ? Long.MAX_VALUE : retries.element().at();
        return Math.min(retry, Math.min(nextWake, nextExpiry()));
    }

    /** Whether work decided up to this sequence number is leased, or could be. Work that backs off does not count. */
    boolean hasWorkDue(String resourceName, long sequence) {
        RegisteredResource resource = state.resources.get(resourceName);
        if (resource == null) {
            return false;
        }
        Service service = services.get(resourceName);
        List<@Nullable PhaseTwoTask> oldest = new ArrayList<>();
        oldest.add(resource.commits.next());
        oldest.add(resource.rollbacks.next());
        if (!resource.batch.isEmpty() && (service == null || service.batchFailures == 0)) {
            oldest.add(resource.batch.get(0).task());
        }
        leases.values().stream()
                .filter(lease -> lease.service().resource.equals(resource))
                .forEach(lease -> oldest.add(lease.branches().get(0).task()));
        return oldest.stream().anyMatch(task -> task != null && task.decisionSequence() <= sequence);
    }

    /** Ends the back-off of the transaction's work. */
    void retryNow(LiveTransaction transaction) {
        retries.removeIf(retry -> {
            boolean due = retry.task().transaction.equals(transaction);
            if (due) {
                retry.task().backlog.giveBack(retry.task());
            }
            return due;
        });
        for (PhaseTwoTask task : transaction.tasks) {
            Service service = services.get(task.resource.name);
            if (service != null) {
                service.batchRetryAt = 0;
            }
        }
    }

    /** The clients that take the resource's work. */
    List<Caller> servers(RegisteredResource resource) {
        return servers(resource, offer -> true);
    }

    List<Caller> servers(RegisteredResource resource, Predicate<Wire.Serve> which) {
        Service service = services.get(resource.name);
        return service == null
                ? List.of()
                : service.servers.stream()
                        .filter(server ->
                                server.offer.getResource().getIdentity().equals(resource.identity))
                        .filter(server -> !CommandValidation.stopsServing(server.offer) && which.test(server.offer))
                        .map(server -> server.caller)
                        .toList();
    }

    /** Hands everything back to the backlogs, for whoever leads next. */
    void close() {
        endLeases(lease -> true, "", 0);
        retries.forEach(retry -> retry.task().backlog.giveBack(retry.task()));
        retries.clear();
        troubled.forEach(task -> task.trouble = "");
    }

    private void dispatch(Service service, Slot slot, long now) {
        PhaseTwoBacklog backlog = slot == Slot.ROLLBACK ? service.resource.rollbacks : service.resource.commits;
        while (true) {
            PhaseTwoTask next = slot == Slot.RETRY ? backlog.nextRetry() : backlog.next();
            Server server =
                    next == null ? null : choose(service, candidate -> candidate.hasRoomFor(slot), next.lastServer);
            if (server == null) {
                return;
            }
            List<LiveBranch> branches = slot == Slot.RETRY ? backlog.takeRetries() : backlog.take();
            if (branches.isEmpty()) {
                return;
            }
            lease(new Lease(service, server, slot, branches, 0, now + LEASE_MILLIS));
            if (slot == Slot.COMMIT) {
                long interval = Integer.toUnsignedLong(server.offer.getCommitInterval());
                if (branches.get(0).stored.getMessage()) {
                    // A consumer waits for these. So the pause grows only above a thousand messages a second.
                    interval = Math.min(interval, branches.size() - 1);
                }
                service.nextCommitsAt = now + Math.min(interval, MAX_COMMIT_INTERVAL);
            }
        }
    }

    private void dispatchBatch(Service service, long now) {
        RegisteredResource resource = service.resource;
        if (resource.batch.isEmpty() || service.batchLeased) {
            return;
        }
        if (service.batchRetryAt > now) {
            nextWake = Math.min(nextWake, service.batchRetryAt);
            return;
        }
        Predicate<Server> able = candidate ->
                candidate.hasRoomFor(Slot.COMMIT) && (candidate.offer.getFetchesPayloads() || !isLarge(resource.batch));
        Server server = service.publisher;
        if (server == null || !isFit(server, service) || !able.test(server)) {
            server = choose(service, able, resource.batch.get(0).task().lastServer);
        }
        if (server != null && server.caller.hasRoomForLease()) {
            service.publisher = server;
            service.batchLeased = true;
            lease(new Lease(
                    service,
                    server,
                    Slot.COMMIT,
                    List.copyOf(resource.batch),
                    resource.batchNumber,
                    now + LEASE_MILLIS));
        }
    }

    /** Takes turns, but passes over the server that last failed at this work: another may be newer or healthier. */
    private static @Nullable Server choose(Service service, Predicate<Server> able, long lastServer) {
        Server fallback = null;
        for (int i = 0; i < service.servers.size(); i++) {
            service.turn = (service.turn + 1) % service.servers.size();
            Server server = service.servers.get(service.turn);
            if (isFit(server, service) && able.test(server) && server.caller.hasRoomForLease()) {
                if (server.id != lastServer) {
                    return server;
                }
                fallback = server;
            }
        }
        return fallback;
    }

    private static boolean isFit(Server server, Service service) {
        return server.caller.isPresent()
                && server.offer.getResource().getIdentity().equals(service.resource.identity);
    }

    /** An operator's resolutions are not counted, as they were not when the branches were admitted. */
    private static boolean isLarge(List<LiveBranch> branches) {
        return branches.stream()
                        .mapToLong(branch ->
                                LiveBranch.leasedBytes(branch.stored.getPayloadSize(), branch.stored.getLane()))
                        .sum()
                > MAX_LEASE_BYTES;
    }

    private void lease(Lease lease) {
        boolean large = lease.batch() != 0 && isLarge(lease.branches());
        leases.put(++lastId, lease);
        lease.server().count(lease.slot(), 1);
        Wire.Lease.Builder message = Wire.Lease.newBuilder()
                .setId(lastId)
                .setResource(lease.service().resource.name)
                .setCommit(lease.slot() != Slot.ROLLBACK)
                .setRetry(lease.slot() == Slot.RETRY)
                .setPayloadsLeftOut(large)
                .setBatch(lease.batch());
        for (LiveBranch branch : lease.branches()) {
            Wire.Lease.Item.Builder item = message.addItemsBuilder()
                    .setXid(branch.transaction.xid.toByteString())
                    .setBranchId(branch.stored.getId())
                    .setPayload(large ? ByteString.EMPTY : state.store.payload(branch))
                    .setLane(branch.stored.getLane())
                    .setRevision(branch.stored.getRevision());
            if (branch.stored.hasResolution()) {
                item.setResolution(branch.stored.getResolution());
            }
        }
        lease.server().caller.lease(message.build());
    }

    private void endLeases(Predicate<Lease> which, String trouble, long now) {
        List<Lease> ended = leases.values().stream().filter(which).toList();
        leases.values().removeIf(which);
        ended.forEach(lease -> end(lease, trouble, now));
    }

    private void end(Lease lease, String trouble, long now) {
        lease.server().count(lease.slot(), -1);
        Set<PhaseTwoTask> tasks = new LinkedHashSet<>();
        Set<PhaseTwoTask> failed = new LinkedHashSet<>();
        for (LiveBranch branch : lease.branches()) {
            tasks.add(branch.task());
            if (hasFailed(branch) && failed.add(branch.task())) {
                branch.task().failures++;
                branch.task().lastServer = lease.server().id;
                noteTrouble(branch.task(), trouble);
            } else if (branch.task().unfinished == 0) {
                troubled.remove(branch.task());
            }
        }
        if (lease.batch() != 0) {
            endBatch(
                    lease,
                    lease.branches().stream().allMatch(branch -> branch.isUnfinished() && !branch.isDelayed()),
                    now);
            return;
        }
        for (PhaseTwoTask task : tasks) {
            if (failed.contains(task)) {
                retries.add(new Retry(now + DelayedBranches.backoff(task.failures), task));
            } else {
                task.backlog.giveBack(task);
            }
        }
    }

    /** A branch that is delayed, or is behind one, waits for that delay and needs no back-off of its own. */
    private static boolean hasFailed(LiveBranch branch) {
        if (!branch.isUnfinished() || branch.isDelayed()) {
            return false;
        }
        LiveBranch ahead = branch.task().backlog.firstAhead(branch);
        return ahead == null || !ahead.isDelayed();
    }

    private void noteDelay(Wire.Report.Delay delay, Server server) {
        LiveBranch branch = state.branch(
                RawXid.from(delay.getBranch().getXid()), delay.getBranch().getId());
        if (branch != null && branch.isDelayed()) {
            branch.task().lastServer = server.id;
            if (!delay.getReason().isEmpty()) {
                noteTrouble(branch.task(), Formats.clip(delay.getReason()));
            }
        }
    }

    private void noteTrouble(PhaseTwoTask task, String trouble) {
        task.trouble = trouble;
        troubled.remove(task);
        troubled.add(task);
        if (troubled.size() > MAX_TROUBLED) {
            PhaseTwoTask oldest = troubled.iterator().next();
            oldest.trouble = "";
            troubled.remove(oldest);
        }
    }

    private static void endBatch(Lease lease, boolean fruitless, long now) {
        Service service = lease.service();
        service.batchLeased = false;
        service.batchFailures = fruitless ? service.batchFailures + 1 : 0;
        if (fruitless) {
            service.publisher = null;
            service.batchRetryAt = now + DelayedBranches.backoff(service.batchFailures);
        }
    }

    private long nextExpiry() {
        return leases.isEmpty()
                ? Long.MAX_VALUE
                : leases.values().iterator().next().expiresAt();
    }
}
