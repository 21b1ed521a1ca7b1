package dev.tenon.client.internal;

import dev.tenon.proto.internal.ScopedLock;
import dev.tenon.proto.internal.Wire;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The reads of one lock scope. They are validated before each of its local commits, and at its end. */
public final class LockScopeReads implements ReadSink {
    private static final Wire.Label LABEL =
            Wire.Label.newBuilder().setName("withGlobalLock").build();

    /** How much longer than its wait a validation may take. */
    private static final Duration OUTAGE = Duration.ofMinutes(1);

    private final Client client;
    private final ScopedLock lock = new ScopedLock();
    private final ReadSet reads = new ReadSet();

    private record Loss(TransactionRequests requests, Wire.Verdict verdict) {}

    /** The application may still hold what it read, so a conflict stands until the scope ends. */
    private volatile @Nullable Loss loss;

    LockScopeReads(Client client) {
        this.client = client;
    }

    @Override
    public void add(Wire.Read read) {
        try (ScopedLock locked = lock.acquire()) {
            reads.add(read);
        }
    }

    @Override
    public void beforeLocalCommit() {
        validate();
        Loss lost = loss;
        if (lost != null) {
            throw client.exceptions.rolledBack(lost.requests.xid(), lost.verdict);
        }
    }

    public boolean hasLost() {
        return loss != null;
    }

    /** For a scope whose work has returned. */
    public void end() {
        validate();
        endAfter(null);
    }

    /** Throws a conflict that has been found, in place of the work's failure, once the writer's undo is done. */
    public void endAfter(@Nullable Exception failure) {
        Loss lost = loss;
        if (lost != null) {
            lost.requests.awaitWritersUndo(lost.verdict, client.settings.rollbackWait());
            RuntimeException conflict = client.exceptions.rolledBack(lost.requests.xid(), lost.verdict);
            if (failure != null) {
                conflict.addSuppressed(failure);
            }
            throw conflict;
        }
    }

    private void validate() {
        try (ScopedLock locked = lock.acquire()) {
            if (loss != null || reads.isEmpty()) {
                return;
            }
            TransactionRequests requests =
                    client.newRequests(LABEL, client.settings.readWait().plus(OUTAGE));
            List<Wire.Read> asked = reads.take();
            Wire.Verdict verdict;
            try {
                verdict = requests.requireSuccess(requests.commitReads(asked)).getVerdict();
            } catch (RuntimeException noAnswer) {
                asked.forEach(reads::add);
                throw noAnswer;
            }
            if (verdict.getDecision() != Wire.Decision.UNDECIDED && verdict.getDecision() != Wire.Decision.COMMITTED) {
                loss = new Loss(requests, verdict);
            }
        }
    }
}
