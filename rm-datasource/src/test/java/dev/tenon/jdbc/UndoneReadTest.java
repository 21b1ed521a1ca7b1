package dev.tenon.jdbc;

import static java.sql.Connection.TRANSACTION_READ_COMMITTED;
import static java.sql.Connection.TRANSACTION_REPEATABLE_READ;
import static java.sql.Connection.TRANSACTION_SERIALIZABLE;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tenon.client.Action;
import dev.tenon.client.Computation;
import dev.tenon.client.RolledBackException;
import dev.tenon.client.Xid;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransactionRollbackException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.function.Function;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** Work that has seen a write which is then undone must fail, and do the right thing when it runs again. */
@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.Target#onePerEngine")
class UndoneReadTest extends AccountSuite {
    private static final String CREDIT = "UPDATE wallet SET money = money + 500, version = version + 1 WHERE id = 1";
    private static final String MONEY = "SELECT money FROM wallet ORDER BY id";

    private enum Role {
        INITIATOR,
        PARTICIPANT,
        /** It takes the first step, and leaves the second to the initiator. */
        FIRST_STEP_IN_PARTICIPANT,
        LOCK_SCOPE
    }

    /**
     * Each step is a local transaction. The writer rolls back between them.
     *
     * @param second the write that the first step's outcome leads to; empty for none
     * @param third what another transaction commits just before the second step; empty for nothing
     */
    private record Scenario(
            String undone, String first, Function<String, String> second, String third, String check, String right) {
        Scenario(String undone, String first, Function<String, String> second, String check, String right) {
            this(undone, first, second, "", check, right);
        }
    }

    @BeforeEach
    void createTables() throws Exception {
        given(
                "CREATE TABLE wallet (id INT PRIMARY KEY, money INT, version INT, state VARCHAR(9))",
                "CREATE TABLE tag (name VARCHAR(9) PRIMARY KEY, uses INT)");
    }

    @Test
    void anInitiatorCommitsNothingThatRestsOnAnUndoneWrite() throws Exception {
        for (Scenario scenario : scenarios()) {
            play(
                    scenario,
                    Role.INITIATOR,
                    target.speaksMySql() ? TRANSACTION_REPEATABLE_READ : TRANSACTION_READ_COMMITTED);
        }
    }

    @Test
    @Tag("slow")
    void norDoesAnyoneElseAtAnyIsolationLevel() throws Exception {
        for (Role role : Role.values()) {
            for (int level :
                    List.of(TRANSACTION_READ_COMMITTED, TRANSACTION_REPEATABLE_READ, TRANSACTION_SERIALIZABLE)) {
                for (Scenario scenario : scenarios()) {
                    play(scenario, role, level);
                }
                passesAHungWriterOfOtherRows(role, level);
            }
        }
    }

    private List<Scenario> scenarios() {
        String revoke = "DELETE FROM tag WHERE name = 'admin'";
        String tags = "SELECT name, uses FROM tag";
        String seen = "INSERT INTO tag VALUES ('seen', 0)";
        Function<String, String> nothing = outcome -> "";
        Function<String, String> workIfNew =
                outcome -> outcome.equals("count 1") ? "UPDATE wallet SET money = 1 WHERE id = 2" : "";
        String copy = "SELECT uses FROM tag WHERE name = 'copy'";
        List<Scenario> scenarios = new ArrayList<>(List.of(
                new Scenario(
                        CREDIT,
                        "SELECT money FROM wallet WHERE id = 1",
                        money -> "UPDATE wallet SET money = " + money + " - 10 WHERE id = 1",
                        MONEY,
                        "[90, 100]"),
                new Scenario(
                        CREDIT,
                        "SELECT money, version FROM wallet WHERE id = 1",
                        row -> row.replaceFirst(
                                "(\\d+) (\\d+)",
                                "UPDATE wallet SET money = $1 - 10, version = $2 + 1 WHERE id = 1 AND version = $2"),
                        "UPDATE wallet SET money = money - 20, version = version + 1 WHERE id = 1",
                        MONEY,
                        "[70, 100]"),
                new Scenario(
                        CREDIT,
                        "SELECT money FROM wallet WHERE id = 1",
                        money -> "INSERT INTO tag VALUES ('copy', " + money + ")",
                        copy,
                        "[100]"),
                new Scenario(
                        CREDIT,
                        "INSERT INTO tag SELECT 'copy', money FROM wallet WHERE id = 1",
                        nothing,
                        copy,
                        "[100]"),
                new Scenario(
                        CREDIT,
                        "UPDATE tag SET uses = (SELECT money FROM wallet WHERE id = 1) WHERE name = 'admin'",
                        nothing,
                        tags,
                        "[admin 100]"),
                new Scenario(revoke, revoke, nothing, tags, "[]"),
                new Scenario(revoke, "UPDATE tag SET uses = uses + 1 WHERE name = 'admin'", nothing, tags, "[admin 1]"),
                new Scenario(
                        revoke,
                        "SELECT uses FROM tag WHERE name = 'admin' FOR UPDATE",
                        uses -> uses.isEmpty() ? "" : revoke,
                        tags,
                        "[]"),
                new Scenario(
                        "UPDATE wallet SET state = 'frozen' WHERE id = 1",
                        "UPDATE wallet SET money = money + 1 WHERE state = 'open'",
                        nothing,
                        MONEY,
                        "[101, 101]"),
                new Scenario(
                        seen,
                        "SELECT COUNT(*) FROM tag WHERE name = 'seen'",
                        found -> workIfNew.apply(found.equals("0") ? "count 1" : ""),
                        MONEY,
                        "[100, 1]"),
                new Scenario(seen, seen, workIfNew, MONEY, "[100, 1]")));
        if (target != Target.H2) {
            String skipping =
                    target.speaksMySql() ? seen.replace("INSERT", "INSERT IGNORE") : seen + " ON CONFLICT DO NOTHING";
            scenarios.add(new Scenario(seen, skipping, workIfNew, MONEY, "[100, 1]"));
        }
        // H2 and MariaDB lock every table of a join, but none of a subquery.
        String join = target == Target.POSTGRESQL || target == Target.MYSQL
                ? "SELECT w.money FROM tag t JOIN wallet w ON w.id = t.uses + 1 WHERE t.name = 'admin' FOR UPDATE OF t"
                : "SELECT (SELECT money FROM wallet w WHERE w.id = t.uses + 1) FROM tag t WHERE name = 'admin' FOR UPDATE";
        scenarios.add(new Scenario(CREDIT, join, money -> "UPDATE tag SET uses = " + money, tags, "[admin 100]"));
        return scenarios;
    }

