package dev.tenon.jdbc.internal.h2;

import dev.tenon.jdbc.internal.capture.Catalogue;
import dev.tenon.jdbc.internal.capture.RowFormat;
import dev.tenon.jdbc.internal.capture.SessionState;
import dev.tenon.jdbc.internal.capture.StarFormat;
import dev.tenon.jdbc.internal.capture.Statements;
import dev.tenon.jdbc.internal.schema.Column;
import dev.tenon.jdbc.internal.schema.Column.Trait;
import dev.tenon.jdbc.internal.schema.Definition;
import dev.tenon.jdbc.internal.schema.ForeignKey;
import dev.tenon.jdbc.internal.sql.Lexer;
import dev.tenon.jdbc.internal.sql.Mentions;
import dev.tenon.jdbc.internal.sql.Name;
import dev.tenon.jdbc.internal.sql.Sql;
import dev.tenon.jdbc.internal.sql.Syntax;
import dev.tenon.jdbc.internal.sql.Syntax.Feature;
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

/** Reads H2's information schema. */
final class H2Catalogue implements Catalogue {
    /** Built-in functions that write files or run SQL given as text. */
    private static final Set<String> WRITING_FUNCTIONS = Set.of("CSVWRITE", "FILE_WRITE", "LINK_SCHEMA");

    private final RowFormat format;
    private final Syntax syntax;

    H2Catalogue(Statements statements, RowFormat format) throws SQLException {
        this.format = format;
        Set<Feature> features = EnumSet.of(
                Feature.BACKTICKS,
                Feature.SLASH_COMMENTS,
                Feature.NESTED_COMMENTS,
                Feature.DOLLAR_QUOTES,
                Feature.VARIABLES,
                Feature.COMMITTING_SETTINGS);
        DatabaseMetaData server = statements.connection().getMetaData();
        if (server.storesUpperCaseIdentifiers()) {
            features.add(Feature.FOLDS_UP);
        } else if (server.storesLowerCaseIdentifiers()) {
            features.add(Feature.FOLDS_DOWN);
        }
        syntax = new Syntax(features);
    }

    @Override
    public SessionState session(Statements statements) throws SQLException {
        return statements.one(
                Sql.of("SELECT CURRENT_SCHEMA, " + format.namespaceProbe()),
                result -> new SessionState(result.getString(1), result.getString(2), syntax, ""));
    }

    @Override
    public Definition describe(Statements statements, Name written) throws SQLException {
        Name name = statements.query(Sql.of("SELECT * FROM " + sql(written) + " WHERE 1 = 0"), result -> {
            ResultSetMetaData first = result.getMetaData();
            return first.getColumnCount() == 0 ? written : new Name(first.getSchemaName(1), first.getTableName(1));
        });
        if (!name.name().equalsIgnoreCase(written.name())) {
            return Definition.unusable(written, "it is a synonym");
        }
        String kind = String.join(
                "",
                statements.list(
                        about(name, "SELECT CONCAT(TABLE_TYPE, ' ', STORAGE_TYPE) FROM INFORMATION_SCHEMA.TABLES", ""),
                        result -> result.getString(1)));
        if (kind.startsWith("VIEW")) {
            return Definition.view(name);
        } else if (kind.contains("TEMPORARY")) {
            return Definition.temporary(name);
        } else if (!kind.equals("BASE TABLE CACHED") && !kind.equals("BASE TABLE MEMORY")) {
            return Definition.unusable(name, "it is not stored in this database");
        }
        String shape = StarFormat.shapeOf(statements, sql(name));
        List<String> expressions = new ArrayList<>();
        List<String> obstacles = new ArrayList<>();
        List<Column> columns = columns(statements, name, expressions, obstacles);
        expressions.addAll(checks(statements, name));
        DatabaseMetaData server = statements.connection().getMetaData();
        return new Definition(
                name,
                name,
                columns,
                indexes(statements, name, columns),
                foreignKeys(server.getImportedKeys(null, name.schema(), name.name())),
                foreignKeys(server.getExportedKeys(null, name.schema(), name.name())),
                triggers(statements, name),
                String.join(", and ", obstacles),
                Mentions.of(Lexer.read(String.join(", ", expressions), syntax, false)
                        .all()),
                shape);
    }

    /** A user's function is Java code, of which the catalogue tells nothing. */
    @Override
    public List<Routine> functions(Statements statements, Name name) throws SQLException {
        Routine unknown = new Routine("", null, false);
        if (WRITING_FUNCTIONS.contains(name.name().toUpperCase(Locale.ROOT))) {
            return List.of(unknown);
        }
        return statements.list(
                Sql.of("SELECT 1 FROM INFORMATION_SCHEMA.ROUTINES WHERE UPPER(ROUTINE_NAME) = UPPER(?)", name.name()),
                result -> unknown);
    }

    @Override
    public List<Routine> views(Statements statements, Name name) throws SQLException {
        return statements.list(
                Sql.of(
                        "SELECT VIEW_DEFINITION FROM INFORMATION_SCHEMA.VIEWS WHERE UPPER(TABLE_NAME) = UPPER(?)"
                                + " AND UPPER(TABLE_SCHEMA) <> 'INFORMATION_SCHEMA'",
                        name.name()),
                result -> new Routine("", result.getString(1), false));
    }

