package dev.tenon.jdbccommon.internal.table;

import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * One of Tenon's tables in the application's database.
 *
 * @param columns each a name and a type; none takes NULL
 * @param indexes the indexed column, by the index's name
 */
public record OwnTable(
        String name, List<String> columns, String primaryKey, Map<String, String> indexes, Set<Trait> traits) {
    /** The one that is written through the application's own data source, inside global transactions. */
    public static final String INBOX = "tenon_inbox";

    /** What some databases must be told about a table. */
    public enum Trait {
        /** All its text is ASCII. */
        ASCII,
        /** Its key may be longer than a kilobyte. */
        LONG_KEY
    }

    public OwnTable(String name, List<String> columns, String primaryKey, Trait... traits) {
        this(name, columns, primaryKey, Map.of(), Set.of(traits));
    }

    /** What stands in the brackets of its CREATE TABLE. */
    public String columnsAndKey() {
        return String.join(" NOT NULL, ", columns) + " NOT NULL, PRIMARY KEY (" + primaryKey + ")";
    }

    /**
     * Looks before it creates, so that an account with no right to create tables can use one that was made for it. The
     * connection must be in auto-commit.
     */
    public void createIfMissing(SqlRunner runner, TableDialect dialect) throws SQLException {
        if (exists(runner, dialect)) {
            return;
        }
        try {
            for (String statement : dialect.createStatements(this)) {
                runner.update(statement);
            }
        } catch (SQLException e) {
            // Two instances may start at once, and some databases then fail one of them.
            if (!exists(runner, dialect)) {
                throw explained("create", e, "Grant the right to create it, or have this run", dialect);
            }
        }
    }

    private boolean exists(SqlRunner runner, TableDialect dialect) throws SQLException {
        List<String> names = columns.stream()
                .map(column -> column.substring(0, column.indexOf(' ')))
                .toList();
        // No row matches. SQL firewalls take a constant condition, such as 1 = 0, for an attack.
        String probe = "SELECT " + String.join(", ", names) + " FROM " + name + " WHERE " + names.get(0) + " IS NULL";
        try {
            return runner.query(Sql.of(probe), rows -> true);
        } catch (SQLException e) {
            if (dialect.isMissingTable(e)) {
                return false;
            }
            boolean rightOrColumnIsMissing = String.valueOf(e.getSQLState()).startsWith("42");
            String wayOut = "Tenon must be allowed to read and write it, and needs it as made by";
            throw rightOrColumnIsMissing ? explained("read", e, wayOut, dialect) : e;
        }
    }

    private SQLException explained(String verb, SQLException cause, String wayOut, TableDialect dialect) {
        return new SQLException(
                "Cannot " + verb + " the table " + name + ": " + cause.getMessage() + ". " + wayOut + ": "
                        + String.join("; ", dialect.createStatements(this)),
                cause.getSQLState(),
                cause);
    }
}
