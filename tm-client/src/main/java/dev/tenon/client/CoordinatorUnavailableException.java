package dev.tenon.client;

/** No coordinator answered. A transaction that was never asked to commit rolls back at its timeout. */
public final class CoordinatorUnavailableException extends TenonException {
    public CoordinatorUnavailableException(String message) {
        super(message);
    }
}
