package dev.tenon.client.internal;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.ScopedLock;
import dev.tenon.proto.internal.Wire;
import java.time.Duration;
import java.util.Iterator;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Ends a {@link Participant}, whose state it shares: by the commit, by leaving, or by a rollback. */
final class ParticipantEnding {
    private final Client client;
    private final RawXid xid;
    private final boolean initiator;
    private final TransactionRequests requests;
    private final long deadlineNanos;
    private final ScopedLock lock;
    private final PhaseOneProgress progress;
    private final PendingReads reads;
    private final DeferredBranches deferred;
    private final HeldCommits held;
    private final List<Preparable> preparables;

    ParticipantEnding(
            TransactionRequests requests,
            long deadlineNanos,
            ScopedLock lock,
            PhaseOneProgress progress,
            PendingReads reads,
            DeferredBranches deferred,
            HeldCommits held,
            List<Preparable> preparables) {
        client = requests.client();
        xid = requests.xid();
        initiator = requests.joinId() == TransactionRequests.INITIATOR;
        this.requests = requests;
        this.deadlineNanos = deadlineNanos;
        this.lock = lock;
        this.progress = progress;
        this.reads = reads;
        this.deferred = deferred;
        this.held = held;
        this.preparables = preparables;
    }

    void commit() {
        Remainder remainder = endPhaseOne();
        if (!remainder.held.isEmpty()) {
            decideByHeldCommit(remainder);
            return;
        }
        Wire.Response response;
        try {
            response = requests.commit(remainder.closing);
        } catch (RuntimeException noAnswer) {
            throw outcomeUnknown(String.valueOf(noAnswer.getMessage()), noAnswer);
        }
        switch (response.getVerdict().getDecision()) {
            case COMMITTED -> lock.run(() -> deferred.registered(response));
            case ROLLED_BACK -> throw rollBackAndExplain(response.getVerdict().getReason(), null);
            default ->
                throw outcomeUnknown(
                        response.hasFailure() ? response.getFailure().getMessage() : "Its outcome has aged out.", null);
        }
    }

    void leave(BooleanSupplier mayHaveRegistered) {
        Wire.Closing closing = endPhaseOne().closing;
        boolean onlyRead = !mayHaveRegistered.getAsBoolean() && closing.getBranchesCount() == 0;
        if (onlyRead && closing.getReadsCount() == 0) {
            return;
        }
        Wire.Response response;
        try {
            // A join would count against the transaction's limit, and leave a record.
            response = onlyRead ? requests.validate(closing.getReadsList()) : requests.leave(closing);
        } catch (RuntimeException noAnswer) {
            throw leaveFailed(noAnswer);
        }
        if (!response.hasFailure()) {
            lock.run(() -> deferred.registered(response));
        } else if (response.getVerdict().getDecision() == Wire.Decision.ROLLED_BACK) {
            lock.run(deferred::rollBack);
            throw requests.exceptionFor(response);
        } else if (!onlyRead || response.getVerdict().getDecision() != Wire.Decision.COMMITTED) {
            throw leaveFailed(requests.exceptionFor(response));
        }
    }

    Wire.Verdict rollBack(String reason, @Nullable Throwable cause, boolean blameReads) {
        List<Wire.Read> unsent = reads.end();
        Duration undoWait = abortLocalWork(reason, cause);
        Wire.Verdict verdict = requests.requireSuccess(
                        requests.rollBack(reason, undoWait, blameReads ? unsent : List.of()))
                .getVerdict();
        requests.awaitWritersUndo(verdict, undoWait);
        return verdict;
    }

    /** What phase one leaves for the participant's last request. */
    private record Remainder(Wire.Closing closing, List<HeldCommit> held) {}

    /** Waits for phase one and ends the participant. If phase one failed, rolls back and throws. */
    private Remainder endPhaseOne() {
        progress.awaitOperations(deadlineNanos);
        List<HeldCommit> taken = progress.isActive() ? held.take() : List.of();
        Wire.Closing closing;
        try (ScopedLock locked = lock.acquire()) {
            progress.awaitOperations(deadlineNanos);
            progress.end();
            closing = deferred.closing().addAllReads(reads.end()).build();
        }
        PhaseOneProgress.Failure failure = progress.failure();
        for (Iterator<Preparable> works = preparables.iterator(); failure == null && works.hasNext(); ) {
            Preparable work = works.next();
            try {
                work.prepare();
            } catch (Exception e) {
                failure = new PhaseOneProgress.Failure(work + " could not be prepared: " + e.getMessage(), e);
            }
        }
        if (failure == null) {
            return new Remainder(closing, taken);
        } else if (!taken.isEmpty()) {
            taken.forEach(HeldCommit::rollBack);
            held.ended();
        }
        throw rollBackAndExplain(failure.reason(), failure.cause());
    }

