package dev.tenon.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.Tenon;
import dev.tenon.client.internal.Client;
import dev.tenon.jdbc.SqlCase.Expect;
import dev.tenon.jdbc.SqlCase.Varies;
import dev.tenon.testkit.PoolKind;
import dev.tenon.testkit.PoolKind.Pool;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import javax.sql.DataSource;
import org.assertj.core.api.InstanceOfAssertFactories;

/** Runs one case in one mode: with the bare driver, then through Tenon to a rollback, then through Tenon to a commit. */
final class CaseCheck {
    enum Mode {
        AUTO_COMMIT,
        LOCAL_TRANSACTION
    }

    private record State(Snapshot snapshot, List<List<String>> checks) {}

    private final Sandbox sandbox;
    private final Cluster cluster;
    private final Tenon tenon;
    private final SqlCase sqlCase;
    private final Mode mode;
    private final PoolKind poolKind;
    private final Step.Manner manner;

    private CaseCheck(Sandbox sandbox, Cluster cluster, SqlCase sqlCase, Mode mode, PoolKind poolKind) {
        this.poolKind = poolKind;
        this.sandbox = sandbox;
        this.cluster = cluster;
        this.tenon = cluster.tenon();
        this.sqlCase = sqlCase;
        this.mode = mode;
        // Each case is run in both manners, and each mode meets both.
        boolean likeAnOrm = (sqlCase.id.length() + (mode == Mode.AUTO_COMMIT ? 0 : 1)) % 2 == 0;
        this.manner = new Step.Manner(likeAnOrm && !sqlCase.noKeys, sqlCase.varies == Varies.NOTHING, sandbox::expand);
    }

    static void inBothModes(Sandbox sandbox, Cluster cluster, SqlCase sqlCase) throws SQLException {
        if (!sqlCase.localOnly) {
            new CaseCheck(sandbox, cluster, sqlCase, Mode.AUTO_COMMIT, PoolKind.HIKARI).run();
        }
        if (!sqlCase.autoCommitOnly) {
            new CaseCheck(sandbox, cluster, sqlCase, Mode.LOCAL_TRANSACTION, PoolKind.HIKARI).run();
        }
    }

    /** In the preferred mode, unless the case needs the other. */
    static void inOneMode(Sandbox sandbox, Cluster cluster, SqlCase sqlCase, Mode preferred, PoolKind poolKind)
            throws SQLException {
        boolean local = sqlCase.localOnly || (!sqlCase.autoCommitOnly && preferred == Mode.LOCAL_TRANSACTION);
        new CaseCheck(sandbox, cluster, sqlCase, local ? Mode.LOCAL_TRANSACTION : Mode.AUTO_COMMIT, poolKind).run();
    }

    private void run() throws SQLException {
        List<String> expected;
        try (Pool pool = freshPool()) {
            expected = work(pool.source());
        } catch (SQLException e) {
            if (poolKind == PoolKind.DRUID) {
                staysRefused(e);
                new CaseCheck(sandbox, cluster, sqlCase, mode, PoolKind.DRUID_WITHOUT_WALL).run();
                return;
            }
            throw new AssertionError("The case is wrong: it fails on the bare driver: " + e.getMessage(), e);
        }
        State committed = state();
        if (rollsBack(expected)) {
            commits(expected, committed);
        }
    }

    /** What Druid's firewall refuses must not get past it inside a global transaction. */
    private void staysRefused(SQLException byFirewall) throws SQLException {
        // On some SQL the firewall itself breaks, which Druid may report as just "Error".
        Throwable cause = byFirewall.getCause() instanceof NullPointerException broken ? broken : byFirewall;
        try (Pool pool = freshPool();
                TenonDataSource proxy = wrap(tenon, pool.source());
                GlobalTransaction transaction = tenon.begin()) {
            assertThatThrownBy(() -> work(proxy))
                    .as("%s: work that the firewall refuses", mode)
                    .extracting(Throwable::getMessage, InstanceOfAssertFactories.STRING)
                    .containsAnyOf(Cluster.REFUSAL, String.valueOf(cause.getMessage()));
            cluster.rollBack(transaction);
        }
    }

    /** Returns false if the work was rightly refused. */
    private boolean rollsBack(List<String> expected) throws SQLException {
        try (Pool pool = freshPool();
                TenonDataSource proxy = wrapKnowingTables(pool.source());
                GlobalTransaction transaction = tenon.begin()) {
            State initial = state();
            List<String> transcript;
            try {
                transcript = work(proxy);
            } catch (SQLException failure) {
                checkRefusal(failure, initial);
                return false;
            }
            assertThat(sqlCase.expect).as("%s: the work ran", mode).isNotEqualTo(Expect.REFUSE);
            if (mode == Mode.AUTO_COMMIT && sqlCase.work.stream().anyMatch(Step::changesSession)) {
                // In this mode the undo gets a new session; in the other it may get the writer's.
                pool.evict().run();
            }
            cluster.rollBack(transaction);
            State restored = state();
            if (!sqlCase.stamped) {
                assertThat(restored.snapshot().tables())
                        .as("%s: tables after the rollback", mode)
                        .isEqualTo(initial.snapshot().tables());
            }
            assertThat(restored.checks())
                    .as("%s: checks after the rollback", mode)
                    .isEqualTo(initial.checks());
            assertThat(restored.snapshot().undoRows()).as("%s: undo rows", mode).isZero();
            compare(transcript, expected);
            return true;
        }
    }

