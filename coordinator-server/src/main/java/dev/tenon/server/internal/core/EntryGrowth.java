package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Stored;
import dev.tenon.proto.internal.Wire;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** What the requests chosen for the next entry will add to the state. A repeat adds nothing, also within the entry. */
final class EntryGrowth {
    private enum Kind {
        TRANSACTION,
        BRANCH,
        CLAIM,
        JOIN
    }

    private record Part(RawXid xid, Kind kind, long id) {}

    private final CoordinatorState state;
    private final Set<Part> parts = new HashSet<>();
    private long bytes;

    EntryGrowth(CoordinatorState state) {
        this.state = state;
    }

    long bytes() {
        return bytes;
    }

    /** Takes note of a request that goes into the entry, and will take so much. */
    void add(Wire.Request request, long growth) {
        bytes += growth;
        if (!request.hasEnlist() && !request.hasLeave() && !request.hasCommit()) {
            return;
        }
        RawXid xid = RawXid.from(request.getXid());
        parts.add(new Part(xid, Kind.TRANSACTION, 0));
        parts.add(new Part(xid, Kind.JOIN, joinId(request)));
        RequestParts.branchesWithMarker(request)
                .forEach(branch -> parts.add(new Part(xid, Kind.BRANCH, branch.getId())));
        RequestParts.claims(request).forEach(claim -> parts.add(new Part(xid, Kind.CLAIM, claim.getId())));
    }

    boolean hasBegun(RawXid xid) {
        return has(xid, Kind.TRANSACTION, 0);
    }

    /** Whether one of the request's claims is in the log already, as when it comes back with the locks that it waited for. */
    boolean hasClaim(RawXid xid, Wire.Request request) {
        return RequestParts.claims(request).stream().anyMatch(claim -> has(xid, Kind.CLAIM, claim.getId()));
    }

    /** The bytes of the request's branches, claims and join that are new, and of its transaction if that is. */
    long bytesAddedBy(RawXid xid, Wire.Request request) {
        LiveTransaction transaction = state.transaction(xid);
        List<Wire.Claim> claims = RequestParts.claims(request);
        if (transaction != null && changesNothing(transaction, request)) {
            return 0;
        }
        long growth = 0;
        for (Wire.Branch branch : RequestParts.branchesWithMarker(request)) {
            if (!has(xid, Kind.BRANCH, branch.getId())) {
                growth += HeapCost.branch(branch.getResource().getName(), branch.getLane())
                        + HeapCost.changes(branch.getChangesList())
                        + bytesAddedBy(branch.getResource());
            }
        }
        // A claim that only checks leaves no trace, so its repeat is known by its branches.
        boolean repeat =
                growth == 0 && !RequestParts.branchesWithMarker(request).isEmpty();
        long waiting = 0;
        for (Wire.Claim claim : claims) {
            boolean onlyChecks = claim.getLocksList().stream().allMatch(set -> set.getMode() == Wire.LockMode.CHECK);
            if (!has(xid, Kind.CLAIM, claim.getId()) && !(repeat && onlyChecks)) {
                growth += HeapCost.claim(claim) + bytesAddedBy(claim.getResource());
                if (claim.getManner() != Wire.Claim.Manner.NO_WAIT) {
                    // They are taken in turn, so only one waits.
                    waiting = Math.max(waiting, HeapCost.waiting(LockClaim.countKeys(claim)));
                }
            }
        }
        growth += waiting;
        Wire.Commit commit = request.getCommit();
        if (commit.hasDecider() && !has(xid, Kind.BRANCH, commit.getDecider().getMarker())) {
            growth += HeapCost.DELEGATION;
        }
        boolean joins = request.hasLeave()
                || (joinId(request) != 0 && !RequestParts.branches(request).isEmpty());
        if (joins && !has(xid, Kind.JOIN, joinId(request))) {
            growth += HeapCost.JOIN;
        }
        return (growth == 0 && !request.getEnlist().getDirtyReads()) || hasBegun(xid)
                ? growth
                : growth + HeapCost.transaction(Stored.Transaction.getDefaultInstance());
    }

    /** The repeat of a request that waits only waits too, and that of a commit that was refused is refused. */
    private static boolean changesNothing(LiveTransaction transaction, Wire.Request request) {
        Stored.Transaction header = transaction.header();
        return RequestParts.claims(request).stream().anyMatch(claim -> transaction.awaitsClaim(claim.getId()))
                || (request.hasCommit() && header.hasDelegation())
                || (request.getCommit().getDecider().getMayRefuse()
                        && header.getAttempt().getRefused());
    }

    long bytesAddedBy(Wire.Resource resource) {
        return state.resource(resource.getName()) != null ? 0 : HeapCost.resource(resource.getName());
    }

    private boolean has(RawXid xid, Kind kind, long id) {
        if (parts.contains(new Part(xid, kind, id))) {
            return true;
        }
        LiveTransaction transaction = state.transaction(xid);
        return transaction != null
                && switch (kind) {
                    case TRANSACTION -> true;
                    case BRANCH -> transaction.branch(id) != null;
                    case CLAIM -> transaction.claim(id) != null;
                    case JOIN -> transaction.joins().containsKey(id);
                };
    }

    private static long joinId(Wire.Request request) {
        return request.hasLeave()
                ? request.getLeave().getJoinId()
                : request.getEnlist().getJoinId();
    }
}
