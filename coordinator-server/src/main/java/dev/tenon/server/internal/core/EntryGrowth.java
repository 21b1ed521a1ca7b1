package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Stored;
import dev.tenon.proto.internal.Wire;
import java.util.ArrayList;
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
        branches(request).forEach(branch -> parts.add(new Part(xid, Kind.BRANCH, branch.getId())));
        if (request.getEnlist().hasClaim()) {
            parts.add(new Part(xid, Kind.CLAIM, request.getEnlist().getClaim().getId()));
        }
    }

    boolean hasBegun(RawXid xid) {
        return has(xid, Kind.TRANSACTION, 0);
    }

    /** Whether the request's claim is in the log already, as when it comes back with the locks that it waited for. */
    boolean hasClaim(RawXid xid, Wire.Request request) {
        return request.getEnlist().hasClaim()
                && has(xid, Kind.CLAIM, request.getEnlist().getClaim().getId());
    }

    /** The bytes of the request's branches, claim and join that are new, and of its transaction if that is. */
    long bytesAddedBy(RawXid xid, Wire.Request request) {
        Wire.Claim claim = request.getEnlist().getClaim();
        LiveTransaction transaction = request.getEnlist().hasClaim() ? state.transaction(xid) : null;
        LockClaim earlier = transaction == null ? null : transaction.claim(claim.getId());
        if (earlier != null && !earlier.isGranted()) {
            // The repeat of a request that waits for its locks only waits too.
            return 0;
        }
        long growth = 0;
        for (Wire.Branch branch : branches(request)) {
            if (!has(xid, Kind.BRANCH, branch.getId())) {
                growth += HeapCost.branch(branch.getResource().getName(), branch.getLane())
                        + HeapCost.changes(branch.getChangesList())
                        + bytesAddedBy(branch.getResource());
            }
        }
        // A claim that only checks leaves no trace, so its repeat is known by its branches.
        boolean repeatedCheck = growth == 0
                && !branches(request).isEmpty()
                && claim.getLocksList().stream().allMatch(set -> set.getMode() == Wire.LockMode.CHECK);
        if (request.getEnlist().hasClaim() && !hasClaim(xid, request) && !repeatedCheck) {
            growth += HeapCost.claim(claim) + bytesAddedBy(claim.getResource());
            if (claim.getManner() != Wire.Claim.Manner.NO_WAIT) {
                growth += HeapCost.waiting(LockClaim.countKeys(claim));
            }
        }
        boolean joins = request.hasLeave()
                || (joinId(request) != 0 && !branches(request).isEmpty());
        if (joins && !has(xid, Kind.JOIN, joinId(request))) {
            growth += HeapCost.JOIN;
        }
        return (growth == 0 && !request.getEnlist().getDirtyReads()) || hasBegun(xid)
                ? growth
                : growth + HeapCost.transaction(Stored.Transaction.getDefaultInstance());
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

    /** In the order in which they are taken. */
    static List<Wire.Claim> claims(Wire.Request request) {
        return request.getEnlist().hasClaim()
                ? List.of(request.getEnlist().getClaim())
                : claims(request.getCommit().getDecider());
    }

    static List<Wire.Claim> claims(Wire.Decider decider) {
        if (!decider.hasOwnRows()) {
            return decider.getClaimsList();
        }
        List<Wire.Claim> claims = new ArrayList<>(decider.getClaimsList());
        claims.add(decider.getOwnRows());
        return claims;
    }

    static List<Wire.Read> reads(Wire.Request request) {
        return switch (request.getOperationCase()) {
            case LEAVE -> request.getLeave().getClosing().getReadsList();
            case COMMIT -> request.getCommit().getClosing().getReadsList();
            case ROLLBACK -> request.getRollback().getReadsList();
            default -> request.getEnlist().getReadsList();
        };
    }

    static List<Wire.Branch> branches(Wire.Request request) {
        return switch (request.getOperationCase()) {
            case LEAVE -> request.getLeave().getClosing().getBranchesList();
            case COMMIT -> request.getCommit().getClosing().getBranchesList();
            default -> request.getEnlist().getBranchesList();
        };
    }
}
