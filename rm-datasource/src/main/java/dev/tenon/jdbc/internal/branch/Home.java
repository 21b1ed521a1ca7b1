package dev.tenon.jdbc.internal.branch;

import dev.tenon.jdbc.internal.capture.Database;
import dev.tenon.jdbc.internal.capture.Dialect;
import dev.tenon.jdbc.internal.capture.Policy;
import dev.tenon.jdbc.internal.capture.SessionState;
import dev.tenon.jdbc.internal.capture.Statements;
import dev.tenon.jdbc.internal.undo.Identity;
import dev.tenon.jdbc.internal.undo.UndoLog;
import java.sql.Connection;
import java.sql.SQLException;

/** What a resource learns from its first connection: the kind of database, and where Tenon's own tables are. */
public record Home(Database database, UndoLog undoLog, String identity) {
    private interface Task<T> {
        T run(Statements statements, Dialect dialect, SessionState session) throws SQLException;
    }

    /** The connection must have no local transaction open. */
    static Home open(Connection connection, String name, Policy policy) throws SQLException {
        return inAutoCommit(
                connection,
                (statements, dialect, session) -> new Home(
                        new Database(dialect, session, policy),
                        new UndoLog(dialect, session.schema()),
                        "jdbc:" + new Identity(dialect, session.schema()).claim(statements, name)));
    }

    public static void reset(Connection connection) throws SQLException {
        inAutoCommit(connection, (statements, dialect, session) -> {
            new Identity(dialect, session.schema()).reset(statements);
            return true;
        });
    }

    private static <T> T inAutoCommit(Connection connection, Task<T> task) throws SQLException {
        boolean autoCommit = connection.getAutoCommit();
        connection.setAutoCommit(true);
        try {
            Statements statements = new Statements(connection);
            Dialect dialect = Dialects.of(statements);
            SessionState session = dialect.catalogue().session(statements);
            if (session.schema().isEmpty()) {
                throw new SQLException(
                        "The pool's connections have no current database or schema, so Tenon has no place for its"
                                + " undo log. Name one in the URL.",
                        "3D000");
            }
            return task.run(statements, dialect, session);
        } finally {
            connection.setAutoCommit(autoCommit);
        }
    }
}
