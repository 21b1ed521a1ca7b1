package dev.tenon.server.internal.raft;

import com.google.protobuf.CodedInputStream;
import dev.tenon.server.internal.config.StartupException;
import dev.tenon.server.internal.store.Directories;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.zip.CRC32C;
import org.apache.ratis.server.raftlog.segmented.SegmentedRaftLogFormat;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Cuts off a last log entry that a power loss left half written. It was never synced, so nobody was told of it. Ratis
 * would either refuse to start or skip damage anywhere; damage with a sound entry after it is refused here.
 *
 * <p>An entry is a varint length, that many bytes, and a CRC-32C of both. Zeros pad the file.
 */
final class TornTail {
    private static final Logger LOG = LoggerFactory.getLogger(TornTail.class);

    /** Every entry begins with its term, protobuf field 1. */
    private static final byte TERM_TAG = 0x08;

    private TornTail() {}

    static void repair(Path logDirectory) throws IOException {
        for (Path segment : Directories.list(logDirectory)) {
            if (segment.getFileName().toString().matches("log_inprogress_\\d+")) {
                repairSegment(segment);
            }
        }
    }

    private static void repairSegment(Path segment) throws IOException {
        byte[] bytes = Files.readAllBytes(segment);
        int sound = SegmentedRaftLogFormat.getHeaderLength();
        for (int end = endOfEntry(bytes, sound); end > 0; end = endOfEntry(bytes, sound)) {
            sound = end;
        }
        int written = bytes.length;
        while (written > sound && bytes[written - 1] == 0) {
            written--;
        }
        if (written <= sound) {
            return;
        }
        for (int start = sound + 1; start < written; start++) {
            if (endOfEntry(bytes, start) > 0) {
                throw new StartupException("The log " + segment + " is damaged at byte " + sound + ", before its end."
                        + " In a cluster, empty this node's data directory; otherwise restore a backup.");
            }
        }
        LOG.warn("Dropping {} bytes of an entry that was half written at the end of {}.", written - sound, segment);
        try (FileChannel file = FileChannel.open(segment, StandardOpenOption.WRITE)) {
            file.truncate(sound).force(true);
        }
    }

    /** Where the sound entry that starts here ends, or zero if there is none. */
    private static int endOfEntry(byte[] bytes, int start) throws IOException {
        int body = start;
        while (body < bytes.length && bytes[body] < 0 && body - start < 4) {
            body++;
        }
        body++;
        if (body >= bytes.length || bytes[body - 1] < 0 || bytes[body] != TERM_TAG) {
            return 0;
        }
        int length = CodedInputStream.newInstance(bytes, start, body - start).readRawVarint32();
        if (length <= 0 || length > bytes.length - body - Integer.BYTES) {
            return 0;
        }
        CRC32C checksum = new CRC32C();
        checksum.update(bytes, start, body + length - start);
        boolean matches = (int) checksum.getValue() == ByteBuffer.wrap(bytes).getInt(body + length);
        return matches ? body + length + Integer.BYTES : 0;
    }
}
