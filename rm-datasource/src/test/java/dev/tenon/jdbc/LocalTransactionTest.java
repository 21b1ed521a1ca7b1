package dev.tenon.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.tenon.client.GlobalTransaction;
import java.sql.BatchUpdateException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** Every way in which a local transaction begins, partly rolls back or ends keeps its undo record true. */
@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.Target#selected")
class LocalTransactionTest extends AccountSuite {
    private static final String DELETE_TWO = "DELETE FROM account WHERE id = 2";
    private static final String ZERO_THREE = "UPDATE account SET balance = 0 WHERE id = 3";

    private Connection connection;

    @BeforeEach
    void connect() throws SQLException {
        connection = closeLater(source.getConnection());
    }

    @Test
    void theSnapshotStartsAtTheFirstPlainReadAlthoughTablesWereDescribedBefore() throws Exception {
        assumeTrue(target.speaksMySql(), "elsewhere any statement starts it");
        given("@bonus");
        assertCommitted(() -> {
            try (Connection connection = source.getConnection()) {
                connection.setAutoCommit(false);
                query(connection, "SELECT balance FROM account WHERE id = 1 FOR UPDATE");
                update(connection, "DELETE FROM bonus WHERE id = ABS(10)");
                sandbox.execute("UPDATE account SET balance = 30 WHERE id = 2");

                assertThat(query(connection, "SELECT balance FROM account WHERE id = 2"))
                        .containsExactly("30");
                connection.commit();
            }
        });
    }

    @Test
    void workRolledBackToASavepointIsNeitherUndoneNorLocked() throws Exception {
        try (GlobalTransaction transaction = tenon.begin()) {
            connection.setAutoCommit(false);
            update(connection, ADD_ONE);
            Savepoint outer = connection.setSavepoint();
            update(connection, DELETE_TWO);
            connection.setSavepoint("inner_one");
            update(connection, ADD_ONE);
            connection.rollback(outer);
            update(connection, ADD_ONE);
            connection.rollback(outer);
            Savepoint released = connection.setSavepoint();
            update(connection, ZERO_THREE);
            connection.releaseSavepoint(released);
            connection.commit();
            assertThat(balances()).containsExactly(11, 10, 0);

            holding("UPDATE account SET balance = 7 WHERE id = 2").commit();
            cluster.rollBack(transaction);
        }
        assertThat(balances()).containsExactly(10, 7, 10);
    }

    @Test
    void savepointsWrittenAsSqlCountToo() throws Exception {
        assertUndone(() -> {
            connection.setAutoCommit(false);
            execute("SAVEPOINT a", ADD_ONE, "savepoint A", DELETE_TWO, "ROLLBACK TO SAVEPOINT a", ZERO_THREE);
            connection.commit();
            assertThat(balances()).containsExactly(11, 10, 0);
        });
    }

    @Test
    void aSavepointSetBeforeTheGlobalTransactionBeganCounts() throws Exception {
        connection.setAutoCommit(false);
        Savepoint early = connection.setSavepoint();
        assertUndone(() -> {
            update(connection, ADD_ONE);
            connection.rollback(early);
            update(connection, ZERO_THREE);
            connection.commit();
            assertThat(balances()).containsExactly(10, 10, 0);
        });
    }

    @Test
    void aFailedStatementLeavesNoImage() throws Exception {
        assertUndone(() -> {
            connection.setAutoCommit(false);
            update(connection, ADD_ONE);
            Savepoint before = connection.setSavepoint();
            assertThatThrownBy(() -> update(connection, "INSERT INTO account VALUES (4, 'di', 1), (2, 'again', 1)"))
                    .isInstanceOf(SQLException.class);
            if (target == Target.POSTGRESQL) {
                connection.rollback(before);
            }
            update(connection, ZERO_THREE);
            connection.commit();
            assertThat(balances()).containsExactly(11, 10, 0);
        });
    }

