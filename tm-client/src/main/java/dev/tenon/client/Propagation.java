package dev.tenon.client;

/** What work does about the global transaction that its thread is, or is not, in. */
public enum Propagation {
    /** Takes part in the current transaction, or begins one. */
    REQUIRED,
    /** Begins an independent transaction. The current one waits, and keeps its locks meanwhile. */
    REQUIRES_NEW,
    /** Takes part in the current transaction, or runs without one. */
    SUPPORTS,
    /** Runs without a transaction. The current one waits, and keeps its locks meanwhile. */
    NOT_SUPPORTED,
    /** Runs without a transaction, and throws {@link IllegalStateException} inside one. */
    NEVER,
    /** Takes part in the current transaction, and throws {@link IllegalStateException} outside one. */
    MANDATORY
}
