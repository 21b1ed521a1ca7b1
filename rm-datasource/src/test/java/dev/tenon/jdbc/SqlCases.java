package dev.tenon.jdbc;

import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonDeserializer;
import com.google.gson.reflect.TypeToken;
import dev.tenon.testkit.Directories;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.function.ThrowingConsumer;

/** Reads the files under {@code sql-cases}. */
final class SqlCases {
    private static final Path ROOT = Directories.repository().resolve("rm-datasource/src/test/resources/sql-cases");
    private static final Gson PLAIN = new Gson();
    private static final Gson JSON = new GsonBuilder()
            .registerTypeAdapter(Step.class, (JsonDeserializer<Step>) (step, type, context) ->
                    step.isJsonPrimitive() ? Step.of(step.getAsString()) : PLAIN.fromJson(step, Step.class))
            .create();

    private SqlCases() {}

    static List<SqlCase> ofUndo(Target target) throws IOException {
        List<SqlCase> cases = new ArrayList<>();
        for (String folder : List.of("common", target.dialect())) {
            try (Stream<Path> files = Files.list(ROOT.resolve(folder))) {
                for (Path file : files.sorted().toList()) {
                    cases.addAll(read(file));
                }
            }
        }
        String types = Files.readString(ROOT.resolve("types/" + target.dialect() + ".json"));
        cases.addAll(JSON.fromJson(types, TypeCases.class).expand(target));
        return selected(cases, target);
    }

    static List<SqlCase> ofLocks(Target target) throws IOException {
        List<SqlCase> cases = new ArrayList<>(read(ROOT.resolve("locks/common.json")));
        cases.addAll(read(ROOT.resolve("locks/" + target.dialect() + ".json")));
        return selected(cases, target);
    }

    static Stream<DynamicTest> asTests(Target target, List<SqlCase> cases, ThrowingConsumer<SqlCase> check) {
        return cases.stream()
                .map(sqlCase -> dynamicTest(target + " " + sqlCase.id, () -> {
                    try {
                        check.accept(sqlCase);
                    } catch (Exception | AssertionError failure) {
                        // Surefire's summary numbers dynamic tests and drops their names.
                        throw new AssertionError(target + " " + sqlCase.id + ": " + failure.getMessage(), failure);
                    }
                }));
    }

    private static List<SqlCase> read(Path file) throws IOException {
        List<SqlCase> cases = List.of(JSON.fromJson(Files.readString(file), SqlCase[].class));
        for (SqlCase sqlCase : cases) {
            sqlCase.id = ROOT.relativize(file).toString().replace(".json", "/") + sqlCase.id;
            sqlCase.setup = withFixtures(sqlCase.setup);
        }
        return cases;
    }

    /** Those in whose full name, such as {@code mysql/basics/insert-set}, {@code -Dtenon.cases} is found. */
    private static List<SqlCase> selected(List<SqlCase> cases, Target target) {
        Pattern wanted = Pattern.compile(System.getProperty("tenon.cases", ""));
        return cases.stream()
                .filter(sqlCase ->
                        sqlCase.appliesTo(target) && wanted.matcher(sqlCase.id).find())
                .toList();
    }

    /** Replaces each {@code @name} with that fixture's statements. */
    static List<String> withFixtures(List<String> setup) throws IOException {
        Map<String, List<String>> fixtures =
                JSON.fromJson(Files.readString(ROOT.resolve("fixtures.json")), new TypeToken<>() {});
        return setup.stream()
                .flatMap(line -> line.startsWith("@") ? fixtures.get(line.substring(1)).stream() : Stream.of(line))
                .toList();
    }
}
