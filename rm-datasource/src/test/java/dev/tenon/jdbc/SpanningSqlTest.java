package dev.tenon.jdbc;

import static dev.tenon.jdbc.SpanningTest.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.tenon.client.RolledBackException;
import dev.tenon.client.Tenon;
import dev.tenon.client.TenonException;
import java.io.IOException;
import java.sql.CallableStatement;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** A spanning transaction takes the SQL that the undo log refuses, unless that would commit it early. */
@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.Target#onePerEngine")
class SpanningSqlTest extends AccountSuite {
    private static final String ADD_TEN = "UPDATE account SET balance = balance + 10 WHERE id = 2";

    @Test
    void storedCodeAndTablesWithNoKey() throws Exception {
        given("CREATE TABLE journal (line INT)");
        sandbox.execute(
                StoredCode.trigger(target, "journal", ADD_ONE),
                StoredCode.procedure(target, "pay", ADD_TEN),
                StoredCode.function(target, "paid", ADD_TEN));

        assertAtomic(List.of(11, 40, 10), connection -> {
            update(connection, "INSERT INTO journal VALUES (1)", "UPDATE journal SET line = 2");
            execute(connection, "CALL pay()");
            try (CallableStatement call =
                    connection.prepareCall(target == Target.POSTGRESQL ? "CALL pay()" : "{call pay()}")) {
                call.execute();
            }
            assertThat(query(connection, "SELECT paid()")).containsExactly("1");
        });
        assertThat(sandbox.rows("SELECT line FROM journal")).containsExactly("2");
    }

    @Test
    void aFunctionThatWritesIsEnoughToNeedTheDecision() throws Exception {
        sandbox.execute(StoredCode.function(target, "paid", ADD_TEN));

        assertRolledBackFromElsewhere("SELECT paid()");

        assertThat(balances()).containsExactly(10, 10, 10);
    }

    @Test
    void soIsAWriteThroughTheDriversOwnConnection() throws Exception {
        Class<? extends Connection> driversOwn;
        try (Connection bare = sandbox.database().connect()) {
            driversOwn = bare.getClass();
        }
        ConnectionAction<SQLException> unseen = connection -> update(connection.unwrap(driversOwn), ADD_ONE);

        assertRolledBackFromElsewhere(unseen);
        source.runSpanning(unseen);

        assertThat(balances()).containsExactly(11, 10, 10);
    }

    @Test
    void updatableResults() throws Exception {
        assertAtomic(List.of(10, 10, 7), connection -> {
            try (Statement statement =
                            connection.createStatement(ResultSet.TYPE_FORWARD_ONLY, ResultSet.CONCUR_UPDATABLE);
                    ResultSet row = statement.executeQuery("SELECT id, balance FROM account WHERE id = 3")) {
                row.next();
                row.updateInt(2, 7);
                row.updateRow();
            }
        });
    }

    @Test
    void severalStatementsInOneString() throws Exception {
        List<String> settings = target.speaksMySql() ? List.of("allowMultiQueries=true") : List.of();
        source = closeLater(TenonDataSource.wrap(
                tenon, name, closeLater(sandbox.database().with(settings).pool(POOL_SIZE))));

        assertAtomic(List.of(11, 20, 10), connection -> {
            execute(connection, ADD_ONE + "; " + ADD_TEN);
            assertRefused(() -> execute(connection, ADD_ONE + "; SELECT * FROM account FOR UPDATE"));
        });
    }

    @Test
    void whatOnlyPostgresHas() throws Exception {
        assumeTrue(target == Target.POSTGRESQL);

        sandbox.execute(StoredCode.procedure(target, "hasty", ADD_ONE, "COMMIT"));

        assertAtomic(
                List.of(12, 0),
                connection -> execute(
                        connection,
                        "CREATE TABLE archive (id INT, balance INT)",
                        "WITH gone AS (DELETE FROM account WHERE id = 3 RETURNING id, balance) INSERT INTO archive SELECT * FROM gone",
                        "MERGE INTO account a USING (VALUES (2)) AS v (id) ON a.id = v.id WHEN MATCHED THEN UPDATE SET balance = 0",
                        "DO $$ BEGIN " + ADD_ONE + "; END $$",
                        ADD_ONE));
        assertThatThrownBy(() -> source.runSpanning(connection -> execute(connection, "CALL hasty()")))
                .hasMessageContaining("invalid transaction termination");

        assertThat(sandbox.rows("SELECT * FROM archive")).containsExactly("3 10");
        assertThat(balances()).containsExactly(12, 0);
    }

