package dev.tenon.jdbc;

import static dev.tenon.jdbc.internal.schema.ValueHasher.UNKNOWN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.jdbc.internal.Dialects;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.schema.ValueHasher;
import dev.tenon.jdbc.internal.sql.Lexer;
import dev.tenon.jdbc.internal.sql.QualifiedName;
import dev.tenon.jdbc.internal.sql.Syntax;
import dev.tenon.jdbc.internal.undo.capture.UndoDialect;
import dev.tenon.jdbccommon.internal.DatabaseType;
import dev.tenon.jdbccommon.internal.sql.Parameter;
import dev.tenon.jdbccommon.internal.sql.ParameterSetters;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import dev.tenon.testkit.Engine;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Types;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** Whatever a server finds equal to a row has the hash of that row's image, or one of the two is unknown. */
@Tag("slow")
@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.Target#selected")
class ValueHashTest extends DatabaseSuite {
    private static final UUID ID = UUID.fromString("123e4567-e89b-12d3-a456-426614174000");
    private static final LocalDate DAY = LocalDate.of(2024, 2, 29);
    private static final List<Object> VALUES = values();

    /** Each with a value that must get a hash, and find a row of that hash. */
    private Map<String, Object> types() {
        Map<String, Object> types = new LinkedHashMap<>();
        types.put("BIGINT", 9007199254740993L);
        types.put("SMALLINT", -5);
        types.put("DECIMAL(30, 20)", new BigDecimal("5.40"));
        types.put("DECIMAL(10, 2)", 5);
        types.put("VARCHAR(300)", "张三");
        types.put("CHAR(8)", "José");
        types.put("BOOLEAN", true);
        types.put("DATE", DAY);
        types.put(sandbox.expand("${bytes}"), new byte[] {5});
        if (target.speaksMySql()) {
            types.put("BIGINT UNSIGNED ZEROFILL", "5");
            types.put("BIT(1)", true);
            types.put("BINARY(2)", new byte[] {5, 0});
            types.put("ENUM('ann', 'Jose', '5')", "ann");
            types.put("VARCHAR(30) COLLATE utf8mb4_general_ci", "Straße");
            types.put("VARCHAR(30) COLLATE utf8mb3_unicode_ci", "José");
            types.put("VARCHAR(30) COLLATE utf8mb4_bin", "张三");
            types.put("VARCHAR(30) COLLATE latin1_swedish_ci", "ann");
        } else if (target.engine == Engine.POSTGRESQL) {
            types.putAll(Map.of("NUMERIC", 5, "CITEXT", "ann", "amount", 5, "mood", "ann", "TEXT", "😀"));
        } else {
            types.putAll(Map.of("VARCHAR_IGNORECASE", "ann", "ENUM('ann', 'Jose', '5')", "ann"));
            types.put("BINARY(2)", new byte[] {5, 0});
        }
        if (target.engine != Engine.MYSQL) {
            types.put("UUID", ID.toString());
        }
        return types;
    }

    private static List<Object> values() {
        List<Object> values = new ArrayList<>(List.of(0, 1, 2, 5, -5, 50, 9007199254740992L, 9007199254740993L));
        values.addAll(List.of(true, false, 5.0, 5.4f, 9007199254740992.0, BigInteger.valueOf(5), ID, DAY));
        values.addAll(List.of(new byte[] {5}, new byte[] {5, 0}, "ann".getBytes(UTF_8), java.sql.Date.valueOf(DAY)));
        for (String number : "5.40 5.404 5.00 5E+1 -0.0 5.00000000000000000001 0.5".split(" ", -1)) {
            values.add(new BigDecimal(number));
        }
        values.addAll(
                List.of(("|0|1|2|5|05|5x| 5|5.0|5.4|5e0|9007199254740993|true|ann|ANN|ann  |ann\t|a\u0001nn|ａｎｎ|José"
                                + "|Jose|Jose\u0301|Straße|Strasse|Strase|ü|y|张三|??|😀|😁|?|\ud83d|o'k|a\\b|㎏|kg|2024-02-29"
                                + "|2024-2-29|20240229|2024-02-29 00:00:00")
                        .split("\\|", -1)));
        values.addAll(List.of(
                ID.toString(),
                ID.toString().toUpperCase(Locale.ROOT),
                ID.toString().replace("-", "")));
        values.addAll(List.of("x".repeat(199) + "æb", "X".repeat(199) + "aeb", "ann" + " ".repeat(290)));
        Random random = new Random(17);
        for (int i = 0; i < 20; i++) {
            values.add(random.ints(2, 0, 10)
                    .mapToObj(at -> "" + "sSßšeÉıİiI".charAt(at))
                    .reduce("", String::concat));
        }
        return values;
    }

