package dev.tenon.client.internal;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.ScopedLock;
import dev.tenon.proto.internal.Wire;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.Condition;
import org.jspecify.annotations.Nullable;

/**
 * One party's share of a global transaction: the initiator's, or one join's. It sees to it that the commit never
 * overtakes phase one. Once it has ended, or can only roll back, new work gets a {@code TenonException}. Thread-safe.
 */
public final class Participant implements LockOwner {
    /** The only moves are from ACTIVE to ENDED, and from ACTIVE through ROLLBACK_ONLY to ROLLED_BACK. */
    private enum State {
        ACTIVE,
        /** Phase one succeeded. The outcome depends on the other participants and the coordinator. */
        ENDED,
        ROLLBACK_ONLY,
        ROLLED_BACK
    }

    private final Client client;
    private final RawXid xid;
    private final boolean initiator;
    private final long deadlineNanos;
    private final TransactionRequests requests;
    private final PendingTasks tasks = new PendingTasks();
    private final PendingCallbacks callbacks;
    private final PendingReads reads;
    private final boolean dirtyReads;
    private final List<Preparable> preparables = new CopyOnWriteArrayList<>();
    private final Set<String> lockedResources = new CopyOnWriteArraySet<>();
    private final AtomicLong describedBytes = new AtomicLong();
    private volatile boolean mayHaveRegistered;

    // The lock guards changes to the rest.
    private final ScopedLock lock = new ScopedLock();
    private final Condition phaseOneChanged = lock.newCondition();
    private final Set<PhaseOneOperation> openOperations = new LinkedHashSet<>();
    private final DeferredBranches deferred;
    private volatile State state = State.ACTIVE;
    private String rollbackOnlyReason = "";
    private @Nullable Throwable rollbackOnlyCause;

    /** Once others can know the xid, their sends may come between ours, so ours register as they happen. */
    private boolean xidShared;

    Participant(Client client, RawXid xid, Wire.Label label, long joinId, Duration timeLeft, boolean dirtyReads) {
        this.client = client;
        this.xid = xid;
        initiator = joinId == TransactionRequests.INITIATOR;
        deadlineNanos = System.nanoTime() + timeLeft.toNanos();
        requests = new TransactionRequests(client, xid, label, joinId);
        callbacks = new PendingCallbacks(xid);
        reads = new PendingReads(requests, client.connection.unsentReads);
        this.dirtyReads = dirtyReads;
        deferred = new DeferredBranches(xid);
        xidShared = !initiator;
    }

    /** Has no side effect, unlike {@link #shareXid}. */
    public RawXid xid() {
        return xid;
    }

    /** The xid, for a caller who may pass it on. Deferred messages that have an order to keep are registered first. */
    public RawXid shareXid() {
        try (ScopedLock locked = lock.acquire()) {
            boolean first = !xidShared && state == State.ACTIVE;
            xidShared = true;
            if (first && deferred.hasLanes()) {
                registerDeferred();
            }
            if (first && dirtyReads) {
                requests.declareDirtyReads();
            }
        } catch (RuntimeException e) {
            // Either this participant is now rollback-only, which its commit reports, or others' reads get validated.
        }
        return xid;
    }

    /** Whether it has begun to commit, leave or roll back. Until then, none of its branches can have committed. */
    public boolean hasEnded() {
        return state == State.ENDED || state == State.ROLLED_BACK;
    }

    /** An estimate of the time until the transaction times out; zero once it has. */
    public Duration timeLeft() {
        return Duration.ofNanos(Math.max(0, deadlineNanos - System.nanoTime()));
    }

    /** Null if its reads need no validation. */
    public @Nullable ReadSink reads() {
        return dirtyReads ? null : reads;
    }

    /** Its thread turns to other work, whose writes must not count as read by what came before. */
    void suspended() {
        reads.sendInBackground();
    }

    public PendingTasks tasks() {
        return tasks;
    }

    public PendingCallbacks callbacks() {
        return callbacks;
    }

    /** Opens an operation for a local transaction, before its first write. It pauses first if the resource lags. */
    public PhaseOneOperation openLocalTransaction(ServedResource resource) {
        return open(resource, "a local transaction on '" + resource.name() + "'");
    }

    /** Like {@link #openLocalTransaction}, for one send call. Call it on the user's thread. */
    public PhaseOneOperation openSend(ServedResource resource) {
        PhaseOneOperation send = open(resource, "a send on '" + resource.name() + "'");
        try {
            client.sendListeners.forEach(listener -> listener.accept(send));
        } catch (RuntimeException e) {
            send.fail(e);
            throw e;
        }
        return send;
    }

    /** Has the work prepared or aborted when this participant ends. */
    public void prepareAtEnd(Preparable work) {
        locked(() -> {
            requireActive();
            preparables.add(work);
        });
    }

