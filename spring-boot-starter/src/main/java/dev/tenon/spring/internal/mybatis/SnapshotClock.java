package dev.tenon.spring.internal.mybatis;

import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.TransactionExecutionListener;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** Orders undos and snapshots. A Spring transaction may take its snapshot long before its first use of MyBatis. */
final class SnapshotClock implements TransactionExecutionListener {
    private record Begun(long time) implements TransactionSynchronization {}

    private final AtomicLong time = new AtomicLong();

    long now() {
        return time.incrementAndGet();
    }

    /** A time from before the snapshot that this thread's next query will see. */
    long beforeSnapshot() {
        if (TransactionSynchronizationManager.isSynchronizationActive()) {
            for (TransactionSynchronization registered : TransactionSynchronizationManager.getSynchronizations()) {
                if (registered instanceof Begun begun) {
                    return begun.time();
                }
            }
        }
        return now();
    }

    @Override
    public void afterBegin(TransactionExecution transaction, @Nullable Throwable failure) {
        if (failure == null && TransactionSynchronizationManager.isSynchronizationActive()) {
            TransactionSynchronizationManager.registerSynchronization(new Begun(now()));
        }
    }
}