    private record Typed(@Override Object value, int type) implements Parameter {
        @Override
        public void bind(PreparedStatement statement, int position) throws SQLException {
            statement.setObject(position, value, type);
        }

        @Override
        public boolean isSentAsGiven() {
            return ParameterSetters.keepsValue("setObject", new Object[] {1, value, type});
        }
    }

    @Test
    void equalValuesHashAlikeAndOrdinaryOnesAreKnown() throws SQLException {
        sandbox.reset(List.of(), List.of());
        if (target.engine == Engine.POSTGRESQL) {
            sandbox.execute(
                    "CREATE EXTENSION citext",
                    "CREATE DOMAIN amount AS NUMERIC(9, 2)",
                    "CREATE TYPE mood AS ENUM ('ann', 'ANN', '5')",
                    "CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false)");
        }
        check(List.of(), types(), target.engine == Engine.POSTGRESQL ? List.of("TEXT COLLATE loose") : List.of());
    }

    @Test
    void theyDoUnderOtherSettingsToo() throws SQLException {
        Map<String, Object> some = Map.of("BIGINT", 5, "DECIMAL(10, 2)", 5, "BOOLEAN", true);
        List<String> text = List.of("VARCHAR(30)", "CHAR(8)");
        List<String> settings = switch (target) {
            case H2 ->
                List.of(
                        "IGNORECASE=TRUE",
                        "COLLATION=ENGLISH STRENGTH PRIMARY",
                        "MODE=MySQL",
                        "MODE=Oracle",
                        "MODE=PostgreSQL");
            case MYSQL -> List.of("useServerPrepStmts=true", "characterEncoding=ISO-8859-1");
            case MARIADB -> List.of("useServerPrepStmts=true");
            default -> List.of();
        };
        for (String setting : settings) {
            sandbox.reset(List.of(setting), List.of());
            check(List.of(setting), some, text);
        }
    }

    private void check(List<String> settings, Map<String, Object> known, List<String> others) throws SQLException {
        List<String> faults = new ArrayList<>();
        try (Connection connection = sandbox.database()
                .with(target == Target.H2 ? List.of() : settings)
                .connect()) {
            SqlRunner runner = new SqlRunner(connection);
            List<ColumnProbe> columns = new ArrayList<>();
            List<String> types = new ArrayList<>(known.keySet());
            types.addAll(others);
            for (String type : types) {
                columns.add(new ColumnProbe(runner, "t" + columns.size(), type, faults));
            }
            for (ColumnProbe column : columns) {
                column.compareWithValues();
                if (known.containsKey(column.type)) {
                    assertThat(column.hasher.ofParameter(Parameter.of(known.get(column.type))))
                            .as(column.type)
                            .isNotEqualTo(UNKNOWN)
                            .isIn(column.images.values());
                }
                columns.stream()
                        .filter(other -> other.hasher.equals(column.hasher))
                        .forEach(column::compareWith);
            }
        }
        assertThat(faults).as("%s", settings).isEmpty();
    }

