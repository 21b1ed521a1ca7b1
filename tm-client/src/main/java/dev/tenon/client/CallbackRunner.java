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
        RawXid xid = participant.xid();
        switch (outcome) {
            case COMMITTED, ROLLED_BACK -> run(xid, callbacks, outcome == LocalOutcome.COMMITTED);
            case COMPLETED, FAILED, UNKNOWN ->
                new DecisionPoll(xid, callbacks, outcome == LocalOutcome.FAILED).schedule();
        }
    }

    void close() {
        int dropped = background.shutdownNow().size();
        if (dropped > 0) {
            LOG.warn("Closed before the outcome of {} transactions was known. Their callbacks will not run.", dropped);
        }
    }

    private void run(RawXid xid, List<PendingCallbacks.Callback> callbacks, boolean committed) {
        for (PendingCallbacks.Callback callback : callbacks) {
            if (callback.onCommit() == committed) {
                // After REQUIRES_NEW the thread is back in the outer transaction, which is not the callback's.
                try (ThreadContext.Scope outside = client.context().enter(null)) {
                    callback.action().run();
                } catch (Throwable e) {
                    LOG.error("A callback of global transaction {} failed. The outcome stands.", xid, e);
                }
            }
        }
    }

    private final class DecisionPoll implements Runnable {
        private final RawXid xid;
        private final List<PendingCallbacks.Callback> callbacks;

        /** A part that failed took no effect, even if the transaction commits without it. */
        private final boolean partFailed;

        private long pauseMillis = FIRST_PAUSE_MILLIS;
        private long undoAwaitedMillis;

        DecisionPoll(RawXid xid, List<PendingCallbacks.Callback> callbacks, boolean partFailed) {
            this.xid = xid;
            this.callbacks = callbacks;
            this.partFailed = partFailed;
        }

        void schedule() {
            Future<?> unused = background.schedule(this, pauseMillis, TimeUnit.MILLISECONDS);
        }

        @Override
        public void run() {
            pauseMillis = Math.min(2 * pauseMillis, LONGEST_PAUSE_MILLIS);
            Status status;
            try {
                status = new Status(client.status(xid));
            } catch (TenonException noAnswer) {
                schedule();
                return;
            }
            switch (status.decision()) {
                case UNDECIDED -> schedule();
                case COMMITTED -> CallbackRunner.this.run(xid, callbacks, !partFailed);
                case ROLLED_BACK -> runAfterUndo(status);
                case EXPIRED -> LOG.warn("The outcome of {} has aged out. Its callbacks will not run.", xid);
            }
        }

        /** Gives the undo as long as an initiator's rollback would. */
        private void runAfterUndo(Status status) {
            if (status.phaseTwo() == Status.PhaseTwo.PENDING && undoAwaitedMillis < rollbackWait.toMillis()) {
                undoAwaitedMillis += pauseMillis;
                schedule();
            } else {
                CallbackRunner.this.run(xid, callbacks, false);
            }
        }
    }
}
