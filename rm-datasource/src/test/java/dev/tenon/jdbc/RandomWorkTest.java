package dev.tenon.jdbc;

import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.tenon.testkit.Engine;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * For any schema and any writes, a commit equals the bare driver's and a rollback restores every table. Search further
 * with {@code -Dtenon.firstSeed} and {@code -Dtenon.seeds}.
 */
@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.Target#withOtherVersions")
class RandomWorkTest extends CaseSuite {
    private static final int STATEMENTS = 12;

    @TestFactory
    @Execution(ExecutionMode.SAME_THREAD)
    Stream<DynamicTest> seeds() {
        long first = Long.getLong("tenon.firstSeed", 1);
        return LongStream.range(first, first + Long.getLong("tenon.seeds", THOROUGH ? 5 : 1))
                .mapToObj(seed -> dynamicTest(target + " seed " + seed, () -> check(seed)));
    }

    private void check(long seed) throws SQLException {
        SqlCase sqlCase = generate(
                new Random(new Random(seed).nextLong() ^ target.toString().hashCode()));
        try {
            CaseCheck.inBothModes(sandbox, cluster, sqlCase);
        } catch (Exception | AssertionError failure) {
            throw new AssertionError(
                    "%s seed %d: %s%n%s%n-- work%n%s"
                            .formatted(
                                    target,
                                    seed,
                                    failure.getMessage(),
                                    String.join("\n", sqlCase.setup),
                                    String.join(
                                            "\n",
                                            sqlCase.work.stream()
                                                    .map(Step::toString)
                                                    .toList())),
                    failure);
        }
    }

    /** Tries each statement with the bare driver, to learn which ones the schema accepts. */
    private SqlCase generate(Random random) throws SQLException {
        SqlCase sqlCase = new SqlCase();
        sqlCase.id = random.nextBoolean() ? "odd" : "even";
        RandomSchema schema = new RandomSchema(random, target);
        sqlCase.setup.addAll(schema.definitions);
        sqlCase.stamps = List.of("edited");
        sandbox.reset(List.of(), schema.definitions);
        try (Connection connection = sandbox.database().connect()) {
            for (RandomSchema.Table table : schema.tables) {
                for (int id = 1; id < RandomSchema.IDS - 1; id++) {
                    String insert = "INSERT INTO " + table.name() + " VALUES " + schema.row(table, id);
                    if (succeeds(connection, Step.of(insert))) {
                        sqlCase.setup.add(insert);
                    }
                }
            }
            RandomWork work = new RandomWork(random, schema, target);
            while (sqlCase.work.size() < STATEMENTS) {
                Step step = work.next();
                if (succeeds(connection, step)) {
                    sqlCase.work.add(step);
                } else if (target.engine != Engine.POSTGRESQL) {
                    // A failure ends a PostgreSQL transaction; the others go on.
                    sqlCase.work.add(new Step(step.sql(), step.params(), step.batch(), null, null, true));
                }
            }
        }
        // PostgreSQL's keys are whole rows: with their stamps, and with whichever row of a join it has picked.
        sqlCase.noKeys = target.engine == Engine.POSTGRESQL
                && (schema.tables.stream().anyMatch(RandomSchema.Table::hasTriggers)
                        || sqlCase.work.stream()
                                .anyMatch(step -> String.valueOf(step.sql()).contains(" b WHERE ")));
        return sqlCase;
    }

    private boolean succeeds(Connection connection, Step step) {
        try {
            step.run(connection, new Step.Manner(false, true, sandbox::expand));
            return true;
        } catch (SQLException failure) {
            return false;
        }
    }
}
