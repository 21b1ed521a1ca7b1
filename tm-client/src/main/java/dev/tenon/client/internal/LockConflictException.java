package dev.tenon.client.internal;

import dev.tenon.proto.internal.Wire;

/**
 * The locks were not granted, and no branch was registered. The message names the table, the key and the holder. It is
 * for resource managers: one that gives up passes the message on to the application in a {@code TenonException}.
 */
public final class LockConflictException extends RuntimeException {
    private final Wire.Failure.Code code;

    LockConflictException(Wire.Failure.Code code, String message) {
        super(message);
        this.code = code;
    }

    /** The same conflict, with one more sentence in its message. */
    public LockConflictException adding(String sentence) {
        return new LockConflictException(code, getMessage() + " " + sentence);
    }

    /**
     * {@code LOCK_BUSY}, {@code LOCK_TIMEOUT}, {@code HOLDER_ROLLING_BACK} or {@code DEADLOCK}. After the last, the
     * coordinator has rolled the transaction back; after the others it may go on.
     */
    public Wire.Failure.Code code() {
        return code;
    }
}
