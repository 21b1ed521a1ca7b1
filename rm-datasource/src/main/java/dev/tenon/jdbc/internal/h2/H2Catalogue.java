package dev.tenon.jdbc.internal.h2;

import dev.tenon.jdbc.internal.schema.Column;
import dev.tenon.jdbc.internal.schema.Column.Trait;
import dev.tenon.jdbc.internal.schema.ForeignKey;
import dev.tenon.jdbc.internal.schema.TableCode;
import dev.tenon.jdbc.internal.schema.TableDefinition;
import dev.tenon.jdbc.internal.schema.TableDefinition.Index;
import dev.tenon.jdbc.internal.schema.TableDefinition.Part;
import dev.tenon.jdbc.internal.schema.Trigger;
import dev.tenon.jdbc.internal.schema.ValueHasher;
import dev.tenon.jdbc.internal.sql.QualifiedName;
import dev.tenon.jdbc.internal.sql.Syntax;
import dev.tenon.jdbc.internal.undo.capture.Catalogue;
import dev.tenon.jdbc.internal.undo.capture.RowFormat;
import dev.tenon.jdbc.internal.undo.capture.SessionSettings;
import dev.tenon.jdbc.internal.undo.capture.StarRowFormat;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.DatabaseMetaData;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** Reads H2's information schema. */
record H2Catalogue(RowFormat format, Syntax syntax) implements Catalogue {
    /** Built-in functions that write files or run SQL given as text. */
    private static final Set<String> WRITING_FUNCTIONS = Set.of("CSVWRITE", "FILE_WRITE", "LINK_SCHEMA");

    @Override
    public SessionSettings session(SqlRunner runner) throws SQLException {
        return runner.one(
                Sql.of(
                        "SELECT CURRENT_SCHEMA, " + format.namespaceProbe()
                                + ", ISOLATION_LEVEL, USER_NAME FROM INFORMATION_SCHEMA.SESSIONS WHERE SESSION_ID = SESSION_ID()"),
                result -> new SessionSettings(
                        result.getString(1),
                        result.getString(2),
                        syntax,
                        "",
                        result.getString(4),
                        result.getString(3).contains("UNCOMMITTED"),
                        false));
    }

    @Override
    public TableDefinition describe(SqlRunner runner, QualifiedName written) throws SQLException {
        QualifiedName name = runner.query(Sql.of("SELECT * FROM " + format.quote(written) + " WHERE 1 = 0"), result -> {
            ResultSetMetaData first = result.getMetaData();
            return first.getColumnCount() == 0
                    ? written
                    : new QualifiedName(first.getSchemaName(1), first.getTableName(1));
        });
        if (!name.name().equalsIgnoreCase(written.name())) {
            return TableDefinition.unusable(written, "it is a synonym");
        }
        Sql entry = about(name, "SELECT CONCAT(TABLE_TYPE, ' ', STORAGE_TYPE) FROM INFORMATION_SCHEMA.TABLES", "");
        String kind = String.join("", runner.list(entry, result -> result.getString(1)));
        if (kind.startsWith("VIEW")) {
            return TableDefinition.view(name);
        } else if (kind.contains("TEMPORARY")) {
            return TableDefinition.temporary(name, triggers(runner, name), TableCode.NONE);
        } else if (!kind.equals("BASE TABLE CACHED") && !kind.equals("BASE TABLE MEMORY")) {
            return TableDefinition.unusable(name, "it is not stored in this database");
        }
        String shape = StarRowFormat.shapeOf(runner, format.quote(name));
        List<String> expressions = new ArrayList<>();
        List<String> obstacles = new ArrayList<>();
        List<Column> columns = columns(runner, name, expressions, obstacles);
        expressions.addAll(checks(runner, name));
        DatabaseMetaData server = runner.connection().getMetaData();
        return new TableDefinition(
                name,
                name,
                columns,
                indexes(runner, name, columns),
                foreignKeys(server.getImportedKeys(null, name.schema(), name.name())),
                foreignKeys(server.getExportedKeys(null, name.schema(), name.name())),
                triggers(runner, name),
                String.join(", and ", obstacles),
                "",
                TableCode.of(expressions, columns, false, syntax),
                shape);
    }

    /** A user's function is Java code, of which the catalogue tells nothing. */
    @Override
    public List<Routine> functions(SqlRunner runner, QualifiedName name) throws SQLException {
        Routine unknown = new Routine("", null, false);
        if (WRITING_FUNCTIONS.contains(name.name().toUpperCase(Locale.ROOT))) {
            return List.of(unknown);
        }
        return runner.list(
                Sql.of("SELECT 1 FROM INFORMATION_SCHEMA.ROUTINES WHERE UPPER(ROUTINE_NAME) = UPPER(?)", name.name()),
                result -> unknown);
    }

