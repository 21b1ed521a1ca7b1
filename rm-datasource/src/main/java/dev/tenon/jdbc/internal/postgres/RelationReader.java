package dev.tenon.jdbc.internal.postgres;

import dev.tenon.jdbc.internal.schema.Column;
import dev.tenon.jdbc.internal.schema.Column.Kind;
import dev.tenon.jdbc.internal.schema.Column.Trait;
import dev.tenon.jdbc.internal.schema.ForeignKey;
import dev.tenon.jdbc.internal.schema.TableCode;
import dev.tenon.jdbc.internal.schema.TableDefinition;
import dev.tenon.jdbc.internal.schema.TableDefinition.Index;
import dev.tenon.jdbc.internal.schema.TableDefinition.Part;
import dev.tenon.jdbc.internal.schema.Trigger;
import dev.tenon.jdbc.internal.sql.Lexer;
import dev.tenon.jdbc.internal.sql.QualifiedName;
import dev.tenon.jdbc.internal.sql.Syntax;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Describes one table. What is declared on its partitions, or on the tables that it is a partition of, counts too. */
final class RelationReader {
    private static final String HEADER = """
            SELECT c.oid::int8, n.nspname, c.relname, rn.nspname, r.relname, c.relkind, c.relpersistence = 't',
              ARRAY(SELECT c.oid UNION SELECT relid FROM pg_partition_tree(c.oid))::text,
              ARRAY(SELECT c.oid UNION SELECT relid FROM pg_partition_tree(c.oid)
                UNION SELECT relid FROM pg_partition_ancestors(c.oid))::text,
              CASE WHEN c.relkind NOT IN ('r', 'p') THEN 'it is a foreign table, a sequence or a materialized view'
                WHEN c.relkind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid)
                  THEN 'other tables inherit from it, and its key does not cover their rows'
                WHEN row_security_active(c.oid) THEN 'row-level security may hide its rows from the undo'
                ELSE coalesce((SELECT 'its rule `' || min(rulename) || '` rewrites statements'
                    FROM pg_rewrite WHERE ev_class = c.oid AND ev_enabled <> 'D'),
                  (SELECT 'it cascades to `' || min(conrelid::regclass::text) || '`, where row-level security may hide rows'
                    FROM pg_constraint WHERE confrelid = c.oid AND row_security_active(conrelid)
                      AND (confdeltype NOT IN ('a', 'r') OR confupdtype NOT IN ('a', 'r')))) END,
              concat_ws('/', c.oid, c.reltype,
                (SELECT hashtext('{' || string_agg(to_json(attname) || ':null', ',' ORDER BY attnum) || '}')
                  FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped), %s),
              current_setting('standard_conforming_strings') = 'on'
            FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
              JOIN pg_class r ON r.oid = coalesce(pg_partition_root(c.oid), c.oid)
              JOIN pg_namespace rn ON rn.oid = r.relnamespace
            WHERE c.oid = CAST(? AS regclass)""".formatted(PostgresRowFormat.triggerSum("c.oid"));

    private static final String COLUMNS = """
            SELECT a.attname, a.atttypid::int8,
              CASE WHEN n.nspname = 'pg_catalog' THEN format_type(t.oid, a.atttypmod)
                ELSE format('%I.%I', n.nspname, t.typname) END,
              coalesce(pg_get_expr(d.adbin, d.adrelid), t.typdefault), NOT o.collisdeterministic,
              EXISTS (SELECT FROM pg_constraint k JOIN pg_attribute p
                  ON p.attrelid = k.confrelid AND p.attnum = k.confkey[array_position(k.conkey, a.attnum)]
                WHERE k.conrelid = a.attrelid AND k.contype = 'f' AND p.atttypid = 'bpchar'::regtype),
              NOT a.attnotnull OR EXISTS (SELECT FROM pg_constraint k
                WHERE k.conrelid = a.attrelid AND k.contype = 'n' AND k.conkey[1] = a.attnum AND NOT k.convalidated),
              a.attgenerated <> '', a.attidentity = 'a'
            FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid JOIN pg_namespace n ON n.oid = t.typnamespace
              LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
              LEFT JOIN pg_collation o ON o.oid = a.attcollation
            WHERE a.attrelid = CAST(? AS oid) AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum""";

