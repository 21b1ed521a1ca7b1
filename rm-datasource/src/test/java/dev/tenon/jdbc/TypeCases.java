package dev.tenon.jdbc;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;

/** Turns a dialect's column types and their awkward values into cases: each type alone, and all under each setting. */
record TypeCases(List<ColumnType> types, List<Setting> settings) {
    record ColumnType(
            String type,
            List<String> values,
            boolean key,
            List<String> only,
            String driver,
            List<String> setup,
            String check,
            SqlCase.Expect expect) {
        /** Without {@code NULL}, MariaDB may give a TIMESTAMP a default and make it update itself. */
        String column(String name) {
            return name + " " + type + (type.startsWith("TIMESTAMP") ? " NULL" : "");
        }
    }

    record Setting(String id, Map<String, List<String>> settings, String session) {}

    List<SqlCase> expand(Target target) {
        List<ColumnType> present = types.stream()
                .filter(type -> type.only() == null || type.only().contains(target.engineName()))
                .filter(type -> target != Target.MYSQL_8_4 || !type.type().startsWith("VECTOR"))
                .filter(type -> type.driver() == null || type.driver().equals(target.driver))
                .toList();
        List<SqlCase> cases = new ArrayList<>();
        present.forEach(type -> cases.add(alone(type)));
        List<ColumnType> required =
                present.stream().filter(type -> type.expect() == null).toList();
        settings.forEach(setting -> cases.add(together(required, setting)));
        cases.forEach(sqlCase -> sqlCase.id = target.dialect() + "/types/" + sqlCase.id);
        return cases;
    }

    private static SqlCase alone(ColumnType type) {
        SqlCase sqlCase = valuesCase(List.of(type));
        sqlCase.id = type.type().toLowerCase(Locale.ROOT) + (type.expect() == null ? "" : " (may be refused)");
        sqlCase.only = type.only() == null ? List.of() : type.only();
        sqlCase.settings = type.driver() == null ? Map.of() : Map.of(type.driver(), List.of());
        if (type.expect() != null) {
            sqlCase.expect = type.expect();
            sqlCase.work = List.of(Step.of("DELETE FROM t"));
        }
        if (type.check() != null) {
            sqlCase.check.add("SELECT id, " + type.check().replaceAll("\\bv\\b", "v0") + " FROM t");
        }
        if (type.key()) {
            sqlCase.setup.add(
                    "CREATE TABLE keyed (k " + type.type() + " PRIMARY KEY, " + type.column("u") + " UNIQUE, n INT)");
            sqlCase.setup.add("INSERT INTO keyed SELECT v0, v0, id FROM t WHERE part = 3");
            sqlCase.work.add(Step.of("UPDATE keyed SET n = n + 100, u = NULL WHERE n <> 31"));
            sqlCase.work.add(Step.of("DELETE FROM keyed"));
            sqlCase.work.add(Step.of("INSERT INTO keyed SELECT v0, v0, 0 FROM t WHERE part = 4"));
        }
        return sqlCase;
    }

    private static SqlCase together(List<ColumnType> types, Setting setting) {
        SqlCase sqlCase = valuesCase(types);
        sqlCase.id = "all with " + setting.id();
        sqlCase.settings = setting.settings() == null ? Map.of() : setting.settings();
        sqlCase.session = setting.session();
        // PostgreSQL returns whole rows as keys, and its driver cannot read every value in binary.
        sqlCase.noKeys = true;
        return sqlCase;
    }

    /** Each value is overwritten in part 1, deleted in part 2, left beside a change in part 3, and inserted as part 4. */
    private static SqlCase valuesCase(List<ColumnType> types) {
        SqlCase sqlCase = new SqlCase();
        types.stream().filter(type -> type.setup() != null).forEach(type -> sqlCase.setup.addAll(type.setup()));
        List<Integer> columns = IntStream.range(0, types.size()).boxed().toList();
        String names = columns.stream().map(column -> "v" + column).collect(joining(", "));
        sqlCase.setup.add("CREATE TABLE t (id INT PRIMARY KEY, part INT, n INT, "
                + columns.stream().map(c -> types.get(c).column("v" + c)).collect(joining(", ")) + ")");
        int height = types.stream().mapToInt(type -> type.values().size()).max().orElseThrow();
        for (int row = 0; row < height; row++) {
            int index = row;
            String values = types.stream()
                    .map(type -> index < type.values().size() ? type.values().get(index) : "NULL")
                    .collect(joining(", "));
            sqlCase.setup.add("INSERT INTO t VALUES (" + (10 + row) + ", 1, 0, " + values + ")");
        }
        String copy = "INSERT INTO t SELECT id + %d, %d, n, " + names + " FROM t WHERE part = %d";
        sqlCase.setup.add(copy.formatted(10, 2, 1));
        sqlCase.setup.add(copy.formatted(20, 3, 1));
        String nulls = columns.stream().map(column -> "v" + column + " = NULL").collect(joining(", "));
        sqlCase.work.add(Step.of("UPDATE t SET " + nulls + " WHERE part = 1"));
        sqlCase.work.add(Step.of("DELETE FROM t WHERE part = 2"));
        sqlCase.work.add(Step.of("UPDATE t SET n = 1 WHERE part = 3"));
        sqlCase.work.add(Step.of(copy.formatted(10, 4, 3)));
        return sqlCase;
    }
}
