package dev.tenon.client;

import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.Participant;
import dev.tenon.client.internal.PendingCallbacks;
import dev.tenon.client.internal.ThreadContext;
import dev.tenon.proto.internal.RawXid;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs the application's callbacks once the decision is known, and asks for it when it is not. */
final class CallbackRunner {
    private static final Logger LOG = LoggerFactory.getLogger(CallbackRunner.class);
    private static final int THREADS = 4;
    private static final long FIRST_PAUSE_MILLIS = 20;
    private static final long LONGEST_PAUSE_MILLIS = 1000;

    /** @param partFailed a part that failed took no effect, even if the transaction commits without it */
    private record Waiting(RawXid xid, List<PendingCallbacks.Callback> callbacks, boolean partFailed) {}

    private final Client client;
    private final Duration rollbackWait;
    private final ScheduledThreadPoolExecutor background = new ScheduledThreadPoolExecutor(
            THREADS, new DefaultThreadFactory("tenon-callbacks", true), new ThreadPoolExecutor.DiscardPolicy());

    CallbackRunner(Client client, Duration rollbackWait) {
        this.client = client;
        this.rollbackWait = rollbackWait;
    }

    void runWhenDecided(Participant participant, LocalOutcome outcome) {
        List<PendingCallbacks.Callback> callbacks = participant.callbacks().takeAll();
        if (callbacks.isEmpty()) {
            return;
        }
        Waiting waiting = new Waiting(participant.xid(), callbacks, outcome == LocalOutcome.FAILED);
        switch (outcome) {
            case COMMITTED, ROLLED_BACK -> run(waiting, outcome == LocalOutcome.COMMITTED);
            case COMPLETED, FAILED, UNKNOWN -> pollAfter(FIRST_PAUSE_MILLIS, waiting, 0);
        }
    }

    void close() {
        int dropped = background.shutdownNow().size();
        if (dropped > 0) {
            LOG.warn("Closed before the outcome of {} transactions was known. Their callbacks will not run.", dropped);
        }
    }

    private void run(Waiting waiting, boolean committed) {
        for (PendingCallbacks.Callback callback : waiting.callbacks()) {
            if (callback.onCommit() == committed) {
                // After REQUIRES_NEW the thread is back in the outer transaction, which is not the callback's.
                try (ThreadContext.Scope outside = client.context().enter(null)) {
                    callback.action().run();
                } catch (Throwable e) {
                    LOG.error("A callback of global transaction {} failed. The outcome stands.", waiting.xid(), e);
                }
            }
        }
    }

    private void pollAfter(long pauseMillis, Waiting waiting, long undoAwaitedMillis) {
        long nextPauseMillis = Math.min(2 * pauseMillis, LONGEST_PAUSE_MILLIS);
        Future<?> unused = background.schedule(
                () -> poll(waiting, nextPauseMillis, undoAwaitedMillis), pauseMillis, TimeUnit.MILLISECONDS);
    }

    private void poll(Waiting waiting, long pauseMillis, long undoAwaitedMillis) {
        Status status;
        try {
            status = new Status(client.status(waiting.xid()));
        } catch (TenonException noAnswer) {
            pollAfter(pauseMillis, waiting, undoAwaitedMillis);
            return;
        }
        switch (status.decision()) {
            case UNDECIDED -> pollAfter(pauseMillis, waiting, undoAwaitedMillis);
            case COMMITTED -> run(waiting, !waiting.partFailed());
            case ROLLED_BACK -> {
                // Gives the undo as long as an initiator's rollback would.
                if (status.phaseTwo() == Status.PhaseTwo.PENDING && undoAwaitedMillis < rollbackWait.toMillis()) {
                    pollAfter(pauseMillis, waiting, undoAwaitedMillis + pauseMillis);
                } else {
                    run(waiting, false);
                }
            }
            case EXPIRED -> LOG.warn("The outcome of {} has aged out. Its callbacks will not run.", waiting.xid());
        }
    }
}
