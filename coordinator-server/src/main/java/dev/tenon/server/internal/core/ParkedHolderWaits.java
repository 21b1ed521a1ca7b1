package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import dev.tenon.proto.internal.Wire.Failure.Code;
import dev.tenon.server.internal.core.LockTable.Obstacle;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Ends the waits for locks that only an operator can free. The core would let them run out, so the leader releases
 * each such claim in its owner's name, and tells the owner why.
 */
final class ParkedHolderWaits implements Caller {
    private record ClaimId(RawXid xid, long id) {}

    private final CoordinatorState state;
    private final LockRules locking;

    /** The claims whose release is on its way through the log, each with what its owner is told. */
    private final Map<ClaimId, Wire.Failure> releasing = new HashMap<>();

    private final Set<LockClaim> toCheck = new TreeSet<>();

    /** An earlier leader may have left such waits behind. */
    private boolean mustCheckInheritedWaits = true;

    ParkedHolderWaits(CoordinatorState state, LockRules locking) {
        this.state = state;
        this.locking = locking;
    }

    /** Notes a request that waits for a lock or for open joins. */
    void noteWaiting(Wire.Request request) {
        LiveTransaction transaction = state.transaction(RawXid.from(request.getXid()));
        if (transaction != null) {
            toCheck.addAll(transaction.waitingClaims());
        }
    }

    /** Notes a transaction that may have parked. */
    void noteChanged(RawXid xid) {
        LiveTransaction transaction = state.transaction(xid);
        if (transaction != null && transaction.isParked()) {
            transaction.claims().forEach(claim -> locking.collectWaiters(claim, toCheck));
        }
    }

    /** The commands that end the hopeless waits. Call it after each entry's events. */
    List<Submission> releases() {
        if (mustCheckInheritedWaits) {
            mustCheckInheritedWaits = false;
            state.transactions().forEach(transaction -> noteChanged(transaction.xid()));
        }
        List<Submission> releases = new ArrayList<>();
        for (LockClaim claim : toCheck) {
            RawXid xid = claim.transaction().xid();
            Wire.Failure failure = refusal(claim, Code.LOCK_TIMEOUT);
            if (failure != null && releasing.putIfAbsent(new ClaimId(xid, claim.id()), failure) == null) {
                Wire.Request.Builder release = Wire.Request.newBuilder().setXid(xid.toByteString());
                release.getReleaseBuilder().addClaimIds(claim.id());
                releases.add(Submission.of(this, release.build()));
            }
        }
        toCheck.clear();
        return releases;
    }

    /**
     * What to tell the sender of an {@code Enlist} in place of the core's answer.
     *
     * @param failure null if the core has granted the claim
     */
    Wire.@Nullable Failure amend(Wire.Request request, Wire.@Nullable Failure failure) {
        if (!request.getEnlist().hasClaim() || (failure == null ? releasing.isEmpty() : !isLockRefusal(failure))) {
            return failure;
        }
        RawXid xid = RawXid.from(request.getXid());
        Wire.Claim asked = request.getEnlist().getClaim();
        // A grant that overtook the release is about to be taken away, so nobody may rely on it.
        Wire.Failure released = releasing.get(new ClaimId(xid, asked.getId()));
        RegisteredResource resource = state.resource(asked.getResource().getName());
        if (released != null || failure == null || resource == null) {
            return released != null ? released : failure;
        }
        // A refused claim is in no table, and its transaction may not be either.
        LockClaim refused = new LockClaim(state.transactionOrBlank(xid), resource, 0, asked, 0);
        Wire.Failure parked = refusal(refused, failure.getCode());
        return parked != null ? parked : failure;
    }

    @Override
    public void respond(Submission submission, Wire.Response response) {
        Wire.Request release = submission.request();
        releasing.remove(
                new ClaimId(RawXid.from(release.getXid()), release.getRelease().getClaimIds(0)));
    }

    @Override
    public boolean isPresent() {
        return true;
    }

    @Override
    public void dismiss() {}

    private Wire.@Nullable Failure refusal(LockClaim claim, Code code) {
        Obstacle parked = locking.findHolder(claim, ParkedHolderWaits::needsOperator);
        if (parked == null) {
            return null;
        }
        LiveTransaction holder = parked.claim().transaction();
        return WireFailures.of(
                code,
                "Cannot lock " + parked.key() + ": " + holder + " holds it, and is parked until an operator resolves"
                        + " it. See 'tenon tx show " + holder.xid() + "'.");
    }

    private static boolean isLockRefusal(Wire.Failure failure) {
        Code code = failure.getCode();
        return code == Code.LOCK_BUSY || code == Code.LOCK_TIMEOUT || code == Code.HOLDER_ROLLING_BACK;
    }

    /** Whether one of the branches that {@link PhaseTwoRules} keeps this granted claim for is parked. */
    private static boolean needsOperator(LockClaim held) {
        String lane = held.keepForLane();
        Stream<PhaseTwoTask> parked = held.transaction().tasks().stream().filter(PhaseTwoTask::isParked);
        if (held.transaction().isRolledBack()) {
            return parked.anyMatch(task -> task.resource().equals(held.resource()) || !lane.isEmpty());
        }
        return parked.filter(task -> task.resource().equals(held.resource()))
                .flatMap(task -> task.branches().stream())
                .anyMatch(branch -> branch.isParked() && branch.lane().equals(lane));
    }
}
