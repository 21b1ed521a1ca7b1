package dev.tenon.jdbc;

import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import dev.tenon.client.Action;
import dev.tenon.client.ReadConflictException;
import dev.tenon.client.RolledBackException;
import dev.tenon.client.Tenon;
import dev.tenon.client.TransactionOptions;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.SQLTransactionRollbackException;
import java.time.Duration;
import java.util.List;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** Gives each test a small shop, behind a client whose commits do not wait for undecided writers. */
abstract class ShopSuite extends DatabaseSuite {
    private static final List<String> TABLES = List.of(
            "CREATE TABLE region (id INT PRIMARY KEY, name VARCHAR(9))",
            "CREATE TABLE customer (id INT PRIMARY KEY, name VARCHAR(9) UNIQUE, region_id INT,"
                    + " balance INT NOT NULL CHECK (balance >= 0), note VARCHAR(9), FOREIGN KEY (region_id) REFERENCES region (id))",
            "CREATE TABLE purchase (id INT PRIMARY KEY, customer_id INT, state VARCHAR(9), amount INT,"
                    + " FOREIGN KEY (customer_id) REFERENCES customer (id))",
            "CREATE TABLE item (id INT PRIMARY KEY, purchase_id INT NOT NULL, sku VARCHAR(9),"
                    + " FOREIGN KEY (purchase_id) REFERENCES purchase (id) ON DELETE CASCADE)",
            "CREATE TABLE product (sku VARCHAR(9) PRIMARY KEY, price INT)",
            "CREATE VIEW wealth AS SELECT SUM(balance) AS total FROM customer");

    private static final String[] ROWS = {
        "DELETE FROM purchase",
        "DELETE FROM customer",
        "DELETE FROM region",
        "DELETE FROM product",
        "INSERT INTO region VALUES (1, 'north'), (2, 'south'), (3, 'west')",
        "INSERT INTO customer VALUES (1, 'ann', 1, 100, NULL), (2, 'bo', 2, 100, NULL), (3, 'cy', NULL, 100, NULL)",
        "INSERT INTO purchase VALUES (10, 1, 'new', 5), (11, 1, 'paid', 7), (20, 2, 'new', 9), (30, NULL, 'new', 1)",
        "INSERT INTO item VALUES (100, 10, 'a'), (101, 10, 'b'), (200, 20, 'c'), (201, 20, 'q')",
        "INSERT INTO product VALUES ('a', 1), ('b', 2), ('c', 3), ('z', 4)"
    };

    static final String CREDIT_ANN = "UPDATE customer SET balance = 600 WHERE id = 1";
    static final String CREDIT_BO = "UPDATE customer SET balance = 600 WHERE id = 2";
    static final String ANNS_BALANCE = "SELECT balance FROM customer WHERE id = 1";

    Tenon tenon;
    String name;
    HikariDataSource pool;
    TenonDataSource source;

    @BeforeEach
    void openShop() throws SQLException {
        sandbox.reset(List.of(), TABLES);
        restock();
        tenon = Tenon.builder()
                .address(cluster.coordinator().address())
                .rollbackWait(Cluster.PATIENCE)
                .readWait(Duration.ofMillis(1))
                .holdTime(Duration.ZERO)
                .build();
        pool = sandbox.database().pool(4);
        name = Cluster.freshName();
        source = wrap(pool).lockWait(Duration.ofMillis(1)).build();
    }

    /** Another instance of the same service. */
    TenonDataSource.Builder wrap(DataSource other) {
        return TenonDataSource.builder(tenon, name, other)
                .acceptTriggers("region")
                .acceptFunctions("spend");
    }

    @AfterEach
    void closeShop() {
        source.close();
        pool.close();
        tenon.close();
    }

    void restock() throws SQLException {
        sandbox.execute("BEGIN");
        sandbox.execute(ROWS);
        sandbox.execute("COMMIT");
    }

    /** Does the work while another transaction's write is undecided, and then rolls that back. */
    void during(String write, Action<Exception> work) throws Exception {
        try (Actor writer = writing(write)) {
            try {
                work.run();
            } finally {
                writer.rollBack();
            }
        }
    }

    Actor writing(String... writes) throws Exception {
        Actor writer = new Actor(cluster, tenon, TransactionOptions.defaults());
        writer.call(() -> AccountSuite.autoCommit(source, writes));
        return writer;
    }

    /** Runs the work in a global transaction. Returns false if what it read, or a lock, kept it from committing. */
    boolean commits(Action<Exception> work) throws Exception {
        try {
            tenon.run(work);
            return true;
        } catch (RolledBackException e) {
            assertThat(e).hasRootCauseInstanceOf(ReadConflictException.class);
            return false;
        } catch (SQLTransactionRollbackException lockIsHeld) {
            return false;
        }
    }

    /** Requires that the one write keeps the work from committing, and that the other does not. */
    void assertDependsOnlyOn(String met, String passed, Action<Exception> work) throws Exception {
        during(met, () -> assertThat(commits(work)).as("commits during %s", met).isFalse());
        during(
                passed,
                () -> assertThat(commits(work)).as("commits during %s", passed).isTrue());
    }

    /** What the application sees of a statement in auto-commit: its rows in any order, its count, or its error. */
    List<String> outcome(String sql, List<Object> parameters) throws SQLException {
        try (Connection connection = source.getConnection();
                PreparedStatement statement = connection.prepareStatement(sql)) {
            for (int i = 0; i < parameters.size(); i++) {
                Object value = parameters.get(i);
                statement.setObject(
                        i + 1, value instanceof Object[] items ? connection.createArrayOf("integer", items) : value);
            }
            return statement.execute()
                    ? Sandbox.rows(statement.getResultSet()).stream().sorted().toList()
                    : List.of("count " + statement.getUpdateCount());
        } catch (SQLTransactionRollbackException e) {
            throw e;
        } catch (SQLException e) {
            // Only the data may make it fail.
            if (!String.valueOf(e.getSQLState()).matches("2[123].*|HY000|90053")) {
                throw new SQLException(sql + ": " + e, e);
            }
            return List.of("error " + e.getSQLState());
        }
    }

    List<String> outcome(String sql) throws SQLException {
        return outcome(sql, List.of());
    }
}
