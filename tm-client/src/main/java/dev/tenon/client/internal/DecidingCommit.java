package dev.tenon.client.internal;

import dev.tenon.proto.internal.Wire;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The steps by which the last of some held commits decides their global transaction. It serves one try. */
final class DecidingCommit {
    /** Enough for a holder that is committing. A longer wait belongs to an ordinary branch, which may free its rows. */
    private static final Duration LOCK_WAIT = Duration.ofMillis(20);

    enum Result {
        COMMITTED,
        /** All are still open, and nothing is registered. */
        REFUSED,
        /** All are rolled back or registered, and the decider can never commit. */
        FAILED,
        /** Only a look at the marker can tell. */
        IN_DOUBT
    }

    private final Client client;
    private final TransactionRequests requests;
    private final HeldCommit decider;
    private final List<HeldCommit> others;
    private final Deque<HeldCommit> open;
    private final List<Long> claimIds = new ArrayList<>();
    private Wire.Response response = Wire.Response.getDefaultInstance();
    private PhaseOneProgress.Failure failure = new PhaseOneProgress.Failure("", null);

    DecidingCommit(TransactionRequests requests, List<HeldCommit> held) {
        this.requests = requests;
        client = requests.client();
        decider = held.get(held.size() - 1);
        others = held.subList(0, held.size() - 1);
        open = new ArrayDeque<>(held);
    }

    /** The coordinator's answer to the request, if there was one. */
    Wire.Response response() {
        return response;
    }

    /** Why it has failed or is in doubt. */
    PhaseOneProgress.Failure failure() {
        return failure;
    }

    Result run(Wire.Closing closing) {
        Wire.Commit.Builder commit;
        try {
            commit = store(closing);
        } catch (Exception | Error e) {
            return fail("a local transaction could not be made ready to commit: " + e, e);
        }
        try {
            response = requests.commit(commit);
        } catch (RuntimeException noAnswer) {
            // Even if the request is logged, the decision lies with a marker that is now rolled back.
            return fail("the coordinator did not answer its commit. " + noAnswer.getMessage(), noAnswer);
        }
        if (response.getDelegated()) {
            return commitLocally(commit.getDecider().getMarker());
        } else if (response.getVerdict().getDecision() == Wire.Decision.ROLLED_BACK) {
            return fail(response.getVerdict().getReason(), null);
        } else if (response.hasFailure() && commit.getDecider().getMayRefuse()) {
            requests.release(claimIds);
            return Result.REFUSED;
        }
        return fail(
                "the coordinator did not take its commit. "
                        + response.getFailure().getMessage(),
                null);
    }

    private Wire.Commit.Builder store(Wire.Closing closing) throws Exception {
        Wire.Closing.Builder branches = closing.toBuilder();
        Wire.Decider.Builder delegation = Wire.Decider.newBuilder();
        for (HeldCommit other : others) {
            HeldCommit.Stored record = other.storeUndoRecord();
            Wire.Resource resource = other.resource().toWire();
            branches.addBranches(Wire.Branch.newBuilder()
                    .setId(record.branchId())
                    .setResource(resource)
                    .addAllChanges(other.changes()));
            delegation.addAllClaims(claims(resource, record.locks()));
        }
        HeldCommit.Stored marker = decider.storeMarker();
        Wire.Resource resource = decider.resource().toWire();
        for (Wire.Claim claim : claims(resource, marker.locks())) {
            if (delegation.hasOwnRows()) {
                delegation.addClaims(claim);
            } else {
                delegation.setOwnRows(claim);
            }
        }
        delegation.setResource(resource).setMarker(marker.branchId());
        delegation.setMayRefuse(!others.isEmpty() || !decider.isSpanning());
        return Wire.Commit.newBuilder().setClosing(branches).setDecider(delegation);
    }

    private List<Wire.Claim> claims(Wire.Resource resource, LockRequest locks) {
        List<Wire.Claim> claims = new ArrayList<>();
        for (Wire.Claim.Builder claim : locks.toClaims()) {
            claims.add(claim.setId(client.newId())
                    .setResource(resource)
                    .setManner(Wire.Claim.Manner.HOLDING_ROWS)
                    .setWait(LOCK_WAIT.toMillis())
                    .build());
            claimIds.add(claim.getId());
        }
        return claims;
    }

    private Result commitLocally(long marker) {
        while (!open.isEmpty()) {
            HeldCommit next = open.remove();
            try {
                next.commit();
            } catch (Exception e) {
                boolean wasDecider = open.isEmpty();
                fail("a local transaction on '" + next.resource().name() + "' failed with " + e, e);
                return wasDecider ? Result.IN_DOUBT : Result.FAILED;
            }
        }
        requests.announceMarker(marker);
        return Result.COMMITTED;
    }

    private Result fail(String reason, @Nullable Throwable cause) {
        failure = new PhaseOneProgress.Failure(reason, cause);
        open.forEach(HeldCommit::rollBack);
        return Result.FAILED;
    }
}
