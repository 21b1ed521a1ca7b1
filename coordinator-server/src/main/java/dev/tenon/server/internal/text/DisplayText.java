package dev.tenon.server.internal.text;

import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;

/** An exception as one line for people, without the wrappers that futures and Ratis put around it. */
public final class DisplayText {
    private DisplayText() {}

    public static String describe(Throwable failure) {
        Throwable cause = failure;
        while (cause.getCause() != null && isWrapper(cause, cause.getCause())) {
            cause = cause.getCause();
        }
        return (cause.getMessage() == null ? cause.toString() : cause.getMessage()).replaceAll("\\s+", " ");
    }

    private static boolean isWrapper(Throwable outer, Throwable cause) {
        return outer instanceof ExecutionException
                || outer instanceof CompletionException
                || cause.toString().equals(outer.getMessage());
    }
}