    @Test
    void rowLevelSecurity() throws Exception {
        assumeTrue(target == Target.POSTGRESQL);
        source.runSpanning(connection -> query(connection, "SELECT 1"));
        given(
                "ALTER TABLE account ENABLE ROW LEVEL SECURITY",
                "CREATE POLICY own ON account USING (holder = 'bo')",
                "GRANT USAGE ON SCHEMA public TO pg_monitor",
                "GRANT ALL ON account, tenon_undo TO pg_monitor");

        // Any role will do that does not own the table.
        assertAtomic(
                List.of(10, 0, 10),
                connection -> execute(connection, "SET LOCAL ROLE pg_monitor", "UPDATE account SET balance = 0"));
    }

    @Test
    void aFunctionThatOnlyDefinesSomethingWaitsForTheDecisionToo() throws Exception {
        assumeTrue(target == Target.POSTGRESQL);
        sandbox.execute(StoredCode.function(target, "defines", "CREATE TABLE other (id INT)"));

        assertRolledBackFromElsewhere("SELECT defines()");

        assertThat(sandbox.rows("SELECT to_regclass('other') IS NULL")).containsExactly("t");
    }

    @Test
    void implicitCommitsAreRefused() throws Exception {
        assumeTrue(target != Target.POSTGRESQL);

        assertAtomic(List.of(11, 10, 10), connection -> {
            update(connection, ADD_ONE);
            for (String sql : List.of(
                    "CREATE TABLE other (id INT)",
                    "TRUNCATE TABLE account",
                    "LOCK TABLES account WRITE",
                    "ANALYZE TABLE account",
                    ADD_TEN + "; DROP TABLE account",
                    target == Target.H2 ? "SET CACHE_SIZE 1024" : "/*!999999 SELECT */ DROP TABLE account")) {
                assertRefused(() -> execute(connection, sql));
            }
        });
    }

    @Test
    void soAreTheyInAProcedureAndSoAreTablesThatCannotRollBack() throws Exception {
        assumeTrue(target.speaksMySql());
        given("CREATE TABLE scratch (n INT) ENGINE = MyISAM", "CREATE TABLE noted (n INT)");
        sandbox.execute(
                StoredCode.procedure(target, "hasty", ADD_ONE, "IF 1 THEN COMMIT; END IF"),
                StoredCode.procedure(target, "indirect", "CALL hasty()"),
                StoredCode.procedure(target, "defines", "TRUNCATE noted"),
                StoredCode.procedure(target, "scribbles", "INSERT scratch VALUES (1)"),
                StoredCode.procedure(
                        target,
                        "harmless",
                        "CREATE TEMPORARY TABLE work (n INT)",
                        "SELECT COUNT(*) INTO @n FROM scratch",
                        "DROP TEMPORARY TABLE work",
                        ADD_TEN),
                StoredCode.trigger(target, "noted", "INSERT INTO scratch VALUES (1)"));

        assertAtomic(List.of(11, 20, 10), connection -> {
            update(connection, ADD_ONE);
            for (String sql : List.of(
                    "CALL hasty()",
                    "CALL indirect()",
                    "CALL defines()",
                    "CALL scribbles()",
                    "INSERT INTO scratch VALUES (1)",
                    "INSERT INTO noted VALUES (1)")) {
                assertRefused(() -> execute(connection, sql));
            }
            execute(connection, "CALL harmless()");
        });
        assertThat(sandbox.rows("SELECT n FROM scratch")).isEmpty();
    }