    @Override
    public List<Routine> views(SqlRunner runner, QualifiedName name) throws SQLException {
        String query = "SELECT VIEW_DEFINITION FROM INFORMATION_SCHEMA.VIEWS WHERE UPPER(TABLE_NAME) = UPPER(?)"
                + " AND UPPER(TABLE_SCHEMA) <> 'INFORMATION_SCHEMA'";
        return runner.list(Sql.of(query, name.name()), result -> new Routine("", result.getString(1), false));
    }

    /** It looks in every schema, as it does not follow the search path. */
    @Override
    public List<Relation> relations(SqlRunner runner, QualifiedName name, boolean inAnySchema) throws SQLException {
        String query = """
                SELECT CASE WHEN UPPER(S) = 'INFORMATION_SCHEMA' THEN 'DERIVED' ELSE KIND END, S, N,
                  CASE WHEN UPPER(S) <> 'INFORMATION_SCHEMA' THEN DEFINITION END
                FROM (SELECT CASE WHEN TABLE_TYPE LIKE '%TEMPORARY' THEN 'UNDESCRIBED_TABLE'
                        WHEN STORAGE_TYPE IN ('CACHED', 'MEMORY') THEN 'TABLE' ELSE 'OPAQUE' END KIND,
                      TABLE_SCHEMA S, TABLE_NAME N, CAST(NULL AS VARCHAR) DEFINITION
                    FROM INFORMATION_SCHEMA.TABLES WHERE TABLE_TYPE <> 'VIEW'
                  UNION ALL SELECT 'DERIVED', TABLE_SCHEMA, TABLE_NAME, VIEW_DEFINITION FROM INFORMATION_SCHEMA.VIEWS
                  UNION ALL SELECT 'DERIVED', SYNONYM_SCHEMA, SYNONYM_NAME,
                      CONCAT('TABLE ', QUOTE_IDENT(SYNONYM_FOR_SCHEMA), '.', QUOTE_IDENT(SYNONYM_FOR))
                    FROM INFORMATION_SCHEMA.SYNONYMS) RELATIONS
                WHERE UPPER(N) = UPPER(?) AND (CAST(? AS BOOLEAN) OR UPPER(S) = UPPER(?))""";
        return runner.list(
                Sql.of(query, name.name(), name.schema().isEmpty(), name.schema()),
                result -> new Relation(
                        Relation.Kind.valueOf(result.getString(1)),
                        new QualifiedName(result.getString(2), result.getString(3)),
                        Stream.ofNullable(result.getString(4)).toList()));
    }

    /** A trigger is Java code. */
    @Override
    public List<Routine> triggerCode(SqlRunner runner, QualifiedName table) {
        return List.of(new Routine("", null, false));
    }

    private List<Column> columns(
            SqlRunner runner, QualifiedName table, List<String> expressions, List<String> obstacles)
            throws SQLException {
        String select = """
                SELECT COLUMN_NAME, DATA_TYPE, DATA_TYPE_SQL(TABLE_SCHEMA, TABLE_NAME, 'TABLE', DTD_IDENTIFIER),
                  NUMERIC_SCALE, COLLATION_NAME <> 'OFF', COLUMN_DEFAULT, COLUMN_ON_UPDATE, GENERATION_EXPRESSION,
                  IS_NULLABLE = 'YES', IDENTITY_GENERATION, IS_VISIBLE, DEFAULT_ON_NULL
                FROM INFORMATION_SCHEMA.COLUMNS""";
        return runner.list(about(table, select, "ORDER BY ORDINAL_POSITION"), result -> {
            String name = result.getString(1);
            String dataType = result.getString(2);
            String type = result.getString(3);
            String defaultValue = SqlRunner.text(result, 6);
            String onUpdate = SqlRunner.text(result, 7);
            String generation = SqlRunner.text(result, 8);
            String identity = SqlRunner.text(result, 10);
            Set<Trait> traits = Trait.where(Map.of(
                    Trait.SELF_UPDATING, !onUpdate.isEmpty(),
                    Trait.GENERATED, !generation.isEmpty(),
                    Trait.NULLABLE, result.getBoolean(9),
                    Trait.AUTO_INCREMENT, !identity.isEmpty(),
                    Trait.ALWAYS_IDENTITY, identity.equals("ALWAYS"),
                    Trait.INVISIBLE, !result.getBoolean(11)));
            if (result.getBoolean(12) && traits.contains(Trait.NULLABLE)) {
                obstacles.add("its column `" + name + "` is DEFAULT ON NULL without NOT NULL, so a NULL in it could"
                        + " not be put back");
            }
            if (type.startsWith("ROW(")) {
                obstacles.add("its column `" + name + "` is a ROW, whose values H2 does not read back reliably");
            }
            Collections.addAll(expressions, onUpdate, generation);
            String cast = "CAST(" + Sql.HOLE + " AS " + type + ")";
            String comparedAs = type.startsWith("VARCHAR_IGNORECASE") ? "VARCHAR_IGNORECASE" : dataType;
            String lockForm = H2LockForms.of(comparedAs, result.getInt(4), result.getBoolean(5));
            ValueHasher hasher = H2RowFormat.hasherOf(comparedAs, result.getInt(4), result.getBoolean(5));
            return new Column(
                    name, H2RowFormat.kindOf(dataType), type, "", cast, lockForm, defaultValue, traits, hasher);
        });
    }

