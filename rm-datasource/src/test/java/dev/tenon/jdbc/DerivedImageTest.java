package dev.tenon.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.zaxxer.hikari.HikariDataSource;
import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.Status;
import dev.tenon.proto.internal.Wire;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.Date;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Types;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * After-images that no query has read. An undo reads the row and parks unless it equals the after-image byte for byte, so
 * each complete undo here is such a comparison.
 */
@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.Target#selected")
class DerivedImageTest extends AccountSuite {
    private interface Work {
        void run(Connection connection) throws Exception;
    }

    /** A parameter that is given with a target type. */
    private record Converted(Object value, int type) {
        @Override
        public String toString() {
            return value.toString();
        }
    }

    private static final String STOCK = "useAffectedRows=false";
    private static final String SERVER_PREPARED = "useServerPrepStmts=true&useAffectedRows=true";

    /** A session that changes a value to fit, and keeps no warning. */
    private static final String SILENT = "SET sql_mode = '', sql_notes = 0, max_error_count = 0";

    private static final int STATEMENTS = Integer.getInteger("tenon.statements", 40);

    private static final List<String> NUMBERS = List.of(
            "TINYINT",
            "TINYINT(1)",
            "SMALLINT UNSIGNED",
            "MEDIUMINT",
            "INT",
            "INT(6) ZEROFILL",
            "BIGINT NOT NULL",
            "BIGINT UNSIGNED",
            "DECIMAL(5, 2)",
            "DECIMAL(9, 0)",
            "DECIMAL(12, 4) UNSIGNED",
            "DECIMAL(65, 30)",
            "DOUBLE");
    private static final List<String> OTHERS = List.of(
            "VARCHAR(6)",
            "VARCHAR(40) NOT NULL",
            "VARCHAR(9) CHARACTER SET latin1",
            "VARCHAR(9) CHARACTER SET utf16",
            "TINYTEXT",
            "CHAR(6)",
            "VARBINARY(6)",
            "VARCHAR(20) UNIQUE",
            "DATE",
            "DATE NOT NULL");

    private static final List<String> TYPES =
            Stream.concat(NUMBERS.stream(), OTHERS.stream()).toList();

    private static final List<Object> NUMBER_VALUES = List.of(
            new Converted(new BigDecimal("2.75"), Types.INTEGER),
            new Converted(new BigDecimal("2.75"), Types.DECIMAL),
            new Converted(-2, Types.BIGINT),
            0,
            1,
            -1,
            7L,
            (short) 100,
            (byte) -3,
            127,
            128,
            999,
            65_535,
            8_388_607,
            Integer.MIN_VALUE,
            Long.MAX_VALUE,
            Long.MIN_VALUE,
            true,
            false,
            0.5,
            2f,
            "3",
            new BigDecimal("4"),
            new BigDecimal("1.5"),
            new BigDecimal("-0.25"),
            new BigDecimal("0.005"),
            new BigDecimal("0.00"),
            new BigDecimal("999.99"),
            new BigDecimal("1E+2"),
            new BigDecimal("1E-9"),
            new BigDecimal("12345678901234567890.0123456789"));
    private static final List<Object> OTHER_VALUES = List.of(
            "a",
            "Ann",
            " b",
            "c ",
            "",
            "sixsix",
            "seven77",
            "six   x",
            "it's",
            "a;b",
            "50%_",
            "back\\slash",
            "tab\t",
            "caf\u00e9",
            "\u4e2d",
            12,
            "2020-1-2",
            "2020-02-30",
            LocalDate.of(2024, 2, 29),
            LocalDate.of(1000, 1, 1),
            Date.valueOf("1999-12-31"));

    private int derived;
    private int read;

    @BeforeEach
    void startCounting() {
        assumeTrue(target.speaksMySql());
        derived = 0;
        read = 0;
    }