    @Test
    void aBatchThatFailsHalfWayIsUndoneAsFarAsItTookEffect() throws Exception {
        for (boolean autoCommit : new boolean[] {true, false}) {
            assertUndone(() -> {
                connection.setAutoCommit(autoCommit);
                try (PreparedStatement update =
                        connection.prepareStatement("UPDATE account SET balance = NULLIF(?, 0) WHERE id = ?")) {
                    for (int id = 1; id <= 3; id++) {
                        update.setInt(1, id % 2);
                        update.setInt(2, id);
                        update.addBatch();
                    }
                    assertThatThrownBy(update::executeBatch).isInstanceOf(BatchUpdateException.class);
                }
                var unused = catchThrowable(() -> connection.setAutoCommit(true));
            });
        }
    }

    @Test
    void writesLostToADatabaseDeadlockAreNotUndone() throws Exception {
        assumeTrue(target.speaksMySql(), "only InnoDB rolls the whole transaction back and lets it go on");
        given("@many");
        try (GlobalTransaction transaction = tenon.begin();
                Connection outsider = sandbox.database().connect()) {
            connection.setAutoCommit(false);
            outsider.setAutoCommit(false);
            update(connection, ADD_ONE);
            // InnoDB's victim is the transaction that has written less.
            update(outsider, "UPDATE many SET v = 0", "UPDATE account SET balance = 5 WHERE id = 2");
            CompletableFuture<Throwable> outsideWrite = CompletableFuture.supplyAsync(
                    () -> catchThrowable(() -> update(outsider, "UPDATE account SET balance = 5 WHERE id = 1")));

            assertThatThrownBy(() -> update(connection, DELETE_TWO)).hasMessageContaining("Deadlock");

            assertThat(Actor.result(outsideWrite)).isNull();
            outsider.commit();
            var unused = catchThrowable(() -> {
                update(connection, ZERO_THREE);
                connection.commit();
            });
            cluster.rollBack(transaction);
        }
        assertThat(balances()).containsExactly(5, 5, 10);
    }

    @Test
    void writesBeforeADeadlockInAQueryDoNotCommitUnrecorded() throws Exception {
        assumeTrue(target == Target.H2, "only H2 leaves that transaction open");
        try (Connection outsider = sandbox.database().connect()) {
            outsider.setAutoCommit(false);
            update(outsider, "UPDATE account SET balance = 5 WHERE id = 2");
            assertUndone(() -> {
                connection.setAutoCommit(false);
                update(connection, ADD_ONE);
                CompletableFuture<Throwable> outsideWrite =
                        CompletableFuture.supplyAsync(() -> catchThrowable(() -> update(outsider, ADD_ONE)));
                Cluster.eventually()
                        .until(() -> !sandbox.rows("SELECT 1 FROM information_schema.sessions WHERE blocker_id > 0")
                                .isEmpty());

                assertThatThrownBy(() -> update(connection, DELETE_TWO)).hasMessageContaining("Deadlock");

                connection.commit();
                assertThat(Actor.result(outsideWrite)).isNull();
                outsider.rollback();
            });
        }
    }

    @Test
    void insertsBehindADeadlockInATextualTransactionDoNotCommit() throws Exception {
        assumeTrue(target.speaksMySql(), "only InnoDB goes back to auto-commit");
        given("@many", "@item");
        assertUndone(() -> {
            try (Connection outsider = sandbox.database().connect();
                    PreparedStatement insert = connection.prepareStatement("INSERT INTO item (sku) VALUES (?)")) {
                outsider.setAutoCommit(false);
                update(outsider, "UPDATE many SET v = 0", "INSERT INTO item (sku) VALUES ('y')");
                execute("BEGIN", ADD_ONE);
                CompletableFuture<Throwable> outsideWrite =
                        CompletableFuture.supplyAsync(() -> catchThrowable(() -> update(outsider, ADD_ONE)));
                for (String sku : List.of("x", "y", "z")) {
                    insert.setString(1, sku);
                    insert.addBatch();
                }

                assertThatThrownBy(insert::executeBatch).hasMessageContaining("Deadlock");

                assertThat(Actor.result(outsideWrite)).isNull();
                outsider.rollback();
            }
        });
    }

