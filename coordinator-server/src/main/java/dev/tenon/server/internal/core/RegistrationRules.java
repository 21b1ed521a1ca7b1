package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.Stored;
import dev.tenon.proto.internal.Wire;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Adds claims and branches to a transaction that is neither decided nor delegated. Each may be a repeat. */
record RegistrationRules(
        CoordinatorState state,
        LockRules locking,
        ReadRules reading,
        AdmissionRules admission,
        DecisionRules decisions) {
    /** Grants the claim, queues it, or returns why neither. */
    Wire.@Nullable Failure claim(LiveTransaction transaction, Wire.Claim asked) {
        return claim(transaction, asked, true);
    }

    /** Like {@link #claim}, for locks that would be dropped again in this very command if they are free. */
    Wire.@Nullable Failure claimUnlessFree(LiveTransaction transaction, Wire.Claim asked) {
        return claim(transaction, asked, false);
    }

    private Wire.@Nullable Failure claim(LiveTransaction transaction, Wire.Claim asked, boolean evenIfFree) {
        if (transaction.claim(asked.getId()) != null) {
            return null;
        }
        Wire.Failure refusal = admission.checkClaim(transaction, asked);
        if (refusal != null) {
            return refusal;
        }
        RegisteredResource resource = state.requireResource(asked.getResource().getName());
        LockClaim claim =
                new LockClaim(transaction, resource, state.nextSequence(), asked, state.now() + asked.getWait());
        return evenIfFree || !locking.isFree(claim) ? locking.request(claim) : null;
    }

    /** Registers the last branches. Their sends have already returned to the application, so a refusal rolls back. */
    Wire.@Nullable Failure applyClosing(LiveTransaction transaction, long joinId, Wire.Closing closing) {
        Wire.Failure refusal = admitOrRollBack(transaction, joinId, closing.getBranchesList());
        return refusal != null ? refusal : applyAdmitted(transaction, closing);
    }

    Wire.@Nullable Failure admitOrRollBack(LiveTransaction transaction, long joinId, List<Wire.Branch> branches) {
        Wire.Failure refusal = admission.checkWork(transaction, joinId, branches);
        if (refusal != null) {
            decisions.rollBack(transaction, Wire.Cause.BRANCH_REFUSED, refusal.getMessage());
        }
        return refusal;
    }

    Wire.@Nullable Failure applyAdmitted(LiveTransaction transaction, Wire.Closing closing) {
        register(transaction, closing.getBranchesList());
        for (long branchId : closing.getWithdrawnList()) {
            LiveBranch branch = transaction.branch(branchId);
            if (branch != null && !branch.changes().isEmpty()) {
                String why = "A branch with changes cannot be withdrawn: its readers rely on the decision.";
                decisions.rollBack(transaction, Wire.Cause.BRANCH_REFUSED, why);
                return WireFailures.invalid(why);
            } else if (branch != null && !branch.equals(transaction.markerBranch())) {
                branch.withdraw();
            }
        }
        return null;
    }

    void register(LiveTransaction transaction, List<Wire.Branch> branches) {
        for (Wire.Branch asked : branches) {
            if (transaction.branch(asked.getId()) != null) {
                continue;
            }
            RegisteredResource resource =
                    state.requireResource(asked.getResource().getName());
            Stored.Branch stored = Stored.Branch.newBuilder()
                    .setId(asked.getId())
                    .setResource(resource.name())
                    .setLane(asked.getLane())
                    .setSequenced(asked.getSequenced())
                    .setCompensating(asked.getCompensating())
                    .setMessage(asked.getMessage())
                    .setHiddenUntilCommitted(asked.getHiddenUntilCommitted())
                    .setPayloadSize(asked.getPayload().size())
                    .setRegisteredAt(state.wallClock())
                    .build();
            LiveBranch branch = transaction.addBranch(resource, state.nextSequence(), stored, asked.getPayload());
            branch.setChanges(asked.getChangesList());
            reading.registered(branch);
        }
    }
}