    @Test
    void randomUpdatesAreUndoneExactly() throws Exception {
        createMixedTable();
        Random random = new Random(1);
        for (String setting : List.of(STOCK, SERVER_PREPARED, "allowMultiQueries=true")) {
            for (String session : List.of("SET sql_mode = 'STRICT_ALL_TABLES'", SILENT)) {
                assertUndoneOn(setting, session, connection -> {
                    for (int i = 0; i < STATEMENTS; i++) {
                        connection.setAutoCommit(random.nextBoolean());
                        updateAtRandom(connection, random);
                        connection.setAutoCommit(true);
                    }
                });
            }
        }
        assertThat(derived).isGreaterThan(STATEMENTS / 2);
        assertThat(read).isGreaterThan(STATEMENTS / 2);
    }

    @Test
    @Tag("slow")
    void everyValueInEveryColumnIsUndoneExactly() throws Exception {
        assumeTrue(target == Target.MARIADB || target == Target.MYSQL);
        createMixedTable();
        for (String setting : List.of(STOCK, SERVER_PREPARED)) {
            assertUndoneOn(setting, SILENT, connection -> {
                connection.setAutoCommit(false);
                for (int column = 0; column < TYPES.size(); column++) {
                    String name = "c" + column;
                    boolean isNumber = column < NUMBERS.size();
                    for (Object value : isNumber ? NUMBER_VALUES : OTHER_VALUES) {
                        for (String operand : isNumber ? List.of("", name + " + ", name + " - ") : List.of("")) {
                            Savepoint start = connection.setSavepoint();
                            int before = derived;
                            run(connection, name + " = " + operand + "?", List.of(value));
                            if (derived == before) {
                                connection.rollback(start);
                            } else {
                                update(
                                        connection,
                                        "UPDATE mixed SET " + name + " = " + firstValue(TYPES.get(column))
                                                + " WHERE id = 1");
                            }
                        }
                    }
                }
                connection.commit();
            });
        }
        assertThat(derived).isGreaterThan(500);
    }

    @Test
    void aNegativeParameterIsAddedToAnUnsignedColumnAsTheServerSeesFit() throws Exception {
        createMixedTable();
        assertUndoneOn(SERVER_PREPARED, SILENT, connection -> run(connection, "c7 = c7 + ?", List.of(-1)));
        assertThat(read).isOne();
    }

    @Test
    @Tag("slow")
    void oddColumnsAndSpellingsAreUndoneInEveryMode() throws Exception {
        boolean mariaDb = target.engine == Target.MARIADB.engine;
        given(
                "CREATE TABLE odd (id INT PRIMARY KEY, z DECIMAL(8, 2) ZEROFILL, tiny DECIMAL(9, 9), n INT,"
                        + " s VARCHAR(20) CHARACTER SET latin1 COLLATE latin1_bin, t TEXT, j JSON, y YEAR, b BIT(9),"
                        + " f FLOAT(6, 2), c CHAR(5), hidden INT INVISIBLE, d DATE)",
                "INSERT INTO odd VALUES (1, 5, 0, 5, 'a', 'a', '1', 2000, 1, 1.1, 'a', '2020-01-01')",
                "CREATE TABLE computed (id INT AUTO_INCREMENT PRIMARY KEY, n INT, v INT AS (n * 2), c CHAR(5),"
                        + " w VARCHAR(9) AS (CONCAT(c, 'x')), f FLOAT, u VARCHAR(40) DEFAULT (UUID()),"
                        + " hidden INT INVISIBLE DEFAULT 4)");
        source.close();
        List<String> writes = new ArrayList<>();
        for (String assignments : List.of(
                "z = z + 1",
                "z = 0.5",
                "tiny = 0.000000001",
                "tiny = -0.0",
                "n = 1, n = n + 1",
                "n = n + 1, N = N + 1",
                "n = n--1",
                "n = n - - 1",
                "n = n -- 1\n + 2",
                "n = n /* ' */ + 3 # it's ?\n",
                "n = @n + 1",
                "n = 007",
                "n = 'n' + 1",
                "n = \"n\" + 1",
                "n = `n` + 1",
                "n = n + 1 - 2",
                "n = n + 1 IS NULL",
                "n = DEFAULT",
                "n = 9",
                "s = 'x' 'y'",
                "s = 'it''s'",
                "s = ''",
                "s = 'a  '",
                "s = 'a\\_b'",
                "s = '-- # /* END'",
                "s = '{d x} ?'",
                "s = _utf8mb4'q'",
                "t = 'A', hidden = 3",
                "j = '{ \"a\" :1.0}'",
                "y = 5, b = 5",
                "f = f + 1",
                "c = 'b '",
                "d = NULL")) {
            writes.add("UPDATE odd SET " + assignments + " WHERE id = 1");
        }
        writes.add("/* a */ UPDATE odd SET n = 70 WHERE id = 1 -- the end");
        writes.add("UPDATE odd o SET o.n = o.n + 1 WHERE o.id = 1 LIMIT 1; # the end");
        writes.add("INSERT INTO computed (n, c, f) VALUES (3, 'a ', 1.1) -- the end");
        writes.add("INSERT INTO computed SET n = 4, c = '' # the end");
        writes.add("INSERT INTO odd (id, z, f, b, j, y) VALUES (2, 1.005, 1.005, 3, '[1,  2]', 70);");
        writes.add("DELETE FROM odd WHERE id = 1 /* ; */");
        List<String> modes = new ArrayList<>(List.of("STRICT_ALL_TABLES", "ANSI,NO_BACKSLASH_ESCAPES"));
        if (mariaDb) {
            modes.add("EMPTY_STRING_IS_NULL,SIMULTANEOUS_ASSIGNMENT,PAD_CHAR_TO_FULL_LENGTH");
        }
        for (String mode : modes) {
            assertUndoneOn(STOCK, "SET sql_mode = '" + mode + "'", connection -> {
                for (String write : writes) {
                    try {
                        assertThat(update(connection, write)).as(write).isOne();
                    } catch (SQLException rejected) {
                        // Text in a sum, or a column that is set twice at once.
                        assertThat(rejected.getMessage()).as(write).containsAnyOf("incorrect DOUBLE", "more than once");
                    }
                }
            });
        }
        assertThat(sandbox.rows("SELECT n FROM odd")).containsExactly("5");
    }

