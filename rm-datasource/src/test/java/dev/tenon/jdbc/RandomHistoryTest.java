package dev.tenon.jdbc;

import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import dev.tenon.client.ReadConflictException;
import dev.tenon.client.Status;
import dev.tenon.client.Tenon;
import dev.tenon.client.TransactionOptions;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * In any history of concurrent transactions, those that commit have seen nothing of those that roll back. Search further
 * with {@code -Dtenon.firstSeed} and {@code -Dtenon.seeds}; {@code -Dtenon.queries} picks one rule of {@link SqlGrammar}.
 */
@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.Target#onePerEngine")
class RandomHistoryTest extends AccountSuite {
    private static final int TRANSACTIONS = 60;
    private static final int AT_ONCE = 4;
    private static final int CONNECTIONS = 16;
    private static final int SPARE_SEEDS = 20;

    private record Outcome(List<RandomTransaction> transactions, Optional<String> violation) {}

    private final List<RandomTransaction.Service> services = new ArrayList<>();
    private SqlGrammar grammar;
    private HikariDataSource bare;

    @BeforeEach
    void startTwoServices() throws IOException, SQLException {
        grammar = new SqlGrammar(sandbox);
        sandbox.execute(grammar.all("tables"));
        bare = closeLater(sandbox.database().pool(CONNECTIONS));
        services.clear();
        for (Tenon client :
                List.of(tenon, closeLater(Cluster.connect(cluster.coordinator().address(), Duration.ofMillis(5))))) {
            TenonDataSource wrapped = TenonDataSource.builder(
                            client, name, closeLater(sandbox.database().pool(CONNECTIONS)))
                    .lockWait(Cluster.PATIENCE)
                    .build();
            services.add(new RandomTransaction.Service(client, closeLater(wrapped)));
        }
    }

    @Test
    void nothingCommitsOnAnUndoneWrite() throws Exception {
        List<RandomTransaction> willing = new ArrayList<>();
        List<String> violations = new ArrayList<>();
        long seed = Long.getLong("tenon.firstSeed", 1);
        long end = seed + Long.getLong("tenon.seeds", CaseSuite.THOROUGH ? 3 : 1);
        for (; seed < end || willing.stream().noneMatch(RandomTransaction::committedOnUndecidedWrite); seed++) {
            assertThat(seed).as("No reader of an undecided write has committed").isLessThan(end + SPARE_SEEDS);
            Outcome outcome = play(seed, TransactionOptions.defaults());
            if (outcome.violation.isPresent()) {
                violations.add(target + " seed " + seed + ": " + outcome.violation.get());
            }
            outcome.transactions.stream().filter(one -> !one.rollsBack).forEach(willing::add);
        }
        List<RandomTransaction> blind =
                willing.stream().filter(one -> one.aimed == null).toList();
        long commits = blind.stream().filter(one -> one.committed).count();
        System.out.printf(
                "%s: %d of %d committed; %d more were aimed; %d committed after reading an undecided write%n",
                target,
                commits,
                blind.size(),
                willing.size() - blind.size(),
                willing.stream()
                        .filter(RandomTransaction::committedOnUndecidedWrite)
                        .count());

        assertThat(violations)
                .withFailMessage(() -> String.join("\n\n", violations))
                .isEmpty();
        assertThat(commits).isGreaterThan(blind.size() / 2);
        willing.stream().filter(one -> one.readOnly && !one.committed).forEach(this::assertLostToARollback);
    }

    @Test
    @Tag("slow")
    void withDirtyReadsSomethingDoes() throws Exception {
        long seed = 1;
        while (play(seed, TransactionOptions.defaults().withDirtyReads())
                .violation
                .isEmpty()) {
            assertThat(seed++).as("seeds without a violation").isLessThan(SPARE_SEEDS);
        }
    }

    /** A reader that holds no lock can always wait for its writers, and so commits if they do. */
    private void assertLostToARollback(RandomTransaction reader) {
        for (Throwable cause = reader.failure; cause != null; cause = cause.getCause()) {
            if (cause instanceof ReadConflictException conflict) {
                assertThat(tenon.status(conflict.writer().orElseThrow()).decision())
                        .as(conflict.getMessage())
                        .isEqualTo(Status.Decision.ROLLED_BACK);
                return;
            }
        }
        // At its stricter levels the database itself may refuse a reader.
        assertThat(reader.failure).rootCause().isInstanceOf(SQLException.class);
    }

    private Outcome play(long seed, TransactionOptions options) throws Exception {
        Random random =
                new Random(new Random(seed).nextLong() ^ target.toString().hashCode());
        History history = new History();
        sandbox.execute(grammar.all("rows"));
        List<RandomTransaction> transactions = interleave(
                new RandomTransaction.Stage(
                        target,
                        grammar,
                        services,
                        options,
                        history,
                        new AffectedStatements(grammar, bare),
                        ConcurrentHashMap.newKeySet()),
                random);
        Cluster.eventually().until(() -> sandbox.rows("SELECT xid FROM tenon_undo"), List::isEmpty);
        List<String> left = contents();

        sandbox.execute(grammar.all("rows"));
        Optional<String> violation = history.replay(bare);
        List<String> expected = contents();
        if (violation.isEmpty() && !left.equals(expected)) {
            violation = Optional.of("The rows are " + left + ", but the committed calls alone leave " + expected);
        }
        return new Outcome(transactions, violation);
    }

    private List<RandomTransaction> interleave(RandomTransaction.Stage stage, Random random) throws Exception {
        Turns turns = new Turns(random, () -> cluster.census().getLockWaits() > 0);
        List<Future<RandomTransaction>> started = new ArrayList<>();
        ExecutorService threads = Executors.newCachedThreadPool();
        try {
            for (int left = TRANSACTIONS; left > 0 || turns.waiting() > 0; ) {
                AffectedStatements.Candidate aimed =
                        turns.waiting() < 2 * AT_ONCE ? stage.affected().next() : null;
                if (aimed == null && (left == 0 || turns.waiting() >= AT_ONCE)) {
                    turns.grantOne();
                    continue;
                }
                RandomTransaction transaction =
                        new RandomTransaction(started.size(), stage, turns, new Random(random.nextLong()), aimed);
                started.add(threads.submit(transaction));
                turns.awaitRequest(transaction.player);
                if (aimed == null) {
                    left--;
                } else if (random.nextInt(4) > 0) {
                    turns.grantAll(transaction.player);
                }
            }
            List<RandomTransaction> ended = new ArrayList<>();
            for (Future<RandomTransaction> transaction : started) {
                ended.add(Actor.result(transaction));
            }
            return ended;
        } finally {
            threads.shutdownNow();
        }
    }

    private List<String> contents() throws SQLException {
        List<String> tables = new ArrayList<>();
        for (String query : grammar.all("contents")) {
            tables.add(sandbox.rows(query).stream().sorted().toList().toString());
        }
        return tables;
    }
}
