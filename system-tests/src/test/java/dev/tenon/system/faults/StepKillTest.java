package dev.tenon.system.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.tenon.server.TenonServer;
import dev.tenon.server.cli.Terminal;
import dev.tenon.server.internal.admin.view.TransactionState;
import dev.tenon.server.internal.admin.view.TransactionSummary;
import dev.tenon.system.faults.StoppingApplication.Kind;
import dev.tenon.system.faults.bank.CommitStep;
import dev.tenon.testkit.ChildJvm;
import dev.tenon.testkit.ChildProcess;
import dev.tenon.testkit.Database;
import dev.tenon.testkit.DatabaseServer;
import dev.tenon.testkit.Engine;
import dev.tenon.testkit.Scratch;
import dev.tenon.testkit.rabbitmq.RabbitMqServer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** {@code kill -9} of the application, and of each database, in each gap between the steps of a deciding commit. */
@Tag("slow")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class StepKillTest {
    private static final List<Engine> ENGINES = List.of(Engine.MARIADB, Engine.POSTGRESQL);

    private final Deque<AutoCloseable> parts = new ArrayDeque<>();
    private final List<DatabaseServer> servers = new ArrayList<>();
    private final List<Database> databases = new ArrayList<>();
    private RabbitMqServer broker;
    private String queue;
    private Terminal terminal;
    private ChildProcess application;
    private int number;

    @BeforeAll
    void start() {
        broker = RabbitMqServer.shared();
        String exchange = broker.newExchange();
        queue = broker.newQueue(exchange, "key");
        for (Engine engine : ENGINES) {
            DatabaseServer server = own(engine.start(Engine.Durability.OFF));
            Database database = server.createDatabase();
            Stream.of(Kind.values())
                    .forEach(kind -> database.execute("CREATE TABLE " + kind.table() + " (id INT PRIMARY KEY)"));
            servers.add(server);
            databases.add(database);
        }
        TenonServer coordinator = own(TenonServer.builder()
                .dataDirectory(own(new Scratch("step-kills")).resolve("data"))
                .listen("127.0.0.1:0")
                .adminListen("127.0.0.1:0")
                .start());
        terminal = new Terminal(Map.of("TENON_ADMIN", coordinator.adminUrl()), "");
        application = own(ChildJvm.of(StoppingApplication.class)
                .arguments(
                        coordinator.address(),
                        broker.address(),
                        exchange,
                        databases.get(0).url(),
                        databases.get(1).url())
                .start("stopping-application"));
    }

    @AfterAll
    void stop() throws Exception {
        for (AutoCloseable part : parts) {
            part.close();
        }
    }

    @ParameterizedTest
    @EnumSource(CommitStep.class)
    void theApplicationIsKilled(CommitStep step) {
        stopAt(step);

        application.restart();

        assertEnded(kind -> isPastTheDecision(step));
    }

    /** Each database decides two of the transactions, and is the other database of two. */
    @ParameterizedTest
    @EnumSource(CommitStep.class)
    void aDatabaseIsKilled(CommitStep step) {
        for (int victim : List.of(0, 1)) {
            stopAt(step);

            servers.get(victim).restart();
            application.send(StoppingApplication.GO_ON);

            Predicate<Kind> commits = kind ->
                    isPastTheDecision(step) || (step == CommitStep.OTHERS_COMMITTED && kind.decidingDatabase != victim);
            for (Kind kind : Kind.values()) {
                String told = application.awaitLine(StoppingApplication.name(kind, number) + " was told ");
                if (commits.test(kind)) {
                    assertThat(told).endsWith("committed");
                } else {
                    // After an error from the deciding COMMIT, the caller waits only so long for a look.
                    assertThat(told)
                            .matches(
                                    kind.decidingDatabase == victim
                                            ? ".* (RolledBack|OutcomeUnknown)Exception"
                                            : ".* RolledBackException");
                }
            }
            assertEnded(commits);
        }
    }

    private void stopAt(CommitStep step) {
        application.awaitLine(StoppingApplication.READY);
        application.send(step + " " + ++number);
        for (Kind kind : Kind.values()) {
            assertThat(application.awaitLine(StoppingApplication.name(kind, number) + " "))
                    .endsWith("has stopped");
        }
    }

    private void assertEnded(Predicate<Kind> commits) {
        await().atMost(Duration.ofSeconds(90))
                .until(() -> list("--state", "live").isEmpty());
        for (Kind kind : Kind.values()) {
            boolean committed = commits.test(kind);
            assertThat(list("--key", StoppingApplication.name(kind, number)))
                    .as("%s", kind)
                    .allMatch(transaction -> transaction.state()
                            == (committed ? TransactionState.COMMITTED : TransactionState.ROLLED_BACK))
                    .hasSizeBetween(committed ? 1 : 0, 1);
            for (Database database : databases) {
                assertThat(database.number("SELECT COUNT(*) FROM " + kind.table() + " WHERE id = " + number))
                        .as("rows of %s in %s", kind, database.engine())
                        .isEqualTo(committed ? 1 : 0);
            }
        }
        // A kill may come between a publish and its report, which repeats the message.
        assertThat(broker.takeBodies(queue).stream().distinct())
                .containsExactlyInAnyOrderElementsOf(Stream.of(Kind.values())
                        .filter(commits)
                        .map(kind -> StoppingApplication.name(kind, number))
                        .toList());
        databases.forEach(database ->
                assertThat(database.number("SELECT COUNT(*) FROM tenon_undo")).isZero());
    }

    private List<TransactionSummary> list(Object... filter) {
        return terminal.run("tx list --json", filter)
                .json(TransactionSummary.Page.class)
                .transactions();
    }

    private static boolean isPastTheDecision(CommitStep step) {
        return step.compareTo(CommitStep.DECIDER_COMMITTED) >= 0;
    }

    private <T extends AutoCloseable> T own(T part) {
        parts.push(part);
        return part;
    }
}
