package dev.tenon.jdbc;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.joining;

import dev.tenon.testkit.Engine;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** The columns and rows of every user table, read with the bare driver in a form that hides no difference. */
record Snapshot(Map<String, List<String>> tables, int undoRows) {
    private static final Set<String> H2_BINARY =
            Set.of("BINARY", "BINARY VARYING", "BINARY LARGE OBJECT", "JAVA_OBJECT", "GEOMETRY");

    private record Column(String name, String type) {}

    static Snapshot of(Engine engine, Connection connection, String database, List<String> stamps) throws SQLException {
        Map<String, List<String>> tables = new TreeMap<>();
        int undoRows = 0;
        try (Statement statement = connection.createStatement()) {
            for (var table : columns(engine, statement, database).entrySet()) {
                String name = table.getKey().toLowerCase(Locale.ROOT);
                if (name.matches(".*[\"`]tenon_undo[\"`]")) {
                    undoRows += rows(statement, "SELECT 1 FROM " + table.getKey(), false)
                            .size();
                } else if (!name.matches(".*[\"`]tenon_\\w+[\"`]")) {
                    List<Column> columns = table.getValue().stream()
                            .filter(column -> stamps.stream()
                                    .noneMatch(stamp -> column.name().equals(quote(engine, stamp))))
                            .toList();
                    String query = "SELECT "
                            + columns.stream().map(c -> exact(engine, c)).collect(joining(", "))
                            + (engine == Engine.POSTGRESQL ? " FROM ONLY " : " FROM ")
                            + table.getKey();
                    String heading =
                            table.getKey() + columns.stream().map(Column::name).toList();
                    tables.put(heading, rows(statement, query, engine == Engine.MYSQL || engine == Engine.MARIADB));
                }
            }
        }
        return new Snapshot(tables, undoRows);
    }

    Map<String, Integer> rowCounts() {
        Map<String, Integer> counts = new TreeMap<>();
        tables.forEach((table, rows) -> counts.put(table, rows.size()));
        return counts;
    }

    private static Map<String, List<Column>> columns(Engine engine, Statement statement, String database)
            throws SQLException {
        Map<String, List<Column>> tables = new LinkedHashMap<>();
        try (ResultSet found = statement.executeQuery(catalogueQuery(engine, database))) {
            while (found.next()) {
                tables.computeIfAbsent(
                                quote(engine, found.getString(1)) + "." + quote(engine, found.getString(2)),
                                table -> new ArrayList<>())
                        .add(new Column(quote(engine, found.getString(3)), found.getString(4)));
            }
        }
        return tables;
    }

    private static String catalogueQuery(Engine engine, String database) {
        String schemas = "('" + database + "', '" + database + "_other')";
        return switch (engine) {
            case POSTGRESQL -> """
                SELECT nspname, relname, attname, '' FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
                JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
                WHERE relkind IN ('r', 'm') AND relpersistence <> 't' AND c.oid >= 16384 ORDER BY attnum""";
            case H2 -> """
                SELECT table_schema, table_name, column_name, data_type FROM information_schema.columns
                WHERE table_schema NOT IN ('INFORMATION_SCHEMA', 'PG_CATALOG') AND (table_schema, table_name) NOT IN
                (SELECT table_schema, table_name FROM information_schema.views) ORDER BY ordinal_position""";
            case MYSQL, MARIADB ->
                "SELECT table_schema, table_name, column_name, data_type"
                        + " FROM information_schema.columns WHERE table_schema IN " + schemas
                        + " AND table_name IN (SELECT table_name FROM information_schema.tables"
                        + " WHERE table_type NOT IN ('VIEW', 'SEQUENCE') AND table_schema IN " + schemas + ")"
                        + " ORDER BY ordinal_position";
        };
    }

    /** MySQL prints a FLOAT rounded, and two members of an ENUM may print alike. */
    private static String exact(Engine engine, Column column) {
        return switch (engine) {
            case POSTGRESQL -> "ROW(" + column.name() + ")::text";
            case H2 ->
                H2_BINARY.contains(column.type())
                        ? "RAWTOHEX(CAST(" + column.name() + " AS VARBINARY))"
                        : column.name();
            case MYSQL, MARIADB ->
                switch (column.type()) {
                    case "float", "double" -> "CAST(CAST(" + column.name() + " AS DOUBLE) AS BINARY)";
                    case "enum", "set", "bit" -> "CAST(" + column.name() + " + 0 AS BINARY)";
                    default -> "CAST(" + column.name() + " AS BINARY)";
                };
        };
    }

    private static List<String> rows(Statement statement, String query, boolean asBytes) throws SQLException {
        List<String> rows = new ArrayList<>();
        try (ResultSet result = statement.executeQuery(query)) {
            int width = result.getMetaData().getColumnCount();
            while (result.next()) {
                List<String> cells = new ArrayList<>();
                for (int column = 1; column <= width; column++) {
                    String cell = asBytes ? printable(result.getBytes(column)) : result.getString(column);
                    cells.add(cell == null ? "NULL" : "<" + abridged(cell) + ">");
                }
                rows.add(String.join(" ", cells));
            }
        }
        Collections.sort(rows);
        return rows;
    }

    private static String printable(byte[] bytes) {
        if (bytes == null) {
            return null;
        }
        String text = new String(bytes, ISO_8859_1);
        return text.chars().allMatch(c -> c >= ' ' && c <= '~')
                ? text
                : "×" + HexFormat.of().formatHex(bytes);
    }

    private static String abridged(String cell) {
        return cell.length() < 200 ? cell : cell.substring(0, 40) + "…" + cell.length() + "#" + cell.hashCode();
    }

    private static String quote(Engine engine, String name) {
        String mark = engine == Engine.MYSQL || engine == Engine.MARIADB ? "`" : "\"";
        return mark + name.replace(mark, mark + mark) + mark;
    }
}
