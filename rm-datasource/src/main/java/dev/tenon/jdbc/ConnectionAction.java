package dev.tenon.jdbc;

import java.sql.Connection;
import java.sql.SQLException;

/** Work on a connection, with no result. */
@FunctionalInterface
public interface ConnectionAction<E extends Throwable> {
    void run(Connection connection) throws SQLException, E;
}
