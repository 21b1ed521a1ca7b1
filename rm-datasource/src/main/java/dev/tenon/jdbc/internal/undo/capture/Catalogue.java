package dev.tenon.jdbc.internal.undo.capture;

import dev.tenon.jdbc.internal.schema.ForeignKey;
import dev.tenon.jdbc.internal.schema.TableDefinition;
import dev.tenon.jdbc.internal.sql.QualifiedName;
import dev.tenon.jdbc.internal.sql.Syntax;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Asks a database about its tables, its routines and the session. */
public interface Catalogue {
    /**
     * A function or a view.
     *
     * @param schema where the unqualified names in its body are looked for; empty for the session's own search
     * @param body null if it cannot be read
     * @param readOnly whether the server stops the body's own statements from writing
     */
    record Routine(
            String schema,
            @Nullable String body,
            boolean readOnly,
            @Nullable Syntax syntax) {
        /** One whose body is read by the session's rules. */
        public Routine(String schema, @Nullable String body, boolean readOnly) {
            this(schema, body, readOnly, null);
        }
    }

    SessionSettings session(SqlRunner runner) throws SQLException;

    /** What sets this database's schemas apart from those of the server's other databases. */
    default String schemaPrefix(SqlRunner runner) throws SQLException {
        return "";
    }

    /** Describes the table that this name means in this session, or fails as the database does for an unknown one. */
    TableDefinition describe(SqlRunner runner, QualifiedName name) throws SQLException;

    /** The foreign keys that refer to a table now, as {@link TableDefinition#children} would have them. */
    default List<ForeignKey> children(SqlRunner runner, QualifiedName table) throws SQLException {
        return describe(runner, table).children();
    }

    /** The functions of this name, except those known to write nothing. */
    List<Routine> functions(SqlRunner runner, QualifiedName name) throws SQLException;

    List<Routine> views(SqlRunner runner, QualifiedName name) throws SQLException;
}
