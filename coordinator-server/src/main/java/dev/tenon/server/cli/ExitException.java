package dev.tenon.server.cli;

/** Ends a command with one line and an exit code that scripts can tell apart. {@link Main} lists them. */
final class ExitException extends RuntimeException {
    static final int REFUSED = 1;
    static final int USAGE = 2;
    static final int NOT_FOUND = 3;
    static final int UNREACHABLE = 4;
    static final int UNAUTHENTICATED = 5;
    static final int UNFINISHED = 6;

    final int code;

    ExitException(int code, String message) {
        super(message, null, false, false);
        this.code = code;
    }

    static ExitException refused(String message) {
        return new ExitException(REFUSED, message);
    }

    static ExitException usage(String message) {
        return new ExitException(USAGE, message);
    }

    static ExitException unreachable(String message) {
        return new ExitException(UNREACHABLE, message);
    }
}