    @Test
    void theServerRefusesACommitInDynamicSql() throws Exception {
        assumeTrue(target.speaksMySql());
        sandbox.execute(dynamic("defines", "CREATE TABLE other (id INT)"), dynamic("pays", ADD_TEN));

        for (List<String> work :
                List.of(List.of("CALL pays()", "CALL defines()"), List.of(ADD_ONE, "CALL defines()"))) {
            assertThatThrownBy(() -> source.runSpanning(connection -> execute(connection, work.toArray(String[]::new))))
                    .isInstanceOf(SQLException.class)
                    .hasMessageContaining("XAER_RMFAIL");
        }

        assertAtomic(List.of(11, 20, 10), connection -> execute(connection, ADD_ONE, "CALL pays()"));
    }

    @Test
    void aBanOnCommitsDropsNoSavepoint() throws Exception {
        assumeTrue(target.speaksMySql());
        sandbox.execute(dynamic("pays", ADD_TEN));

        // The second time, the data source bans commits from the start.
        for (int i = 0; i < 2; i++) {
            source.runSpanning(connection -> {
                Savepoint start = connection.setSavepoint();
                execute(connection, "CALL pays()");
                connection.rollback(start);
                update(connection, ADD_ONE);
            });
        }

        assertThat(balances()).containsExactly(12, 10, 10);
    }

    @Test
    void aCommitThatCouldNotBePreventedIsNeverReportedAsARollback() throws Exception {
        assumeTrue(target != Target.POSTGRESQL);
        sandbox.execute(
                target == Target.H2
                        ? StoredCode.procedure(target, "defines", "COMMIT")
                        : dynamic("defines", "CREATE TABLE other (id INT)"));

        assertThatThrownBy(() -> source.runSpanning(connection -> {
                    update(connection, ADD_ONE);
                    assertThatThrownBy(() -> execute(connection, "CALL defines()"))
                            .hasMessageContaining("may have committed");
                }))
                .isExactlyInstanceOf(TenonException.class)
                .hasMessageContaining("some of its writes may stay");

        assertThat(balances()).containsExactly(11, 10, 10);
    }

    @Test
    void norIsAHiddenWriteThatCannotRollBack() throws Exception {
        assumeTrue(target.speaksMySql());
        given("CREATE TABLE scratch (n INT) ENGINE = MyISAM");
        sandbox.execute(dynamic("scribbles", "INSERT INTO scratch VALUES (1)"));

        assertThatThrownBy(() -> source.runSpanning(connection -> {
                    execute(connection, ADD_ONE, "CALL scribbles()");
                    throw new IOException("no");
                }))
                .isExactlyInstanceOf(TenonException.class)
                .hasMessageContaining("a table that cannot roll back");
        assertThatThrownBy(() -> source.runSpanning(connection -> {
                    execute(connection, "CALL scribbles()");
                    throw new IOException("no");
                }))
                .isExactlyInstanceOf(TenonException.class);
    }

    private void assertRolledBackFromElsewhere(String query) {
        assertRolledBackFromElsewhere(connection -> query(connection, query));
    }

    private void assertRolledBackFromElsewhere(ConnectionAction<SQLException> work) {
        assertThatThrownBy(() -> source.runSpanning(connection -> {
                    work.run(connection);
                    Tenon other =
                            closeLater(Cluster.connect(cluster.coordinator().address()));
                    other.attach(tenon.current().orElseThrow()).fail(new IOException("elsewhere"));
                }))
                .isInstanceOf(RolledBackException.class);
    }

    private String dynamic(String procedure, String sql) {
        return StoredCode.procedure(target, procedure, "PREPARE s FROM '" + sql + "'", "EXECUTE s");
    }

    /** Runs the work once to roll it back, and once to commit it. Nobody may see it before that. */
    private void assertAtomic(List<Integer> committed, ConnectionAction<SQLException> work) throws Exception {
        List<Integer> before = balances();
        assertThatThrownBy(() -> source.runSpanning(connection -> {
                    work.run(connection);
                    assertThat(balances()).isEqualTo(before);
                    throw new IOException("no");
                }))
                .isInstanceOf(IOException.class);
        assertThat(balances()).isEqualTo(before);

        source.runSpanning(work);

        assertThat(balances()).isEqualTo(committed);
    }
}
