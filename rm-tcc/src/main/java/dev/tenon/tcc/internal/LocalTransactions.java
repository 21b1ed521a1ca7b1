package dev.tenon.tcc.internal;

import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** Starts local transactions in the way that the steps' code expects to find them, such as through Spring. */
public interface LocalTransactions {
    @FunctionalInterface
    interface Body<T extends @Nullable Object, E extends Throwable> {
        T run(Connection connection) throws SQLException, E;
    }

    /** Runs the body in a new local transaction, which commits if it returns and rolls back if it throws. */
    <T extends @Nullable Object, E extends Throwable> T run(Body<T, E> body) throws SQLException, E;
}
