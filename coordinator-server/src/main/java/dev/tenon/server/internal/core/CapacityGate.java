package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import dev.tenon.server.internal.core.ServerLimits.Limit;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Keeps work out of the log that some member would have no memory for, or the leader no disk. Only requests that add
 * something are refused. It is the leader's alone, so members with different heaps still apply the same rules. Use it
 * between entries, with the core to yourself.
 */
public final class CapacityGate {
    /** No request adds more to the state than this multiple of its own size on the heap. */
    private static final int MAX_GROWTH_FACTOR = 12;

    private final CoordinatorState state;
    private final Leadership leadership;
    private final Runnable onLimit;
    private final List<Runnable> refusals = new ArrayList<>();

    /** @param onLimit hears of each request that is refused at a limit */
    public CapacityGate(CoordinatorCore core, Leadership leadership, Runnable onLimit) {
        state = core.state();
        this.leadership = leadership;
        this.onLimit = onLimit;
    }

    /** Returns what goes into the next entry, in order. Some requests come back cut down, or turned into rollbacks. */
    public List<Submission> screen(List<Submission> arrivals, Headroom headroom) {
        long atMost = 0;
        for (Submission arrival : arrivals) {
            atMost += MAX_GROWTH_FACTOR * arrival.heapBytes();
        }
        if (!headroom.isDiskLow() && used() + atMost <= headroom.bytesForNewTransactions()) {
            return arrivals;
        }
        leadership.forgetAbsentCallers();
        Screening screening = new Screening(headroom);
        arrivals.forEach(screening::screen);
        return screening.admitted;
    }

    public boolean hasRefusals() {
        return !refusals.isEmpty();
    }

    /**
     * Call it when a later entry of this term has been applied. Until then this node may have been deposed, and what it
     * refuses may be the repeat of a request that its successor has accepted.
     */
    public void sendRefusals() {
        refusals.forEach(Runnable::run);
        refusals.clear();
    }

    private long used() {
        return state.heapBytes() + leadership.heapBytes();
    }

    /** The choices for one entry. */
    private final class Screening {
        final List<Submission> admitted = new ArrayList<>();
        private final EntryGrowth growth = new EntryGrowth(state);
        private final Headroom headroom;
        private long heldBytes;

        Screening(Headroom headroom) {
            this.headroom = headroom;
        }

        void screen(Submission submission) {
            Wire.Request request = submission.request();
            Wire.Failure malformed = CommandValidation.check(submission.command());
            if (malformed != null) {
                refuse(submission, malformed);
            } else if (request.hasServe() && !CommandValidation.stopsServing(request.getServe())) {
                long bytes = growth.bytesAddedBy(request.getServe().getResource());
                if (bytes > 0 && !fits(bytes, headroom.stateBytes())) {
                    refuse(submission, outOfMemory());
                } else {
                    admit(submission, bytes, true);
                }
            } else if (!CommandValidation.hasXid(request) || request.hasMarkerCommitted()) {
                admit(submission, 0, request.hasDrain());
            } else if (request.hasQuery()) {
                admit(submission, 0, state.isDelegated(RawXid.from(request.getXid())));
            } else {
                screen(submission, RawXid.from(request.getXid()));
            }
        }

        private void screen(Submission submission, RawXid xid) {
            Wire.Request request = submission.request();
            if (state.verdict(xid).getDecision() != Wire.Decision.UNDECIDED) {
                admit(withoutWork(submission), 0, false);
                return;
            }
            if (state.isDelegated(xid)) {
                boolean awaitsDecision =
                        request.hasCommit() && !DelegationRules.isDelegatedBy(state.requireTransaction(xid), request);
                admit(withoutWork(submission), 0, awaitsDecision);
                return;
            }
            if (headroom.isDiskExhausted() && !growth.hasBegun(xid) && endsTransactionAsInitiator(request)) {
                // It has nothing to finish, and its outcome would take disk. Its timeout ends it with no record.
                refuse(submission, outOfDisk());
                return;
            }
            long bytes = growth.bytesAddedBy(xid, request);
            Wire.Failure failure = bytes == 0 ? null : obstacle(xid, request, bytes);
            if (failure == null) {
                admitWithinRoom(submission, xid, bytes, false);
            } else if (request.hasEnlist()) {
                refuse(submission, failure);
            } else {
                admitWithinRoom(rollbackInstead(submission, failure), xid, 0, true);
            }
        }

        private Wire.@Nullable Failure obstacle(RawXid xid, Wire.Request request, long bytes) {
            if (growth.hasClaim(xid, request) && fits(bytes, headroom.stateBytes() + headroom.overdraftBytes())) {
                // The request was accepted when it began to wait, and now registers its branch.
                return null;
            }
            if (headroom.isDiskLow()
                    && !(request.hasLeave() && RequestParts.branches(request).isEmpty())) {
                return outOfDisk();
            }
            long ceiling = growth.hasBegun(xid) ? headroom.stateBytes() : headroom.bytesForNewTransactions();
            boolean decides = request.hasCommit() && !request.getCommit().hasDecider();
            return fits(bytes, ceiling) || (decides && bytes <= freedByCommit(xid)) ? null : outOfMemory();
        }