    /** Whether it has work, such as XA's, that others see only after a commit, and whose rollback is no undo. */
    public boolean hasHiddenWork() {
        return !preparables.isEmpty();
    }

    @Override
    public Grant lock(ServedResource resource, LockRequest locks, LockWait wait) {
        locked(this::requireActive);
        if (locks.isEmpty()) {
            return () -> {};
        }
        return reads.sendWith(unsent -> requests.lock(resource, locks, wait, List.of(), unsent));
    }

    /** Whether this participant has registered a branch with locks in the resource. */
    public boolean holdsLocksIn(String resource) {
        return lockedResources.contains(resource);
    }

    /** The size of the changes that its branches have registered so far. */
    public long describedBytes() {
        return describedBytes.get();
    }

    /** Waits for phase one and commits, as the initiator. */
    public void commit() {
        Wire.Closing closing = endPhaseOne();
        Wire.Response response;
        try {
            response = requests.commit(closing);
        } catch (RuntimeException noAnswer) {
            throw outcomeUnknown(String.valueOf(noAnswer.getMessage()), noAnswer);
        }
        switch (response.getVerdict().getDecision()) {
            case COMMITTED -> locked(() -> deferred.registered(response));
            case ROLLED_BACK -> throw rollBackAndExplain(response.getVerdict().getReason(), null);
            default ->
                throw outcomeUnknown(
                        response.hasFailure() ? response.getFailure().getMessage() : "Its outcome has aged out.", null);
        }
    }

