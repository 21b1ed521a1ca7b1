package dev.tenon.jdbccommon.internal.sql;

import java.sql.Connection;
import java.sql.SQLException;

/** Sets a connection's auto-commit mode until it is closed. Not every pool puts the mode back by itself. */
public record AutoCommit(Connection connection, boolean before) implements AutoCloseable {
    public static AutoCommit set(Connection connection, boolean on) throws SQLException {
        AutoCommit saved = new AutoCommit(connection, connection.getAutoCommit());
        connection.setAutoCommit(on);
        return saved;
    }

    @Override
    public void close() throws SQLException {
        connection.setAutoCommit(before);
    }
}
