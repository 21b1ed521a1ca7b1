package dev.tenon.jdbccommon.internal.table;

import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.SQLException;
import java.util.List;
import java.util.UUID;

/**
 * A resource's name, and the random id that its database keeps for it. By the id the coordinator knows the database
 * under any URL, and refuses a second one under the same name, where phase two would find no branch and count as done.
 *
 * <p>The first caller creates the table and the id. Its connection must be in auto-commit.
 */
public record ResourceIdentity(String name, String id) {
    public static final String UNDO_TABLE = "tenon_resource";
    public static final String XA_TABLE = "tenon_xa_resource";
    public static final String TCC_TABLE = "tenon_tcc_resource";

    /** Starts the identity under which the coordinator knows an undo-log resource. */
    public static final String UNDO_KIND = "jdbc:";

    /** For a database that can be only one resource. Returns the first claim, which may have another name. */
    public static ResourceIdentity claimDatabase(SqlRunner runner, TableDialect dialect, String table, String name)
            throws SQLException {
        soleResourceTable(table).createIfMissing(runner, dialect);
        Sql find = Sql.of("SELECT resource_name, resource_id FROM " + table + " WHERE id = 1");
        if (runner.list(find, row -> true).isEmpty()) {
            UndoLogPresence.outwaitLeases(runner, dialect);
        }
        return findOrInsert(runner, dialect, find, table + " (id, resource_name, resource_id) VALUES (1, ?, ?)", name);
    }

    /** Takes back {@link #claimDatabase}. */
    public static void forgetDatabase(SqlRunner runner, TableDialect dialect, String table) throws SQLException {
        soleResourceTable(table).createIfMissing(runner, dialect);
        runner.update("DELETE FROM " + table);
    }

    /** For a database that can be several resources, each with an id of its own. */
    public static ResourceIdentity claimName(
            SqlRunner runner, TableDialect dialect, String table, String name, OwnTable.Trait... traits)
            throws SQLException {
        new OwnTable(table, List.of("name VARCHAR(100)", "uuid CHAR(36)"), "name", traits)
                .createIfMissing(runner, dialect);
        Sql find = Sql.of("SELECT name, uuid FROM " + table + " WHERE name = ?", name);
        return findOrInsert(runner, dialect, find, table + " (name, uuid) VALUES (?, ?)", name);
    }

    private static OwnTable soleResourceTable(String table) {
        return new OwnTable(table, List.of("id INT", "resource_name VARCHAR(255)", "resource_id VARCHAR(36)"), "id");
    }

    private static ResourceIdentity findOrInsert(
            SqlRunner runner, TableDialect dialect, Sql find, String into, String name) throws SQLException {
        SqlRunner.Reader<ResourceIdentity> reader = row -> new ResourceIdentity(row.getString(1), row.getString(2));
        List<ResourceIdentity> stored = runner.list(find, reader);
        if (stored.isEmpty()) {
            // Another instance may come first.
            String id = UUID.randomUUID().toString();
            dialect.insertIfAbsent(runner, Sql.of("INSERT INTO " + into, name, id));
        }
        return stored.isEmpty() ? runner.one(find, reader) : stored.get(0);
    }
}
