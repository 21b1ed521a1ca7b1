package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * What only the leader keeps, for one term: the responses that it still owes, and the leases. Nothing here is
 * replicated, because clients repeat their requests to the next leader. Not thread-safe, like the core that it reads.
 */
public final class Leadership {
    /** New work on a resource is slowed once this many transactions wait for its phase two. */
    private static final int LAG_THRESHOLD = 2_000;

    private static final int LAG_PER_MILLISECOND = 50;
    private static final long MAX_PAUSE = 100;

    /** How long a query, or a commit that did not delegate it, waits for the decision of a delegated transaction. */
    static final long DECISION_WAIT = 2_000;

    /** It covers the work up to this sequence number, and is answered by {@code until} at the latest. */
    private record Drain(Submission submission, long until, long sequence) {}

    private final CoordinatorState state;
    private final LeaseDispatcher dispatcher;
    private final LookDispatcher looks;
    private final ParkedHolderWaits parkedWaits;
    private final OwedResponses owed = new OwedResponses();
    private final List<Drain> drains = new ArrayList<>();
    private long drainBytes;
    private boolean callersLeft;

    /** @param seed differs from that of every other term */
    public Leadership(CoordinatorCore core, long seed) {
        state = core.state();
        dispatcher = new LeaseDispatcher(state, seed);
        looks = new LookDispatcher(state, dispatcher);
        parkedWaits = new ParkedHolderWaits(state, core.locking());
    }

    /**
     * Passes on the events of an entry that this leader proposed.
     *
     * @param submissions the entry's commands
     * @return commands for the next entry: registrations whose locks have now been granted, and releases of claims
     *     that wait for a parked holder
     */
    public List<Submission> applied(List<Submission> submissions, List<CoreEvent> events, long now) {
        List<Submission> again = new ArrayList<>();
        new UndoAnnouncer(state, dispatcher).announce(events);
        for (CoreEvent event : events) {
            if (event instanceof CoreEvent.Answered answered) {
                answered(submissions.get(answered.command()), answered.response(), now);
            } else if (event instanceof CoreEvent.Waiting waiting) {
                owed.add(submissions.get(waiting.command()));
                parkedWaits.noteWaiting(submissions.get(waiting.command()).request());
            } else if (event instanceof CoreEvent.WaitEnded ended) {
                waitEnded(ended, again);
            } else if (event instanceof CoreEvent.Delegated delegated) {
                delegated(delegated.xid(), now);
            } else if (event instanceof CoreEvent.Changed changed) {
                looks.decided(changed.xid());
                changed(changed.xid());
                parkedWaits.noteChanged(changed.xid());
            }
        }
        again.addAll(parkedWaits.releases());
        return again;
    }

    /** Hands out work, and answers the requests whose wait is over. Call it after every other method. */
    public void tick(long now) {
        dispatcher.dispatch(now);
        looks.dispatch(now);
        for (Submission overdue = owed.takeOverdue(now); overdue != null; overdue = owed.takeOverdue(now)) {
            respondWithVerdict(overdue, overdue.xid(), null);
        }
        drains.removeIf(drain -> {
            String resource = drain.submission().request().getDrain().getResource();
            boolean over = drain.until() <= now
                    || !(dispatcher.hasWorkDue(resource, drain.sequence())
                            || looks.hasDecisionDue(resource, drain.sequence()));
            if (over) {
                drainBytes -= drain.submission().heapBytes();
                respond(drain.submission(), Wire.Response.getDefaultInstance());
            }
            return over;
        });
    }

    /** When {@link #tick} next has something to do. */
    public long nextTimer() {
        long next = Math.min(dispatcher.nextTimer(), looks.nextTimer());
        for (Drain drain : drains) {
            next = Math.min(next, drain.until());
        }
        return Math.min(next, owed.nextTimer());
    }

    /** The clients that take the resource's work, on terms that pass the test. */
    public List<Caller> servers(RegisteredResource resource, Predicate<Wire.Serve> which) {
        return dispatcher.servers(resource, which);
    }

    /** Whether a delegated transaction is still too young for a look. */
    public boolean awaitsNotice(RawXid xid) {
        return looks.awaitsNotice(xid);
    }

    /** Whether these notices would only free locks that nobody waits for, and start the deletion of rows. */
    public boolean canWait(List<Submission> notices) {
        return owed.isEmpty() && drains.isEmpty() && notices.stream().allMatch(this::onlyStartsCleanup);
    }

    private boolean onlyStartsCleanup(Submission notice) {
        LiveTransaction transaction =
                CommandValidation.check(notice.command()) == null ? state.transaction(notice.xid()) : null;
        return transaction != null
                && transaction.branches().stream()
                        .map(LiveBranch::stored)
                        .noneMatch(branch ->
                                branch.getMessage() || branch.getHiddenUntilCommitted() || branch.getPayloadSize() > 0);
    }

    public void callerGone(Caller caller, long now) {
        callersLeft = true;
        dispatcher.callerGone(caller, now);
        looks.callerGone(caller, now);
    }

    /** About what the requests that wait for an answer, and the offers to serve, take on the heap. */
    long heapBytes() {
        return owed.heapBytes() + drainBytes + dispatcher.heapBytes();
    }

    /** Drops the waiting requests of callers that have gone. It looks at every one, so it is for when room is short. */
    void forgetAbsentCallers() {
        if (callersLeft) {
            callersLeft = false;
            owed.takeAll(submission -> !submission.caller().isPresent());
        }
    }

    public void close() {
        dispatcher.close();
        looks.close();
        owed.takeAll(submission -> true)
                .forEach(submission -> submission.caller().dismiss());
        drains.forEach(drain -> drain.submission().caller().dismiss());
    }

