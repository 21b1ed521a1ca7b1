package dev.tenon.tcc;

import dev.tenon.client.TenonException;
import org.jspecify.annotations.Nullable;

/**
 * Throw it from a confirm, cancel or compensation that trying again cannot help. The step's writes are rolled back, and
 * the branch is parked with this message until an operator retries or discards it.
 */
public final class NeedsOperatorException extends TenonException {
    public NeedsOperatorException(String message) {
        super(message);
    }

    public NeedsOperatorException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
