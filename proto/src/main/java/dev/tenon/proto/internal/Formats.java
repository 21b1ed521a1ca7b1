package dev.tenon.proto.internal;

/** The version of each format that this release writes, and the sizes that both ends of the wire rely on. */
public final class Formats {
    public static final int WIRE_VERSION = 1;
    public static final int LOG_VERSION = 1;
    public static final int STORE_VERSION = 1;

    public static final int MAX_FRAME_BYTES = 8 << 20;

    /** Leaves room in a frame for whatever travels beside the largest payload. */
    public static final int MAX_PAYLOAD_BYTES = 6 << 20;

    /** For resource names and identities, tables, lock keys, lanes and labels. */
    public static final int MAX_NAME_CHARS = 512;

    public static final int MAX_REASON_CHARS = 1000;

    private Formats() {}

    /** Cuts a reason down to the length that is kept. */
    public static String clip(String reason) {
        if (reason.length() <= MAX_REASON_CHARS) {
            return reason;
        }
        int end = MAX_REASON_CHARS - 1;
        return reason.substring(0, Character.isLowSurrogate(reason.charAt(end)) ? end - 1 : end) + "…";
    }
}
