package dev.tenon.jdbc.internal.postgres;

import dev.tenon.jdbc.internal.schema.NumberHasher;
import dev.tenon.jdbc.internal.schema.SimpleHasher;
import dev.tenon.jdbc.internal.schema.TextHasher;
import dev.tenon.jdbc.internal.schema.ValueHasher;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.SQLException;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * A data type, seen through any domains.
 *
 * @param sql its qualified name, which implies no length or precision
 * @param parts the names of all the types that it is made of, its own included
 */
record PostgresDataType(String name, String sql, Set<String> parts, boolean isEnum) {
    static final PostgresDataType PADDED = new PostgresDataType("bpchar", "pg_catalog.bpchar", Set.of("bpchar"), false);

    /** Types in which equal values can be printed differently. */
    private static final Set<String> LOOSE =
            Set.of("numeric", "float4", "float8", "interval", "bpchar", "jsonb", "citext");

    private static final String QUERY = """
            SELECT t.oid::int8, t.typname, format('%I.%I', n.nspname, t.typname), t.typtype = 'd',
              ARRAY(SELECT t.typbasetype::int8 WHERE t.typtype = 'd'
                UNION ALL SELECT t.typelem WHERE t.typcategory = 'A' AND t.typtype <> 'd'
                UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped
                UNION ALL SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid)),
              t.typtype = 'e'
            FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace
            WHERE t.oid = ANY (CAST(? AS oid[]))""";

    private record Entry(long oid, String name, String sql, boolean domain, List<Long> inner, boolean isEnum) {}

    /** Describes these types, by their object ids. */
    static Map<Long, PostgresDataType> read(SqlRunner runner, Set<Long> oids) throws SQLException {
        Map<Long, PostgresDataType> types = new HashMap<>();
        if (oids.isEmpty()) {
            return types;
        }
        String array = oids.stream().map(String::valueOf).collect(Collectors.joining(",", "{", "}"));
        List<Entry> entries = runner.list(Sql.of(QUERY, array), row -> {
            List<Long> madeOf = List.of((Long[]) row.getArray(5).getArray());
            return new Entry(
                    row.getLong(1), row.getString(2), row.getString(3), row.getBoolean(4), madeOf, row.getBoolean(6));
        });
        Map<Long, PostgresDataType> inner = read(
                runner, entries.stream().flatMap(entry -> entry.inner.stream()).collect(Collectors.toSet()));
        for (Entry entry : entries) {
            List<PostgresDataType> within = entry.inner.stream()
                    .map(oid -> Objects.requireNonNull(inner.get(oid)))
                    .toList();
            Set<String> parts = new HashSet<>(Set.of(entry.name));
            within.forEach(type -> parts.addAll(type.parts));
            types.put(
                    entry.oid,
                    entry.domain ? within.get(0) : new PostgresDataType(entry.name, entry.sql, parts, entry.isEnum));
        }
        return types;
    }

    /** Under a loose collation, different strings can be equal. */
    ValueHasher hasher(boolean looseCollation) {
        if (looseCollation) {
            return SimpleHasher.NONE;
        } else if (isEnum) {
            return TextHasher.EXACT;
        } else if (name.equals("citext")) {
            return TextHasher.FOLDED;
        }
        return switch (sql.startsWith("pg_catalog.") ? name : "") {
            case "int2", "int4", "int8" -> NumberHasher.INTEGER;
            case "numeric" -> new NumberHasher(Integer.MAX_VALUE);
            case "text", "varchar", "bpchar" -> TextHasher.EXACT;
            case "bool" -> SimpleHasher.BOOLEAN;
            case "uuid" -> SimpleHasher.UUID;
            case "date" -> SimpleHasher.DATE;
            case "bytea" -> new ByteaHasher();
            default -> SimpleHasher.NONE;
        };
    }

    /** The template for a one-field row that holds the image of a value. */
    String imageTemplate() {
        return OutputSettings.print(Sql.HOLE, OutputSettings.of(parts));
    }

    /**
     * The template that gives one text for all equal values; empty if their images do.
     *
     * @param looseCollation whether different strings can be equal
     */
    String lockForm(boolean looseCollation) {
        if (!looseCollation && Collections.disjoint(parts, LOOSE)) {
            return "";
        }
        return switch (looseCollation ? "" : name) {
            case "numeric" -> "trim_scale(" + Sql.HOLE + ")::text";
            case "bpchar" -> "rtrim(" + Sql.HOLE + "::text)";
            case "citext" -> "lower(" + Sql.HOLE + "::text)";
            default ->
                "CASE WHEN num_nulls(%1$s) = 0 THEN hash_record_extended(ROW(%1$s), 0)::text END".formatted(Sql.HOLE);
        };
    }
}
