package dev.tenon.client.internal;

import dev.tenon.client.CoordinatorUnavailableException;
import dev.tenon.client.OutcomeUnknownException;
import dev.tenon.client.RolledBackException;
import dev.tenon.client.TenonException;
import dev.tenon.client.Xid;
import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * One party's share of a global transaction: the initiator's, or one join's. It sees to it that the commit never
 * overtakes phase one. Thread-safe.
 */
public final class Participant implements LockOwner {
    static final long INITIATOR = 0;

    private final Client client;
    private final RawXid xid;
    private final long joinId;
    private final long deadlineNanos;
    private final Claims claims;

    private final ReentrantLock lock = new ReentrantLock();
    private final Condition attemptEnded = lock.newCondition();
    private final Set<PhaseOneOperation> attempts = new LinkedHashSet<>();
    private final DeferredBranches deferred;
    private final List<Preparable> preparables = new CopyOnWriteArrayList<>();
    private final Set<String> lockedResources = new CopyOnWriteArraySet<>();
    private @Nullable String doom;
    private @Nullable Throwable doomCause;
    private volatile boolean ended;
    private volatile boolean mayHaveRegistered;

    /** Once others can know the xid, their sends may come between ours, so ours register as they happen. */
    private boolean xidShared;

    Participant(Client client, RawXid xid, Wire.Label label, long joinId, Duration timeLeft) {
        this.client = client;
        this.xid = xid;
        this.joinId = joinId;
        deadlineNanos = System.nanoTime() + timeLeft.toNanos();
        claims = new Claims(client, xid, label);
        deferred = new DeferredBranches(xid);
        xidShared = joinId != INITIATOR;
    }

    public RawXid xid() {
        return xid;
    }

    /** The xid, for a caller who may pass it on to another participant. */
    public RawXid shareXid() {
        lock.lock();
        try {
            if (!xidShared && !ended && doom == null && deferred.hasLanes()) {
                registerDeferred();
            }
        } catch (TenonException e) {
            doom("a message could not be registered: " + e.getMessage(), e);
        } finally {
            xidShared = true;
            lock.unlock();
        }
        return xid;
    }

    /** Whether it has begun to commit, leave or roll back. Until then, none of its branches can have committed. */
    public boolean hasEnded() {
        return ended;
    }

    /** An estimate of the time until the transaction times out; zero once it has. */
    public Duration timeLeft() {
        return Duration.ofNanos(Math.max(0, deadlineNanos - System.nanoTime()));
    }

    /**
     * Opens an attempt for a local transaction, before its first write. It pauses first if the resource lags.
     *
     * @throws TenonException if this participant has ended, or the transaction can only roll back
     */
    public PhaseOneOperation openLocalTransaction(ServedResource resource) {
        return open(resource, "a local transaction on '" + resource.name() + "'");
    }

    /** Like {@link #openLocalTransaction}, for one send call. Call it on the user's thread. */
    public PhaseOneOperation openSend(ServedResource resource) {
        PhaseOneOperation send = open(resource, "a send on '" + resource.name() + "'");
        try {
            client.announceSend(send);
        } catch (RuntimeException e) {
            send.fail(e);
            throw e;
        }
        return send;
    }

    /**
     * Has the work prepared or aborted when this participant ends.
     *
     * @throws TenonException if this participant has ended, or the transaction can only roll back
     */
    public void prepareAtEnd(Preparable work) {
        locked(() -> {
            requireActive();
            preparables.add(work);
        });
    }

    @Override
    public Grant lock(ServedResource resource, LockRequest locks, LockWait wait) {
        locked(this::requireActive);
        return claims.take(resource, locks, wait, Wire.Enlist.getDefaultInstance());
    }

    /** Whether this participant has registered a branch with locks in the resource. */
    public boolean holdsLocksIn(String resource) {
        return lockedResources.contains(resource);
    }

