package dev.tenon.jdbc.internal.xa;

import dev.tenon.jdbc.internal.undo.restore.OwnTable;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import dev.tenon.proto.internal.RawXid;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.UUID;

/**
 * A database that is fit for XA mode, and the random identity that it keeps for a resource name. With it the
 * coordinator refuses a second database under the name, where a commit would find no branch and count as done. Two
 * names for one database do no harm here, as the locks are the database's own.
 */
record XaDatabase(XaDialect dialect, UUID identity) {
    private static final String TABLE = "tenon_xa_resource";

    /** The connection must have no transaction open. */
    static XaDatabase open(Connection connection, String name) throws SQLException {
        XaDialect dialect = XaDialects.of(connection.getMetaData());
        boolean autoCommit = connection.getAutoCommit();
        boolean readOnly = connection.isReadOnly();
        connection.setAutoCommit(true);
        connection.setReadOnly(false);
        try {
            SqlRunner runner = new SqlRunner(connection);
            dialect.check(runner);
            return new XaDatabase(dialect, claim(runner, name));
        } finally {
            connection.setReadOnly(readOnly);
            connection.setAutoCommit(autoCommit);
        }
    }

    XaId branch(RawXid xid, long branchId) {
        return new XaId(xid, branchId, identity);
    }

    private static UUID claim(SqlRunner runner, String name) throws SQLException {
        OwnTable.open(runner, TABLE, "name, uuid", "(name VARCHAR(100) NOT NULL PRIMARY KEY, uuid CHAR(36) NOT NULL)");
        Sql find = Sql.of("SELECT uuid FROM " + TABLE + " WHERE name = ?", name);
        List<UUID> stored = runner.list(find, row -> UUID.fromString(row.getString(1)));
        if (!stored.isEmpty()) {
            return stored.get(0);
        }
        try {
            runner.update(Sql.of(
                    "INSERT INTO " + TABLE + " (name, uuid) VALUES (?, ?)",
                    name,
                    UUID.randomUUID().toString()));
        } catch (SQLException e) {
            boolean anotherInstanceWasFirst = String.valueOf(e.getSQLState()).startsWith("23");
            if (!anotherInstanceWasFirst) {
                throw e;
            }
        }
        return runner.one(find, row -> UUID.fromString(row.getString(1)));
    }
}
