package dev.tenon.jdbc;

import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** Work on a connection, with a result. */
@FunctionalInterface
public interface ConnectionComputation<T extends @Nullable Object, E extends Throwable> {
    T call(Connection connection) throws SQLException, E;
}
