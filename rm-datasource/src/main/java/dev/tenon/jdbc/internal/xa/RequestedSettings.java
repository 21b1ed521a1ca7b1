package dev.tenon.jdbc.internal.xa;

import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * The transaction settings that the application has asked for, which cannot reach the driver while a branch is open.
 * Only those that it changes are read from the driver, as some take a round trip.
 */
final class RequestedSettings {
    private static final class Setting<T> {
        private @Nullable T original;
        private @Nullable T applied;
        private @Nullable T wanted;

        void want(T value, Getter<T> read) throws SQLException {
            if (original == null) {
                original = read.get();
                applied = original;
            }
            wanted = value;
        }

        T get(Getter<T> read) throws SQLException {
            return wanted == null ? read.get() : wanted;
        }

        void apply(@Nullable T value, Setter<T> setter) throws SQLException {
            if (original != null && value != null && !value.equals(applied)) {
                setter.set(value);
                applied = value;
            }
        }
    }

    private interface Getter<T> {
        T get() throws SQLException;
    }

    private interface Setter<T> {
        void set(T value) throws SQLException;
    }

    private final Connection connection;
    private final Setting<Boolean> autoCommit = new Setting<>();
    private final Setting<Boolean> readOnly = new Setting<>();
    private final Setting<Integer> isolation = new Setting<>();

    RequestedSettings(Connection connection) {
        this.connection = connection;
    }

    boolean autoCommit() throws SQLException {
        return autoCommit.get(connection::getAutoCommit);
    }

    boolean readOnly() throws SQLException {
        return readOnly.get(connection::isReadOnly);
    }

    int isolation() throws SQLException {
        return isolation.get(connection::getTransactionIsolation);
    }

    void wantAutoCommit(boolean value) throws SQLException {
        autoCommit.want(value, connection::getAutoCommit);
    }

    void wantReadOnly(boolean value) throws SQLException {
        readOnly.want(value, connection::isReadOnly);
    }

    void wantIsolation(int level) throws SQLException {
        isolation.want(level, connection::getTransactionIsolation);
    }

    /** Wants what the pool gave, for the next borrower. */
    void reset() {
        autoCommit.wanted = autoCommit.original;
        readOnly.wanted = readOnly.original;
        isolation.wanted = isolation.original;
    }

    /** For a session with no branch. A value that the driver refuses is no longer wanted. */
    void apply() throws SQLException {
        try {
            autoCommit.apply(autoCommit.wanted, connection::setAutoCommit);
            readOnly.apply(readOnly.wanted, connection::setReadOnly);
            isolation.apply(isolation.wanted, connection::setTransactionIsolation);
        } finally {
            autoCommit.wanted = autoCommit.applied;
            readOnly.wanted = readOnly.applied;
            isolation.wanted = isolation.applied;
        }
    }

    /** Read-only is one local transaction's hint, and must not keep later ones in the branch from writing. */
    void applyForBranch() throws SQLException {
        wantAutoCommit(autoCommit());
        readOnly.apply(false, connection::setReadOnly);
        autoCommit.apply(false, connection::setAutoCommit);
    }

    /** A database cannot change the level of a transaction that has begun. */
    void requireIsolationMet() throws SQLException {
        if (isolation.wanted != null && isolation.applied != null && isolation.wanted > isolation.applied) {
            throw new SQLException(
                    "This local transaction needs a stricter isolation level than the first one in its XA branch,"
                            + " whose level holds for all. Ask for the strictest level first, or set it on the pool.",
                    "25001");
        }
    }
}
