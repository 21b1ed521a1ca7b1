package dev.tenon.server.internal.raft;

import dev.tenon.server.internal.core.ServerLimits.Limit;
import dev.tenon.server.internal.store.Compactor;
import dev.tenon.server.internal.store.DataDirectory;
import java.io.IOException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.apache.ratis.protocol.SnapshotManagementRequest;
import org.apache.ratis.statemachine.SnapshotInfo;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gives back the space of finished work when this node's disk runs short. That space is in the store until a compaction,
 * and in the log and the snapshots until later snapshots replace them. A node that takes no work would do neither.
 */
final class DiskReclaimer implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(DiskReclaimer.class);
    private static final long CHECK_MILLIS = 100;
    private static final long SNAPSHOT_MILLIS = 60_000;

    /** The snapshot before the latest is kept too, and shares the store's old files. */
    private static final int SNAPSHOTS_PER_ROUND = 2;

    /** A backlog goes on draining after the first of its space has come back. */
    private static final long URGENT_NANOS = TimeUnit.MINUTES.toNanos(1);

    /** Compacting takes no more than a fifth of the time. */
    private static final int REST_FACTOR = 4;

    private static final long MIN_REST_NANOS = TimeUnit.SECONDS.toNanos(2);

    private final RaftMember member;
    private final DataDirectory directory;
    private final long minFreeBytes;
    private final CountDownLatch closing = new CountDownLatch(1);
    private long mostFreeSinceRound = Long.MAX_VALUE;
    private long nextRoundNanos = System.nanoTime();
    private long urgentUntilNanos = System.nanoTime();
    private int snapshotsOwed;

    DiskReclaimer(RaftMember member) {
        this.member = member;
        directory = member.directory;
        minFreeBytes = (long) member.settings.limits().get(Limit.MIN_FREE_DISK_MB) << 20;
        Thread thread = new Thread(this::run, "tenon-reclaimer");
        thread.setDaemon(true);
        thread.start();
    }

    /** Returns at once. Closing the store waits for a compaction to stop. */
    @Override
    public void close() {
        closing.countDown();
    }

    private void run() {
        try {
            while (!closing.await(CHECK_MILLIS, TimeUnit.MILLISECONDS)) {
                try {
                    step();
                } catch (IOException | RuntimeException e) {
                    if (closing.getCount() > 0) {
                        LOG.warn("Could not reclaim disk space: {}", e.toString());
                    }
                    snapshotsOwed = 0;
                    if (closing.await(10, TimeUnit.SECONDS)) {
                        return;
                    }
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private void step() throws IOException {
        long free = directory.freeBytes();
        Compactor compactor = member.replica.compactor();
        boolean roomy = compactor.leaveToRocksDbIfItFits(free - 2 * minFreeBytes);
        if (snapshotsOwed > 0) {
            snapshotsOwed -= takeSnapshot() ? 1 : 0;
            return;
        }
        mostFreeSinceRound = Math.max(mostFreeSinceRound, free);
        boolean low = free < minFreeBytes;
        boolean nearlyLow = free < 2 * minFreeBytes;
        if (low) {
            urgentUntilNanos = System.nanoTime() + URGENT_NANOS;
        }
        if (roomy || System.nanoTime() - nextRoundNanos < 0) {
            return;
        }
        boolean urgent = nearlyLow && System.nanoTime() - urgentUntilNanos < 0;
        // Needless snapshots would keep a member that is behind from ever receiving one whole.
        if ((urgent && compactor.pollNewGarbage()) || compactor.isOverdue()) {
            compact(compactor);
        } else if (nearlyLow && mostFreeSinceRound - free > minFreeBytes / (low ? 16 : 2)) {
            endRound();
        }
    }

    private void compact(Compactor compactor) throws IOException {
        // This trims the log, which makes room to work in, and writes out the deletions that wait on the heap.
        takeSnapshot();
        long free = directory.freeBytes();
        long floor = free < 2 * minFreeBytes ? Math.min(free, minFreeBytes) / 2 : minFreeBytes * 3 / 2;
        long started = System.nanoTime();
        compactor.compact(() -> directory.freeBytes() < floor);
        LOG.debug("Compacted, with {} MB of disk free before and {} after.", free >> 20, directory.freeBytes() >> 20);
        nextRoundNanos = System.nanoTime() + Math.max(MIN_REST_NANOS, REST_FACTOR * (System.nanoTime() - started));
        endRound();
    }

    private void endRound() {
        mostFreeSinceRound = 0;
        snapshotsOwed = SNAPSHOTS_PER_ROUND;
    }

    /** Returns false if there has been no entry since the last. Ratis trims the log and the snapshots after each. */
    private boolean takeSnapshot() throws IOException {
        long before = latestSnapshot();
        member.server.snapshotManagement(SnapshotManagementRequest.newCreate(
                member.clientId, member.id(), member.groupId(), member.nextCallId(), SNAPSHOT_MILLIS, 1));
        return latestSnapshot() > before;
    }

    private long latestSnapshot() {
        SnapshotInfo snapshot = member.replica.getLatestSnapshot();
        return snapshot == null ? -1 : snapshot.getIndex();
    }
}
