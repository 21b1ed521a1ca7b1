package dev.tenon.mq.internal;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * From a publisher whose broker answers for each message apart. It has dealt with all that it was given: each is
 * acknowledged, unless it failed or follows one in its lane that did.
 */
public final class PartlyPublishedException extends Exception {
    private final transient Map<Integer, Exception> failures;

    /** @param failures by position; a {@link MessageRefusedException} parks its message, and any other delays it */
    public PartlyPublishedException(Map<Integer, Exception> failures) {
        this.failures = Map.copyOf(failures);
    }

    @Nullable
    Exception failureAt(int position) {
        return failures.get(position);
    }
}