    private List<Column> columns(Statements statements, Name table, List<String> expressions, List<String> obstacles)
            throws SQLException {
        String select = """
                SELECT COLUMN_NAME, DATA_TYPE, DATA_TYPE_SQL(TABLE_SCHEMA, TABLE_NAME, 'TABLE', DTD_IDENTIFIER),
                  NUMERIC_SCALE, COLLATION_NAME <> 'OFF', COLUMN_DEFAULT, COLUMN_ON_UPDATE, GENERATION_EXPRESSION,
                  IS_NULLABLE = 'YES', IDENTITY_GENERATION, IS_VISIBLE, DEFAULT_ON_NULL
                FROM INFORMATION_SCHEMA.COLUMNS""";
        return statements.list(about(table, select, "ORDER BY ORDINAL_POSITION"), result -> {
            String name = result.getString(1);
            String type = result.getString(3);
            Set<Trait> traits = EnumSet.noneOf(Trait.class);
            Map.of(
                            Trait.SELF_UPDATING,
                            result.getString(7) != null,
                            Trait.GENERATED,
                            result.getString(8) != null,
                            Trait.NULLABLE,
                            result.getBoolean(9),
                            Trait.AUTO_INCREMENT,
                            result.getString(10) != null,
                            Trait.ALWAYS_IDENTITY,
                            "ALWAYS".equals(result.getString(10)),
                            Trait.INVISIBLE,
                            !result.getBoolean(11))
                    .forEach((trait, present) -> traits.addAll(present ? Set.of(trait) : Set.of()));
            if (result.getBoolean(12) && traits.contains(Trait.NULLABLE)) {
                obstacles.add("its column `" + name + "` is DEFAULT ON NULL without NOT NULL, so a NULL in it could"
                        + " not be put back");
            }
            if (type.startsWith("ROW(")) {
                obstacles.add("its column `" + name + "` is a ROW, whose values H2 does not read back reliably");
            }
            for (int expression = 6; expression <= 8; expression++) {
                expressions.add(Statements.text(result, expression));
            }
            return new Column(
                    name,
                    H2Rows.kindOf(result.getString(2)),
                    type,
                    "",
                    "CAST(" + Sql.HOLE + " AS " + type + ")",
                    H2LockForms.of(
                            type.startsWith("VARCHAR_IGNORECASE") ? "VARCHAR_IGNORECASE" : result.getString(2),
                            result.getInt(4),
                            result.getBoolean(5)),
                    Statements.text(result, 6),
                    traits);
        });
    }

    private static List<String> checks(Statements statements, Name table) throws SQLException {
        String select = "SELECT CHECK_CLAUSE FROM INFORMATION_SCHEMA.CHECK_CONSTRAINTS"
                + " WHERE (CONSTRAINT_SCHEMA, CONSTRAINT_NAME) IN (";
        String owners = "SELECT CONSTRAINT_SCHEMA, CONSTRAINT_NAME FROM INFORMATION_SCHEMA.TABLE_CONSTRAINTS";
        return statements.list(about(table, select + owners, ")"), result -> result.getString(1));
    }

    private static List<Definition.Index> indexes(Statements statements, Name table, List<Column> columns)
            throws SQLException {
        Map<String, List<Definition.Part>> parts = new HashMap<>();
        statements.list(
                about(
                        table,
                        "SELECT INDEX_NAME, COLUMN_NAME FROM INFORMATION_SCHEMA.INDEX_COLUMNS",
                        "AND IS_UNIQUE ORDER BY ORDINAL_POSITION"),
                result -> parts.computeIfAbsent(result.getString(1), unused -> new ArrayList<>())
                        .add(new Definition.Part(result.getString(2), "")));
        // An array with a NULL in it equals nothing, so it cannot find its row.
        List<Definition.Part> arrays = columns.stream()
                .filter(column -> column.kind() == Column.Kind.LITERAL)
                .map(column -> new Definition.Part(column.name(), ""))
                .toList();
        List<Definition.Index> indexes = statements.list(
                about(
                        table,
                        "SELECT INDEX_NAME, NULLS_DISTINCT <> 'YES' FROM INFORMATION_SCHEMA.INDEXES",
                        "ORDER BY INDEX_TYPE_NAME <> 'PRIMARY KEY', INDEX_NAME"),
                result -> new Definition.Index(
                        result.getString(1),
                        parts.getOrDefault(result.getString(1), List.of()),
                        Collections.disjoint(arrays, parts.getOrDefault(result.getString(1), List.of())),
                        result.getBoolean(2)));
        return indexes.stream().filter(index -> !index.parts().isEmpty()).toList();
    }

    private static List<ForeignKey> foreignKeys(ResultSet columns) throws SQLException {
        Map<Name, ForeignKey> keys = new LinkedHashMap<>();
        try (columns) {
            while (columns.next()) {
                ForeignKey bare = new ForeignKey(
                        columns.getString("FK_NAME"),
                        new Name(columns.getString("FKTABLE_SCHEM"), columns.getString("FKTABLE_NAME")),
                        new ArrayList<>(),
                        new Name(columns.getString("PKTABLE_SCHEM"), columns.getString("PKTABLE_NAME")),
                        new ArrayList<>(),
                        action(columns.getInt("DELETE_RULE")),
                        action(columns.getInt("UPDATE_RULE")),
                        false);
                ForeignKey key = keys.computeIfAbsent(new Name(bare.child().schema(), bare.name()), unused -> bare);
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

    private static List<String> triggers(Statements statements, Name table) throws SQLException {
        return statements.list(
                Sql.of(
                        "SELECT DISTINCT TRIGGER_NAME FROM INFORMATION_SCHEMA.TRIGGERS"
                                + " WHERE EVENT_OBJECT_SCHEMA = ? AND EVENT_OBJECT_TABLE = ? ORDER BY 1",
                        table.schema(),
                        table.name()),
                result -> result.getString(1));
    }

    private static Sql about(Name table, String select, String rest) {
        return Sql.of(select + " WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? " + rest, table.schema(), table.name());
    }

    private String sql(Name name) {
        return (name.schema().isEmpty() ? "" : format.quote(name.schema()) + ".") + format.quote(name.name());
    }
}