    /** One row for each part of an index. An index that a partition has from the table above it is left out. */
    private static final String INDEXES = """
            SELECT x.relname, i.indisunique AND i.indimmediate AND i.indisvalid AND i.indrelid = CAST(? AS oid),
              coalesce((to_jsonb(i.*) ->> 'indnullsnotdistinct')::bool, false), pg_get_expr(i.indpred, i.indrelid),
              a.attname, pg_get_indexdef(x.oid, k.n, false), coalesce(a.atttypid, e.atttypid)::int8,
              CASE WHEN NOT o.collisdeterministic AND o.oid IS DISTINCT FROM a.attcollation
                THEN format('%s.%I', o.collnamespace::regnamespace, o.collname) END,
              NOT i.indisexclusion OR (a.attname IS NOT NULL AND (SELECT oprname = '=' FROM pg_constraint c
                JOIN pg_operator p ON p.oid = c.conexclop[k.n] WHERE c.conindid = x.oid AND c.contype = 'x'))
            FROM pg_index i JOIN pg_class x ON x.oid = i.indexrelid
              CROSS JOIN unnest(i.indkey[:i.indnkeyatts - 1]) WITH ORDINALITY AS u(attnum, position)
              CROSS JOIN LATERAL (SELECT u.position::int AS n) k
              JOIN pg_attribute e ON e.attrelid = x.oid AND e.attnum = k.n
              LEFT JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = u.attnum
              LEFT JOIN pg_collation o ON o.oid = i.indcollation[k.n - 1]
            WHERE i.indrelid = ANY (CAST(? AS oid[])) AND (i.indisunique OR i.indisexclusion)
              AND (i.indrelid = CAST(? AS oid) OR NOT x.relispartition)
            ORDER BY x.relispartition DESC, i.indisprimary DESC, x.oid, k.n""";

    private static final String FOREIGN_KEYS = """
            SELECT k.conname, cn.nspname, c.relname, pn.nspname, p.relname,
              ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = k.conrelid AND attnum = ANY (k.conkey)
                ORDER BY array_position(k.conkey, attnum)),
              ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = k.confrelid AND attnum = ANY (k.confkey)
                ORDER BY array_position(k.confkey, attnum)),
              k.confdeltype, k.confupdtype, k.condeferrable AND 'r' NOT IN (k.confdeltype, k.confupdtype), rn.nspname, r.relname,
              has_schema_privilege(pn.oid, 'USAGE') AND has_table_privilege(p.oid, 'SELECT') AND NOT row_security_active(p.oid)
                AND NOT coalesce((to_jsonb(k.*) ->> 'conperiod')::bool, false)
            FROM pg_constraint k JOIN pg_class c ON c.oid = k.conrelid JOIN pg_namespace cn ON cn.oid = c.relnamespace
              JOIN pg_class p ON p.oid = coalesce(pg_partition_root(k.confrelid), k.confrelid)
              JOIN pg_namespace pn ON pn.oid = p.relnamespace
            JOIN pg_class r ON r.oid = coalesce(pg_partition_root(c.oid), c.oid) JOIN pg_namespace rn ON rn.oid = r.relnamespace
            WHERE k.contype = 'f' AND k.conparentid = 0 AND k.%s = ANY (CAST(? AS oid[]))
              AND coalesce((to_jsonb(k.*) ->> 'conenforced')::bool, true) ORDER BY k.oid""";

    private static final String CHECKS = """
            SELECT coalesce(pg_get_expr(conbin, conrelid), 'true'), convalidated FROM pg_constraint WHERE contype IN ('c', 'n')
              AND (conrelid = ANY (CAST(? AS oid[]))
                OR contypid IN (SELECT atttypid FROM pg_attribute WHERE attrelid = CAST(? AS oid) AND attnum > 0))
            ORDER BY oid""";

    private record Check(String expression, boolean validated) {}

