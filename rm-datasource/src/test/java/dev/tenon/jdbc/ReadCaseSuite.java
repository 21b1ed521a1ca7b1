package dev.tenon.jdbc;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Which undecided writes keep a statement's transaction from committing, by the cases in {@code read-cases.txt}. */
abstract class ReadCaseSuite extends ShopSuite {
    private static final Pattern WRITE = Pattern.compile("([a-z0-9-]+): (.*)");
    private static final Pattern CASE =
            Pattern.compile("(?:\\[([a-z0-9 ]+)] )?(.*?)(?: <([^ ]+)>)? \\|([a-z0-9 -]*)\\|([a-z0-9 -]*)");

    record Case(String sql, List<Object> parameters, List<String> met, List<String> passed) {
        boolean isPlainQuery() {
            return sql.matches("(SELECT|WITH|TABLE|VALUES|\\().*") && !sql.matches(".*(UPDATE|INSERT).*");
        }
    }

    final Map<String, String> writes = new LinkedHashMap<>();
    final List<Case> cases = new ArrayList<>();

    @BeforeEach
    void load() throws IOException, SQLException {
        cases.clear();
        try (InputStream file = Objects.requireNonNull(getClass().getResourceAsStream("/read-cases.txt"))) {
            new String(file.readAllBytes(), StandardCharsets.UTF_8)
                    .lines()
                    .filter(line -> !line.isEmpty() && !line.startsWith("#"))
                    .forEach(this::parse);
        }
        if (target.speaksMySql()) {
            sandbox.execute(
                    "CREATE FUNCTION balance_of(who INT) RETURNS INT READS SQL DATA RETURN (SELECT balance FROM customer WHERE id = who)");
        } else if (target == Target.POSTGRESQL) {
            sandbox.execute("CREATE FUNCTION balance_of(who int) RETURNS int LANGUAGE plpgsql"
                    + " AS 'DECLARE b int; BEGIN SELECT balance INTO b FROM customer WHERE id = who; RETURN b; END'");
        }
    }

    @Test
    void aStatementDependsOnTheWritesThatItsCaseLists() throws Exception {
        List<String> wrong = new ArrayList<>();
        for (Map.Entry<String, String> write : writes.entrySet()) {
            String name = write.getKey();
            List<Case> listed = cases.stream()
                    .filter(one -> one.met.contains(name) || one.passed.contains(name))
                    .toList();
            for (List<Case> round : rounds(listed)) {
                during(write.getValue(), () -> {
                    for (Case one : round) {
                        if (commits(() -> outcome(one.sql, one.parameters)) == one.met.contains(name)) {
                            wrong.add((one.met.contains(name) ? "missed " : "was stopped by ") + name + ": " + one.sql);
                        }
                    }
                });
                restock();
            }
        }
        assertThat(wrong).isEmpty();
    }

    /** A write that commits changes the data, so it ends its round. */
    private static List<List<Case>> rounds(List<Case> listed) {
        List<List<Case>> rounds = new ArrayList<>();
        List<Case> round = new ArrayList<>();
        for (Case one : listed) {
            round.add(one);
            if (one.sql.matches("(WITH \\w+ AS \\()?(INSERT|UPDATE|DELETE|MERGE) .*")
                    || one.equals(listed.get(listed.size() - 1))) {
                rounds.add(round);
                round = new ArrayList<>();
            }
        }
        return rounds;
    }

    private void parse(String line) {
        Matcher write = WRITE.matcher(line);
        Matcher one = CASE.matcher(line);
        if (write.matches()) {
            writes.put(write.group(1), write.group(2));
            return;
        }
        assertThat(one.matches()).as(line).isTrue();
        List<Object> parameters =
                words(one.group(3), ",").stream().map(ReadCaseSuite::value).toList();
        Case parsed = new Case(one.group(2), parameters, words(one.group(4), " "), words(one.group(5), " "));
        assertThat(Stream.concat(parsed.met.stream(), parsed.passed.stream())).isSubsetOf(writes.keySet());
        if (one.group(1) == null || words(one.group(1), " ").contains(target.engineName())) {
            cases.add(parsed);
        }
    }

    private static Object value(String text) {
        if (text.startsWith("{")) {
            return words(text, "[{;}]").stream().map(Integer::valueOf).toArray(Integer[]::new);
        }
        return text.matches("\\d+") ? Integer.valueOf(text) : text;
    }

    private static List<String> words(@Nullable String text, String separator) {
        return Stream.ofNullable(text)
                .flatMap(Pattern.compile(separator)::splitAsStream)
                .filter(word -> !word.isEmpty())
                .toList();
    }
}
