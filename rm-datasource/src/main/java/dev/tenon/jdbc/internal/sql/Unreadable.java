package dev.tenon.jdbc.internal.sql;

/** The text is not in a form that the analysis knows. The message completes "Tenon cannot read it: ". */
public final class Unreadable extends RuntimeException {
    Unreadable(String message) {
        super(message);
    }
}