    private static List<String> checks(SqlRunner runner, QualifiedName table) throws SQLException {
        String select = "SELECT CHECK_CLAUSE FROM INFORMATION_SCHEMA.CHECK_CONSTRAINTS"
                + " WHERE (CONSTRAINT_SCHEMA, CONSTRAINT_NAME) IN (";
        String owners = "SELECT CONSTRAINT_SCHEMA, CONSTRAINT_NAME FROM INFORMATION_SCHEMA.TABLE_CONSTRAINTS";
        return runner.list(about(table, select + owners, ")"), result -> result.getString(1));
    }

    private static List<Index> indexes(SqlRunner runner, QualifiedName table, List<Column> columns)
            throws SQLException {
        Map<String, List<Part>> parts = new HashMap<>();
        String selectParts = "SELECT INDEX_NAME, COLUMN_NAME FROM INFORMATION_SCHEMA.INDEX_COLUMNS";
        runner.list(
                about(table, selectParts, "AND IS_UNIQUE ORDER BY ORDINAL_POSITION"),
                result -> parts.computeIfAbsent(result.getString(1), unused -> new ArrayList<>())
                        .add(new Part(result.getString(2), "")));
        // An array with a NULL in it equals nothing, so it cannot find its row.
        List<Part> arrays = columns.stream()
                .filter(column -> column.kind() == Column.Kind.LITERAL)
                .map(column -> new Part(column.name(), ""))
                .toList();
        String select = "SELECT INDEX_NAME, NULLS_DISTINCT <> 'YES' FROM INFORMATION_SCHEMA.INDEXES";
        Sql query = about(table, select, "ORDER BY INDEX_TYPE_NAME <> 'PRIMARY KEY', INDEX_NAME");
        List<Index> indexes = runner.list(query, result -> {
            List<Part> own = parts.getOrDefault(result.getString(1), List.of());
            return new Index(result.getString(1), own, Collections.disjoint(arrays, own), result.getBoolean(2));
        });
        return indexes.stream().filter(index -> !index.parts().isEmpty()).toList();
    }

    private static List<ForeignKey> foreignKeys(ResultSet columns) throws SQLException {
        Map<QualifiedName, ForeignKey> keys = new LinkedHashMap<>();
        try (columns) {
            while (columns.next()) {
                QualifiedName child =
                        new QualifiedName(columns.getString("FKTABLE_SCHEM"), columns.getString("FKTABLE_NAME"));
                ForeignKey bare = new ForeignKey(
                        columns.getString("FK_NAME"),
                        child,
                        child,
                        new ArrayList<>(),
                        new QualifiedName(columns.getString("PKTABLE_SCHEM"), columns.getString("PKTABLE_NAME")),
                        new ArrayList<>(),
                        action(columns.getInt("DELETE_RULE")),
                        action(columns.getInt("UPDATE_RULE")),
                        false,
                        true);
                ForeignKey key =
                        keys.computeIfAbsent(new QualifiedName(bare.child().schema(), bare.name()), unused -> bare);
                key.childColumns().add(columns.getString("FKCOLUMN_NAME"));
                key.parentColumns().add(columns.getString("PKCOLUMN_NAME"));
            }
        }
        return List.copyOf(keys.values());
    }

    private static ForeignKey.Action action(int rule) {
        return switch (rule) {
            case DatabaseMetaData.importedKeyCascade -> ForeignKey.Action.CASCADE;
            case DatabaseMetaData.importedKeySetNull, DatabaseMetaData.importedKeySetDefault -> ForeignKey.Action.RESET;
            default -> ForeignKey.Action.NONE;
        };
    }

    /** One row for each event. A trigger on SELECT or ROLLBACK counts as one on every write. */
    @Override
    public List<Trigger> triggers(SqlRunner runner, QualifiedName table) throws SQLException {
        String query = "SELECT TRIGGER_NAME, EVENT_MANIPULATION, JAVA_CLASS FROM INFORMATION_SCHEMA.TRIGGERS"
                + " WHERE EVENT_OBJECT_SCHEMA = ? AND EVENT_OBJECT_TABLE = ? ORDER BY 1, 2";
        return runner.list(Sql.of(query, table.schema(), table.name()), result -> {
            String event = result.getString(2).toUpperCase(Locale.ROOT);
            Set<Trigger.Event> events = EnumSet.allOf(Trigger.Event.class);
            if (events.stream().anyMatch(one -> one.name().equals(event))) {
                events = Set.of(Trigger.Event.valueOf(event));
            }
            return Trigger.of(result.getString(1), events, Set.of(), SqlRunner.text(result, 3), null);
        });
    }

    private static Sql about(QualifiedName table, String select, String rest) {
        return Sql.of(select + " WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? " + rest, table.schema(), table.name());
    }
}
