package dev.tenon.server.internal.raft;

import dev.tenon.server.internal.store.DamagedDataException;
import dev.tenon.server.internal.store.Directories;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import org.apache.ratis.proto.RaftProtos;
import org.apache.ratis.thirdparty.com.google.protobuf.InvalidProtocolBufferException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Checks the log before Ratis opens it. What a crash can leave is repaired: a half-written last entry, of which nobody was
 * told, and leftovers of log that the snapshot has replaced. Any other loss is refused, and the files stay as they are.
 */
final class LogRecovery {
    private static final Logger LOG = LoggerFactory.getLogger(LogRecovery.class);

    private LogRecovery() {}

    /**
     * @param snapshot the last entry in the snapshot, or -1
     * @param committed see {@link CommitMark}
     */
    static void run(Path directory, long snapshot, long committed) throws IOException {
        List<LogSegmentFile> segments = LogSegmentFile.list(directory);
        int needed = 0;
        long next = snapshot + 1;
        LogSegmentFile.Contents tail = null;
        for (int i = 0; i < segments.size(); i++) {
            LogSegmentFile segment = segments.get(i);
            if (i == 0 || segment.first() != next) {
                long expected = i == 0 ? snapshot + 1 : Math.max(next, snapshot + 1);
                if (segment.first() > snapshot + 1) {
                    throw lost(directory, expected, segment.first() - 1);
                }
                needed = i;
            }
            tail = readSound(segment);
            next = segment.first() + tail.entries();
        }
        long last = Math.max(next - 1, snapshot);
        if (last < committed) {
            throw lost(directory, last + 1, committed);
        }
        if (committed != CommitMark.NONE) {
            requireMembers(directory.resolve("raft-meta.conf"));
        }

        // Ratis cannot go on from a log that has a gap, or that ends before the snapshot does.
        List<LogSegmentFile> replaced = next <= snapshot ? segments : segments.subList(0, needed);
        for (LogSegmentFile segment : replaced) {
            Files.delete(segment.path());
        }
        List<LogSegmentFile> kept = segments.subList(replaced.size(), segments.size());
        if (!kept.isEmpty() && tail != null && tail.strayBytes() > 0) {
            dropTornWrite(kept.get(kept.size() - 1).path(), tail);
        }
        // After a kill, the last entries may be in the operating system's cache alone. Ratis takes them for stored.
        for (LogSegmentFile segment : kept) {
            Directories.sync(segment.path());
        }
        // Up to the data directory: Ratis makes these without syncing them.
        for (String parent : List.of(".", "..", "../..", "../../..")) {
            Directories.sync(directory.resolve(parent));
        }
    }

    private static LogSegmentFile.Contents readSound(LogSegmentFile segment) throws IOException {
        LogSegmentFile.Contents contents = segment.read();
        Long last = segment.last();
        if (last == null ? contents.soundEntryFollows() : segment.first() + contents.entries() <= last) {
            throw new DamagedDataException(
                    "The log " + segment.path() + " is damaged at byte " + contents.soundBytes() + ", before its end.");
        }
        return contents;
    }

    /** Ratis would fall back on the members that this node first knew, and a former single node would lead alone. */
    private static void requireMembers(Path file) throws IOException {
        try {
            if (Files.exists(file)
                    && RaftProtos.LogEntryProto.parseFrom(Files.readAllBytes(file))
                            .hasConfigurationEntry()) {
                return;
            }
        } catch (InvalidProtocolBufferException e) {
            LOG.debug("Cannot read {}.", file, e);
        }
        throw new DamagedDataException("The list of members, " + file + ", is missing or damaged.");
    }

    private static void dropTornWrite(Path segment, LogSegmentFile.Contents contents) throws IOException {
        LOG.warn(
                "Dropping {} bytes of an entry that was half written at the end of {}.",
                contents.strayBytes(),
                segment);
        try (FileChannel file = FileChannel.open(segment, StandardOpenOption.WRITE)) {
            file.truncate(contents.soundBytes());
        }
    }

    private static DamagedDataException lost(Path directory, long from, long to) {
        return new DamagedDataException("The log in " + directory + " has lost entries " + from + " to " + to + ".");
    }
}
