package dev.tenon.client;

import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.LocalPart;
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
final class Callbacks {
    private static final Logger LOG = LoggerFactory.getLogger(Callbacks.class);
    private static final int THREADS = 4;
    private static final long FIRST_PAUSE_MILLIS = 20;
    private static final long LONGEST_PAUSE_MILLIS = 1000;

    private final Client client;
    private final Duration rollbackWait;
    private final ScheduledThreadPoolExecutor background = new ScheduledThreadPoolExecutor(
            THREADS, new DefaultThreadFactory("tenon-callbacks", true), new ThreadPoolExecutor.DiscardPolicy());

    Callbacks(Client client, Duration rollbackWait) {
        this.client = client;
        this.rollbackWait = rollbackWait;
    }

    void settle(LocalPart part, Outcome outcome) {
        List<LocalPart.Callback> callbacks = part.takeCallbacks();
        if (callbacks.isEmpty()) {
            return;
        }
        RawXid xid = part.participant().xid();
        switch (outcome) {
            case COMMITTED, ROLLED_BACK -> run(xid, callbacks, outcome == Outcome.COMMITTED);
            case COMPLETED, FAILED, UNKNOWN -> new Watch(xid, callbacks, outcome == Outcome.FAILED).later();
        }
    }

    void close() {
        int dropped = background.shutdownNow().size();
        if (dropped > 0) {
            LOG.warn("Closed before the outcome of {} transactions was known. Their callbacks will not run.", dropped);
        }
    }

    private void run(RawXid xid, List<LocalPart.Callback> callbacks, boolean committed) {
        for (LocalPart.Callback callback : callbacks) {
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

    private final class Watch implements Runnable {
        private final RawXid xid;
        private final List<LocalPart.Callback> callbacks;

        /** A part that failed took no effect, even if the transaction commits without it. */
        private final boolean partFailed;

        private long pauseMillis = FIRST_PAUSE_MILLIS;
        private long undoAwaitedMillis;

        Watch(RawXid xid, List<LocalPart.Callback> callbacks, boolean partFailed) {
            this.xid = xid;
            this.callbacks = callbacks;
            this.partFailed = partFailed;
        }

        void later() {
            Future<?> unused = background.schedule(this, pauseMillis, TimeUnit.MILLISECONDS);
        }

        @Override
        public void run() {
            pauseMillis = Math.min(2 * pauseMillis, LONGEST_PAUSE_MILLIS);
            Status status;
            try {
                status = new Status(client.status(xid));
            } catch (TenonException noAnswer) {
                later();
                return;
            }
            switch (status.decision()) {
                case UNDECIDED -> later();
                case COMMITTED -> Callbacks.this.run(xid, callbacks, !partFailed);
                case ROLLED_BACK -> rolledBack(status);
                case EXPIRED -> LOG.warn("The outcome of {} has aged out. Its callbacks will not run.", xid);
            }
        }

        /** Gives the undo as long as an initiator's rollback would. */
        private void rolledBack(Status status) {
            if (status.phaseTwo() == Status.PhaseTwo.PENDING && undoAwaitedMillis < rollbackWait.toMillis()) {
                undoAwaitedMillis += pauseMillis;
                later();
            } else {
                Callbacks.this.run(xid, callbacks, false);
            }
        }
    }
}
