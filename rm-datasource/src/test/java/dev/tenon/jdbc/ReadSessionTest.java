package dev.tenon.jdbc;

import static dev.tenon.jdbc.AccountSuite.execute;
import static dev.tenon.jdbc.AccountSuite.query;
import static dev.tenon.jdbc.AccountSuite.update;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.zaxxer.hikari.HikariDataSource;
import dev.tenon.client.Action;
import dev.tenon.client.ReadConflictException;
import dev.tenon.client.RolledBackException;
import dev.tenon.client.TransactionOptions;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import dev.tenon.testkit.PoolKind;
import java.sql.BatchUpdateException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLTransactionRollbackException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** What is read over the life of a local transaction: its snapshot, its dropped writes, its batches and its results. */
@Tag("slow")
@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.Target#onePerEngine")
class ReadSessionTest extends ShopSuite {
    private static final String JOIN =
            "SELECT p.id, c.id, c.balance FROM purchase p LEFT JOIN customer c ON c.id = p.customer_id WHERE p.state = 'new' ORDER BY p.id";

    private interface Step {
        void take(Connection connection) throws SQLException;
    }

    @Test
    void aSnapshotFromBeforeAnUndoCountsThoughItBeganOutsideTheTransaction() throws Exception {
        try (Connection connection = source.getConnection()) {
            connection.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
            connection.setAutoCommit(false);
            during(CREDIT_ANN, () -> query(connection, "SELECT COUNT(*) FROM customer"));

            assertThat(commits(() -> assertThat(query(connection, ANNS_BALANCE)).containsExactly("600")))
                    .isFalse();
            connection.commit();
            during(CREDIT_ANN, () -> {});
            assertThat(commits(() -> assertThat(query(connection, ANNS_BALANCE)).containsExactly("100")))
                    .isTrue();
            connection.commit();
        }
    }

    @Test
    void soDoesOneThatThePoolLendsOn() throws Exception {
        try (PoolKind.Pool tomcat = PoolKind.TOMCAT.open(sandbox.database(), 2, null);
                TenonDataSource careless = wrap(tomcat.source()).build()) {
            // The other connection goes to phase two.
            tenon.run(() -> AccountSuite.autoCommit(careless, "DELETE FROM product WHERE sku = 'z'"));
            during(CREDIT_ANN, () -> {
                try (Connection connection = careless.getConnection()) {
                    connection.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
                    connection.setAutoCommit(false);
                    query(connection, ANNS_BALANCE);
                }
            });
            try (Connection connection = careless.getConnection()) {
                assertThat(commits(() ->
                                assertThat(query(connection, ANNS_BALANCE)).containsExactly("600")))
                        .isFalse();
                connection.rollback();
            }
        }
    }

    @Test
    void writesThatAreDroppedBeforeTheirLocksAreGrantedHaveBeenRead() throws Exception {
        String debit = "UPDATE customer SET balance = balance - 1 WHERE id = 1 AND balance > 99";
        List<Step> endings = List.of(Connection::rollback, connection -> {}, connection -> {
            execute(connection, "ROLLBACK TO SAVEPOINT s");
            connection.commit();
        });
        for (Step ending : endings) {
            assertDependsOnlyOn(CREDIT_ANN, CREDIT_BO, () -> tryOut(debit, ending));
        }
        during(
                "DELETE FROM product WHERE sku = 'a'",
                () -> assertThat(commits(() -> tryOut("INSERT INTO product VALUES ('a', 0)", Connection::rollback)))
                        .isFalse());
        during(
                "INSERT INTO region VALUES (4, 'east')",
                () -> assertThat(commits(
                                () -> tryOut("UPDATE customer SET region_id = 4 WHERE id = 1", Connection::rollback)))
                        .isFalse());
        during(
                "UPDATE customer SET region_id = NULL WHERE id = 2",
                () -> assertThat(commits(() -> tryOut("DELETE FROM region WHERE id = 2", Connection::rollback)))
                        .isFalse());
    }

    @Test
    void theEntriesOfABatchAreRead() throws Exception {
        String add = "INSERT INTO product VALUES (?, 1)";
        assertDependsOnlyOn("INSERT INTO product VALUES ('q', 1)", CREDIT_ANN, () -> batch(add, "q", "a"));
        String reprice = "UPDATE product SET price = 7 WHERE sku = ?";
        assertDependsOnlyOn(
                "DELETE FROM product WHERE sku = 'a'",
                "DELETE FROM product WHERE sku = 'z'",
                () -> batch(reprice, "b", "a"));
    }

    @Test
    void aConstraintThatIsCheckedLaterReadsThen() throws Exception {
        assumeTrue(target == Target.POSTGRESQL);
        sandbox.execute("ALTER TABLE product ADD UNIQUE (price) DEFERRABLE INITIALLY DEFERRED");
        Actor writer = writing("INSERT INTO product VALUES ('q', 50)");

        // Once the writer is undone, the insert can have its locks.
        assertThat(commits(() -> tryOut("INSERT INTO product VALUES ('r', 50)", connection -> {
                    Savepoint written = connection.setSavepoint();
                    assertThatThrownBy(() -> execute(connection, "SET CONSTRAINTS ALL IMMEDIATE"))
                            .hasMessageContaining("duplicate");
                    connection.rollback(written);
                    assertThatCode(writer::rollBack).doesNotThrowAnyException();
                    connection.commit();
                })))
                .isFalse();
        writer.close();
    }