    @Test
    void aWriteIsUndoneThoughItsTableHasJustChanged() throws Exception {
        Map<String, String> writes = new LinkedHashMap<>();
        writes.put("ADD COLUMN opened INT DEFAULT 1 FIRST", "balance = 11");
        writes.put("MODIFY balance DECIMAL(9, 2)", "balance = balance + 1");
        writes.put("MODIFY balance DECIMAL(9, 3)", "balance = 1.25");
        writes.put("MODIFY balance DECIMAL(9, 1)", "balance = 1.25");
        writes.put("MODIFY holder ENUM('ann', 'bo', 'cy', 'DI')", "holder = 'di'");
        writes.put("ADD COLUMN seen DATETIME(6)", "balance = 12");
        writes.put("MODIFY seen DATETIME(6) ON UPDATE CURRENT_TIMESTAMP(6)", "balance = 13");
        assertUndone(() -> autoCommit(ADD_ONE));
        for (Map.Entry<String, String> write : writes.entrySet()) {
            given("ALTER TABLE account " + write.getKey());
            assertUndone(() -> autoCommit("UPDATE account SET " + write.getValue() + " WHERE id = 1"));
        }
    }

    @Test
    void anInsertIsImagedWholeThoughItsTableHasJustChanged() throws Exception {
        String insert = "INSERT INTO account (id, holder, balance) VALUES (9, 'x', 1)";
        assertUndone(() -> autoCommit(insert));
        given("ALTER TABLE account MODIFY balance VARCHAR(9)");
        assertUndone(() -> autoCommit(insert));
        given("ALTER TABLE account MODIFY balance DOUBLE");
        assertUndone(() -> localTransaction(ADD_ONE.replace("balance + 1", "3"), insert));
        given("ALTER TABLE account ADD COLUMN opened INT DEFAULT 1");
        try (GlobalTransaction transaction = tenon.begin()) {
            autoCommit(insert);
            given("UPDATE account SET opened = 2 WHERE id = 9");
            assertThat(transaction.rollback().phaseTwo()).isEqualTo(Status.PhaseTwo.PARKED);
            cluster.resolve(transaction.xid(), Wire.Resolution.Action.KEEP_CURRENT);
            cluster.awaitDone(transaction.xid(), Status.Decision.ROLLED_BACK);
        }
    }

