package dev.tenon.server.internal.admin;

import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A request that is not carried out. The message is for the operator. */
final class AdminException extends RuntimeException {
    static final int BAD_REQUEST = 400;
    static final int UNAUTHENTICATED = 401;
    static final int FORBIDDEN = 403;
    static final int NOT_FOUND = 404;
    static final int WRONG_METHOD = 405;
    static final int CONFLICT = 409;
    static final int WRONG_TYPE = 415;
    static final int UNAVAILABLE = 503;

    final int status;

    AdminException(int status, @Nullable String message) {
        super(message, null, false, false);
        this.status = status;
    }

    /** Refuses the request if the parser rejects what it was given. */
    static <T> T parsing(Supplier<T> parser) {
        try {
            return parser.get();
        } catch (IllegalArgumentException e) {
            throw new AdminException(BAD_REQUEST, e.getMessage());
        }
    }
}