    private void play(Scenario scenario, Role role, int level) throws Exception {
        reset();
        String label = scenario.first + " in " + role + " at level " + level;
        Actor writer = begin();
        Xid written = writer.xid();
        onAnotherThread(() -> tenon.join(written, () -> autoCommit(scenario.undone)))
                .call();
        CountDownLatch read = new CountDownLatch(1);
        CountDownLatch undone = new CountDownLatch(1);
        Callable<Void> reader = onAnotherThread(() -> run(scenario, role, level, read::countDown, undone::await));

        assertThat(read.await(Cluster.PATIENCE.toSeconds(), SECONDS)).as(label).isTrue();
        writer.rollBack();
        if (!scenario.third.isEmpty()) {
            tenon.run(() -> autoCommit(scenario.third));
        }
        undone.countDown();

        // Where the first step has locked the writer's row, it fails at its local commit.
        assertThatThrownBy(reader::call, label)
                .isInstanceOfAny(RolledBackException.class, SQLTransactionRollbackException.class);
        run(scenario, role, level, () -> {}, () -> {});
        assertThat(sandbox.rows(scenario.check)).as(label).hasToString(scenario.right);
    }

    private void passesAHungWriterOfOtherRows(Role role, int level) throws Exception {
        reset();
        String hung = "UPDATE wallet SET money = 0 WHERE id = 2";
        Actor writer = holding(hung, "DELETE FROM tag");
        Scenario own = scenarios().get(0);

        run(own, role, level, () -> {}, () -> {});
        run(own, role, level, () -> {}, writer::rollBack);

        assertThat(sandbox.rows(MONEY)).containsExactly("80", "100");
    }

    private void run(Scenario scenario, Role role, int level, Runnable beforeCommit, Action<Exception> between)
            throws Exception {
        Computation<String, Exception> first = () -> step(scenario.first, level, beforeCommit);
        Action<Exception> both = () -> {
            String outcome = role == Role.FIRST_STEP_IN_PARTICIPANT ? inParticipant(first) : first.call();
            between.run();
            String write = scenario.second.apply(outcome);
            if (!write.isEmpty()) {
                step(write, level, () -> {});
            }
        };
        switch (role) {
            case INITIATOR, FIRST_STEP_IN_PARTICIPANT -> tenon.run(both);
            case LOCK_SCOPE -> tenon.withGlobalLock(both);
            case PARTICIPANT ->
                tenon.run(() -> inParticipant(() -> {
                    both.run();
                    return "";
                }));
        }
    }

    private String step(String sql, int level, Runnable beforeCommit) throws SQLException {
        try (Connection connection = source.getConnection();
                Statement statement = connection.createStatement()) {
            connection.setTransactionIsolation(level);
            connection.setAutoCommit(false);
            String outcome;
            try {
                outcome = statement.execute(sql)
                        ? String.join("", Sandbox.rows(statement.getResultSet()))
                        : "count " + statement.getUpdateCount();
            } catch (SQLException e) {
                assertThat(e.getSQLState()).as("%s", e).startsWith("23");
                outcome = "duplicate";
                connection.rollback();
            }
            beforeCommit.run();
            connection.commit();
            return outcome;
        }
    }

    private String inParticipant(Computation<String, Exception> work) throws Exception {
        Xid xid = tenon.current().orElseThrow();
        FutureTask<String> task = new FutureTask<>(() -> tenon.joinAndCall(xid, work));
        new Thread(task).start();
        return Actor.result(task);
    }

    /** Starts the work, and returns the wait for its end. */
    private static Callable<Void> onAnotherThread(Action<Exception> work) {
        FutureTask<Void> task = new FutureTask<>(() -> {
            work.run();
            return null;
        });
        new Thread(task).start();
        return () -> Actor.result(task);
    }

    private void reset() throws SQLException {
        sandbox.execute(
                "BEGIN",
                "DELETE FROM wallet",
                "DELETE FROM tag",
                "INSERT INTO wallet VALUES (1, 100, 0, 'open'), (2, 100, 0, 'open')",
                "INSERT INTO tag VALUES ('admin', 0)",
                "COMMIT");
    }
}
