package dev.tenon.server.internal.store;

import java.io.IOException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.rocksdb.CompactRangeOptions;
import org.rocksdb.MutableColumnFamilyOptions;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;

/** Has a store's files rewritten without what has been deleted, as far as the disk has room. Thread-safe. */
public final class Compactor {
    private static final long WATCH_MILLIS = 5;

    /** More than RocksDB rewrites in one go. */
    private static final long LARGEST_COMPACTION_BYTES = 1L << 30;

    /** A read may have to look in each file that has never been compacted. */
    private static final int MAX_NEW_FILES = 12;

    private final RocksDB db;
    private boolean automatic;
    private final AtomicBoolean garbage = new AtomicBoolean(true);
    private volatile boolean closed;

    Compactor(RocksDB db) {
        this.db = db;
    }

    /**
     * RocksDB's own compactions cannot be stopped, and would fill the disk. So they are off at first, and on only while
     * the store could be written twice more. Returns whether they are on.
     */
    public synchronized boolean leaveToRocksDbIfItFits(long roomBytes) throws IOException {
        boolean fits = roomBytes > Math.min(2 * property("rocksdb.total-sst-files-size"), LARGEST_COMPACTION_BYTES);
        if (fits != automatic && !closed) {
            try {
                db.setOptions(MutableColumnFamilyOptions.builder()
                        .setDisableAutoCompactions(!fits)
                        .build());
            } catch (RocksDBException e) {
                throw new IOException("RocksDB cannot change its settings: " + e.getMessage(), e);
            }
            automatic = fits;
        }
        return fits;
    }

    /** Whether reads suffer for want of a compaction. */
    public synchronized boolean isOverdue() throws IOException {
        return property("rocksdb.num-files-at-level0") >= MAX_NEW_FILES;
    }

    /** Whether anything may have been deleted since this was last asked, or a compaction was cut short. */
    public boolean pollNewGarbage() {
        return garbage.getAndSet(false);
    }

    /**
     * The new files are written before the old ones go. It works in steps, and keeps those that it has completed.
     *
     * @param outOfRoom is asked often, and ends the compaction early
     */
    public synchronized void compact(BooleanSupplier outOfRoom) throws IOException {
        if (closed) {
            return;
        }
        boolean cancelled = false;
        try (CompactRangeOptions options = new CompactRangeOptions()) {
            options.setExclusiveManualCompaction(false).setAllowWriteStall(true);
            // The binding hands RocksDB the flag only once it has been set.
            options.setCanceled(false);
            FutureTask<@Nullable Void> compaction = new FutureTask<>(() -> {
                db.compactRange(db.getDefaultColumnFamily(), null, null, options);
                return null;
            });
            Thread thread = new Thread(compaction, "tenon-compactor");
            thread.setDaemon(true);
            thread.start();
            while (!endsSoon(compaction)) {
                if (closed || outOfRoom.getAsBoolean()) {
                    cancelled = true;
                    options.setCanceled(true);
                }
            }
        } catch (ExecutionException e) {
            garbage.set(true);
            if (!cancelled) {
                throw new IOException("RocksDB cannot compact: " + e.getMessage(), e);
            }
        }
    }

    void noteDeletion() {
        garbage.lazySet(true);
    }

    /** Returns once no compaction uses the store. */
    void close() {
        closed = true;
        synchronized (this) {
            automatic = false;
        }
    }

    private long property(String name) throws IOException {
        try {
            return closed ? 0 : Long.parseLong(db.getProperty(name));
        } catch (RocksDBException e) {
            throw new IOException("RocksDB cannot tell its " + name + ": " + e.getMessage(), e);
        }
    }

    /** The options must outlive the compaction, so an interrupt cannot end the wait. */
    private static boolean endsSoon(FutureTask<?> compaction) throws ExecutionException {
        try {
            compaction.get(WATCH_MILLIS, TimeUnit.MILLISECONDS);
            return true;
        } catch (TimeoutException | InterruptedException stillRunning) {
            return false;
        }
    }
}
