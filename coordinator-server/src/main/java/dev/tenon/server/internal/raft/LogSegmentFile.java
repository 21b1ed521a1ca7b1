package dev.tenon.server.internal.raft;

import com.google.protobuf.CodedInputStream;
import dev.tenon.server.internal.store.Directories;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.CRC32C;
import org.apache.ratis.server.raftlog.segmented.SegmentedRaftLogFormat;
import org.jspecify.annotations.Nullable;

/**
 * One file of Ratis's log. After a header, each entry is a varint length, that many bytes, and a CRC-32C of both. Zeros
 * pad the file.
 *
 * @param last the last entry that its name promises; null while it is open
 */
record LogSegmentFile(Path path, long first, @Nullable Long last) {
    private static final Pattern NAME = Pattern.compile("log_(?:inprogress_(\\d+)|(\\d+)-(\\d+))");

    /** Every entry begins with its term, protobuf field 1. */
    private static final byte TERM_TAG = 0x08;

    /**
     * What is really in the file.
     *
     * @param entries how many are sound, counting from the start
     * @param soundBytes where those end
     * @param strayBytes how much more has been written
     * @param soundEntryFollows whether the stray bytes hold an entry, so that they are more than one torn write
     */
    record Contents(long entries, int soundBytes, int strayBytes, boolean soundEntryFollows) {}

    /** In the order of the log. */
    static List<LogSegmentFile> list(Path directory) throws IOException {
        List<LogSegmentFile> segments = new ArrayList<>();
        for (Path file : Directories.list(directory)) {
            Matcher name = NAME.matcher(file.getFileName().toString());
            if (name.matches()) {
                boolean open = name.group(1) != null;
                long first = Long.parseLong(name.group(open ? 1 : 2));
                segments.add(new LogSegmentFile(file, first, open ? null : Long.valueOf(name.group(3))));
            }
        }
        segments.sort(Comparator.comparingLong(LogSegmentFile::first));
        return segments;
    }

    boolean isOpen() {
        return last == null;
    }

    Contents read() throws IOException {
        byte[] bytes = Files.readAllBytes(path);
        int header = SegmentedRaftLogFormat.getHeaderLength();
        int sound = 0;
        long entries = 0;
        if (bytes.length >= header && SegmentedRaftLogFormat.matchHeader(bytes, 0, header) == header) {
            sound = header;
            for (int end = endOfEntry(bytes, sound); end > 0; end = endOfEntry(bytes, sound)) {
                sound = end;
                entries++;
            }
        }
        int written = bytes.length;
        while (written > sound && bytes[written - 1] == 0) {
            written--;
        }
        boolean entryFollows = false;
        for (int start = sound + 1; start < written && !entryFollows; start++) {
            entryFollows = endOfEntry(bytes, start) > 0;
        }
        return new Contents(entries, sound, written - sound, entryFollows);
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
