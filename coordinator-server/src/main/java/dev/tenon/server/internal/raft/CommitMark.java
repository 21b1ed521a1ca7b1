package dev.tenon.server.internal.raft;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * A file beside the log that names the last committed entry known to be synced in it. Without it, a log that has lost its
 * end looks like a shorter one.
 *
 * <p>It is written after the log is synced, and not synced itself. A power loss may therefore leave it behind the log, but
 * never ahead. It holds the index and its complement, 8 bytes each.
 */
final class CommitMark implements AutoCloseable {
    static final long NONE = -1;

    private static final int BYTES = 2 * Long.BYTES;

    /** Not a channel, which an interrupt of any of Ratis's threads would close. */
    private final RandomAccessFile file;

    private long index;

    CommitMark(Path path) throws IOException {
        index = read(path);
        file = new RandomAccessFile(path.toFile(), "rw");
    }

    /** {@link #NONE} if no mark has been written, or if power failed as the first was. */
    static long read(Path path) throws IOException {
        ByteBuffer bytes = ByteBuffer.wrap(Files.exists(path) ? Files.readAllBytes(path) : new byte[0]);
        return bytes.limit() == BYTES && bytes.getLong(0) == ~bytes.getLong(Long.BYTES) ? bytes.getLong(0) : NONE;
    }

    synchronized long index() {
        return index;
    }

    synchronized void advanceTo(long committed) throws IOException {
        if (committed > index) {
            file.seek(0);
            file.write(ByteBuffer.allocate(BYTES)
                    .putLong(committed)
                    .putLong(~committed)
                    .array());
            index = committed;
        }
    }

    @Override
    public synchronized void close() throws IOException {
        index = Long.MAX_VALUE;
        file.close();
    }
}
