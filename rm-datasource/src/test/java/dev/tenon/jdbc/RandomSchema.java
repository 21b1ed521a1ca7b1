package dev.tenon.jdbc;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/** A few random tables with keys, unique columns and foreign keys. Values come from small ranges, so they collide. */
final class RandomSchema {
    enum KeyKind {
        NUMBER,
        GENERATED,
        TEXT,
        COMPOSITE,
        NONE
    }

    /**
     * Every table has the columns {@code id, part, n, u, s, ref}. With no parent, {@code ref} is a plain number.
     * Triggers keep two more.
     */
    record Table(String name, KeyKind key, boolean uniqueU, Table parent, boolean isTree, boolean hasTriggers) {
        String keyColumns() {
            return key == KeyKind.COMPOSITE ? "part, id" : "id";
        }

        String id(int number) {
            return key == KeyKind.TEXT ? "'k" + number + "'" : Integer.toString(number);
        }

        boolean hasNumberKey() {
            return key == KeyKind.NUMBER || key == KeyKind.GENERATED;
        }
    }

    static final int IDS = 9;

    final List<Table> tables = new ArrayList<>();
    final List<String> definitions = new ArrayList<>();
    private final Random random;

    RandomSchema(Random random, Target target) {
        this.random = random;
        for (int count = 1 + random.nextInt(3); tables.size() < count; ) {
            addTable(target);
        }
    }

    private void addTable(Target target) {
        KeyKind key = pick(KeyKind.values());
        List<Table> possibleParents =
                tables.stream().filter(Table::hasNumberKey).toList();
        Table parent = possibleParents.isEmpty() || random.nextInt(5) == 0
                ? null
                : possibleParents.get(random.nextInt(possibleParents.size()));
        boolean isTree = parent == null && key == KeyKind.NUMBER && random.nextBoolean();
        Table table = new Table(
                "t" + tables.size(),
                key,
                random.nextBoolean(),
                parent,
                isTree,
                target != Target.H2 && random.nextInt(3) == 0);
        String idType = switch (key) {
            case NUMBER, COMPOSITE, NONE -> "BIGINT";
            case GENERATED -> target.speaksMySql() ? "${serial}" : "${serial} (START WITH 100)";
            case TEXT -> "VARCHAR(9)";
        };
        List<String> parts = new ArrayList<>(List.of(
                "id " + idType,
                "part INT DEFAULT 0 NOT NULL",
                "n " + pick("INT", "DECIMAL(9,2)", "DOUBLE PRECISION", "SMALLINT DEFAULT 3"),
                "u INT",
                "s " + pick("VARCHAR(9)", "CHAR(9)", "VARCHAR(9) DEFAULT 'd'"),
                "ref BIGINT"));
        if (table.hasTriggers()) {
            parts.add("edited " + (target.speaksMySql() ? "DATETIME(6)" : "TIMESTAMP") + ", twice INT");
        }
        if (key != KeyKind.NONE) {
            parts.add("PRIMARY KEY (" + table.keyColumns() + ")");
        }
        if (table.uniqueU()) {
            parts.add("UNIQUE (u)");
        }
        if (random.nextInt(4) == 0) {
            parts.add("UNIQUE (s, part)");
        }
        if (parent != null || isTree) {
            parts.add("FOREIGN KEY (ref) REFERENCES " + (isTree ? table : parent).name() + "(id)"
                    + pick("", " ON DELETE CASCADE", " ON DELETE CASCADE", " ON DELETE SET NULL"));
        }
        String options = key == KeyKind.GENERATED && target.speaksMySql() ? " AUTO_INCREMENT = 100" : "";
        definitions.add("CREATE TABLE " + table.name() + " (" + String.join(", ", parts) + ")" + options);
        if (table.hasTriggers()) {
            addTrigger(table, target, "UPDATE", "edited", "CURRENT_TIMESTAMP(6)");
        }
        if (table.hasTriggers() && key != KeyKind.NONE && random.nextBoolean()) {
            addTrigger(table, target, "INSERT", "twice", "2 * NEW.u");
            addTrigger(table, target, "UPDATE", "twice", "2 * NEW.u");
        }
        tables.add(table);
    }

    private void addTrigger(Table table, Target target, String event, String column, String value) {
        String name = table.name() + "_" + event + "_" + column;
        String action = "SET NEW." + column + " = " + value;
        if (!target.speaksMySql()) {
            definitions.add("CREATE FUNCTION " + name + "() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW." + column
                    + " := " + value + "; RETURN NEW; END'");
            action = "EXECUTE FUNCTION " + name + "()";
        }
        definitions.add(
                "CREATE TRIGGER " + name + " BEFORE " + event + " ON " + table.name() + " FOR EACH ROW " + action);
    }

    /** The values of a whole row. In a tree it refers to a smaller key, so that no cycle forms. */
    String row(Table table, int id) {
        int references = table.isTree() ? id - 1 : IDS / 2;
        String ref =
                references == 0 || random.nextInt(4) == 0 ? "NULL" : Integer.toString(1 + random.nextInt(references));
        return "(" + String.join(", ", table.id(id), pick("0", "1"), number(), number(), text(), ref)
                + (table.hasTriggers() ? ", NULL, NULL)" : ")");
    }

    String number() {
        return random.nextInt(6) == 0 ? "NULL" : Integer.toString(random.nextInt(14));
    }

    String text() {
        return pick("NULL", "''", "'a'", "'A'", "'b'", "'é'", "'it''s'", "'c '", "'😀'", "'?'");
    }

    @SafeVarargs
    final <T> T pick(T... choices) {
        return choices[random.nextInt(choices.length)];
    }
}
