package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import dev.tenon.server.internal.core.ServingClients.Offer;
import dev.tenon.server.internal.core.ServingClients.Slot;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Has a client look for the marker of each delegated transaction whose notice does not come. Looks have slots of their
 * own, because one may wait for a local transaction. Like all leases, they are the leader's alone.
 */
final class LookDispatcher {
    static final long NOTICE_MILLIS = 1_000;

    /** Then another client may try. The first one's report still counts. */
    static final long LEASE_MILLIS = 30_000;

    /** Only so many transactions keep the words of a failure. */
    private static final int MAX_TROUBLED = 2048;

    /** A delegated transaction. It awaits its notice, is ready for a client, is leased, or backs off. */
    private static final class Look {
        final LiveBranch marker;
        long dueAt;
        int failures;
        long lastClientId;

        @Nullable
        Caller requester;

        Look(LiveTransaction transaction) {
            marker = Objects.requireNonNull(transaction.markerBranch());
            dueAt = transaction.header().getDelegation().getSince() + NOTICE_MILLIS;
        }

        LiveTransaction transaction() {
            return marker.transaction();
        }
    }

    private record Lease(Look look, Offer offer, long expiresAt) {}

    private final LeaseDispatcher dispatcher;

    /** Oldest first. Most transactions get no further. */
    private final Map<RawXid, Look> awaitingNotice = new LinkedHashMap<>();

    /** All the others. */
    private final Map<RawXid, Look> overdue = new HashMap<>();

    private final Map<RegisteredResource, Set<Look>> ready = new LinkedHashMap<>();
    private final NavigableSet<Look> backingOff = new TreeSet<>(
            Comparator.<Look>comparingLong(look -> look.dueAt).thenComparingLong(look -> look.marker.sequence()));

    /** Oldest first. */
    private final Map<Long, Lease> leases = new LinkedHashMap<>();

    private int troubled;

    LookDispatcher(CoordinatorState state, LeaseDispatcher dispatcher) {
        this.dispatcher = dispatcher;
        state.transactions().stream()
                .filter(LiveTransaction::isDelegated)
                .sorted(Comparator.comparingLong(LiveTransaction::phaseTwoOrder))
                .forEach(this::delegated);
    }

    void delegated(LiveTransaction transaction) {
        awaitingNotice.put(transaction.xid(), new Look(transaction));
    }

    boolean awaitsNotice(RawXid xid) {
        return awaitingNotice.containsKey(xid);
    }

    /** As of the events so far. */
    boolean isUndecided(RawXid xid) {
        return awaitingNotice.containsKey(xid) || overdue.containsKey(xid);
    }

    /** This caller has been told to commit its decider, so the notice should come from it. */
    void expectNotice(RawXid xid, Caller requester) {
        Look look = awaitingNotice.get(xid);
        if (look != null && requester.isPresent()) {
            look.requester = requester;
        } else if (look != null && look.requester == null) {
            lookNow(xid);
        }
    }

    /** Ends the wait for the notice, or a back-off. */
    void lookNow(RawXid xid) {
        Look look = awaitingNotice.remove(xid);
        if (look != null) {
            look.requester = null;
            overdue.put(xid, look);
            makeReady(look);
        } else if (overdue.containsKey(xid) && backingOff.remove(overdue.get(xid))) {
            makeReady(overdue.get(xid));
        }
    }

    /** A lease that is out keeps its slot until it ends. */
    void decided(RawXid xid) {
        Look look = awaitingNotice.remove(xid) == null ? overdue.remove(xid) : null;
        if (look != null) {
            backingOff.remove(look);
            ready.getOrDefault(look.marker.resource(), new HashSet<>()).remove(look);
            setTrouble(look, "");
        }
    }

    /** Call it after the core has applied the report. */
    void reported(Wire.Report report, long now) {
        Lease lease = leases.remove(report.getLeaseId());
        if (lease != null) {
            end(lease, Formats.clip(report.getTrouble()), now);
        }
    }

