package dev.tenon.spring.internal;

import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A mistake in the application's setup, with what to change. */
public final class SetupException extends IllegalStateException {
    private final String problem;
    private final String remedy;

    public SetupException(String problem, String remedy) {
        this(problem, remedy, null);
    }

    public SetupException(String problem, String remedy, @Nullable Throwable cause) {
        super(problem + " " + remedy, cause);
        this.problem = problem;
        this.remedy = remedy;
    }

    /** Applies a setting's value, if it has one, and blames the setting if the value is refused. */
    public static <T> void apply(String property, @Nullable T value, Consumer<T> setter) {
        try {
            if (value != null) {
                setter.accept(value);
            }
        } catch (IllegalArgumentException | ArithmeticException e) {
            throw new SetupException(
                    "The value of " + property + " is not valid: " + e.getMessage(), "Correct " + property + ".", e);
        }
    }

    String problem() {
        return problem;
    }

    String remedy() {
        return remedy;
    }
}
