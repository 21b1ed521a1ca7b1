package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.Log;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Stored;
import dev.tenon.proto.internal.Wire;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Hands a transaction's decision to a marker, and takes it from the notice, from a look or from an operator. */
record DelegationRules(
        CoordinatorState state, LockRules locking, RegistrationRules registration, DecisionRules decisions) {
    static final Wire.Response DELEGATED =
            Wire.Response.newBuilder().setDelegated(true).build();

    /** Whether this is the commit whose marker holds the decision. */
    static boolean isDelegatedBy(LiveTransaction transaction, Wire.Request request) {
        return request.getCommit().hasDecider()
                && transaction.isDelegatedTo(request.getCommit().getDecider().getMarker());
    }

    /** For a transaction that has no decider yet. Returns null if the request has to wait. */
    Wire.@Nullable Response commit(LiveTransaction transaction, Wire.Commit commit) {
        Wire.Decider decider = commit.getDecider();
        // The reads of a repeat would now meet writes that came after them.
        boolean repeat =
                decider.getMayRefuse() && transaction.header().getAttempt().getMarker() == decider.getMarker();
        if (!repeat && !decisions.validate(transaction, commit.getClosing().getReadsList())) {
            return answer(transaction);
        }
        String obstacle = obstacle(transaction, decider);
        if (obstacle != null) {
            String why = "Cannot delegate the decision of " + transaction + ": " + obstacle;
            return decider.getMayRefuse()
                    ? refuse(transaction, decider, WireFailures.of(Wire.Failure.Code.NOT_READY, why))
                    : WireFailures.response(WireFailures.invalid(why));
        }
        Wire.Branch marker = RequestParts.markerBranch(decider);
        List<Wire.Branch> branches = new ArrayList<>(commit.getClosing().getBranchesList());
        branches.add(marker);
        if (registration.admitOrRollBack(transaction, 0, branches) != null) {
            return answer(transaction);
        }
        List<Wire.Claim> claims = RequestParts.claims(decider);
        for (int i = 0; i < claims.size(); i++) {
            Wire.Claim claim = claims.get(i);
            Wire.Failure failure = i < decider.getClaimsCount()
                    ? registration.claim(transaction, claim)
                    : registration.claimUnlessFree(transaction, claim);
            if (failure != null) {
                return refuse(transaction, decider, failure);
            } else if (transaction.awaitsClaim(claim.getId())) {
                transaction.noteAttempt(decider.getMarker());
                return null;
            }
        }
        if (registration.applyAdmitted(transaction, commit.getClosing()) == null) {
            registration.register(transaction, List.of(marker));
            delegateWhenFree(transaction, commit);
        }
        return answer(transaction);
    }

    void noticed(RawXid xid, long marker) {
        LiveTransaction transaction = state.transaction(xid);
        if (transaction != null && transaction.isDelegatedTo(marker)) {
            decisions.commitDelegated(transaction);
        } else {
            checkForContradiction(xid, true);
        }
    }

    void looked(Wire.Report report) {
        for (Wire.Report.Look look : report.getLooksList()) {
            RawXid xid = RawXid.from(look.getMarker().getXid());
            LiveBranch marker = state.branch(xid, look.getMarker().getId());
            boolean decides = marker != null
                    && marker.transaction().isDelegatedTo(look.getMarker().getId())
                    && marker.resource().name().equals(report.getResource());
            if (decides && look.getFound()) {
                decisions.commitDelegated(state.requireTransaction(xid));
            } else if (decides) {
                String why = "its deciding local transaction on '" + report.getResource() + "' did not commit.";
                decisions.rollBack(state.requireTransaction(xid), Wire.Cause.MARKER_MISSING, why);
            } else {
                checkForContradiction(xid, look.getFound());
            }
        }
    }

    Wire.@Nullable Failure overrule(Log.Overrule overrule) {
        RawXid xid = RawXid.from(overrule.getXid());
        if (!state.isDelegated(xid)) {
            return WireFailures.of(
                    Wire.Failure.Code.NOT_FOUND,
                    "Global transaction " + xid + " does not wait for a database's decision. Look at it again.");
        }
        LiveTransaction transaction = state.requireTransaction(xid);
        transaction.markOverruled();
        if (overrule.getCommit()) {
            decisions.commitDelegated(transaction);
        } else {
            decisions.rollBack(transaction, Wire.Cause.OPERATOR, overrule.getReason());
        }
        return null;
    }

    private void delegateWhenFree(LiveTransaction transaction, Wire.Commit commit) {
        Wire.Decider decider = commit.getDecider();
        LockClaim ownRows =
                decider.hasOwnRows() ? transaction.claim(decider.getOwnRows().getId()) : null;
        if (ownRows != null) {
            locking.drop(ownRows);
        }
        if (transaction.openJoins() == 0 && transaction.writers().isEmpty()) {
            decisions.delegate(transaction, decider.getMarker());
        } else {
            transaction.nameDecider(decider.getMarker());
            decisions.commit(transaction, commit);
        }
    }

    private static @Nullable String obstacle(LiveTransaction transaction, Wire.Decider decider) {
        Stored.Attempt attempt = transaction.header().getAttempt();
        if (transaction.isCommitting()) {
            return "its commit has been asked for without a decider.";
        } else if (transaction.branch(decider.getMarker()) != null) {
            return "the marker's id is that of a branch.";
        } else if (!decider.getMayRefuse()) {
            return null;
        } else if (transaction.header().hasAttempt()
                && (attempt.getRefused() || attempt.getMarker() != decider.getMarker())) {
            return "it has had its one try.";
        } else if (transaction.openJoins() > 0) {
            return "a participant has not finished.";
        }
        return transaction.writers().isEmpty() ? null : "it may have read an undecided write.";
    }

    private static Wire.Response refuse(LiveTransaction transaction, Wire.Decider decider, Wire.Failure failure) {
        transaction.noteAttempt(decider.getMarker());
        transaction.refuseAttempt();
        return WireFailures.response(failure);
    }

    private Wire.@Nullable Response answer(LiveTransaction transaction) {
        if (transaction.isDecided()) {
            return WireFailures.response(null, state.verdict(transaction.xid()));
        }
        return transaction.isDelegated() ? DELEGATED : null;
    }

    /** For news that decides nothing. After a commit a marker is deleted, unless an operator overruled it. */
    private void checkForContradiction(RawXid xid, boolean markerCommitted) {
        Wire.Verdict verdict = state.verdict(xid);
        boolean contradicts = markerCommitted
                ? verdict.getDecision() == Wire.Decision.ROLLED_BACK
                : verdict.getDecision() == Wire.Decision.COMMITTED && wasOverruled(xid);
        if (contradicts) {
            state.emit(new CoreEvent.Contradicted(xid, verdict));
        }
    }

    private boolean wasOverruled(RawXid xid) {
        LiveTransaction transaction = state.transaction(xid);
        Stored.Transaction header = transaction != null
                ? transaction.header()
                : Objects.requireNonNull(state.outcomes().find(xid)).getTransaction();
        return header.getDelegation().getOverruled();
    }
}