    void callerGone(Caller caller, long now) {
        awaitingNotice.values().stream()
                .filter(look -> caller.equals(look.requester))
                .toList()
                .forEach(look -> lookNow(look.transaction().xid()));
        endLeases(lease -> lease.offer().caller().equals(caller), "Its client disconnected.", now);
    }

    void dispatch(long now) {
        if (nextExpiry() <= now) {
            endLeases(lease -> lease.expiresAt() <= now, "Its client did not report in time.", now);
        }
        while (nextNoticeDue() <= now) {
            lookNow(awaitingNotice.keySet().iterator().next());
        }
        while (nextRetry() <= now) {
            lookNow(backingOff.first().transaction().xid());
        }
        ready.values().removeIf(looks -> lease(looks, now));
    }

    long nextTimer() {
        return Math.min(nextExpiry(), Math.min(nextNoticeDue(), nextRetry()));
    }

    /** Whether a transaction that was delegated up to this sequence number may soon give the resource work. */
    boolean hasDecisionDue(String resource, long sequence) {
        Stream<Look> untried = overdue.values().stream()
                .filter(look -> look.failures == 0
                        && !dispatcher
                                .servers(look.marker.resource(), Wire.Serve::getLooksForMarkers)
                                .isEmpty());
        return Stream.concat(awaitingNotice.values().stream(), untried)
                .map(Look::transaction)
                .filter(transaction -> transaction.phaseTwoOrder() <= sequence)
                .anyMatch(transaction -> transaction.branches().stream()
                        .anyMatch(branch -> branch.resource().name().equals(resource)));
    }

    void close() {
        overdue.values().forEach(look -> setTrouble(look, ""));
    }

    private void makeReady(Look look) {
        ready.computeIfAbsent(look.marker.resource(), unused -> new LinkedHashSet<>())
                .add(look);
    }

    /** Returns whether each found a client. */
    private boolean lease(Set<Look> looks, long now) {
        for (Iterator<Look> each = looks.iterator(); each.hasNext(); ) {
            Look look = each.next();
            Offer offer = dispatcher.chooseLooker(look.marker.resource(), look.lastClientId);
            if (offer == null) {
                return false;
            }
            each.remove();
            long id = dispatcher.nextLeaseId();
            leases.put(id, new Lease(look, offer, now + LEASE_MILLIS));
            offer.countLease(Slot.LOOK, 1);
            offer.caller().lease(LeaseFrames.look(id, look.marker));
        }
        return true;
    }

    private void endLeases(Predicate<Lease> which, String trouble, long now) {
        List<Lease> ended = leases.values().stream().filter(which).toList();
        leases.values().removeIf(which);
        ended.forEach(lease -> end(lease, trouble, now));
    }

    private void end(Lease lease, String trouble, long now) {
        lease.offer().countLease(Slot.LOOK, -1);
        Look look = lease.look();
        if (look.transaction().isDelegated()) {
            look.lastClientId = lease.offer().id();
            look.dueAt = now + DelayedBranches.backoff(++look.failures);
            backingOff.add(look);
            setTrouble(look, trouble);
        }
    }

    private void setTrouble(Look look, String trouble) {
        troubled -= look.transaction().lookTrouble().isEmpty() ? 0 : 1;
        String kept = troubled < MAX_TROUBLED ? trouble : "";
        troubled += kept.isEmpty() ? 0 : 1;
        look.transaction().setLookTrouble(kept);
    }

    private long nextNoticeDue() {
        return awaitingNotice.isEmpty()
                ? Long.MAX_VALUE
                : awaitingNotice.values().iterator().next().dueAt;
    }

    private long nextRetry() {
        return backingOff.isEmpty() ? Long.MAX_VALUE : backingOff.first().dueAt;
    }

    private long nextExpiry() {
        return leases.isEmpty()
                ? Long.MAX_VALUE
                : leases.values().iterator().next().expiresAt();
    }
}