    @Test
    void aJoinIsReadAsFarAsTheApplicationLooks() throws Exception {
        assertDependsOnlyOn(CREDIT_ANN, CREDIT_BO, () -> scroll(ResultSet::next));
        during(
                CREDIT_BO,
                () -> assertThat(commits(() -> scroll(rows -> rows.absolute(2))))
                        .isFalse());
    }

    @Test
    void aConflictThatALocalCommitMeetsIsASerializationFailure() throws Exception {
        Action<Exception> work = () -> {
            during(CREDIT_ANN, () -> outcome(ANNS_BALANCE));
            assertThatThrownBy(() -> tryOut("UPDATE customer SET balance = 590 WHERE id = 1", Connection::commit))
                    .isInstanceOfSatisfying(
                            SQLTransactionRollbackException.class,
                            e -> assertThat(e.getSQLState()).isEqualTo("40001"))
                    .hasCauseInstanceOf(RolledBackException.class)
                    .hasRootCauseInstanceOf(ReadConflictException.class);
        };

        assertThatThrownBy(() -> tenon.run(work)).isInstanceOf(RolledBackException.class);
        assertThatThrownBy(() -> tenon.withGlobalLock(work)).isInstanceOf(RolledBackException.class);
        assertThat(sandbox.rows(ANNS_BALANCE)).containsExactly("100");
    }

    @Test
    void aWriteThatHasWaitedForAnUndoHasNotReadIt() throws Exception {
        try (TenonDataSource patient = wrap(pool).lockWait(Cluster.PATIENCE).build()) {
            // The second round makes the row hot, so that the third waits before it sends anything.
            for (String filter : List.of("name = 'ann' AND balance > 0", "id = 1", "id = 1 AND balance > 0")) {
                Actor holder = writing(CREDIT_ANN);
                long waits = cluster.census().getLockWaits();
                try (holder;
                        Actor waiter = new Actor(cluster, tenon, TransactionOptions.defaults())) {
                    Future<List<String>> read = waiter.start(() -> {
                        try (Connection connection = patient.getConnection()) {
                            connection.setAutoCommit(!filter.startsWith("id = 1 AND"));
                            update(connection, "UPDATE customer SET balance = balance - 1 WHERE " + filter);
                            List<String> balance = query(connection, ANNS_BALANCE);
                            connection.setAutoCommit(true);
                            return balance;
                        }
                    });
                    Cluster.eventually().until(() -> cluster.census().getLockWaits() > waits);
                    holder.rollBack();
                    assertThat(Actor.result(read)).isEqualTo(sandbox.rows(ANNS_BALANCE));
                    waiter.commit();
                }
            }
        }
        assertThat(sandbox.rows(ANNS_BALANCE)).containsExactly("97");
    }

    @Test
    void readUncommittedIsRefusedHoweverItIsSet() throws Exception {
        assumeTrue(target != Target.POSTGRESQL);
        String session = target == Target.H2 ? "SET SESSION CHARACTERISTICS AS TRANSACTION" : "SET SESSION TRANSACTION";
        List<Step> ways = List.of(
                connection -> connection.setTransactionIsolation(Connection.TRANSACTION_READ_UNCOMMITTED),
                connection -> execute(connection, session + " ISOLATION LEVEL READ UNCOMMITTED"),
                connection -> execute(connection, "SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED"));
        for (Step way : ways) {
            try (Connection connection = source.getConnection()) {
                way.take(connection);
                assertRefusedUntilRaised(connection);
            }
        }
        try (HikariDataSource dirtyPool = sandbox.database().pool(2)) {
            dirtyPool.setTransactionIsolation("TRANSACTION_READ_UNCOMMITTED");
            try (TenonDataSource dirty = wrap(dirtyPool).build();
                    Connection connection = dirty.getConnection()) {
                assertRefusedUntilRaised(connection);
            }
        }
    }

    @Test
    void aLookInTheCatalogueChangesNoError() throws Exception {
        for (String sql : List.of(
                "SELECT * FROM nowhere", "SELECT * FROM no_schema.customer", "SELECT * FROM customer WHERE (")) {
            SQLException bare = catchThrowableOfType(SQLException.class, () -> sandbox.rows(sql));
            tenon.run(() -> assertThatThrownBy(() -> tryOut(sql, Connection::rollback))
                    .isInstanceOfSatisfying(
                            SQLException.class,
                            e -> assertThat(e.getSQLState())
                                    .isIn(bare.getSQLState(), sql.endsWith("(") ? "0A000" : "")));
        }
    }