    private void checkRefusal(SQLException failure, State initial) throws SQLException {
        if (sqlCase.expect == Expect.RESTORE) {
            throw new AssertionError(mode + ": the work failed: " + failure.getMessage(), failure);
        }
        assertThat(failure.getMessage())
                .as("%s: the refusal", mode)
                .contains(Cluster.REFUSAL)
                .containsIgnoringCase(sqlCase.names);
        assertThat(state())
                .as("%s: after the refusal, before any rollback", mode)
                .isEqualTo(initial);
    }

    private void commits(List<String> expected, State bare) throws SQLException {
        // The rollback has shown how ordinary branches behave.
        Tenon client = cluster.holding();
        // Until it hears of that rollback, it must take its reads for earlier than the undo.
        Client.of(client).census();
        try (Pool pool = freshPool();
                TenonDataSource proxy = wrap(client, pool.source());
                GlobalTransaction transaction = client.begin()) {
            List<String> transcript = work(proxy);
            cluster.commit(transaction);
            compare(transcript, expected);
            State found = state();
            if (sqlCase.varies == Varies.NOTHING) {
                assertThat(found.snapshot().tables())
                        .as("%s: tables after the commit", mode)
                        .isEqualTo(bare.snapshot().tables());
            } else if (sqlCase.varies == Varies.VALUES) {
                assertThat(found.snapshot().rowCounts())
                        .as("%s: row counts after the commit", mode)
                        .isEqualTo(bare.snapshot().rowCounts());
            }
            assertThat(found.checks()).as("%s: checks after the commit", mode).isEqualTo(bare.checks());
            assertThat(found.snapshot().undoRows()).as("%s: undo rows", mode).isZero();
        }
    }

    private void compare(List<String> transcript, List<String> expected) {
        int same = 0;
        while (same < Math.min(transcript.size(), expected.size()) && agree(transcript.get(same), expected.get(same))) {
            same++;
        }
        if (sqlCase.varies != Varies.ROWS && same < Math.max(transcript.size(), expected.size())) {
            String step = expected.subList(0, same).stream()
                    .filter(line -> line.startsWith("> "))
                    .reduce("", (earlier, later) -> later);
            throw new AssertionError("%s %s%n  bare driver: %s%n  Tenon:       %s"
                    .formatted(mode, step, lineAt(expected, same), lineAt(transcript, same)));
        }
    }

    /** Where a driver that rewrites a batch reports {@code SUCCESS_NO_INFO}, Tenon may know the count. */
    private static boolean agree(String line, String bare) {
        return bare.startsWith("counts ")
                ? line.matches(Pattern.quote(bare).replace("-2", "\\E(-2|\\d+)\\Q"))
                : line.equals(bare);
    }

    private static String lineAt(List<String> transcript, int index) {
        return index < transcript.size() ? transcript.get(index) : "(the end)";
    }

    /** Commits even after a failure, as an application that swallows a refusal would. */
    private List<String> work(DataSource source) throws SQLException {
        List<String> transcript = new ArrayList<>();
        try (Connection connection = source.getConnection()) {
            connection.setAutoCommit(mode == Mode.AUTO_COMMIT);
            try {
                for (Step step : sqlCase.work) {
                    transcript.addAll(step.run(connection, manner));
                }
            } catch (SQLException failure) {
                commitDespite(failure, connection);
                throw failure;
            }
            if (mode == Mode.LOCAL_TRANSACTION) {
                connection.commit();
            }
        }
        return transcript;
    }

    private void commitDespite(SQLException failure, Connection connection) {
        try {
            if (mode == Mode.LOCAL_TRANSACTION) {
                connection.commit();
            }
        } catch (SQLException alsoFailed) {
            failure.addSuppressed(alsoFailed);
        }
    }

    private Pool freshPool() throws SQLException {
        List<String> settings = sqlCase.settingsFor(sandbox.target);
        sandbox.reset(settings, sqlCase.setup);
        return poolKind.open(sandbox.database().with(settings), 3, sqlCase.session);
    }

    private TenonDataSource wrap(Tenon client, DataSource pool) {
        return TenonDataSource.builder(client, Cluster.freshName(), pool)
                .acceptTriggers(sqlCase.acceptTriggers.toArray(String[]::new))
                .build();
    }

    /** In auto-commit, only a write to a table that is known already opens its transaction in the same round trip. */
    private TenonDataSource wrapKnowingTables(DataSource pool) throws SQLException {
        TenonDataSource proxy = wrap(tenon, pool);
        if (mode == Mode.AUTO_COMMIT && sandbox.target.speaksMySql()) {
            for (String table : sandbox.rows("SHOW TABLES")) {
                try (GlobalTransaction reader = tenon.begin();
                        Connection connection = proxy.getConnection()) {
                    AccountSuite.query(
                            connection, "SELECT 1 FROM `" + table.replace("`", "``") + "` WHERE 1 = 0 FOR UPDATE");
                    reader.commit();
                } catch (SQLFeatureNotSupportedException refused) {
                    // The work will meet the same refusal, if it uses this table.
                }
            }
        }
        return proxy;
    }

    private State state() throws SQLException {
        List<List<String>> checks = new ArrayList<>();
        for (String query : sqlCase.check) {
            checks.add(sandbox.rows(query).stream().sorted().toList());
        }
        return new State(sandbox.snapshot(sqlCase.stamps), checks);
    }
}