    @Test
    void anUpdateIsUndoneThoughATriggerHasJustBeenAdded() throws Exception {
        assertUndone(() -> autoCommit(ADD_ONE));
        given("CREATE TRIGGER lower_case BEFORE UPDATE ON account FOR EACH ROW SET NEW.holder = LOWER(NEW.holder)");
        assertUndone(() -> autoCommit("UPDATE account SET holder = 'DI' WHERE id = 1"));
    }

    @Test
    void anUpdateThatSeemsToChangeNothingIsUndoneThoughATriggerHasJustBeenAdded() throws Exception {
        assertUndone(() -> autoCommit(ADD_ONE));
        given(
                "CREATE TRIGGER idle BEFORE UPDATE ON account FOR EACH ROW SET NEW.balance = IF(NEW.balance = OLD.balance, 0, NEW.balance)");
        assertUndone(() -> autoCommit("UPDATE account SET balance = 10 WHERE id = 1"));
    }

    private static int imageQueries(List<String> sent) {
        return String.join(" ", sent).split("FOR UPDATE", -1).length - 1;
    }

    private void createMixedTable() throws Exception {
        given(
                IntStream.range(0, TYPES.size())
                        .mapToObj(i -> "c" + i + " " + TYPES.get(i))
                        .collect(Collectors.joining(", ", "CREATE TABLE mixed (id INT PRIMARY KEY, ", ")")),
                TYPES.stream()
                        .map(DerivedImageTest::firstValue)
                        .collect(Collectors.joining(", ", "INSERT INTO mixed VALUES (1, ", ")")));
        source.close();
    }

    private static String firstValue(String type) {
        return type.startsWith("DATE") ? "'2020-01-01'" : "5";
    }

    private void assertUndoneOn(String setting, String session, Work work) throws Exception {
        try (HikariDataSource own = sandbox.database().with(List.of(setting)).pool(2)) {
            own.setConnectionInitSql(session);
            try (TenonDataSource through = TenonDataSource.wrap(tenon, name, tripwire.over(own))) {
                assertUndone(() -> {
                    try (Connection connection = through.getConnection()) {
                        work.run(connection);
                    }
                });
            }
        }
    }

    private void updateAtRandom(Connection connection, Random random) throws Exception {
        List<String> assignments = new ArrayList<>();
        List<Object> values = new ArrayList<>();
        for (int left = random.nextInt(4) == 0 ? 2 : 1; left > 0; left--) {
            int column = random.nextInt(TYPES.size());
            boolean isNumber = column < NUMBERS.size();
            List<Object> choices = isNumber ? NUMBER_VALUES : OTHER_VALUES;
            Object value = random.nextInt(15) == 0 ? null : choices.get(random.nextInt(choices.size()));
            String operand = !isNumber
                    ? ""
                    : List.of("", "", "c" + column + " + ", "mixed.c" + column + " - ", "c6 + ")
                            .get(random.nextInt(5));
            boolean literal = random.nextInt(3) == 0;
            assignments.add("c" + column + " = " + operand + (literal ? literal(value) : "?"));
            if (!literal) {
                values.add(value);
            }
        }
        run(connection, String.join(", ", assignments), values);
    }

    private void run(Connection connection, String assignments, List<Object> values) throws Exception {
        String sql = "UPDATE mixed SET " + assignments + " WHERE id = 1";
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            for (int i = 0; i < values.size(); i++) {
                if (values.get(i) instanceof Converted converted) {
                    statement.setObject(i + 1, converted.value, converted.type);
                } else {
                    statement.setObject(i + 1, values.get(i));
                }
            }
            int queries = imageQueries(tripwire.sentDuring(statement::executeUpdate));
            derived += queries == 1 ? 1 : 0;
            read += queries == 2 ? 1 : 0;
        } catch (SQLException failure) {
            // The server or the driver has rejected the value.
            assertThat(failure.getSQLState())
                    .as("%s with %s: %s", sql, values, failure)
                    .matches("2[23].*|01.*|HY000|S1009");
        }
    }

    private static String literal(Object value) {
        return value == null || value instanceof Number || value instanceof Boolean
                ? String.valueOf(value)
                : "'" + value.toString().replace("\\", "\\\\").replace("'", "''") + "'";
    }
}
