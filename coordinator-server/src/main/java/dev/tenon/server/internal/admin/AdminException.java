package dev.tenon.server.internal.admin;

import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A request that is not carried out. The message is for the operator. */
final class AdminException extends RuntimeException {
    static final int UNAUTHENTICATED = 401;
    static final int FORBIDDEN = 403;
    static final int WRONG_METHOD = 405;
    static final int WRONG_TYPE = 415;
    static final int UNAVAILABLE = 503;

    final int status;

    AdminException(int status, @Nullable String message) {
        super(message, null, false, false);
        this.status = status;
    }

    static AdminException badRequest(@Nullable String message) {
        return new AdminException(400, message);
    }

    static AdminException notFound(@Nullable String message) {
        return new AdminException(404, message);
    }

    static AdminException conflict(@Nullable String message) {
        return new AdminException(409, message);
    }

    static AdminException unavailable(@Nullable String message) {
        return new AdminException(UNAVAILABLE, message);
    }

    /** Refuses the request if the parser rejects what it was given. */
    static <T> T parsing(Supplier<T> parser) {
        try {
            return parser.get();
        } catch (IllegalArgumentException e) {
            throw badRequest(e.getMessage());
        }
    }
}
