package dev.tenon.server.internal.raft;

import dev.tenon.proto.internal.ScopedLock;
import dev.tenon.server.internal.core.Caller;
import dev.tenon.server.internal.core.Submission;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.Condition;

/** One unbroken stretch of leading, as callers see it: a clock, and the queue of commands for the next entry. */
public final class LeaderTerm {
    private static final int MAX_COMMANDS_PER_ENTRY = 4096;
    private static final long MAX_QUEUED_BYTES = 8 << 20;

    /** What has arrived since the last entry. Departures come after the commands that they sent. */
    record Arrivals(List<Submission> submissions, List<Caller> departed) {}

    private final long clusterId;
    private final long startTime;
    private final long startNanos = System.nanoTime();

    private volatile long history;

    // The proposer's alone.
    private final Set<Runnable> flushes = new HashSet<>();
    private CompletableFuture<?> receipts = CompletableFuture.completedFuture(true);

    private final ScopedLock lock = new ScopedLock();
    private final Condition arrived = lock.newCondition();
    private final Deque<Submission> queue = new ArrayDeque<>();
    private final Set<Caller> callers = new HashSet<>();
    private final List<Caller> departed = new ArrayList<>();
    private final List<Runnable> awaitingRoom = new ArrayList<>();
    private final AtomicLong queuedBytes = new AtomicLong();
    private int queuedNotices;
    private int awaited;
    private boolean ended;

    LeaderTerm(long clusterId, long startTime) {
        this.clusterId = clusterId;
        this.startTime = startTime;
    }

    public long clusterId() {
        return clusterId;
    }

    /** Coordinator time: where the log stood, plus this process's monotonic clock. No wall clock can move it. */
    public long now() {
        return startTime + ageMillis();
    }

    public long ageMillis() {
        return TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - startNanos);
    }

    /** The point in the history that the last entry reached. */
    public long history() {
        return history;
    }

    void reached(long point) {
        history = point;
    }

    /** Has the caller dismissed when the term ends. Returns false if it already has. */
    public boolean admit(Caller caller) {
        try (ScopedLock locked = lock.acquire()) {
            return !ended && callers.add(caller);
        }
    }

    public void depart(Caller caller) {
        try (ScopedLock locked = lock.acquire()) {
            if (callers.remove(caller)) {
                departed.add(caller);
                arrived.signal();
            }
        }
    }

    /** Whether to read another request from a client. */
    public boolean hasRoom() {
        return queuedBytes.get() < MAX_QUEUED_BYTES;
    }

    /** Queues a command of an admitted caller. */
    public void submit(Submission submission) {
        try (ScopedLock locked = lock.acquire()) {
            if (!ended) {
                queue.add(submission);
                queuedBytes.addAndGet(submission.heapBytes());
                queuedNotices += submission.isNotice() ? 1 : 0;
                if (queuedCalls() >= awaited) {
                    arrived.signal();
                }
            }
        }
    }

    /** Runs a quick task once the queue has room. */
    public void whenQueueHasRoom(Runnable resume) {
        try (ScopedLock locked = lock.acquire()) {
            awaitingRoom.add(resume);
            resumeIfQueueHasRoom();
        }
    }

    /** Runs a quick task, once, when the answers that are being given are complete. Only for the thread that answers. */
    public void afterAnswers(Runnable flush) {
        flushes.add(flush);
    }

    /** Adds to the {@link #receipts}. Only for the thread that answers. */
    public void expectReceipt(CompletableFuture<?> receipt) {
        receipts = CompletableFuture.allOf(receipts, receipt);
    }

    /** Completes once every notice of an undo so far has been received, or is overdue. Only for the thread that answers. */
    public CompletableFuture<?> receipts() {
        return receipts;
    }

    void flushAnswers() {
        flushes.forEach(Runnable::run);
        flushes.clear();
    }

    /** Returns whether this many commands, not counting notices, are queued within the time. */
    boolean awaitSize(int commands, long nanos) throws InterruptedException {
        lock.lock();
        try {
            awaited = commands;
            for (long left = nanos; left > 0 && queuedCalls() < awaited && !ended; ) {
                left = arrived.awaitNanos(left);
            }
            return queuedCalls() >= awaited;
        } finally {
            awaited = 0;
            lock.unlock();
        }
    }

    /** Not counting notices. */
    int queued() {
        try (ScopedLock locked = lock.acquire()) {
            return queuedCalls();
        }
    }

    /** Waits until something arrives or the time is up. Returns what is queued if all of it is notices, and else nothing. */
    List<Submission> awaitArrival(long waitMillis) throws InterruptedException {
        try (ScopedLock locked = lock.acquire()) {
            long nanos = TimeUnit.MILLISECONDS.toNanos(waitMillis);
            while (nanos > 0 && queue.isEmpty() && departed.isEmpty() && !ended) {
                nanos = arrived.awaitNanos(nanos);
            }
            return queuedCalls() == 0 && departed.isEmpty() ? List.copyOf(queue) : List.of();
        }
    }

    /** Takes as much as one entry holds. */
    Arrivals take() {
        try (ScopedLock locked = lock.acquire()) {
            List<Submission> taken = new ArrayList<>();
            long bytes = 0;
            while (!queue.isEmpty()
                    && taken.size() < MAX_COMMANDS_PER_ENTRY
                    && (taken.isEmpty() || bytes + queue.element().heapBytes() <= RaftTuning.MAX_ENTRY_BYTES)) {
                bytes += queue.element().heapBytes();
                queuedNotices -= queue.element().isNotice() ? 1 : 0;
                taken.add(queue.remove());
            }
            queuedBytes.addAndGet(-bytes);
            resumeIfQueueHasRoom();
            Arrivals arrivals = new Arrivals(taken, List.copyOf(departed));
            departed.clear();
            return arrivals;
        }
    }

    void end() {
        List<Caller> present;
        try (ScopedLock locked = lock.acquire()) {
            ended = true;
            queue.clear();
            queuedNotices = 0;
            present = List.copyOf(callers);
            callers.clear();
            arrived.signal();
        }
        present.forEach(Caller::dismiss);
    }

    private int queuedCalls() {
        return queue.size() - queuedNotices;
    }

    private void resumeIfQueueHasRoom() {
        if (queuedBytes.get() < MAX_QUEUED_BYTES / 2 && !awaitingRoom.isEmpty()) {
            List<Runnable> resumed = List.copyOf(awaitingRoom);
            awaitingRoom.clear();
            resumed.forEach(Runnable::run);
        }
    }
}