    /** A table with a row for each value that its one column takes. */
    private static final class ColumnProbe {
        final SqlRunner runner;
        final String name;
        final String type;
        final List<String> faults;
        final Syntax syntax;
        final ValueHasher hasher;
        final Map<Integer, Integer> images = new HashMap<>();

        ColumnProbe(SqlRunner runner, String name, String type, List<String> faults) throws SQLException {
            this.runner = runner;
            this.name = name;
            this.type = type;
            this.faults = faults;
            runner.update("CREATE TABLE " + name + " (id INT PRIMARY KEY, c " + type + ", indexed " + type + ")");
            runner.update("CREATE INDEX by_" + name + " ON " + name + " (indexed)");
            for (int id = 0; id < VALUES.size(); id++) {
                String insert = "INSERT INTO " + name + " (id, c) VALUES (" + id + ", ";
                Object value = VALUES.get(id);
                var unused = runner.tryUpdate(Sql.of(insert + "?)", value), refused -> true)
                        || runner.tryUpdate(Sql.of(insert + quoted(value) + ")"), refused -> true);
            }
            runner.update("UPDATE " + name + " SET indexed = c");
            UndoDialect dialect = Dialects.undo(DatabaseType.of(runner.connection()), runner);
            syntax = dialect.catalogue().session(runner).syntax();
            QualifiedName written = new QualifiedName("", syntax.fold(name));
            Table table = new Table(dialect.catalogue().describe(runner, written), dialect.format()::quote, "");
            hasher = table.column(1).hasher();
            runner.list(Sql.of("SELECT id, c, " + dialect.format().image(table, "t") + " FROM " + name + " t"), row -> {
                images.put(
                        row.getInt(1),
                        hasher.ofImage(dialect.format().row(table, row, 3).value(1)));
                if (!type.startsWith("DATE")) {
                    require(row.getInt(1), hasher.ofObject(row.getObject(2)), "its own value");
                }
                return true;
            });
        }

        void compareWithValues() {
            for (Object value : VALUES) {
                List<Parameter> parameters = new ArrayList<>(List.of(Parameter.of(value)));
                for (int type : List.of(Types.VARCHAR, Types.OTHER, Types.INTEGER, Types.DECIMAL, Types.BOOLEAN)) {
                    parameters.add(new Typed(value, type));
                }
                parameters.forEach(
                        parameter -> find(new Sql().add(parameter), hasher.ofParameter(parameter), parameter));
                for (String literal : value instanceof String ? List.of(quoted(value)) : List.of(value.toString())) {
                    if (value instanceof String || value instanceof Number || value instanceof Boolean) {
                        find(
                                Sql.of(literal),
                                hasher.ofLiteral(
                                        Lexer.read(literal, syntax, false).all()),
                                literal);
                    }
                }
            }
        }

        void compareWith(ColumnProbe other) {
            String join = "SELECT a.id, b.id FROM " + name + " a JOIN " + other.name + " b ON a.c = b.indexed";
            query(Sql.of(join), row -> require(row.getInt(1), other.images.get(row.getInt(2)), other.type));
        }

        private void find(Sql value, int hash, Object shown) {
            if (hash != UNKNOWN) {
                String select = "SELECT id FROM " + name + " WHERE ";
                String filters = select + "c = \0 UNION " + select + "indexed = \0 UNION " + select + "c IN (\0, \0)";
                query(Sql.fill(filters, value), row -> require(row.getInt(1), hash, shown));
            }
        }

        private void query(Sql query, SqlRunner.Reader<Boolean> check) {
            try {
                runner.list(query, check);
            } catch (SQLException | IllegalArgumentException | ClassCastException notComparable) {
                // Then it finds no row.
            }
        }

        private boolean require(int id, int hash, Object shown) {
            int image = images.get(id);
            return hash == UNKNOWN
                    || image == UNKNOWN
                    || image == hash
                    || faults.add(type + " holding " + VALUES.get(id) + " equals " + shown);
        }

        private static String quoted(Object value) {
            return "'" + value.toString().replace("'", "''") + "'";
        }
    }
}
