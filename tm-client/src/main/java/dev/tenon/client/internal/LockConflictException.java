package dev.tenon.client.internal;

import dev.tenon.client.TenonException;
import dev.tenon.proto.internal.Wire;

/** The locks were not granted, and no branch was registered. The message names the table, the key and the holder. */
public final class LockConflictException extends TenonException {
    private final Wire.Failure.Code code;

    LockConflictException(Wire.Failure failure) {
        super(failure.getMessage());
        code = failure.getCode();
    }

    /** The same conflict, with one more sentence in its message. */
    public LockConflictException adding(String sentence) {
        return new LockConflictException(Wire.Failure.newBuilder()
                .setCode(code)
                .setMessage(getMessage() + " " + sentence)
                .build());
    }

    /**
     * {@code LOCK_BUSY}, {@code LOCK_TIMEOUT}, {@code HOLDER_ROLLING_BACK} or {@code DEADLOCK}. After the last, the
     * coordinator has rolled the transaction back; after the others it may go on.
     */
    public Wire.Failure.Code code() {
        return code;
    }
}