    /** Commits, as the initiator. */
    public void commit() {
        Wire.Commit.Builder commit = Wire.Commit.newBuilder()
                .setClosing(close(Wire.Cause.REQUESTED))
                .setJoinWait(client.settings().joinWait().toMillis());
        Wire.Response response;
        try {
            response = client.connection()
                    .call(claims.request().setCommit(commit), client.settings().joinWait());
        } catch (TenonException e) {
            locked(deferred::forget);
            throw new OutcomeUnknownException(publicXid(), String.valueOf(e.getMessage()), e);
        }
        Wire.Verdict verdict = response.getVerdict();
        if (verdict.getDecision() == Wire.Decision.COMMITTED) {
            locked(() -> deferred.registered(response));
        } else if (verdict.getDecision() == Wire.Decision.ROLLED_BACK) {
            throw rolledBack(Wire.Cause.REQUESTED, verdict.getReason(), null);
        } else {
            locked(deferred::forget);
            throw new OutcomeUnknownException(
                    publicXid(),
                    response.hasFailure() ? response.getFailure().getMessage() : "Its outcome has aged out.",
                    null);
        }
    }

    /** Closes the join as a success. */
    public void leave() {
        Wire.Closing closing = close(Wire.Cause.PARTICIPANT_FAILED);
        if (!mayHaveRegistered && closing.getBranchesCount() == 0) {
            return;
        }
        Wire.Request.Builder request = claims.request()
                .setLeave(Wire.Leave.newBuilder().setJoinId(joinId).setClosing(closing));
        try {
            Wire.Response response = claims.succeeded(client.connection().call(request, Duration.ZERO));
            locked(() -> deferred.registered(response));
        } catch (RolledBackException e) {
            locked(deferred::cancel);
            throw e;
        } catch (TenonException e) {
            // The caller is about to hear of a failure, so the transaction should not commit on a late Leave.
            locked(deferred::forget);
            client.connection().tell(rollback(Wire.Cause.PARTICIPANT_FAILED, "a participant failed with " + e, false));
            throw e;
        }
    }

    /** Ends this participant and rolls the transaction back. The initiator waits, bounded, for the undo. */
    public Wire.Verdict rollBack(Wire.Cause cause, String reason, @Nullable Throwable failure) {
        boolean awaitUndo;
        lock.lock();
        try {
            doom(reason, failure);
            ended = true;
            deferred.cancel();
            // A local transaction that this thread has left open may hold rows that the undo needs.
            awaitUndo = joinId == INITIATOR && attempts.stream().noneMatch(PhaseOneOperation::blocksCurrentThread);
        } finally {
            lock.unlock();
        }
        preparables.forEach(Preparable::abort);
        return decideRollback(rollback(cause, reason, awaitUndo));
    }

    /** Rolls the transaction back from a nested scope. The outermost one still ends this participant. */
    public Wire.Verdict markRollbackOnly(String reason, @Nullable Throwable failure) {
        locked(() -> doom(reason, failure));
        return decideRollback(
                rollback(joinId == INITIATOR ? Wire.Cause.REQUESTED : Wire.Cause.PARTICIPANT_FAILED, reason, false));
    }

    Client client() {
        return client;
    }

    void register(ServedResource resource, Wire.Branch branch, LockRequest locks, LockWait wait) {
        locked(this::requireActive);
        mayHaveRegistered = true;
        claims.take(
                resource,
                locks,
                wait,
                Wire.Enlist.newBuilder().setJoinId(joinId).addBranches(branch).build());
        if (!locks.isEmpty()) {
            lockedResources.add(resource.name());
        }
    }

    void enlist(ServedResource resource, Wire.Branch branch) {
        locked(() -> {
            deferred.add(resource, branch);
            if (ended || doom != null) {
                deferred.withdraw(branch.getId());
                requireActive();
            }
            if (deferred.isFull() || (xidShared && !branch.getLane().isEmpty())) {
                registerDeferred();
            }
        });
    }

    void withdraw(List<Long> branchIds) {
        locked(() -> {
            if (!ended) {
                branchIds.forEach(deferred::withdraw);
            }
        });
    }

    void settle(PhaseOneOperation operation, @Nullable String failure, @Nullable Throwable cause) {
        locked(() -> {
            if (attempts.remove(operation) && failure != null) {
                doom(failure, cause);
            }
            attemptEnded.signalAll();
        });
    }

    private PhaseOneOperation open(ServedResource resource, String description) {
        resource.pace();
        PhaseOneOperation operation = new PhaseOneOperation(this, resource, description);
        locked(() -> {
            requireActive();
            attempts.add(operation);
        });
        return operation;
    }

