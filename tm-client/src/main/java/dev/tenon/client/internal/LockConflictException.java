package dev.tenon.client.internal;

import dev.tenon.proto.internal.Wire;

/**
 * The locks were not granted, and no branch was registered. The message names the table, the key and the holder. It is
 * for resource managers: one that gives up passes the message on to the application in a {@code TenonException}.
 */
public final class LockConflictException extends RuntimeException {
    private final Wire.Failure failure;
    private final LockRequest busy = new LockRequest();

    LockConflictException(Wire.Failure failure) {
        super(failure.getMessage());
        this.failure = failure;
        failure.getBusyList()
                .forEach(set -> set.getKeysList().forEach(key -> busy.add(set.getTable(), key, Wire.LockMode.CHECK)));
    }

    /** The same conflict, with one more sentence in its message. */
    public LockConflictException adding(String sentence) {
        return new LockConflictException(
                failure.toBuilder().setMessage(getMessage() + " " + sentence).build());
    }

    /** Whether another transaction holds this key. It is known only for a request that checks and does not wait. */
    public boolean isBusy(String table, String key) {
        return busy.overlaps(new LockRequest().add(table, key, Wire.LockMode.CHECK));
    }

    /**
     * {@code LOCK_BUSY}, {@code LOCK_TIMEOUT}, {@code HOLDER_ROLLING_BACK} or {@code DEADLOCK}. After the last, the
     * coordinator has rolled the transaction back; after the others it may go on.
     */
    public Wire.Failure.Code code() {
        return failure.getCode();
    }
}
