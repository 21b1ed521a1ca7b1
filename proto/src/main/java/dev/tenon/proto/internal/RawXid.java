package dev.tenon.proto.internal;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import java.nio.ByteBuffer;
import java.util.Comparator;
import java.util.HexFormat;

/**
 * A global transaction's id: a version byte, a seven-byte deadline, the cluster's id and 128 random bits. The deadline
 * leads, so that keys made from xids sort by age.
 *
 * @param deadline in milliseconds of coordinator time
 */
public record RawXid(long deadline, long clusterId, long high, long low) implements Comparable<RawXid> {
    public static final int BYTES = 32;

    private static final long VERSION = 1;
    private static final int DEADLINE_BITS = 56;
    private static final long DEADLINE_MASK = (1L << DEADLINE_BITS) - 1;
    private static final Comparator<RawXid> ORDER = Comparator.comparingLong(RawXid::deadline)
            .thenComparingLong(RawXid::high)
            .thenComparingLong(RawXid::low)
            .thenComparingLong(RawXid::clusterId);

    public RawXid {
        if (deadline < 0 || deadline > DEADLINE_MASK) {
            throw new IllegalArgumentException("Not an xid: its deadline " + deadline + " is out of range.");
        }
    }

    /** Reads the text of {@link #toString()}, in either letter case and with any white space around it. */
    public static RawXid parse(String text) {
        String digits = text.strip();
        if (digits.length() != 2 * BYTES || !digits.chars().allMatch(HexFormat::isHexDigit)) {
            // The text may come from a request header, so it is not repeated in a message that may be logged.
            throw new IllegalArgumentException("Not an xid: expected " + 2 * BYTES
                    + " hexadecimal digits, as from Xid.toString(), but the text is other (" + digits.length()
                    + " characters).");
        }
        return read(ByteBuffer.wrap(HexFormat.of().parseHex(digits)));
    }

    public static RawXid from(ByteString bytes) {
        if (bytes.size() != BYTES) {
            throw new IllegalArgumentException("Not an xid: it has " + bytes.size() + " bytes, not " + BYTES + ".");
        }
        return read(bytes.asReadOnlyByteBuffer());
    }

    /** Reads the next {@link #BYTES} bytes. */
    public static RawXid read(ByteBuffer buffer) {
        long head = buffer.getLong();
        if (head >>> DEADLINE_BITS != VERSION) {
            throw new IllegalArgumentException("Not an xid of this release: its version is " + (head >>> DEADLINE_BITS)
                    + ", and this release reads " + VERSION + ".");
        }
        return new RawXid(head & DEADLINE_MASK, buffer.getLong(), buffer.getLong(), buffer.getLong());
    }

    public byte[] toByteArray() {
        return ByteBuffer.allocate(BYTES)
                .putLong(VERSION << DEADLINE_BITS | deadline)
                .putLong(clusterId)
                .putLong(high)
                .putLong(low)
                .array();
    }

    public ByteString toByteString() {
        return UnsafeByteOperations.unsafeWrap(toByteArray());
    }

    @Override
    public int compareTo(RawXid other) {
        return ORDER.compare(this, other);
    }

    /** Sixty-four lower-case hexadecimal digits. */
    @Override
    public String toString() {
        return HexFormat.of().formatHex(toByteArray());
    }
}
