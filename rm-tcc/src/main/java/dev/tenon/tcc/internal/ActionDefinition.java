package dev.tenon.tcc.internal;

import java.lang.reflect.Type;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What phase two needs to know of an action.
 *
 * @param confirm null for a step of a saga, whose {@code cancel} is its compensation
 * @param external whether the try has effects that its local transaction does not cover
 */
public record ActionDefinition(
        String name, List<Type> argumentTypes, @Nullable Handler confirm, Handler cancel, boolean external) {
    static final int MAX_NAME_CHARS = 200;

    private static final Pattern NAME = Pattern.compile("\\p{Graph}{1," + MAX_NAME_CHARS + "}");

    @FunctionalInterface
    public interface Handler {
        void run(RunningStep step, List<? extends @Nullable Object> arguments) throws Exception;
    }

    public ActionDefinition {
        if (!NAME.matcher(name).matches()) {
            throw new IllegalArgumentException("'" + name + "' is not an action name. Use 1 to " + MAX_NAME_CHARS
                    + " ASCII characters, with no spaces.");
        }
    }

    boolean isSagaStep() {
        return confirm == null;
    }

    String stepName(boolean commit) {
        return commit ? "confirm" : isSagaStep() ? "compensation" : "cancel";
    }
}
