package dev.tenon.jdbc.internal.undo.capture;

import dev.tenon.jdbc.internal.schema.ForeignKey;
import dev.tenon.jdbc.internal.schema.TableDefinition;
import dev.tenon.jdbc.internal.schema.Trigger;
import dev.tenon.jdbc.internal.sql.Lexer;
import dev.tenon.jdbc.internal.sql.QualifiedName;
import dev.tenon.jdbc.internal.sql.Syntax;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbc.internal.sql.UnreadableSqlException;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Asks a database about its tables, its routines and the session. */
public interface Catalogue {
    /**
     * A function or a view.
     *
     * @param schema where the unqualified names in its body are looked for; empty for the session's own search
     * @param body null if it cannot be read
     * @param readOnly whether the server stops the body's own statements from writing; with no body, it is trusted
     * @param missingGrant the right that would show its body, if that is hidden; else empty
     */
    record Routine(
            String schema,
            @Nullable String body,
            boolean readOnly,
            @Nullable Syntax syntax,
            String missingGrant) {
        public static Routine hidden(String schema, String missingGrant) {
            return new Routine(schema, null, false, null, missingGrant);
        }

        /** One whose body is read by the session's rules. */
        public Routine(String schema, @Nullable String body, boolean readOnly) {
            this(schema, body, readOnly, null, "");
        }

        /** Null if the body cannot be read. */
        public @Nullable TokenSpan tokens(Syntax sessionSyntax) {
            try {
                return body == null
                        ? null
                        : Lexer.read(body, Objects.requireNonNullElse(syntax, sessionSyntax), false)
                                .all();
            } catch (UnreadableSqlException e) {
                return null;
            }
        }
    }

    /**
     * Something that a FROM clause can name.
     *
     * @param root as {@link TableDefinition#root} has it
     * @param queries what else is read with it: a view's definition, policies, the tables that inherit from it
     */
    record Relation(Kind kind, QualifiedName root, List<String> queries) {
        public enum Kind {
            TABLE,
            /** A table that {@link Catalogue#describe} would fail on, or has no use for. */
            UNDESCRIBED_TABLE,
            /** It has no rows of its own that a global transaction could write. */
            DERIVED,
            /** It may show any table of any database. */
            OPAQUE
        }

        public Relation undescribed() {
            return new Relation(Kind.UNDESCRIBED_TABLE, root, queries);
        }
    }

    SessionSettings session(SqlRunner runner) throws SQLException;

    /** Describes the table that this name means in this session, or fails as the database does for an unknown one. */
    TableDefinition describe(SqlRunner runner, QualifiedName name) throws SQLException;

    /** The foreign keys that refer to a table now, as {@link TableDefinition#children} would have them. */
    default List<ForeignKey> children(SqlRunner runner, QualifiedName table) throws SQLException {
        return describe(runner, table).children();
    }

    /** The triggers that a table has now, as far as this account sees them. */
    List<Trigger> triggers(SqlRunner runner, QualifiedName table) throws SQLException;

    /** The functions of this name, except those known to write nothing. */
    List<Routine> functions(SqlRunner runner, QualifiedName name) throws SQLException;

    List<Routine> views(SqlRunner runner, QualifiedName name) throws SQLException;

    /**
     * What this name may mean. It fails for no name, and starts no snapshot that the session's next query would not.
     *
     * @param inAnySchema whether an unqualified name is to be looked for beyond the session's own search
     */
    List<Relation> relations(SqlRunner runner, QualifiedName name, boolean inAnySchema) throws SQLException;

    /** What the triggers of a described table run. */
    List<Routine> triggerCode(SqlRunner runner, QualifiedName table) throws SQLException;
}
