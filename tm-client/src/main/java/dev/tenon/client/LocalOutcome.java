package dev.tenon.client;

/** How a transaction, or this service's part in one, ended, as far as this service knows. */
enum LocalOutcome {
    COMMITTED,
    ROLLED_BACK,
    UNKNOWN,
    /** A participant's success. The initiator decides. */
    COMPLETED,
    /** A participant's failure. */
    FAILED
}