    /** Waits for phase one and closes the join as a success. */
    public void leave() {
        Wire.Closing closing = endPhaseOne();
        boolean onlyRead = !mayHaveRegistered && closing.getBranchesCount() == 0;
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
            locked(() -> deferred.registered(response));
        } else if (response.getVerdict().getDecision() == Wire.Decision.ROLLED_BACK) {
            locked(deferred::rollBack);
            throw requests.exceptionFor(response);
        } else if (!onlyRead || response.getVerdict().getDecision() != Wire.Decision.COMMITTED) {
            throw leaveFailed(requests.exceptionFor(response));
        }
    }

    /**
     * Ends this participant and rolls the transaction back. The initiator waits, bounded, for the undo.
     *
     * @param blameReads whether the verdict is to name a read conflict that nobody had noticed yet
     */
    public Wire.Verdict rollBackAndEnd(String reason, @Nullable Throwable cause, boolean blameReads) {
        List<Wire.Read> unsent = reads.end();
        Duration undoWait = abortLocalWork(reason, cause);
        Wire.Verdict verdict = requests.requireSuccess(
                        requests.rollBack(reason, undoWait, blameReads ? unsent : List.of()))
                .getVerdict();
        requests.awaitWritersUndo(verdict, undoWait);
        return verdict;
    }

    /** Rolls the transaction back from a nested scope. The outermost one still ends this participant. */
    public Wire.Verdict rollBackWithoutEnding(String reason, @Nullable Throwable cause) {
        locked(() -> becomeRollbackOnly(reason, cause));
        return requests.requireSuccess(requests.rollBack(reason, Duration.ZERO, List.of()))
                .getVerdict();
    }

    /** Like {@link #rollBackWithoutEnding}, but never throws: it holds even if no coordinator hears of it now. */
    public void markRollbackOnly(String reason, @Nullable Throwable cause) {
        try {
            rollBackWithoutEnding(reason, cause);
        } catch (RuntimeException unheard) {
            if (cause != null) {
                cause.addSuppressed(unheard);
            }
        }
    }

    public void taskFailed(Throwable failure) {
        markRollbackOnly("a task on another thread failed with " + failure, failure);
    }

    public void taskCancelled() {
        markRollbackOnly("a task on another thread was cancelled while it ran.", null);
    }

    void register(ServedResource resource, Wire.Branch branch, LockRequest locks, LockWait wait) {
        locked(this::requireActive);
        mayHaveRegistered = true;
        if (locks.isEmpty()) {
            resource.notePause(requests.register(List.of(branch)));
        } else {
            reads.sendWith(unsent -> requests.lock(resource, locks, wait, List.of(branch), unsent));
            lockedResources.add(resource.name());
        }
        branch.getChangesList().forEach(changes -> describedBytes.addAndGet(changes.getSerializedSize()));
    }

    void addMessage(ServedResource resource, Wire.Branch branch) {
        locked(() -> {
            deferred.add(resource, branch);
            if (state != State.ACTIVE) {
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
            if (!hasEnded()) {
                branchIds.forEach(deferred::withdraw);
            }
        });
    }

    void operationEnded(PhaseOneOperation operation, @Nullable String failure, @Nullable Throwable cause) {
        locked(() -> {
            if (openOperations.remove(operation) && failure != null) {
                becomeRollbackOnly(failure, cause);
            }
            phaseOneChanged.signalAll();
        });
    }

    private PhaseOneOperation open(ServedResource resource, String description) {
        resource.pauseIfLagging();
        PhaseOneOperation operation = new PhaseOneOperation(client, this, resource, description);
        locked(() -> {
            requireActive();
            openOperations.add(operation);
        });
        return operation;
    }

    /** The lock is held through the round trip, which keeps registrations in the order of the sends. */
    private void registerDeferred() {
        mayHaveRegistered = true;
        try {
            deferred.registered(requests.register(deferred.branches()));
        } catch (RuntimeException e) {
            // These may be other operations' messages too, so the failure is the whole participant's.
            becomeRollbackOnly("a message could not be registered: " + e.getMessage(), e);
            throw e;
        }
    }

    /** Waits for phase one and ends this participant. If phase one failed, rolls back and throws. */
    private Wire.Closing endPhaseOne() {
        awaitTasks();
        Wire.Closing closing;
        try (ScopedLock locked = lock.acquire()) {
            awaitOperations();
            end();
            closing = deferred.closing().addAllReads(reads.end()).build();
        }
        if (state == State.ROLLED_BACK) {
            throw rollBackAndExplain(rollbackOnlyReason, rollbackOnlyCause);
        }
        for (Preparable work : preparables) {
            try {
                work.prepare();
            } catch (Exception e) {
                throw rollBackAndExplain(work + " could not be prepared: " + e.getMessage(), e);
            }
        }
        return closing;
    }

    private void awaitTasks() {
        Duration wait = client.settings.joinWait();
        try {
            if (!tasks.allEndWithin(wait)) {
                markRollbackOnly(
                        "a task handed to another thread had not finished after " + wait.toMillis()
                                + " ms (joinWait). Wait for it before the transaction ends.",
                        null);
            }
        } catch (InterruptedException e) {
            markRollbackOnly("the thread was interrupted while it waited for tasks on other threads.", e);
            Thread.currentThread().interrupt();
        }
    }

    private void awaitOperations() {
        for (PhaseOneOperation operation : openOperations) {
            if (operation.blocksCurrentThread()) {
                becomeRollbackOnly(
                        operation + " was still open. Commit it before the global transaction or the join ends.", null);
            }
        }
        try {
            while (state == State.ACTIVE && !openOperations.isEmpty()) {
                if (phaseOneChanged.awaitNanos(deadlineNanos - System.nanoTime()) <= 0 && !openOperations.isEmpty()) {
                    becomeRollbackOnly(openOperations.iterator().next() + " had not finished at the timeout.", null);
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            becomeRollbackOnly("the thread was interrupted while it waited for local commits and sends.", e);
        }
    }

    /** Ends this participant ahead of its rollback request, and returns how long that may wait for the undo. */
    private Duration abortLocalWork(String reason, @Nullable Throwable cause) {
        boolean awaitUndo;
        try (ScopedLock locked = lock.acquire()) {
            becomeRollbackOnly(reason, cause);
            end();
            deferred.rollBack();
            // A local transaction that this thread has left open may hold rows that the undo needs.
            awaitUndo = initiator && openOperations.stream().noneMatch(PhaseOneOperation::blocksCurrentThread);
        }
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
        locked(deferred::forget);
        return client.exceptions.outcomeUnknown(xid, reason, cause);
    }

    /** The caller is about to hear of a failure, so the transaction should not commit on a late Leave. */
    private RuntimeException leaveFailed(RuntimeException failure) {
        locked(deferred::forget);
        requests.rollBackWithoutWaiting("a participant failed with " + failure);
        return failure;
    }

    private void becomeRollbackOnly(String reason, @Nullable Throwable cause) {
        if (state == State.ACTIVE) {
            rollbackOnlyReason = reason;
            rollbackOnlyCause = cause;
            state = State.ROLLBACK_ONLY;
            phaseOneChanged.signalAll();
        }
    }

    private void end() {
        state = switch (state) {
            case ACTIVE, ENDED -> State.ENDED;
            case ROLLBACK_ONLY, ROLLED_BACK -> State.ROLLED_BACK;
        };
    }

    private void requireActive() {
        if (state == State.ENDED) {
            String ended = (initiator ? "it" : "this service's part in it") + " has ended.";
            throw client.exceptions.failed("Global transaction " + xid + " takes no more work: " + ended);
        } else if (state != State.ACTIVE) {
            throw client.exceptions.rolledBack(xid, rollbackOnlyReason, rollbackOnlyCause);
        }
    }

    private void locked(Runnable change) {
        try (ScopedLock locked = lock.acquire()) {
            change.run();
        }
    }
}