        /** A label and a long reason are for operators only, so they give way to the decision that carries them. */
        private void admitWithinRoom(Submission submission, RawXid xid, long bytes, boolean keepReason) {
            Wire.Request request = submission.request();
            LiveTransaction transaction = state.transaction(xid);
            boolean labelled =
                    transaction != null && transaction.header().getLabel().equals(request.getLabel());
            long text = (labelled ? 0 : HeapCost.label(request.getLabel()))
                    + HeapCost.text(request.getRollback().getReason());
            Submission fitted = submission;
            if (text > 0 && growth.hasBegun(xid) && !fits(bytes + text, headroom.stateBytes())) {
                Wire.Request.Builder plain = request.toBuilder().clearLabel();
                if (request.hasRollback() && !keepReason) {
                    plain.getRollbackBuilder()
                            .setReason(Formats.clip(request.getRollback().getReason(), HeapCost.SHORT_REASON_CHARS));
                }
                fitted = new Submission(
                        submission.caller(), submission.with(plain).command(), submission.heapBytes());
                text = 0;
            }
            boolean mayWait = RequestParts.claims(request).stream()
                            .anyMatch(claim -> claim.getManner() != Wire.Claim.Manner.NO_WAIT)
                    || (request.hasCommit() && commitMayWait(transaction));
            admit(fitted, bytes + text, mayWait);
        }

        /** @param kept whether the leader may keep the request after the entry, to answer or to serve it */
        private void admit(Submission submission, long bytes, boolean kept) {
            Wire.Request request = submission.request();
            boolean overdrawn =
                    leadership.heapBytes() + heldBytes > headroom.overdraftBytes() && !fits(0, headroom.stateBytes());
            if (overdrawn && kept && bytes == 0) {
                // It may be a repeat, so it cannot be refused. A client sends it again on its next connection.
                submission.caller().dismiss();
                return;
            }
            boolean awaitsUndo = request.getRollback().getWait() > 0;
            if (overdrawn && awaitsUndo) {
                Wire.Request.Builder hasty = request.toBuilder();
                hasty.getRollbackBuilder().clearWait();
                admitted.add(submission.with(hasty));
            } else {
                admitted.add(submission);
                heldBytes += kept || awaitsUndo ? submission.heapBytes() : 0;
            }
            growth.add(request, bytes);
        }

        private boolean fits(long bytes, long ceiling) {
            return used() + heldBytes + growth.bytes() + bytes <= ceiling;
        }

        private long freedByCommit(RawXid xid) {
            LiveTransaction transaction = state.transaction(xid);
            return transaction == null
                            || transaction.openJoins() > 0
                            || !transaction.writers().isEmpty()
                    ? 0
                    : transaction.claims().stream()
                            .filter(claim -> claim.keepForLane().isEmpty())
                            .mapToLong(LockClaim::heapBytes)
                            .sum();
        }

        private Wire.Failure outOfMemory() {
            onLimit.run();
            return WireFailures.limit(
                    Limit.MAX_STATE_MB,
                    headroom.stateMegabytes(),
                    "unfinished transactions and their locks leave no room for this in the heap of "
                            + headroom.smallestMember() + ".");
        }

        private Wire.Failure outOfDisk() {
            onLimit.run();
            return WireFailures.lowDisk();
        }
    }

    private void refuse(Submission submission, Wire.Failure failure) {
        long id = submission.request().getId();
        Wire.Response response =
                Wire.Response.newBuilder().setId(id).setFailure(failure).build();
        // It waits for the next entry, so only its id is kept.
        Submission bare = submission.with(Wire.Request.newBuilder().setId(id));
        refusals.add(() -> bare.caller().respond(bare, response));
    }

    /** One that only the reads in this request hold up is not foreseen, as a dismissal would keep it from ever getting through. */
    private static boolean commitMayWait(@Nullable LiveTransaction transaction) {
        return transaction != null
                && (transaction.openJoins() > 0 || !transaction.writers().isEmpty());
    }

    /** A participant's rollback is another matter: without it, the initiator could still commit. */
    private static boolean endsTransactionAsInitiator(Wire.Request request) {
        return request.hasCommit()
                || (request.hasRollback() && request.getRollback().getCause() == Wire.Cause.REQUESTED);
    }

    /** A decided or delegated transaction answers the same whatever work a request brings, so that work need not be logged. */
    private static Submission withoutWork(Submission submission) {
        Wire.Request.Builder request = submission.request().toBuilder();
        switch (request.getOperationCase()) {
            case ENLIST -> request.getEnlistBuilder().clear();
            case LEAVE -> request.getLeaveBuilder().clearClosing();
            case COMMIT -> {
                Wire.Commit.Builder commit = request.getCommitBuilder().clearClosing();
                if (commit.hasDecider()) {
                    commit.getDeciderBuilder().clearClaims().clearOwnRows();
                }
            }
            default -> {
                return submission;
            }
        }
        return submission.with(request);
    }

    /** The sends behind a closing's branches have returned to their callers, so a refusal has to roll back. */
    private static Submission rollbackInstead(Submission submission, Wire.Failure failure) {
        Wire.Request request = submission.request();
        Wire.Rollback.Builder rollback =
                Wire.Rollback.newBuilder().setCause(Wire.Cause.BRANCH_REFUSED).setReason(failure.getMessage());
        return Submission.of(
                request.hasLeave() ? new RefusedParticipant(submission.caller(), failure) : submission.caller(),
                request.toBuilder().setRollback(rollback).build());
    }

    /** A committer reads the verdict, but a participant takes a response with no failure for success. */
    private record RefusedParticipant(Caller caller, Wire.Failure failure) implements Caller {
        @Override
        public void respond(Submission submission, Wire.Response response) {
            Wire.Failure told = response.hasFailure() ? response.getFailure() : failure;
            caller.respond(submission, response.toBuilder().setFailure(told).build());
        }

        @Override
        public boolean isPresent() {
            return caller.isPresent();
        }

        @Override
        public void dismiss() {
            caller.dismiss();
        }
    }
}
