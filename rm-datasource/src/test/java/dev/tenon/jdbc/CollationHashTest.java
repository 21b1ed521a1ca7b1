package dev.tenon.jdbc;

import static dev.tenon.jdbc.internal.schema.ValueHasher.UNKNOWN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.tenon.jdbc.internal.mysql.MySqlCollations;
import dev.tenon.jdbc.internal.schema.TextHasher;
import dev.tenon.jdbc.internal.schema.ValueHasher;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import dev.tenon.testkit.Engine;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Strings are equal under a collation only if their weights are. So they hash alike if the weights decide the hash,
 * which this checks for every character that gets a hash, in every collation that is accepted.
 */
@Tag("slow")
@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.Target#onePerEngine")
class CollationHashTest extends DatabaseSuite {
    private record Weighed(String text, String weights) {}

    @Test
    void theWeightsDecideTheHash() throws SQLException {
        assumeTrue(target.speaksMySql());
        sandbox.reset(List.of(), List.of("CREATE TABLE letter (id INT PRIMARY KEY, c VARCHAR(1) COLLATE utf8mb4_bin)"));
        sandbox.execute(
                "INSERT INTO letter (id) VALUES "
                        + String.join(
                                ", ",
                                IntStream.rangeClosed(0, Character.MAX_CODE_POINT)
                                        .filter(point ->
                                                TextHasher.FOLDED.ofValue(Character.toString(point)) != UNKNOWN)
                                        .mapToObj(point -> "(" + point + ")")
                                        .toList()),
                "UPDATE letter SET c = CHAR(id USING utf32)");
        String name = target.engine == Engine.MARIADB ? "FULL_COLLATION_NAME" : "COLLATION_NAME";
        List<String> accepted =
                sandbox
                        .rows("SELECT " + name + " FROM information_schema.COLLATION_CHARACTER_SET_APPLICABILITY")
                        .stream()
                        .filter(collation -> MySqlCollations.hasher(collation, false) instanceof TextHasher)
                        .toList();
        assertThat(accepted).contains("utf8mb4_general_ci", "utf8mb4_unicode_ci", "latin1_swedish_ci");

        List<String> faults = new ArrayList<>();
        try (Connection connection = sandbox.database().connect()) {
            for (String collation : accepted) {
                check(new SqlRunner(connection), collation, faults);
            }
        }
        assertThat(faults).isEmpty();
    }

    private void check(SqlRunner runner, String collation, List<String> faults) throws SQLException {
        ValueHasher hasher = MySqlCollations.hasher(collation, false);
        String weights = "WEIGHT_STRING(CONVERT(%s USING " + collation.replaceFirst("_.*", "") + ") COLLATE "
                + collation + (collation.contains("uca1400") ? " LEVEL 1)" : ")");
        List<Weighed> letters = new ArrayList<>(runner.list(
                Sql.of("SELECT id, HEX(" + weights.formatted("c") + ") FROM letter"),
                row -> new Weighed(Character.toString(row.getInt(1)), primary(collation, row.getString(2)))));
        // Neighbours that have weights of their own. Finer collations share those of the coarsest, and Han has none.
        if (collation.matches("utf8mb4_(unicode|unicode_520|0900_ai|uca1400_ai)_ci")) {
            String pair = weights.formatted("CONCAT(a.c, b.c)");
            String few = "(SELECT id, c, " + weights.formatted("c")
                    + " AS w FROM letter WHERE id < 0x3400 OR id > 0xd7ff LIMIT 9999)";
            letters.addAll(runner.list(
                    Sql.of("SELECT CONCAT(a.c, b.c), HEX(" + pair + ") FROM " + few + " a, " + few + " b WHERE " + pair
                            + " <> CONCAT(a.w, b.w)"),
                    row -> new Weighed(row.getString(1), row.getString(2))));
        }
        letters.removeIf(letter -> hasher.ofValue(letter.text) == UNKNOWN);
        letters.sort(Comparator.comparingInt(letter -> letter.weights.length()));

        Map<String, String> spellings = new HashMap<>();
        for (Weighed letter : letters) {
            String spelled = spellings.getOrDefault(letter.weights, spell(letter.weights, spellings));
            if (spelled == null) {
                spellings.put(letter.weights, letter.text);
            } else if (hasher.ofValue(spelled) != hasher.ofValue(letter.text)) {
                faults.add(collation + ": " + letter + " equals " + spelled);
            }
        }

        // Weights can be spelled in only one way, if no letter starts with what is left when one starts like another.
        NavigableSet<String> keys = new TreeSet<>(spellings.keySet());
        for (String key : keys) {
            for (int end = 2; end < key.length(); end += 2) {
                String rest = key.substring(end, Math.min(key.length(), end + 4));
                if (keys.contains(key.substring(0, end))
                        && String.valueOf(keys.ceiling(rest)).startsWith(rest)) {
                    faults.add(collation + ": " + spellings.get(key) + " starts like another");
                }
            }
        }
    }

    /** MySQL puts a weight of zero before each finer level. */
    private static String primary(String collation, String weights) {
        return collation.contains("0900_as") ? weights.replaceFirst("^((?:.{4})*?)0000.*", "$1") : weights;
    }

    private static String spell(String weights, Map<String, String> spellings) {
        for (int end = 2; end <= weights.length(); end += 2) {
            String first = spellings.get(weights.substring(0, end));
            if (first != null) {
                String rest = spell(weights.substring(end), spellings);
                return rest == null ? null : first + rest;
            }
        }
        return weights.isEmpty() ? "" : null;
    }
}