    /**
     * The table's own entry.
     *
     * @param below it and its partitions, as an array of object ids
     * @param family those, and the tables that it is a partition of
     */
    private record Header(
            String oid,
            QualifiedName name,
            QualifiedName root,
            boolean view,
            boolean temporary,
            String below,
            String family,
            String obstacle,
            String shape,
            Syntax syntax) {}

    /** A column, which is complete once its type has been read. */
    private record Attribute(long type, Function<PostgresDataType, Column> withType) {}

    /**
     * One part of an index.
     *
     * @param byEquality false for the overlap of an exclusion constraint
     */
    private record IndexPart(
            String index,
            boolean identifies,
            boolean nullsEqual,
            String predicate,
            String column,
            String expression,
            long type,
            String looseCollation,
            boolean byEquality) {}

    private final SqlRunner runner;
    private final String quotedName;
    private final Header header;

    RelationReader(SqlRunner runner, String name) throws SQLException {
        this.runner = runner;
        quotedName = name;
        List<Header> found = runner.list(
                Sql.of(HEADER, name),
                result -> new Header(
                        result.getString(1),
                        new QualifiedName(result.getString(2), result.getString(3)),
                        new QualifiedName(result.getString(4), result.getString(5)),
                        result.getString(6).equals("v"),
                        result.getBoolean(7),
                        result.getString(8),
                        result.getString(9),
                        SqlRunner.text(result, 10),
                        SqlRunner.text(result, 11),
                        PostgresSyntax.of(result.getBoolean(12))));
        if (found.isEmpty()) {
            throw new SQLException(
                    "The table " + name + " is newer than this transaction's snapshot. Run the transaction again.",
                    "40001");
        }
        header = found.get(0);
    }

    TableDefinition definition() throws SQLException {
        if (header.view) {
            return TableDefinition.view(header.name);
        }
        List<Attribute> attributes = runner.list(Sql.of(COLUMNS, header.oid), RelationReader::attribute);
        List<IndexPart> parts =
                runner.list(Sql.of(INDEXES, header.oid, header.below, header.oid), RelationReader::indexPart);
        Set<Long> typeIds = new HashSet<>();
        attributes.forEach(attribute -> typeIds.add(attribute.type));
        parts.forEach(part -> typeIds.add(part.type));
        Map<Long, PostgresDataType> types = PostgresDataType.read(runner, typeIds);
        List<Column> columns = attributes.stream()
                .map(attribute -> attribute.withType.apply(Objects.requireNonNull(types.get(attribute.type))))
                .toList();
        List<Check> checks = runner.list(
                Sql.of(CHECKS, header.below, header.oid),
                result -> new Check(result.getString(1), result.getBoolean(2)));
        TableCode code = TableCode.of(
                checks.stream().map(Check::expression).toList(),
                columns,
                !checks.stream().allMatch(Check::validated),
                header.syntax);
        List<Trigger> triggers = PostgresTriggers.of(runner, quotedName);
        if (header.temporary && header.obstacle.isEmpty()) {
            return TableDefinition.temporary(header.name, triggers, code);
        } else if (header.temporary) {
            return TableDefinition.unusable(header.name, header.obstacle);
        }
        Map<String, List<IndexPart>> indexes = parts.stream()
                .collect(Collectors.groupingBy(IndexPart::index, LinkedHashMap::new, Collectors.toList()));
        List<Index> uniques = new ArrayList<>();
        for (List<IndexPart> index : indexes.values()) {
            uniques.add(index(index, types));
        }
        return new TableDefinition(
                header.name,
                header.root,
                columns,
                uniques,
                foreignKeys("conrelid"),
                foreignKeys("confrelid"),
                triggers,
                header.obstacle,
                "",
                code,
                header.shape);
    }

