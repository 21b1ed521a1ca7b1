package dev.tenon.tcc.internal;

import dev.tenon.client.TenonException;
import org.jspecify.annotations.Nullable;

/** Parks the step's branch. Applications throw its public subclass, {@code NeedsOperatorException}. */
public abstract class UnfinishableStepException extends TenonException {
    protected UnfinishableStepException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