    private void answered(Submission submission, Wire.Response response, long now) {
        Wire.Request request = submission.request();
        Wire.Failure failure = parkedWaits.amend(request, response.hasFailure() ? response.getFailure() : null);
        if (failure != null) {
            respond(submission, response.toBuilder().setFailure(failure).build());
        } else if (submission.command().hasRetry()) {
            LiveTransaction transaction = state.transaction(
                    RawXid.from(submission.command().getRetry().getXid()));
            if (transaction != null) {
                dispatcher.retryNow(transaction);
                looks.lookNow(transaction.xid());
            }
            respond(submission, response);
        } else if (request.hasFetchPayloads()) {
            respond(submission, dispatcher.payloads(submission.caller(), request.getFetchPayloads()));
        } else if (request.hasDrain()) {
            long until = now + request.getDrain().getWait();
            drainBytes += submission.heapBytes();
            drains.add(new Drain(submission, until, state.lastSequence()));
        } else if (response.getDelegated()) {
            respondDelegated(submission, submission.xid());
        } else if (request.hasRollback()) {
            answerRollback(submission, response, now);
        } else if (awaitsDecision(request, response)) {
            owed.add(submission, now + DECISION_WAIT);
        } else {
            respond(submission, response);
            if (request.hasServe()) {
                dispatcher.serve(submission.caller(), request.getServe());
            } else if (request.hasReport()) {
                dispatcher.reported(request.getReport(), now);
                looks.reported(request.getReport(), now);
            }
        }
    }

    private void answerRollback(Submission submission, Wire.Response response, long now) {
        RawXid xid = submission.xid();
        long wait = submission.request().getRollback().getWait();
        looks.lookNow(xid);
        if (wait == 0) {
            respond(submission, response);
        } else if (state.isDelegated(xid) || isUndoing(xid)) {
            owed.add(submission, now + wait);
        } else {
            respondWithVerdict(submission, xid, null);
        }
    }

    /** The initiator's commit returns before its notice is logged, so whoever asks next should not hear "undecided". */
    private boolean awaitsDecision(Wire.Request request, Wire.Response response) {
        if (!(request.hasQuery() || request.hasCommit())
                || response.getVerdict().getDecision() != Wire.Decision.UNDECIDED) {
            return false;
        }
        // If this entry has decided it since, that event is still to come.
        return looks.isUndecided(RawXid.from(request.getXid()));
    }

    private void delegated(RawXid xid, long now) {
        LiveTransaction transaction = state.transaction(xid);
        if (transaction == null || !transaction.isDelegated()) {
            return;
        }
        looks.delegated(transaction);
        for (Submission submission : owed.take(xid, pending -> pending.request().hasCommit())) {
            if (DelegationRules.isDelegatedBy(transaction, submission.request())) {
                respondDelegated(submission, xid);
            } else {
                owed.add(submission, now + DECISION_WAIT);
            }
        }
    }

    private void respondDelegated(Submission submission, RawXid xid) {
        looks.expectNotice(xid, submission.caller());
        respond(submission, DelegationRules.DELEGATED);
    }

    private void waitEnded(CoreEvent.WaitEnded ended, List<Submission> again) {
        Predicate<Submission> waitsForIt = pending ->
                RequestParts.claims(pending.request()).stream().anyMatch(claim -> claim.getId() == ended.claimId());
        for (Submission submission : owed.take(ended.xid(), waitsForIt)) {
            Wire.Failure failure = parkedWaits.amend(submission.request(), ended.failure());
            if (failure != null) {
                respondWithVerdict(submission, ended.xid(), failure);
            } else if (submission.request().hasEnlist()
                    && submission.request().getEnlist().getBranchesCount() == 0) {
                respond(submission, Wire.Response.getDefaultInstance());
            } else if (submission.caller().isPresent()) {
                // Its reads are validated, and would now meet the writes that came during the wait.
                Wire.Request.Builder registration = submission.request().toBuilder();
                if (registration.hasCommit()) {
                    registration.getCommitBuilder().getClosingBuilder().clearReads();
                } else {
                    registration.getEnlistBuilder().clearReads();
                }
                again.add(new Submission(
                        submission.caller(), submission.with(registration).command(), submission.heapBytes()));
            }
        }
    }

    private void changed(RawXid xid) {
        Predicate<Submission> isDue = pending -> pending.request().hasCommit()
                || pending.request().hasQuery()
                || (pending.request().hasRollback() && !isUndoing(xid));
        owed.take(xid, isDue).forEach(submission -> respondWithVerdict(submission, xid, null));
    }

    private boolean isUndoing(RawXid xid) {
        LiveTransaction transaction = state.transaction(xid);
        return transaction != null
                && transaction.isRolledBack()
                && transaction.tasks().stream().anyMatch(task -> !task.isParked());
    }

    private void respondWithVerdict(Submission submission, RawXid xid, Wire.@Nullable Failure failure) {
        respond(submission, WireFailures.response(failure, state.verdict(xid)));
    }

    private void respond(Submission submission, Wire.Response response) {
        Wire.Request request = submission.request();
        Wire.Response.Builder addressed =
                response.toBuilder().setId(request.getId()).setHistory(state.lastSequence());
        for (Wire.Branch branch : RequestParts.branches(request)) {
            RegisteredResource resource = state.resource(branch.getResource().getName());
            long pause = resource == null ? 0 : (resource.taskCount() - LAG_THRESHOLD) / LAG_PER_MILLISECOND;
            if (pause > 0) {
                addressed.putPauses(branch.getResource().getName(), Math.min(MAX_PAUSE, pause));
            }
        }
        submission.caller().respond(submission, addressed.build());
    }
}
