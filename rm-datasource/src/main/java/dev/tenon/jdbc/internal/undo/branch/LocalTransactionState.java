package dev.tenon.jdbc.internal.undo.branch;

import org.jspecify.annotations.Nullable;

/**
 * Where a connection's local transaction stands. {@link #after} has every transition.
 *
 * <p>An <i>explicit</i> transaction is one that the application ends. Its three states come in pairs, because a driver
 * may stay in auto-commit after a BEGIN that was sent as SQL. An <i>implicit</i> transaction is Tenon's own, around one
 * statement or batch that the application runs in auto-commit.
 */
enum LocalTransactionState {
    /** No write is recorded. A transaction is open if the driver is out of auto-commit. */
    PLAIN,
    PLAIN_AFTER_BEGIN,

    /** An explicit transaction is a branch, so it may commit only through Tenon. */
    RECORDING,
    RECORDING_AFTER_BEGIN,

    /** Tenon has rolled back work that the application takes for done. Writes and the commit fail until it ends. */
    LOST,
    LOST_AFTER_BEGIN,

    /** A statement in auto-commit has a branch, but no transaction is open for it at this moment. */
    IMPLICIT_NOT_OPEN,
    /** Tenon has switched the driver's auto-commit off. */
    IMPLICIT_BY_DRIVER,
    /** Tenon has sent START TRANSACTION in the same round trip as the write. */
    IMPLICIT_BY_SQL;

    enum Event {
        /** The application has sent BEGIN as SQL, or the server says that it did. */
        BEGIN,
        /** A statement to capture arrives in an explicit transaction. */
        JOIN_EXPLICIT,
        /** A statement to capture arrives in auto-commit. */
        JOIN_IMPLICIT,
        /** The branch is dropped, and nothing that the application has been told of goes with it. */
        DROP_BRANCH,
        /** Tenon rolls back an explicit transaction that held earlier work. */
        LOSE,
        OPEN_BY_DRIVER,
        OPEN_BY_SQL,
        /** Tenon commits or rolls back its implicit transaction. After a rollback the statement may run again. */
        CLOSE_IMPLICIT,
        /** The application or the server has ended the transaction, or a statement in auto-commit is over. */
        END
    }

    LocalTransactionState after(Event event) {
        LocalTransactionState next = switch (event) {
            case BEGIN -> hasBranch() ? null : isLost() ? LOST_AFTER_BEGIN : PLAIN_AFTER_BEGIN;
            case JOIN_EXPLICIT -> isLost() ? null : explicit(RECORDING, RECORDING_AFTER_BEGIN);
            // From RECORDING only if auto-commit was switched on through the driver's own connection.
            case JOIN_IMPLICIT -> this == PLAIN || this == RECORDING ? IMPLICIT_NOT_OPEN : null;
            case DROP_BRANCH -> explicit(PLAIN, PLAIN_AFTER_BEGIN);
            case LOSE -> explicit(LOST, LOST_AFTER_BEGIN);
            case OPEN_BY_DRIVER -> this == IMPLICIT_NOT_OPEN ? IMPLICIT_BY_DRIVER : null;
            case OPEN_BY_SQL -> this == IMPLICIT_NOT_OPEN ? IMPLICIT_BY_SQL : null;
            case CLOSE_IMPLICIT -> isImplicit() ? IMPLICIT_NOT_OPEN : null;
            case END -> PLAIN;
        };
        if (next == null) {
            throw new IllegalStateException(event + " in a local transaction that is " + this);
        }
        return next;
    }

    boolean hasBranch() {
        return this == RECORDING || this == RECORDING_AFTER_BEGIN || isImplicit();
    }

    boolean isLost() {
        return this == LOST || this == LOST_AFTER_BEGIN;
    }

    boolean isAfterBegin() {
        return this == PLAIN_AFTER_BEGIN || this == RECORDING_AFTER_BEGIN || this == LOST_AFTER_BEGIN;
    }

    boolean isImplicit() {
        return this == IMPLICIT_NOT_OPEN || this == IMPLICIT_BY_DRIVER || this == IMPLICIT_BY_SQL;
    }

    /** The one of a pair that keeps how this explicit transaction began; null for an implicit one. */
    private @Nullable LocalTransactionState explicit(LocalTransactionState usual, LocalTransactionState afterBegin) {
        return isImplicit() ? null : isAfterBegin() ? afterBegin : usual;
    }
}
