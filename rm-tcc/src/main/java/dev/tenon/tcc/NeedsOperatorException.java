package dev.tenon.tcc;

import dev.tenon.tcc.internal.UnfinishableStepException;
import org.jspecify.annotations.Nullable;

/**
 * Throw it from a confirm, cancel or compensation that trying again cannot help. The step's writes are rolled back, and
 * the branch is parked with this message until an operator retries or discards it.
 */
public final class NeedsOperatorException extends UnfinishableStepException {
    public NeedsOperatorException(String message) {
        super(message, null);
    }

    public NeedsOperatorException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
