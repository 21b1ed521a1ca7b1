package dev.tenon.server.internal.text;

import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;

/** Makes one line, for a terminal or a log, of what an exception or an application says. */
public final class DisplayText {
    private DisplayText() {}

    /** Nothing in the result can start a line, move the cursor or reorder what follows. */
    public static String printable(String text) {
        StringBuilder shown = new StringBuilder();
        text.codePoints().forEach(c -> {
            boolean reorders = (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
            if (c == '\n') {
                shown.append("\\n");
            } else if (Character.isISOControl(c) || reorders) {
                shown.append(String.format("\\u%04x", c));
            } else {
                shown.appendCodePoint(c);
            }
        });
        return shown.toString();
    }

    /** Without the wrappers that futures and Ratis put around a failure. */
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