    @Test
    void aBatchThatTimesOutReportsWhatItLeft() throws Exception {
        assumeTrue(target.speaksMySql(), "a timeout spoils PostgreSQL's transaction, and ends no lock wait in H2");
        assertCommitted(() -> {
            try (Connection outsider = sandbox.database().connect();
                    Statement batch = connection.createStatement()) {
                outsider.setAutoCommit(false);
                update(outsider, DELETE_TWO);
                connection.setAutoCommit(false);
                update(connection, ZERO_THREE);
                batch.addBatch(ADD_ONE);
                batch.addBatch(DELETE_TWO);
                batch.setQueryTimeout(1);

                assertThatThrownBy(batch::executeBatch)
                        .isInstanceOfSatisfying(
                                BatchUpdateException.class,
                                failure ->
                                        assertThat(failure.getUpdateCounts()).containsOnly(Statement.EXECUTE_FAILED));
                connection.commit();
                outsider.rollback();
            }
        });
        assertThat(balances()).containsExactly(10, 10, 0);
    }

    @Test
    void afterARollbackOnAnotherThreadAWriteIsRefusedRatherThanMadeOutside() throws Exception {
        try (GlobalTransaction transaction = tenon.begin()) {
            CompletableFuture.runAsync(transaction::rollback).join();

            assertThatThrownBy(() -> execute(ADD_ONE)).isInstanceOf(SQLException.class);
        }
        execute(ZERO_THREE);

        assertThat(balances()).containsExactly(10, 10, 0);
    }

    @Test
    void aLocalRollbackLeavesNothingAndTheGlobalTransactionCanStillCommit() throws Exception {
        assertCommitted(() -> {
            connection.setAutoCommit(false);
            update(connection, ADD_ONE);
            connection.rollback();
            execute(DELETE_TWO, "ROLLBACK", ZERO_THREE);
            connection.commit();
        });
        assertThat(balances()).containsExactly(10, 10, 0);
    }

    @Test
    void switchingAutoCommitOnCommitsABranch() throws Exception {
        assertUndone(() -> {
            connection.setAutoCommit(false);
            update(connection, ADD_ONE);
            connection.setAutoCommit(false);
            assertThat(balances()).containsExactly(10, 10, 10);
            connection.setAutoCommit(true);
            assertThat(balances()).containsExactly(11, 10, 10);
            update(connection, ADD_ONE);
            assertThat(connection.getAutoCommit()).isTrue();
            assertThat(balances()).containsExactly(12, 10, 10);
        });
    }

    @Test
    void aTextualCommitCommitsABranch() throws Exception {
        assertUndone(() -> {
            connection.setAutoCommit(false);
            execute(ADD_ONE, "/* done */ commit;", ZERO_THREE);
            try (PreparedStatement commit = connection.prepareStatement("COMMIT WORK")) {
                commit.execute();
            }
            assertThat(balances()).containsExactly(11, 10, 0);
        });
    }

    @Test
    void aTextualTransactionInAutoCommitIsOneBranch() throws Exception {
        assertUndone(() -> {
            execute("BEGIN", DELETE_TWO, "ROLLBACK", "BEGIN", ADD_ONE, ZERO_THREE);
            assertThat(balances()).containsExactly(10, 10, 10);
            execute("COMMIT", ADD_ONE);
            assertThat(balances()).containsExactly(12, 10, 0);
        });
    }

    @Test
    void aTextualTransactionBegunBeforeTheGlobalOneIsNotCommittedByAWrite() throws Exception {
        execute("BEGIN");
        assertUndone(() -> {
            execute(ADD_ONE, "ROLLBACK");
            assertThat(balances()).containsExactly(10, 10, 10);
        });
    }

