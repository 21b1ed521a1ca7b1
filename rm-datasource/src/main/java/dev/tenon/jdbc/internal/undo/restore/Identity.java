package dev.tenon.jdbc.internal.undo.restore;

import dev.tenon.jdbc.internal.undo.capture.TableCache;
import dev.tenon.jdbc.internal.undo.capture.UndoDialect;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.SQLException;
import java.util.List;
import java.util.UUID;

/** The name and the random identity that a database keeps, so that it is one resource under any URL. */
public final class Identity {
    private record Stored(String name, String identity) {}

    private final UndoDialect dialect;
    private final String table;
    private final UndoLog undoLog;

    public Identity(UndoDialect dialect, String schema) {
        this.dialect = dialect;
        table = dialect.rows().quote(schema) + "." + TableCache.RESOURCE_TABLE;
        undoLog = new UndoLog(dialect, schema);
    }

    /**
     * Creates Tenon's tables and the identity if they are missing, and returns the identity. The connection must be in
     * auto-commit.
     */
    public String claim(SqlRunner runner, String name) throws SQLException {
        open(runner);
        List<Stored> stored = read(runner);
        if (stored.isEmpty()) {
            dialect.undo()
                    .insertUnlessPresent(
                            runner,
                            "INSERT INTO " + table + " (id, resource_name, resource_id) VALUES ",
                            List.of(Sql.of("(1, ?, ?)", name, UUID.randomUUID().toString())));
            stored = read(runner);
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
    public void reset(SqlRunner runner) throws SQLException {
        open(runner);
        undoLog.clear(runner);
        runner.update("DELETE FROM " + table);
    }

    private void open(SqlRunner runner) throws SQLException {
        undoLog.open(runner);
        OwnTable.open(
                runner,
                table,
                "id, resource_name, resource_id",
                "(id INT NOT NULL PRIMARY KEY, resource_name VARCHAR(255) NOT NULL, resource_id VARCHAR(36) NOT NULL)"
                        + dialect.undo().tableOptions());
    }

    private List<Stored> read(SqlRunner runner) throws SQLException {
        return runner.list(
                Sql.of("SELECT resource_name, resource_id FROM " + table + " WHERE id = 1"),
                result -> new Stored(result.getString(1), result.getString(2)));
    }
}
