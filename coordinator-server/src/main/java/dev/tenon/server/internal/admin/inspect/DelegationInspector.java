package dev.tenon.server.internal.admin.inspect;

import dev.tenon.proto.internal.Stored;
import dev.tenon.proto.internal.Wire;
import dev.tenon.server.internal.admin.view.BranchView;
import dev.tenon.server.internal.admin.view.DelegatedTally;
import dev.tenon.server.internal.admin.view.DelegationView;
import dev.tenon.server.internal.admin.view.LockView;
import dev.tenon.server.internal.core.CoordinatorState;
import dev.tenon.server.internal.core.Leadership;
import dev.tenon.server.internal.core.LiveBranch;
import dev.tenon.server.internal.core.LiveTransaction;
import dev.tenon.server.internal.core.RegisteredResource;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Tells why a decision waits for a database, and what waits for the decision. */
record DelegationInspector(CoordinatorState state, @Nullable Leadership leadership, Instant now) {
    private static final int LANES_SHOWN = 20;

    /** The deciding resource of a delegated transaction. */
    static RegisteredResource decider(LiveTransaction transaction) {
        return Objects.requireNonNull(transaction.markerBranch()).resource();
    }

    /** Null unless the decision was delegated. */
    static @Nullable DelegationView view(Stored.Transaction header, List<BranchView> branches, List<String> heldBack) {
        Stored.Delegation delegation = header.getDelegation();
        return branches.stream()
                .filter(branch -> branch.marker() && delegation.getSequence() != 0)
                .findFirst()
                .map(marker -> new DelegationView(
                        marker.resource(),
                        Instant.ofEpochMilli(delegation.getDelegatedAt()),
                        heldBack,
                        delegation.getOverruled()))
                .orElse(null);
    }

    Stream<LiveTransaction> delegated() {
        return state.transactions().stream().filter(LiveTransaction::isDelegated);
    }

    DelegatedTally tally(Stream<LiveTransaction> delegated) {
        return delegated
                .map(transaction -> new DelegatedTally(1, Math.max(0, now.toEpochMilli() - transaction.delegatedAt())))
                .reduce(DelegatedTally.NONE, DelegatedTally::plus);
    }

    String waitingFor(LiveTransaction transaction) {
        RegisteredResource resource = decider(transaction);
        return "The outcome of its deciding local transaction on resource '" + resource.name() + "'. "
                + whyUnknown(transaction, resource);
    }

    /** @param locks the transaction's, with their waiters */
    List<String> heldBack(LiveTransaction transaction, List<LockView> locks) {
        String xid = transaction.xid().toString();
        long lockWaiters = locks.stream()
                .flatMap(lock -> lock.waiters().stream())
                .map(LockView.Party::xid)
                .filter(waiter -> !waiter.equals(xid))
                .distinct()
                .count();
        long readers = state.transactions().stream()
                .filter(other -> other.writers().containsKey(transaction))
                .count();
        List<String> held = new ArrayList<>();
        if (lockWaiters > 0) {
            held.add("Transactions that wait for its locks: " + lockWaiters + ".");
        }
        if (readers > 0) {
            held.add("Transactions that may have read its writes: " + readers + ".");
        }
        messagesBehind(transaction).entrySet().stream()
                .limit(LANES_SHOWN)
                .forEach(lane -> held.add("Committed messages for " + lane.getKey() + ": " + lane.getValue() + "."));
        return held;
    }

    private String whyUnknown(LiveTransaction transaction, RegisteredResource resource) {
        if (leadership == null) {
            return "Only the leader knows why that is not in yet.";
        }
        if (leadership.awaitsNotice(transaction.xid())) {
            return "It was delegated a moment ago, and the application has yet to say that it committed.";
        }
        if (leadership.servers(resource, Wire.Serve::getLooksForMarkers).isEmpty()) {
            return leadership.servers(resource, offer -> true).isEmpty()
                    ? "No application that serves the resource is connected, so none can look. Start one."
                    : "The applications that serve the resource run a release that cannot look. Upgrade one.";
        }
        return transaction.lookTrouble().isEmpty()
                ? "An application has been asked to look. It waits while the local transaction is still open."
                : "The last look gave no answer. " + transaction.lookTrouble();
    }

    private Map<String, Long> messagesBehind(LiveTransaction transaction) {
        return state.transactions().stream()
                .filter(other -> other.isDecided() && !other.isRolledBack())
                .flatMap(other -> other.branches().stream())
                .filter(branch -> branch.isPending() && !branch.lane().isEmpty())
                .filter(branch -> {
                    LiveBranch ahead = branch.firstAheadInLane();
                    return ahead != null && ahead.transaction().equals(transaction);
                })
                .collect(Collectors.groupingBy(
                        branch -> branch.lane() + " on resource '"
                                + branch.resource().name() + "'",
                        TreeMap::new,
                        Collectors.counting()));
    }
}