    @Test
    void nothingThatCommitsOnTheSideLetsAWriteEscape() throws Exception {
        String[] commits = {
            "BEGIN",
            "START TRANSACTION",
            "SET autocommit = 1",
            "SET AUTOCOMMIT TRUE",
            "SET @x = 1, autocommit = ON",
            "COMMIT AND CHAIN",
            "END",
            "SELECT 1; COMMIT",
            "LOCK TABLES account WRITE",
            "ANALYZE TABLE account",
            "SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL SERIALIZABLE",
            "SET MODE REGULAR",
            "SET TRANSACTION ISOLATION LEVEL READ COMMITTED",
            "/*!40000 COMMIT */",
            "CHECKPOINT",
        };
        for (String statement : commits) {
            assertUndone(() -> {
                try (Connection own = source.getConnection()) {
                    own.setAutoCommit(false);
                    update(own, ADD_ONE);
                    try (Statement side = own.createStatement()) {
                        var unused = catchThrowable(() -> side.execute(statement));
                    }
                    var unused = catchThrowable(own::rollback);
                }
                pool.getHikariPoolMXBean().softEvictConnections();
            });
        }
    }

    @Test
    void changingTheIsolationLevelLetsNoWriteEscape() throws Exception {
        assertUndone(() -> {
            connection.setAutoCommit(false);
            update(connection, ADD_ONE);
            var unused = catchThrowable(() -> connection.setTransactionIsolation(Connection.TRANSACTION_SERIALIZABLE));
            connection.rollback();
        });
    }

    @Test
    void closingWithoutACommitRollsBackLocally() throws Exception {
        assertCommitted(() -> {
            connection.setAutoCommit(false);
            update(connection, ADD_ONE);
            connection.close();
            autoCommit(ZERO_THREE);
        });
        assertThat(balances()).containsExactly(10, 10, 0);
    }

    @Test
    void aConnectionAndItsStatementServeOneGlobalTransactionAfterAnotherAndNone() throws Exception {
        try (PreparedStatement add =
                connection.prepareStatement("UPDATE account SET balance = balance + ? WHERE id = ?")) {
            add.setInt(1, 5);
            add.setInt(2, 1);
            assertUndone(add::executeUpdate);
            add.executeUpdate();
            add.setInt(2, 2);
            assertCommitted(add::executeUpdate);
            add.addBatch();
            assertUndone(add::executeBatch);
            assertUndone(() -> {
                add.setInt(2, 3);
                add.executeUpdate();
            });
            add.executeUpdate();
        }
        assertThat(balances()).containsExactly(15, 15, 15);
    }

    @Test
    void oneLocalTransactionCannotServeTwoGlobalOnes() throws Exception {
        connection.setAutoCommit(false);
        Actor first = begin();
        Actor second = begin();
        first.call(() -> update(connection, ADD_ONE));

        assertThatThrownBy(() -> second.call(() -> update(connection, ZERO_THREE)))
                .isInstanceOf(SQLException.class);
        assertThatThrownBy(() -> update(connection, DELETE_TWO)).isInstanceOf(SQLException.class);

        connection.commit();
        second.commit();
        first.rollBack();
        assertThat(balances()).containsExactly(10, 10, 10);
    }

    @Test
    void aGlobalCommitNeverLeavesAnOpenLocalTransactionToCommitOnItsOwn() throws Exception {
        connection.setAutoCommit(false);
        Actor actor = holding(ZERO_THREE);
        actor.call(() -> update(connection, ADD_ONE));

        boolean committed = catchThrowable(actor::commit) == null;
        boolean committedLocally = catchThrowable(connection::commit) == null;

        Cluster.eventually().until(() -> sandbox.snapshot().undoRows() == 0);
        assertThat(committedLocally).isEqualTo(committed);
        assertThat(balances()).containsExactly(committed ? 11 : 10, 10, committed ? 0 : 10);
    }

    @Test
    void outsideAGlobalTransactionEverythingPassesAndNothingIsRecorded() throws Exception {
        execute("CREATE TABLE heap (a INT)", "INSERT INTO heap VALUES (1)", "TRUNCATE TABLE heap", ADD_ONE);

        assertThat(balances()).containsExactly(11, 10, 10);
        assertThat(sandbox.snapshot().undoRows()).isZero();
    }

    private void execute(String... statements) throws SQLException {
        execute(connection, statements);
    }
}
