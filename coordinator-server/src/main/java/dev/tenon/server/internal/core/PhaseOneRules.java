package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Stored;
import dev.tenon.proto.internal.Wire;
import dev.tenon.proto.internal.Wire.Failure.Code;
import org.jspecify.annotations.Nullable;

/** The requests that name a transaction. Each may be a repeat, but the transaction's state is looked at first. */
record PhaseOneRules(
        CoordinatorState state,
        LockRules locking,
        AdmissionRules admission,
        RegistrationRules registration,
        DecisionRules decisions,
        DelegationRules delegation) {
    /** Returns null if the request has to wait. */
    Wire.@Nullable Response handle(Wire.Request request) {
        RawXid xid = RawXid.from(request.getXid());
        Wire.Failure foreign = admission.checkCluster(xid);
        if (foreign != null) {
            return WireFailures.response(foreign);
        }
        if (request.hasMarkerCommitted()) {
            delegation.noticed(xid, request.getMarkerCommitted().getMarker());
            return Wire.Response.getDefaultInstance();
        }
        LiveTransaction live = state.transaction(xid);
        if (live != null && DelegationRules.isDelegatedBy(live, request)) {
            return DelegationRules.DELEGATED;
        }
        Wire.Verdict verdict = state.verdict(xid);
        if (request.hasQuery()
                || verdict.getDecision() != Wire.Decision.UNDECIDED
                || (live != null && live.isDelegated())) {
            return answerWithoutChange(verdict, xid, request);
        }
        Wire.Failure tooLong = live != null ? null : admission.checkDeadline(xid);
        if (tooLong != null) {
            return WireFailures.response(tooLong);
        }
        LiveTransaction transaction = state.open(xid, request.getLabel());
        Wire.Response response = switch (request.getOperationCase()) {
            case ENLIST -> enlist(transaction, request.getEnlist());
            case RELEASE -> release(transaction, request.getRelease());
            case LEAVE -> leave(transaction, request.getLeave());
            case COMMIT -> commit(transaction, request.getCommit());
            default -> rollBack(transaction, request.getRollback());
        };
        state.forgetIfBlank(transaction);
        return response;
    }

    private Wire.Response answerWithoutChange(Wire.Verdict verdict, RawXid xid, Wire.Request request) {
        boolean wasCounted = request.hasLeave()
                && (verdict.getDecision() == Wire.Decision.COMMITTED || state.isDelegated(xid))
                && hasClosedJoin(xid, request.getLeave().getJoinId());
        if (!request.hasEnlist() && (!request.hasLeave() || wasCounted)) {
            return WireFailures.response(null, verdict);
        }
        return takesNoMoreWork(xid, verdict);
    }

    private static Wire.Response takesNoMoreWork(RawXid xid, Wire.Verdict verdict) {
        String ending = switch (verdict.getDecision()) {
            case COMMITTED -> "has committed without it.";
            case ROLLED_BACK -> "has rolled back.";
            case UNDECIDED -> "is committing without it.";
            default -> "ended so long ago that its outcome has aged out.";
        };
        String why = "Global transaction " + xid + " takes no more work: it " + ending;
        return WireFailures.response(WireFailures.of(Code.ALREADY_DECIDED, why), verdict);
    }

    private boolean hasClosedJoin(RawXid xid, long joinId) {
        LiveTransaction transaction = state.transaction(xid);
        if (transaction != null) {
            return transaction.hasClosedJoin(joinId);
        }
        Stored.Outcome outcome = state.outcomes().find(xid);
        return outcome != null && outcome.getClosedJoinsList().contains(joinId);
    }

    private Wire.@Nullable Response enlist(LiveTransaction transaction, Wire.Enlist enlist) {
        long joinId = enlist.getJoinId();
        if (transaction.hasClosedJoin(joinId)) {
            return WireFailures.response(
                    WireFailures.invalid("This participant's part in " + transaction + " has ended."));
        }
        if (enlist.getDirtyReads()) {
            transaction.allowDirtyReads();
        }
        if (enlist.getReadsCount() > 0) {
            if (decisions.validate(transaction, enlist.getReadsList())) {
                decisions.reconsider(transaction);
            }
            if (transaction.isDecided()) {
                return takesNoMoreWork(transaction.xid(), state.verdict(transaction.xid()));
            }
        }
        Wire.Failure failure = admission.checkWork(transaction, joinId, enlist.getBranchesList());
        if (failure == null && enlist.hasClaim()) {
            failure = registration.claim(transaction, enlist.getClaim());
            if (transaction.awaitsClaim(enlist.getClaim().getId())) {
                return null;
            }
        }
        if (failure == null && enlist.getBranchesCount() > 0) {
            registration.register(transaction, enlist.getBranchesList());
            if (joinId != 0 && !transaction.joins().containsKey(joinId)) {
                transaction.setJoin(joinId, true);
            }
        }
        return WireFailures.response(failure);
    }

    private Wire.Response release(LiveTransaction transaction, Wire.Release release) {
        for (long claimId : release.getClaimIdsList()) {
            LockClaim claim = transaction.claim(claimId);
            if (claim != null) {
                locking.drop(claim, WireFailures.of(Code.LOCK_TIMEOUT, "The caller gave up the wait for a lock."));
            }
        }
        return Wire.Response.getDefaultInstance();
    }

    private Wire.Response leave(LiveTransaction transaction, Wire.Leave leave) {
        if (!transaction.hasClosedJoin(leave.getJoinId())) {
            if (!decisions.validate(transaction, leave.getClosing().getReadsList())) {
                return takesNoMoreWork(transaction.xid(), state.verdict(transaction.xid()));
            }
            Wire.Failure refusal = registration.applyClosing(transaction, leave.getJoinId(), leave.getClosing());
            if (refusal != null) {
                return WireFailures.response(refusal, state.verdict(transaction.xid()));
            }
            transaction.setJoin(leave.getJoinId(), false);
            decisions.reconsider(transaction);
        }
        return Wire.Response.getDefaultInstance();
    }

    private Wire.@Nullable Response commit(LiveTransaction transaction, Wire.Commit commit) {
        if (transaction.header().hasDelegation()) {
            // A commit with a decider is waiting. This is its repeat, or comes too late to change it.
            return null;
        } else if (commit.hasDecider()) {
            return delegation.commit(transaction, commit);
        } else if (decisions.validate(transaction, commit.getClosing().getReadsList())) {
            if (commit.getReadsOnly() && transaction.isBlank()) {
                return Wire.Response.getDefaultInstance();
            } else if (registration.applyClosing(transaction, 0, commit.getClosing()) == null) {
                decisions.commit(transaction, commit);
            }
        }
        return transaction.isDecided() ? WireFailures.response(null, state.verdict(transaction.xid())) : null;
    }

    private Wire.Response rollBack(LiveTransaction transaction, Wire.Rollback rollback) {
        if (decisions.validate(transaction, rollback.getReadsList())) {
            decisions.rollBack(transaction, rollback.getCause(), rollback.getReason());
        }
        return WireFailures.response(null, state.verdict(transaction.xid()));
    }
}
