package dev.tenon.server.internal.config;

import org.jspecify.annotations.Nullable;

/** The coordinator cannot run as it is set up. The message is one line that says what to change. */
public final class StartupException extends IllegalStateException {
    public StartupException(String message) {
        super(message);
    }

    public StartupException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
