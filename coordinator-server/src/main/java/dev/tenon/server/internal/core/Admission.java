package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.Log;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Stored;
import dev.tenon.proto.internal.Wire;
import dev.tenon.proto.internal.Wire.Failure.Code;
import dev.tenon.server.internal.core.Limits.Limit;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What the coordinator takes on: resources by their identity, and work within the limits. Null means yes. */
final class Admission {
    /** A transaction's sequenced branches travel in one lease, which the client holds in memory. */
    private static final int MAX_SEQUENCED_BYTES = 72 << 20;

    /** A client's estimate of the time may run ahead of a new leader's. */
    private static final long CLOCK_SLACK = 60_000;

    private final Ledger ledger;
    private final Locking locking;

    Admission(Ledger ledger, Locking locking) {
        this.ledger = ledger;
        this.locking = locking;
    }

    /** A restored backup holds transactions of the cluster that it was taken from. */
    Wire.@Nullable Failure xid(RawXid xid) {
        if (xid.clusterId() != ledger.meta.getClusterId()
                && !ledger.live.containsKey(xid)
                && ledger.outcome(xid) == null) {
            return Failures.of(Code.OTHER_CLUSTER, "Global transaction " + xid + " belongs to another Tenon cluster.");
        }
        return null;
    }

    /** For an xid that is about to get its first record. */
    Wire.@Nullable Failure deadline(RawXid xid) {
        long max = ledger.rules().getMaxTimeout();
        return xid.deadline() - ledger.now() > max + CLOCK_SLACK
                ? Failures.limit("max-timeout, in ms", max, "the transaction's timeout is longer.")
                : null;
    }

    /** For a transaction that has just been opened. */
    Wire.@Nullable Failure room(Transaction transaction) {
        int max = ledger.rules().getMaxLiveTransactions();
        return transaction.isBlank() && ledger.live.size() > max
                ? Failures.limit(Limit.MAX_LIVE_TRANSACTIONS, max, "too many transactions are unfinished.")
                : null;
    }

    Wire.@Nullable Failure join(Transaction transaction, long joinId) {
        int max = ledger.rules().getMaxBranchesPerTransaction();
        return joinId != 0 && !transaction.joins.containsKey(joinId) && transaction.joins.size() >= max
                ? Failures.limit(Limit.MAX_BRANCHES_PER_TRANSACTION, max, transaction + " has as many participants.")
                : null;
    }

    /** For branches that the transaction does not have yet. */
    Wire.@Nullable Failure branches(Transaction transaction, List<Wire.Branch> branches) {
        Log.Rules rules = ledger.rules();
        if (ledger.isDiskLow()) {
            return Failures.lowDisk();
        }
        if (transaction.branches.size() + branches.size() > rules.getMaxBranchesPerTransaction()) {
            return Failures.limit(
                    Limit.MAX_BRANCHES_PER_TRANSACTION,
                    rules.getMaxBranchesPerTransaction(),
                    transaction + " has too many local commits and messages. Split the work.");
        }
        long sequencedBytes = transaction.sequencedBytes;
        long frameBytes = transaction.sequencedFrameBytes;
        for (Wire.Branch branch : branches) {
            Wire.Failure conflict = bind(branch.getResource());
            if (conflict != null) {
                return conflict;
            }
            Resource resource = ledger.resource(branch.getResource().getName());
            if (resource.backlog >= rules.getMaxBacklogPerResource()) {
                return Failures.limit(
                        Limit.MAX_BACKLOG_PER_RESOURCE,
                        rules.getMaxBacklogPerResource(),
                        "resource '" + resource.name + "' has that many branches waiting for phase two.");
            }
            if (branch.getSequenced()) {
                sequencedBytes += Branch.leasedBytes(branch.getPayload().size(), branch.getLane());
                frameBytes += Branch.frameBytes(
                        branch.getMessage(), branch.getPayload().size(), branch.getLane());
            }
        }
        if (frameBytes > Dispatcher.MAX_LEASE_BYTES) {
            return tooMuchTogether(transaction, Dispatcher.MAX_LEASE_BYTES);
        }
        return sequencedBytes > MAX_SEQUENCED_BYTES ? tooMuchTogether(transaction, MAX_SEQUENCED_BYTES) : null;
    }

    private static Wire.Failure tooMuchTogether(Transaction transaction, int limit) {
        return Failures.limit("on bytes published together", limit, transaction + " has sent more. Split the work.");
    }

    Wire.@Nullable Failure claim(Transaction transaction, Wire.Claim claim) {
        Log.Rules rules = ledger.rules();
        long count = claim.getLocksList().stream()
                .mapToLong(Wire.LockSet::getKeysCount)
                .sum();
        if (transaction.lockCount + count > rules.getMaxLocksPerTransaction()) {
            return Failures.limit(
                    Limit.MAX_LOCKS_PER_TRANSACTION,
                    rules.getMaxLocksPerTransaction(),
                    transaction + " locks too many rows. Split the work.");
        }
        if (locking.lockCount() + count > rules.getMaxLocks()) {
            return Failures.limit(Limit.MAX_LOCKS, rules.getMaxLocks(), "too many rows are locked.");
        }
        return bind(claim.getResource());
    }

    /** Binds the resource, and keeps the remedies that it declares for when no client is there to ask. */
    Wire.@Nullable Failure serve(Wire.Serve offer) {
        Wire.Failure conflict = bind(offer.getResource());
        if (conflict == null && offer.hasRemedies()) {
            Resource resource = ledger.resource(offer.getResource().getName());
            resource.remedies = offer.getRemedies();
            ledger.records.save(resource);
        }
        return conflict;
    }

    /** Binds the name to this identity, unless it has another. */
    Wire.@Nullable Failure bind(Wire.Resource named) {
        Resource resource = ledger.resources.get(named.getName());
        if (resource == null) {
            int max = ledger.rules().getMaxResources();
            if (ledger.resources.size() >= max) {
                return Failures.limit(Limit.MAX_RESOURCES, max, "there is no room for '" + named.getName() + "'.");
            }
            resource = new Resource(
                    Stored.Resource.newBuilder().setName(named.getName()).build());
            ledger.add(resource);
        }
        if (resource.identity.isEmpty()) {
            resource.identity = named.getIdentity();
            ledger.records.save(resource);
        }
        return resource.identity.equals(named.getIdentity())
                ? null
                : Failures.of(
                        Code.RESOURCE_CONFLICT,
                        "The resource name '" + resource.name + "' belongs to " + resource.identity + ", but this is "
                                + named.getIdentity() + ". Give each database and producer its own name; or, if the"
                                + " first is gone for good, retire the name.");
    }

    Wire.@Nullable Failure retire(String name) {
        Resource resource = ledger.resources.get(name);
        if (resource == null) {
            return null;
        }
        if (resource.uses > 0) {
            return Failures.of(
                    Code.RESOURCE_CONFLICT,
                    "Cannot retire resource '" + name + "': it has unfinished branches or locks. Let them finish.");
        }
        resource.identity = "";
        resource.remedies = null;
        ledger.records.save(resource);
        return null;
    }
}