    @Test
    void norWhatTheLastStatementFound() throws Exception {
        assumeTrue(target.speaksMySql());
        tenon.run(() -> {
            try (Connection connection = source.getConnection()) {
                query(connection, JOIN.replace("SELECT", "SELECT SQL_CALC_FOUND_ROWS") + " LIMIT 1");
                assertThat(query(connection, "SELECT FOUND_ROWS()")).containsExactly("3");
            }
        });
    }

    private void assertRefusedUntilRaised(Connection connection) throws SQLException {
        assertThatThrownBy(() -> tenon.run(() -> query(connection, ANNS_BALANCE)))
                .hasMessageContainingAll(Cluster.REFUSAL, "READ UNCOMMITTED", "READ COMMITTED", "withDirtyReads");
        tenon.run(TransactionOptions.defaults().withDirtyReads(), () -> query(connection, ANNS_BALANCE));
        connection.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
        tenon.run(() -> query(connection, ANNS_BALANCE));
    }

    private void tryOut(String sql, Step ending) throws SQLException {
        try (Connection connection = source.getConnection()) {
            connection.setAutoCommit(false);
            execute(connection, "SAVEPOINT s", sql);
            ending.take(connection);
        }
    }

    private void batch(String sql, String... values) throws SQLException {
        try (Connection connection = source.getConnection();
                PreparedStatement statement = connection.prepareStatement(sql)) {
            for (String value : values) {
                statement.setString(1, value);
                statement.addBatch();
            }
            statement.executeBatch();
        } catch (BatchUpdateException e) {
            assertThat(e.getSQLState()).startsWith("23");
        }
    }

    @Test
    void aReadFollowsTheSearchPathWhenATransactionTakesItBack() throws Exception {
        assumeTrue(target == Target.POSTGRESQL);
        sandbox.execute("CREATE SCHEMA reverted", "CREATE TABLE reverted.customer (LIKE customer INCLUDING ALL)");
        Map<String, Step> endings = Map.of(
                "SET LOCAL", Connection::commit,
                "SET", Connection::rollback,
                "SET SESSION", connection -> execute(connection, "ROLLBACK TO SAVEPOINT before"));
        for (Map.Entry<String, Step> ending : endings.entrySet()) {
            assertDependsOnlyOn(CREDIT_ANN, CREDIT_BO, () -> {
                try (Connection connection = source.getConnection()) {
                    connection.setAutoCommit(false);
                    execute(connection, "SAVEPOINT before");
                    execute(connection, ending.getKey() + " search_path = reverted");
                    assertThat(query(connection, ANNS_BALANCE)).isEmpty();
                    ending.getValue().take(connection);
                    assertThat(query(connection, ANNS_BALANCE)).hasSize(1);
                    connection.commit();
                }
            });
        }
    }

    @Test
    void aReadFollowsASwitchOfTheSchemaInItsOwnStringOrInAnEarlierQuery() throws Exception {
        assumeTrue(target == Target.POSTGRESQL);
        sandbox.execute("CREATE SCHEMA switched", "CREATE TABLE switched.customer (LIKE customer INCLUDING ALL)");
        String insert = "INSERT INTO switched.customer (id, balance) VALUES (1, 600)";
        try (Connection connection = source.getConnection()) {
            query(connection, "SELECT set_config('search_path', 'switched', false)");
            assertDependsOnlyOn(insert, CREDIT_ANN, () -> query(connection, ANNS_BALANCE));
            execute(connection, "RESET search_path");

            String script = "SET search_path = switched; " + ANNS_BALANCE + "; RESET search_path";
            during(
                    insert,
                    () -> assertThat(commits(() -> execute(connection, script))).isFalse());
        }
    }

    @Test
    void anOptionalFilterThatIsLeftOutReadsEveryRow() throws Exception {
        String sql = "SELECT balance FROM customer WHERE ? IS NULL OR name = ?";
        during(
                CREDIT_BO,
                () -> assertThat(commits(() -> {
                            try (Connection connection = source.getConnection();
                                    PreparedStatement statement = connection.prepareStatement(sql)) {
                                statement.setString(1, null);
                                statement.setString(2, null);
                                statement.execute();
                            }
                        }))
                        .isFalse());
    }

    @Test
    void aRefreshedRowIsReadAgain() throws Exception {
        try (Connection connection = source.getConnection();
                Statement statement =
                        connection.createStatement(ResultSet.TYPE_SCROLL_INSENSITIVE, ResultSet.CONCUR_UPDATABLE);
                ResultSet rows = statement.executeQuery("SELECT id, balance FROM customer WHERE id = 1")) {
            rows.next();
            during(CREDIT_ANN, () -> assertThat(commits(rows::refreshRow)).isFalse());
            assertThat(rows.getInt(2)).isEqualTo(600);
        }
    }

    private void scroll(SqlRunner.Reader<Boolean> move) throws SQLException {
        try (Connection connection = source.getConnection();
                Statement statement =
                        connection.createStatement(ResultSet.TYPE_SCROLL_INSENSITIVE, ResultSet.CONCUR_READ_ONLY);
                ResultSet rows = statement.executeQuery(JOIN)) {
            assertThat(move.read(rows)).isTrue();
            assertThat(rows.getStatement()).isSameAs(statement);
        }
    }
}