    private static Attribute attribute(ResultSet result) throws SQLException {
        Set<Trait> traits = Trait.where(Map.of(
                Trait.NULLABLE, result.getBoolean(7),
                Trait.GENERATED, result.getBoolean(8),
                Trait.ALWAYS_IDENTITY, result.getBoolean(9)));
        String name = result.getString(1);
        String cast = "CAST(" + Sql.HOLE + " AS " + result.getString(3) + ")";
        String defaultValue = SqlRunner.text(result, 4);
        boolean looseCollation = result.getBoolean(5);
        boolean refersToChar = result.getBoolean(6);
        return new Attribute(result.getLong(2), type -> {
            // A string that refers to a CHAR column is compared as one, without its trailing spaces.
            String lockForm = (refersToChar ? PostgresDataType.PADDED : type).lockForm(looseCollation);
            return new Column(
                    name,
                    Kind.TEXT,
                    type.sql(),
                    type.imageTemplate(),
                    cast,
                    lockForm,
                    defaultValue,
                    traits,
                    type.hasher(looseCollation));
        });
    }

    private static IndexPart indexPart(ResultSet result) throws SQLException {
        return new IndexPart(
                result.getString(1),
                result.getBoolean(2),
                result.getBoolean(3),
                SqlRunner.text(result, 4),
                SqlRunner.text(result, 5),
                result.getString(6),
                result.getLong(7),
                SqlRunner.text(result, 8),
                result.getBoolean(9));
    }

    private Index index(List<IndexPart> all, Map<Long, PostgresDataType> types) throws SQLException {
        IndexPart first = all.get(0);
        String predicate = first.predicate.isEmpty() ? "" : " WHERE " + first.predicate;
        List<Part> parts = new ArrayList<>();
        for (IndexPart part : all) {
            if (part.byEquality && !part.column.isEmpty() && part.looseCollation.isEmpty()) {
                parts.add(new Part(part.column, ""));
            } else if (part.byEquality) {
                PostgresDataType type = Objects.requireNonNull(types.get(part.type));
                boolean loose = !part.looseCollation.isEmpty();
                String form = type.lockForm(loose).isEmpty()
                        ? "NULLIF(" + type.imageTemplate() + ", '()')"
                        : type.lockForm(loose);
                String value = "((" + part.expression + ")" + (loose ? " COLLATE " + part.looseCollation : "") + ")";
                parts.add(new Part(part.column, overRow(form.replace(Sql.HOLE, value), predicate)));
            }
        }
        boolean overlaps = all.stream().anyMatch(part -> !part.byEquality);
        if (overlaps || !predicate.isEmpty()) {
            parts.add(new Part("", overRow("''::text", predicate)));
        }
        return new Index(first.index, parts, first.identifies, first.nullsEqual);
    }

    /** A template for an expression whose columns are not qualified. It is NULL for a row outside the predicate. */
    private String overRow(String expression, String predicate) throws SQLException {
        return "(SELECT " + escaped(expression) + " FROM (SELECT " + Sql.HOLE + ".*) tenon_indexed" + escaped(predicate)
                + ")";
    }

    /** Keeps the driver from taking an operator's question mark for a parameter. */
    private String escaped(String sql) throws SQLException {
        return sql.isEmpty() ? "" : tokens(sql).toSql(List.of()).text();
    }

    private TokenSpan tokens(String sql) {
        return Lexer.read(sql, header.syntax, false).all();
    }

    private List<ForeignKey> foreignKeys(String end) throws SQLException {
        return runner.list(
                Sql.of(FOREIGN_KEYS.formatted(end), header.family),
                result -> new ForeignKey(
                        result.getString(1),
                        new QualifiedName(result.getString(2), result.getString(3)),
                        new QualifiedName(result.getString(11), result.getString(12)),
                        List.of((String[]) result.getArray(6).getArray()),
                        new QualifiedName(result.getString(4), result.getString(5)),
                        List.of((String[]) result.getArray(7).getArray()),
                        action(result.getString(8)),
                        action(result.getString(9)),
                        result.getBoolean(10),
                        result.getBoolean(13)));
    }

    private static ForeignKey.Action action(String code) {
        return switch (code) {
            case "c" -> ForeignKey.Action.CASCADE;
            case "n", "d" -> ForeignKey.Action.RESET;
            default -> ForeignKey.Action.NONE;
        };
    }
}
