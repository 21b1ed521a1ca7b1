package dev.tenon.jdbc.internal.undo;

import dev.tenon.jdbc.internal.capture.Dialect;
import dev.tenon.jdbc.internal.capture.Statements;
import dev.tenon.jdbc.internal.capture.Tables;
import dev.tenon.jdbc.internal.sql.Sql;
import java.sql.SQLException;
import java.util.List;
import java.util.UUID;

/** The name and the random identity that a database keeps, so that it is one resource under any URL. */
public final class Identity {
    private record Stored(String name, String identity) {}

    private final Dialect dialect;
    private final String table;
    private final UndoLog undoLog;

    public Identity(Dialect dialect, String schema) {
        this.dialect = dialect;
        table = dialect.rows().quote(schema) + "." + Tables.RESOURCE_TABLE;
        undoLog = new UndoLog(dialect, schema);
    }

    /**
     * Creates Tenon's tables and the identity if they are missing, and returns the identity. The connection must be in
     * auto-commit.
     */
    public String claim(Statements statements, String name) throws SQLException {
        open(statements);
        List<Stored> stored = read(statements);
        if (stored.isEmpty()) {
            dialect.undo()
                    .insertUnlessPresent(
                            statements,
                            "INSERT INTO " + table + " (id, resource_name, resource_id) VALUES ",
                            List.of(Sql.of("(1, ?, ?)", name, UUID.randomUUID().toString())));
            stored = read(statements);
        }
        if (!stored.get(0).name.equals(name)) {
            throw new SQLException(
                    "Cannot use this database as resource '" + name + "': it is already resource '"
                            + stored.get(0).name + "', and two names would split its locks. Use that name or, if the"
                            + " database is a copy, call TenonDataSource.resetIdentity on it.",
                    "55000");
        }
        return stored.get(0).identity;
    }

    /** Makes the database a stranger. The undo records that a copy carries belong to the original. */
    public void reset(Statements statements) throws SQLException {
        open(statements);
        undoLog.clear(statements);
        statements.update("DELETE FROM " + table);
    }

    private void open(Statements statements) throws SQLException {
        undoLog.open(statements);
        OwnTable.open(
                statements,
                table,
                "id, resource_name, resource_id",
                "(id INT NOT NULL PRIMARY KEY, resource_name VARCHAR(255) NOT NULL, resource_id VARCHAR(36) NOT NULL)"
                        + dialect.undo().tableOptions());
    }

    private List<Stored> read(Statements statements) throws SQLException {
        return statements.list(
                Sql.of("SELECT resource_name, resource_id FROM " + table + " WHERE id = 1"),
                result -> new Stored(result.getString(1), result.getString(2)));
    }
}
