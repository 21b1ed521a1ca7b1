package dev.tenon.jdbc.internal.undo.branch;

import dev.tenon.jdbc.internal.undo.capture.AcceptedSideEffects;
import dev.tenon.jdbc.internal.undo.capture.DatabaseModel;
import dev.tenon.jdbc.internal.undo.capture.SessionSettings;
import dev.tenon.jdbc.internal.undo.capture.UndoDialect;
import dev.tenon.jdbc.internal.undo.restore.Identity;
import dev.tenon.jdbc.internal.undo.restore.UndoLog;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.Connection;
import java.sql.SQLException;

/** What a resource learns from its first connection: the kind of database, and where Tenon's own tables are. */
public record InitializedDatabase(DatabaseModel database, UndoLog undoLog, String identity) {
    private interface Task<T> {
        T run(SqlRunner runner, UndoDialect dialect, SessionSettings session) throws SQLException;
    }

    /** The connection must have no local transaction open. */
    static InitializedDatabase open(Connection connection, String name, AcceptedSideEffects policy)
            throws SQLException {
        return inAutoCommit(
                connection,
                (runner, dialect, session) -> new InitializedDatabase(
                        new DatabaseModel(dialect, session, policy),
                        new UndoLog(dialect, session.schema()),
                        "jdbc:" + new Identity(dialect, session.schema()).claim(runner, name)));
    }

    public static void reset(Connection connection) throws SQLException {
        inAutoCommit(connection, (runner, dialect, session) -> {
            new Identity(dialect, session.schema()).reset(runner);
            return true;
        });
    }

    private static <T> T inAutoCommit(Connection connection, Task<T> task) throws SQLException {
        boolean autoCommit = connection.getAutoCommit();
        connection.setAutoCommit(true);
        try {
            SqlRunner runner = new SqlRunner(connection);
            UndoDialect dialect = Dialects.of(runner);
            SessionSettings session = dialect.catalogue().session(runner);
            if (session.schema().isEmpty()) {
                throw new SQLException(
                        "The pool's connections have no current database or schema, so Tenon has no place for its"
                                + " undo log. Name one in the URL.",
                        "3D000");
            }
            return task.run(runner, dialect, session);
        } finally {
            connection.setAutoCommit(autoCommit);
        }
    }
}