    /** The lock is held through the round trip, which keeps registrations in the order of the sends. */
    private void registerDeferred() {
        mayHaveRegistered = true;
        Wire.Enlist enlist = Wire.Enlist.newBuilder()
                .setJoinId(joinId)
                .addAllBranches(deferred.branches())
                .build();
        try {
            deferred.registered(claims.enlist(enlist, Duration.ZERO));
        } catch (TenonException e) {
            // These may be other attempts' messages too, so the failure is the whole participant's.
            doom("a message could not be registered: " + e.getMessage(), e);
            throw e;
        }
    }

    /** Waits for phase one and ends this participant. If phase one failed, rolls back and throws. */
    private Wire.Closing close(Wire.Cause causeOfFailure) {
        String reason;
        Throwable cause;
        Wire.Closing closing;
        lock.lock();
        try {
            awaitAttempts();
            ended = true;
            closing = deferred.closing();
            reason = doom;
            cause = doomCause;
        } finally {
            lock.unlock();
        }
        if (reason != null) {
            throw rolledBack(causeOfFailure, reason, cause);
        }
        for (Preparable work : preparables) {
            try {
                work.prepare();
            } catch (Exception e) {
                throw rolledBack(causeOfFailure, work + " could not be prepared: " + e.getMessage(), e);
            }
        }
        return closing;
    }

    private void awaitAttempts() {
        for (PhaseOneOperation operation : attempts) {
            if (operation.blocksCurrentThread()) {
                doom(operation + " was still open. Commit it before the global transaction or the join ends.", null);
            }
        }
        try {
            while (doom == null && !attempts.isEmpty()) {
                if (attemptEnded.awaitNanos(deadlineNanos - System.nanoTime()) <= 0 && !attempts.isEmpty()) {
                    doom(attempts.iterator().next() + " had not finished at the timeout.", null);
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            doom("the thread was interrupted while it waited for local commits and sends.", e);
        }
    }

    private RolledBackException rolledBack(Wire.Cause cause, String reason, @Nullable Throwable failure) {
        RolledBackException rolledBack = new RolledBackException(publicXid(), reason, failure);
        try {
            Wire.Verdict verdict = rollBack(cause, reason, failure);
            if (verdict.getDecision() != Wire.Decision.ROLLED_BACK && joinId != INITIATOR) {
                throw new TenonException(
                        "This part in global transaction " + xid
                                + " came after the transaction had ended, and took no effect: " + reason,
                        failure);
            }
        } catch (CoordinatorUnavailableException e) {
            rolledBack.addSuppressed(e);
        }
        return rolledBack;
    }

    private Wire.Request.Builder rollback(Wire.Cause cause, String reason, boolean awaitUndo) {
        return claims.request()
                .setRollback(Wire.Rollback.newBuilder()
                        .setCause(cause)
                        .setReason(Formats.clip(reason))
                        .setWait(awaitUndo ? client.settings().rollbackWait().toMillis() : 0));
    }

    private Wire.Verdict decideRollback(Wire.Request.Builder request) {
        try {
            Duration wait = Duration.ofMillis(request.getRollback().getWait());
            return claims.succeeded(client.connection().call(request, wait)).getVerdict();
        } catch (CoordinatorUnavailableException e) {
            // The timeout would do it too, but this frees the locks as soon as a coordinator is back.
            client.connection().tell(request);
            throw e;
        }
    }

    private void doom(String reason, @Nullable Throwable cause) {
        if (doom == null && !ended) {
            doom = reason;
            doomCause = cause;
            attemptEnded.signalAll();
        }
    }

    private void requireActive() {
        if (doom != null) {
            throw new RolledBackException(publicXid(), doom, doomCause);
        }
        if (ended) {
            throw new TenonException("Global transaction " + xid + " takes no more work: "
                    + (joinId == INITIATOR ? "it" : "this service's part in it") + " has ended.");
        }
    }

    private Xid publicXid() {
        return Xid.parse(xid.toString());
    }

    private void locked(Runnable change) {
        lock.lock();
        try {
            change.run();
        } finally {
            lock.unlock();
        }
    }
}
