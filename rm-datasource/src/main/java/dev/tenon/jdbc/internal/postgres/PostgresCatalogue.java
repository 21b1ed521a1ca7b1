package dev.tenon.jdbc.internal.postgres;

import dev.tenon.jdbc.internal.schema.TableDefinition;
import dev.tenon.jdbc.internal.schema.Trigger;
import dev.tenon.jdbc.internal.sql.QualifiedName;
import dev.tenon.jdbc.internal.sql.ReferencedNames;
import dev.tenon.jdbc.internal.undo.capture.Catalogue;
import dev.tenon.jdbc.internal.undo.capture.RowFormat;
import dev.tenon.jdbc.internal.undo.capture.SessionSettings;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Reads PostgreSQL's system catalogues. */
final class PostgresCatalogue implements Catalogue {
    /** Built-in functions that write, signal, or run SQL given as text. */
    private static final Pattern WRITING_FUNCTIONS = Pattern.compile(
            "lo_(creat|create|from_bytea|import|export|put|truncate|truncate64|unlink)|lowrite|query_to_xml.*"
                    + "|ts_stat|ts_rewrite|pg_notify|pg_logical_emit_message");

    /** Compiled functions, built in or of the extension tablefunc, that read tables named in their arguments. */
    private static final Pattern READING_FUNCTIONS =
            Pattern.compile("(table|schema|database)_to_xml.*|crosstab[234]?|connectby");

    /**
     * Functions of a name in any schema, as a function may bring its own search path. Compiled code is trusted unless it
     * is volatile, or if its extension is known to be volatile only through chance. Its parameters' defaults count as its body.
     */
    private static final String FUNCTIONS = """
            SELECT DISTINCT p.provolatile <> 'v',
              CASE WHEN p.prokind = 'a' THEN (SELECT concat_ws('(), ', aggtransfn, NULLIF(aggfinalfn, 0)::regproc, '')
                  FROM pg_aggregate WHERE aggfnoid = p.oid)
                WHEN l.lanname IN ('sql', 'plpgsql') THEN coalesce(pg_get_function_sqlbody(p.oid), p.prosrc)
                WHEN p.provolatile <> 'v' AND l.lanname IN ('c', 'internal') THEN '' END
                || coalesce(E'\\n; SELECT ' || pg_get_expr(p.proargdefaults, 0), '')
            FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace JOIN pg_language l ON l.oid = p.prolang
            WHERE p.proname = CAST(? AS name) AND CAST(? AS text) IN ('', n.nspname) AND p.prokind <> 'p'
              AND n.nspname NOT IN ('pg_catalog', 'information_schema')
              AND NOT EXISTS (SELECT FROM pg_depend d JOIN pg_extension e ON e.oid = d.refobjid
                WHERE d.classid = 'pg_proc'::regclass AND d.objid = p.oid AND d.deptype = 'e'
                  AND e.extname IN ('pgcrypto', 'uuid-ossp', 'pg_trgm', 'pg_uuidv7'))""";

    private static final String VIEWS = """
            SELECT DISTINCT pg_get_viewdef(c.oid) FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
            WHERE c.relname = CAST(? AS name) AND CAST(? AS text) IN ('', n.nspname) AND c.relkind = 'v'
              AND n.nspname NOT IN ('pg_catalog', 'information_schema')""";

    /** A cast to regclass would fail for a name that is unknown or forbidden, and take the transaction with it. */
    private static final String RELATIONS = """
            SELECT CASE WHEN n.nspname IN ('pg_catalog', 'information_schema') THEN 'DERIVED'
                   WHEN c.relkind = 'f' THEN 'OPAQUE'
                   WHEN c.relkind NOT IN ('r', 'p') THEN 'DERIVED'
                   WHEN c.relpersistence = 't' OR NOT has_schema_privilege(n.oid, 'USAGE') THEN 'UNDESCRIBED_TABLE'
                   ELSE 'TABLE' END,
              CASE WHEN c.relpersistence = 't' THEN current_schema() ELSE rn.nspname END, r.relname,
              ARRAY(SELECT pg_get_viewdef(c.oid) WHERE c.relkind = 'v' AND n.nspname NOT IN ('pg_catalog', 'information_schema')
                UNION ALL SELECT 'SELECT ' || concat_ws(', ', 1, pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid))
                  FROM pg_policy WHERE polrelid = c.oid AND c.relrowsecurity
                UNION ALL SELECT 'TABLE ' || inhrelid::regclass FROM pg_inherits WHERE inhparent = c.oid AND c.relkind = 'r')
            FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
            JOIN pg_class r ON r.oid = coalesce(pg_partition_root(c.oid), c.oid) JOIN pg_namespace rn ON rn.oid = r.relnamespace
            WHERE c.relname = CAST(? AS name)
              AND CASE CAST(? AS text) WHEN n.nspname THEN true WHEN '' THEN ? OR pg_table_is_visible(c.oid) END""";

