package dev.tenon.client;

import org.jspecify.annotations.Nullable;

/** Tenon could not do what was asked. The message says why and what to do next. */
public class TenonException extends RuntimeException {
    public TenonException(String message) {
        super(message);
    }

    public TenonException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
