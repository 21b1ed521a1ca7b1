package dev.tenon.jdbc;

import static java.util.stream.Collectors.joining;

import com.google.gson.JsonElement;
import com.google.gson.JsonPrimitive;
import dev.tenon.jdbc.RandomSchema.KeyKind;
import dev.tenon.jdbc.RandomSchema.Table;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;

/** Random writes to a {@link RandomSchema}, of every kind that must be undone. Some of them break a constraint. */
final class RandomWork {
    private final Random random;
    private final RandomSchema schema;
    private final Target target;

    RandomWork(Random random, RandomSchema schema, Target target) {
        this.random = random;
        this.schema = schema;
        this.target = target;
    }

    Step next() {
        Table table = anyTable();
        String name = table.name();
        return switch (random.nextInt(12)) {
            case 0 -> Step.of("INSERT INTO " + name + " VALUES " + rows(table));
            case 1 -> Step.of(insertSelect(table));
            case 2, 3 -> Step.of("UPDATE " + name + " SET " + assignment(table) + " WHERE " + filter(table));
            case 4, 5 -> Step.of("DELETE FROM " + name + " WHERE " + filter(table));
            case 6 ->
                batch(schema.pick(
                        "UPDATE " + name + " SET n = n + ? WHERE u = ?",
                        "DELETE FROM " + name + " WHERE n = ? OR u = ?"));
            case 7, 8 -> Step.of(upsert(table));
            case 9 -> Step.of(joined(table, anyTable()));
            case 10 -> Step.of(limited(table));
            default ->
                new Step(
                        "UPDATE " + name + " SET u = ? WHERE id = " + table.id(anyId()) + " AND part <= ?",
                        numbers(),
                        null,
                        null,
                        null,
                        false);
        };
    }

    private String insertSelect(Table table) {
        String source = anyTable().name();
        if (table.key() == KeyKind.GENERATED) {
            return "INSERT INTO " + table.name() + " (n, s) SELECT u, NULL FROM " + source + " WHERE u > 5 ORDER BY u";
        }
        String id = table.key() == KeyKind.TEXT ? "CONCAT('n', u)" : "u + 20";
        return "INSERT INTO " + table.name() + " (id, n) SELECT DISTINCT " + id + ", u FROM " + source + " WHERE u > 5";
    }

    private String upsert(Table table) {
        String into = " INTO " + table.name() + " VALUES " + rows(table);
        if (table.key() == KeyKind.NONE) {
            // Equal rows are what such a table is about.
            return "INSERT INTO " + table.name() + " SELECT * FROM " + table.name() + " WHERE id <= " + anyId()
                    + " AND u IS NULL";
        }
        String conflict = table.uniqueU() && random.nextBoolean() ? "u" : table.keyColumns();
        return switch (target.engine) {
            case H2 -> "MERGE" + into;
            case MYSQL, MARIADB ->
                schema.pick(
                        "REPLACE" + into,
                        "INSERT IGNORE" + into,
                        "INSERT" + into + " ON DUPLICATE KEY UPDATE n = VALUES(n)",
                        "INSERT" + into + " ON DUPLICATE KEY UPDATE u = VALUES(u), s = VALUES(s)");
            case POSTGRESQL ->
                "INSERT" + into + " ON CONFLICT "
                        + schema.pick(
                                "DO NOTHING",
                                "(" + conflict + ") DO UPDATE SET n = excluded.n",
                                "(" + conflict + ") DO UPDATE SET u = excluded.u, s = excluded.s WHERE excluded.n > 3");
        };
    }

    /** Assigns constants, since a row may match several others. */
    private String joined(Table table, Table other) {
        String a = table.name() + " a";
        String b = other.name() + " b";
        String on = "a.u " + schema.pick("=", "<") + " b.u AND b.n > " + random.nextInt(12);
        if (target.speaksMySql()) {
            // MySQL leaves open what a joined DELETE sees of its own cascades.
            return table.equals(other) || table.isTree() || random.nextBoolean()
                    ? "UPDATE " + a + " JOIN " + b + " ON " + on + " SET a.s = NULL"
                            + (table.equals(other) ? "" : ", b.s = NULL")
                    : "DELETE a FROM " + a + " JOIN " + b + " ON " + on;
        }
        return target == Target.H2
                ? "DELETE FROM " + a + " WHERE EXISTS (SELECT 1 FROM " + b + " WHERE " + on + ")"
                : schema.pick(
                        "UPDATE " + a + " SET s = NULL FROM " + b + " WHERE " + on,
                        "DELETE FROM " + a + " USING " + b + " WHERE " + on);
    }

    private String limited(Table table) {
        String write = schema.pick("DELETE FROM " + table.name(), "UPDATE " + table.name() + " SET u = u + 1");
        String ties = table.key() == KeyKind.NONE && target.speaksMySql() ? ", part, n, ref, HEX(s)" : "";
        String choice = " ORDER BY u DESC, " + table.keyColumns() + ties + " LIMIT " + random.nextInt(5);
        String keys = table.keyColumns();
        return target.speaksMySql()
                ? write + choice
                : write + " WHERE (" + keys + ") IN (SELECT " + keys + " FROM " + table.name() + choice + ")";
    }

    private Step batch(String sql) {
        return new Step(sql, null, Stream.generate(this::numbers).limit(3).toList(), null, null, false);
    }

    private List<JsonElement> numbers() {
        return List.of(new JsonPrimitive(random.nextInt(14)), new JsonPrimitive(random.nextInt(14)));
    }

    private String assignment(Table table) {
        return schema.pick(
                "n = n + 1",
                "n = n",
                "u = u - 1",
                "u = u + 20",
                "u = " + schema.number(),
                "s = " + schema.text() + ", n = " + schema.number(),
                "ref = " + (table.isTree() ? "NULL" : Integer.toString(anyId())));
    }

    private String filter(Table table) {
        return schema.pick(
                "id = " + table.id(anyId()),
                "id = " + table.id(anyId()) + " AND part = 0",
                "id IN (" + table.id(anyId()) + ", " + table.id(anyId()) + ")",
                "n > " + random.nextInt(14),
                "u IS NULL OR part = 1",
                "s = " + schema.text(),
                "u IN (SELECT u FROM (SELECT DISTINCT u FROM " + anyTable().name() + " WHERE n < 7) few)",
                "1 = 1");
    }

    private String rows(Table table) {
        return Stream.generate(() -> schema.row(table, anyId()))
                .limit(1 + random.nextInt(3))
                .collect(joining(", "));
    }

    private int anyId() {
        return 1 + random.nextInt(RandomSchema.IDS);
    }

    private Table anyTable() {
        return schema.tables.get(random.nextInt(schema.tables.size()));
    }
}
