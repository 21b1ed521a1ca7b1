package dev.tenon.server.internal.raft;

import dev.tenon.server.internal.store.Directories;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongSupplier;
import org.apache.ratis.statemachine.StateMachine;
import org.jspecify.annotations.Nullable;

/**
 * What Ratis leaves undone for the log to outlast a power loss. It syncs the open segment's bytes, but not the names of
 * the segments that it makes, renames and deletes. It calls {@link #flush} before it counts any entry as stored.
 */
final class LogDurability implements StateMachine.DataApi, AutoCloseable {
    private final Path directory;
    private final CommitMark mark;
    private final LongSupplier storedCommitIndex;

    /** Only the log's writer uses it. */
    private @Nullable Path syncedOpenSegment;

    private volatile long truncatedAt = CommitMark.NONE;

    /** @param storedCommitIndex the last entry that is committed, and is on this node's disk */
    LogDurability(Path directory, CommitMark mark, LongSupplier storedCommitIndex) {
        this.directory = directory;
        this.mark = mark;
        this.storedCommitIndex = storedCommitIndex;
    }

    /** Call it before anyone hears of an entry's result. */
    void markCommitted() throws IOException {
        mark.advanceTo(storedCommitIndex.getAsLong());
    }

    void syncNames() throws IOException {
        Directories.sync(directory);
    }

    @Override
    public CompletableFuture<Void> flush(long index) {
        try {
            // A truncation may put a new open segment under the old one's name.
            if (syncedOpenSegment == null || !Files.exists(syncedOpenSegment) || mark.index() < truncatedAt) {
                syncSegments();
            }
            // A follower goes on storing entries while it takes a snapshot or replays, and applies none.
            if (mark.index() != CommitMark.NONE) {
                markCommitted();
            }
            return CompletableFuture.completedFuture(null);
        } catch (IOException e) {
            return CompletableFuture.failedFuture(e);
        }
    }

    /** The truncation itself comes later. It is over once the entry that replaces this one is committed. */
    @Override
    public CompletableFuture<Void> truncate(long index) {
        truncatedAt = Math.max(truncatedAt, index);
        return CompletableFuture.completedFuture(null);
    }

    @Override
    public void close() throws IOException {
        mark.close();
    }

    private void syncSegments() throws IOException {
        for (LogSegmentFile segment : LogSegmentFile.list(directory)) {
            Directories.sync(segment.path());
            if (segment.isOpen()) {
                syncedOpenSegment = segment.path();
            }
        }
        syncNames();
    }
}
