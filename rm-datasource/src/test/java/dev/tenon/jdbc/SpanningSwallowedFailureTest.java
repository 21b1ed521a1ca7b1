package dev.tenon.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.tenon.client.RolledBackException;
import dev.tenon.client.Status.Decision;
import dev.tenon.client.TenonException;
import dev.tenon.client.Xid;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** The work catches an error and goes on. The global transaction commits only if all that it has written does. */
@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.Target#onePerEngine")
class SpanningSwallowedFailureTest extends AccountSuite {
    private static final String DUPLICATE = "INSERT INTO account VALUES (3, 'di', 0)";
    private static final String ZERO_TWO = "UPDATE account SET balance = 0 WHERE id = 2";

    @Test
    void anErrorThatAbortsTheLocalTransactionRollsAllBack() throws Exception {
        assumeTrue(target == Target.POSTGRESQL);

        for (String failing : List.of(DUPLICATE, "SELECT 1 / 0", "SELECT * FROM missing FOR UPDATE")) {
            assertRollsBack(connection -> {
                update(connection, ADD_ONE);
                assertThatThrownBy(() -> execute(connection, failing)).isInstanceOf(SQLException.class);
            });
        }
    }

    @Test
    void oneThatLosesNoWriteDoesNot() throws Exception {
        source.runSpanning(connection ->
                assertThatThrownBy(() -> update(connection, DUPLICATE)).isInstanceOf(SQLException.class));
        source.runSpanning(connection -> assertThatThrownBy(() -> batch(connection, DUPLICATE, DUPLICATE))
                .isInstanceOf(SQLException.class));
        source.runSpanning(connection -> {
            update(connection, ADD_ONE);
            Savepoint before = connection.setSavepoint();
            assertThatThrownBy(() -> batch(connection, ZERO_TWO, DUPLICATE)).isInstanceOf(SQLException.class);
            connection.rollback(before);
            try (Statement statement = connection.createStatement()) {
                statement.setFetchSize(1);
                statement.executeQuery("SELECT * FROM account").close();
            }
            Savepoint after = connection.setSavepoint();
            update(connection, ZERO_TWO);
            connection.rollback(after);
        });

        assertThat(balances()).containsExactly(11, 10, 10);
    }

    @Test
    void aDeadlockRollsAllBack() throws Exception {
        assumeTrue(target.speaksMySql());
        given("@many");

        assertDeadlockRollsBack(connection -> update(connection, ZERO_TWO));
        assertDeadlockRollsBack(connection -> query(connection, "SELECT * FROM account WHERE id = 2 FOR UPDATE"));
    }

    @Test
    void soDoesOneBehindAnotherErrorInABatch() throws Exception {
        assumeTrue(target.speaksMySql());
        given("@many");

        assertDeadlockRollsBack(connection -> batch(connection, DUPLICATE, ZERO_TWO, DUPLICATE));
        assertDeadlockRollsBack(connection -> {
            try (PreparedStatement batch = connection.prepareStatement("UPDATE account SET balance = ? WHERE id = ?")) {
                for (int id : List.of(3, 2)) {
                    batch.setObject(1, id == 3 ? null : 0);
                    batch.setInt(2, id);
                    batch.addBatch();
                }
                batch.executeBatch();
            }
        });
    }

    @Test
    void soDoesOneInAStreamedResult() throws Exception {
        assumeTrue(target.speaksMySql());
        given("@many");

        assertRollsBack(connection -> {
            connection.setTransactionIsolation(Connection.TRANSACTION_SERIALIZABLE);
            loseDeadlock(connection, same -> {
                try (Statement statement = same.createStatement()) {
                    statement.setFetchSize(target.driver.equals("connectorj") ? Integer.MIN_VALUE : 1);
                    // The first row fills the server's buffer, so the query returns before it meets the second.
                    try (ResultSet rows = statement.executeQuery("SELECT REPEAT(holder, 50000) FROM account")) {
                        Sandbox.rows(rows);
                    }
                }
            });
        });
    }

    @Test
    void soDoesOneThatAProcedureHandles() throws Exception {
        assumeTrue(target.speaksMySql());
        given("@many");
        sandbox.execute(
                StoredCode.procedure(
                        target, "lenient", "DECLARE CONTINUE HANDLER FOR SQLEXCEPTION BEGIN END", ZERO_TWO),
                StoredCode.procedure(target, "idle", "DO 1"));

        for (String first : List.of("SELECT 1", "CALL idle()")) {
            assertThatThrownBy(() -> source.runSpanning(connection -> {
                        execute(connection, first);
                        loseDeadlock(connection, same -> execute(same, "CALL lenient()"));
                    }))
                    .isInstanceOf(TenonException.class);
        }
        assertThat(balances()).containsExactly(10, 10, 10);
    }

    @Test
    void aWriteThatOnlyTheDriverFindsFaultWithWaitsForTheDecision() throws Exception {
        assumeTrue(target == Target.POSTGRESQL || target == Target.MARIADB);

        assertRollsBack(connection -> {
            assertThatThrownBy(() -> update(connection, "DELETE FROM account WHERE id = 1 RETURNING id"))
                    .isInstanceOf(SQLException.class);
            failElsewhere();
        });
    }

    private void assertDeadlockRollsBack(ConnectionAction<SQLException> onSecondAccount) throws Exception {
        assertRollsBack(connection -> loseDeadlock(connection, onSecondAccount));
    }

    private void assertRollsBack(ConnectionAction<Exception> work) throws Exception {
        AtomicReference<Xid> xid = new AtomicReference<>();

        assertThatThrownBy(() -> source.runSpanning(connection -> {
                    xid.set(tenon.current().orElseThrow());
                    work.run(connection);
                }))
                .isInstanceOf(RolledBackException.class);

        cluster.awaitDone(xid.get(), Decision.ROLLED_BACK);
        assertThat(balances()).containsExactly(10, 10, 10);
    }

    /** Writes the first account, and swallows whatever the work then throws. */
    private void loseDeadlock(Connection victim, ConnectionAction<SQLException> onSecondAccount) throws Exception {
        try (Connection outsider = sandbox.database().connect()) {
            outsider.setAutoCommit(false);
            update(victim, ADD_ONE);
            // InnoDB's victim is the transaction that has written less.
            update(outsider, "UPDATE many SET v = 0", ZERO_TWO);
            CompletableFuture<Throwable> outsideWrite = CompletableFuture.supplyAsync(() -> catchThrowable(() -> {
                update(outsider, ADD_ONE);
                outsider.rollback();
            }));

            Throwable unused = catchThrowable(() -> onSecondAccount.run(victim));

            assertThat(Actor.result(outsideWrite)).isNull();
        }
    }

    private void failElsewhere() {
        Xid xid = tenon.current().orElseThrow();
        CompletableFuture.runAsync(() -> tenon.attach(xid).fail(new SQLException("elsewhere")))
                .join();
    }

    private static void batch(Connection connection, String... entries) throws SQLException {
        try (Statement batch = connection.createStatement()) {
            for (String entry : entries) {
                batch.addBatch(entry);
            }
            batch.executeBatch();
        }
    }
}