    private void decideByHeldCommit(Remainder remainder) {
        DecidingCommit attempt = new DecidingCommit(requests, remainder.held);
        DecidingCommit.Result result = DecidingCommit.Result.FAILED;
        try {
            result = attempt.run(remainder.closing);
        } finally {
            if (result != DecidingCommit.Result.REFUSED) {
                held.ended();
            }
        }
        PhaseOneProgress.Failure failure = attempt.failure();
        switch (result) {
            case COMMITTED -> remainder.held.forEach(commit -> commit.resource().notePause(attempt.response()));
            case REFUSED -> {
                reads.reopen(remainder.closing.getReadsList());
                progress.reopen();
                held.giveBack();
                commit();
                return;
            }
            case FAILED -> throw rollBackAndExplain(failure.reason(), failure.cause());
            case IN_DOUBT -> awaitLook(failure);
        }
        lock.run(() -> deferred.registered(attempt.response()));
    }

    /** Returns if the marker is found. */
    private void awaitLook(PhaseOneProgress.Failure failure) {
        Wire.Decision decision;
        try {
            decision = requests.rollBack(failure.reason(), client.settings.rollbackWait(), List.of())
                    .getVerdict()
                    .getDecision();
        } catch (RuntimeException noAnswer) {
            decision = Wire.Decision.UNDECIDED;
        }
        if (decision == Wire.Decision.ROLLED_BACK) {
            lock.run(deferred::forget);
            throw client.exceptions.rolledBack(xid, failure.reason(), failure.cause());
        } else if (decision != Wire.Decision.COMMITTED) {
            throw outcomeUnknown("Its database has the decision, but " + failure.reason(), failure.cause());
        }
    }

    /** Ends the participant ahead of its rollback request, and returns how long that may wait for the undo. */
    private Duration abortLocalWork(String reason, @Nullable Throwable cause) {
        boolean awaitUndo;
        try (ScopedLock locked = lock.acquire()) {
            progress.fail(reason, cause);
            progress.end();
            deferred.rollBack();
            // A local transaction that this thread has left open may hold rows that the undo needs.
            awaitUndo = initiator && !progress.isBlockedByCurrentThread();
        }
        held.rollBack();
        preparables.forEach(Preparable::abort);
        return awaitUndo ? client.settings.rollbackWait() : Duration.ZERO;
    }

    /** Rolls back in place of a commit or leave, and returns the exception for its caller. */
    private RuntimeException rollBackAndExplain(String reason, @Nullable Throwable cause) {
        RuntimeException rolledBack = client.exceptions.rolledBack(xid, reason, cause);
        Duration undoWait = abortLocalWork(reason, cause);
        Wire.Response response;
        try {
            response = requests.rollBack(reason, undoWait, List.of());
        } catch (RuntimeException noAnswer) {
            rolledBack.addSuppressed(noAnswer);
            return rolledBack;
        }
        Wire.Verdict verdict = requests.requireSuccess(response).getVerdict();
        if (verdict.hasConflict()) {
            requests.awaitWritersUndo(verdict, undoWait);
            return client.exceptions.rolledBack(xid, verdict);
        } else if (verdict.getDecision() == Wire.Decision.ROLLED_BACK || initiator) {
            return rolledBack;
        }
        String message = "This part in global transaction " + xid
                + " came after the transaction had ended, and took no effect: " + reason;
        return client.exceptions.failed(message, cause);
    }

    private RuntimeException outcomeUnknown(String reason, @Nullable Throwable cause) {
        lock.run(deferred::forget);
        return client.exceptions.outcomeUnknown(xid, reason, cause);
    }

    /** The caller is about to hear of a failure, so the transaction should not commit on a late Leave. */
    private RuntimeException leaveFailed(RuntimeException failure) {
        lock.run(deferred::forget);
        requests.rollBackWithoutWaiting("a participant failed with " + failure);
        return failure;
    }
}
