package dev.tenon.system.faults;

/** The cluster has not done in time what it should do unaided, such as take a wiped node back. */
final class StalledException extends RuntimeException {
    private static final long serialVersionUID = 1;

    StalledException(String message) {
        super(message);
    }
}
