package dev.tenon.jdbc.internal.sql;

/** The text is not in a form that the analysis knows. The message completes "Tenon cannot read it, because". */
public final class UnreadableSqlException extends RuntimeException {
    UnreadableSqlException(String message) {
        super(message);
    }
}