    private static final String TRIGGER_CALLS = """
            SELECT DISTINCT format('%I.%I()', n.nspname, p.proname)
            FROM pg_trigger t JOIN pg_proc p ON p.oid = t.tgfoid JOIN pg_namespace n ON n.oid = p.pronamespace
            WHERE NOT t.tgisinternal AND t.tgenabled IN ('O', 'A')
              AND (t.tgrelid = CAST(? AS regclass) OR t.tgrelid IN (SELECT relid FROM pg_partition_tree(CAST(? AS regclass))))""";

    private static final Pattern DYNAMIC_SQL = Pattern.compile("(?i)\\bEXECUTE\\b");

    private final RowFormat format;
    private final ImplicitCalls implicitCalls = new ImplicitCalls();

    PostgresCatalogue(RowFormat format) {
        this.format = format;
    }

    @Override
    public SessionSettings session(SqlRunner runner) throws SQLException {
        return runner.one(
                Sql.of("SELECT current_schema(), current_schemas(true)::text,"
                        + " current_setting('standard_conforming_strings') = 'on',"
                        + " current_setting('session_replication_role') = 'replica', session_user"),
                result -> new SessionSettings(
                        SqlRunner.text(result, 1),
                        result.getString(2),
                        PostgresSyntax.of(result.getBoolean(3)),
                        result.getBoolean(4) ? "session_replication_role has turned foreign keys off" : "",
                        result.getString(5),
                        false,
                        false));
    }

    @Override
    public TableDefinition describe(SqlRunner runner, QualifiedName name) throws SQLException {
        return new RelationReader(runner, format.quote(name)).definition();
    }

    @Override
    public List<Trigger> triggers(SqlRunner runner, QualifiedName table) throws SQLException {
        return PostgresTriggers.of(runner, format.quote(table));
    }

    @Override
    public List<Routine> functions(SqlRunner runner, QualifiedName name) throws SQLException {
        if (ReferencedNames.isImplicit(name)) {
            return List.of(new Routine("", implicitCalls.behind(runner, name), true));
        } else if (WRITING_FUNCTIONS.matcher(name.name()).matches()) {
            return List.of(new Routine("", null, false));
        } else if (READING_FUNCTIONS.matcher(name.name()).matches()) {
            return List.of(new Routine("", null, true));
        }
        return runner.list(Sql.of(FUNCTIONS, name.name(), name.schema()), result -> {
            String body = result.getString(2);
            // The server holds a stable function to reading, but not the functions that it calls.
            boolean readOnly = result.getBoolean(1)
                    && (body == null || !DYNAMIC_SQL.matcher(body).find());
            return new Routine("", body, readOnly);
        });
    }

    @Override
    public List<Routine> views(SqlRunner runner, QualifiedName name) throws SQLException {
        return runner.list(
                Sql.of(VIEWS, name.name(), name.schema()), result -> new Routine("", result.getString(1), true));
    }

    @Override
    public List<Relation> relations(SqlRunner runner, QualifiedName name, boolean inAnySchema) throws SQLException {
        return runner.list(
                Sql.of(RELATIONS, name.name(), name.schema(), inAnySchema),
                result -> new Relation(
                        Relation.Kind.valueOf(result.getString(1)),
                        new QualifiedName(SqlRunner.text(result, 2), result.getString(3)),
                        Stream.of((String[]) result.getArray(4).getArray())
                                .filter(Objects::nonNull)
                                .toList()));
    }

    @Override
    public List<Routine> triggerCode(SqlRunner runner, QualifiedName table) throws SQLException {
        String name = format.quote(table);
        return runner.list(Sql.of(TRIGGER_CALLS, name, name), result -> new Routine("", result.getString(1), true));
    }
}
