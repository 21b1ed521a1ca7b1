package dev.tenon.jdbccommon.internal.sql;

import java.sql.Connection;
import java.sql.SQLException;

/** A local transaction that Tenon begins itself. Closing it without a commit rolls it back. */
public final class JdbcTransaction implements AutoCloseable {
    private final AutoCommit mode;
    private boolean committed;

    public JdbcTransaction(Connection connection) throws SQLException {
        mode = AutoCommit.set(connection, false);
    }

    public void commit() throws SQLException {
        mode.connection().commit();
        committed = true;
    }

    /** After a failed rollback the mode stays as it is: turning auto-commit on would commit the half-done work. */
    @Override
    public void close() throws SQLException {
        if (!committed) {
            mode.connection().rollback();
        }
        mode.close();
    }
}
