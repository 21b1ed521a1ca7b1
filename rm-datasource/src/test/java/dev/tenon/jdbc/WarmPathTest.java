package dev.tenon.jdbc;

import static dev.tenon.proto.internal.Wire.Request.OperationCase.COMMIT;
import static dev.tenon.proto.internal.Wire.Request.OperationCase.ENLIST;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.zaxxer.hikari.HikariDataSource;
import dev.tenon.client.Action;
import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.Status;
import dev.tenon.client.Tenon;
import dev.tenon.proto.internal.Wire;
import dev.tenon.testkit.Engine;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** How much a write sends once its table is known. */
@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.Target#onePerEngine")
class WarmPathTest extends AccountSuite {
    @Test
    void twoBranchesAndTheirCommitAreThreeRequestsToTheCoordinator() throws Exception {
        source.close();
        RequestTap tap = closeLater(new RequestTap(cluster.coordinator().port()));
        Tenon tapped = closeLater(Cluster.connect(tap.address()));
        DataSource accounts = closeLater(TenonDataSource.wrap(tapped, name, pool));

        try (GlobalTransaction transaction = tapped.begin()) {
            autoCommit(accounts, ADD_ONE, "UPDATE account SET balance = balance - 1 WHERE id = 2");
            transaction.commit();
            cluster.awaitDone(transaction.xid(), Status.Decision.COMMITTED);
        }

        // No caller waits for the other two kinds.
        assertThat(tap.requests)
                .filteredOn(request -> !request.hasServe() && !request.hasReport())
                .extracting(Wire.Request::getOperationCase)
                .containsExactly(ENLIST, ENLIST, COMMIT);
    }

    @Test
    void readsAddNoRequestToTheCoordinatorOrTheDatabase() throws Exception {
        source.close();
        RequestTap tap = closeLater(new RequestTap(cluster.coordinator().port()));
        Tenon tapped = closeLater(Cluster.connect(tap.address()));
        DataSource accounts = closeLater(TenonDataSource.wrap(tapped, name, tripwire.over(pool)));
        String read =
                "SELECT a.id, b.id, b.balance FROM account a LEFT JOIN account b ON b.id = a.balance WHERE a.holder = 'ann'";

        // Reads go by themselves if they grow old, so the quickest of some runs counts.
        Cluster.eventually().untilAsserted(() -> {
            tap.requests.clear();
            List<String> sent = new ArrayList<>();
            tapped.run(() -> {
                try (Connection connection = accounts.getConnection()) {
                    sent.addAll(tripwire.sentDuring(() -> query(connection, read)));
                    update(connection, ADD_ONE);
                }
            });
            assertThat(sent).containsExactly(read);
            assertThat(tap.requests)
                    .filteredOn(request -> !request.hasServe() && !request.hasReport())
                    .extracting(
                            Wire.Request::getOperationCase,
                            request -> request.getEnlist().getReadsCount() > 0)
                    .containsExactly(tuple(ENLIST, true), tuple(COMMIT, false));
        });
    }

    @Test
    void aWriteOfOneRowIsThreeRequestsOnPostgreSql() throws Exception {
        assumeTrue(target == Target.POSTGRESQL);

        assertThat(requestsOf(() -> autoCommit(ADD_ONE))).isEqualTo(3);
        assertThat(requestsOf(() -> autoCommit("INSERT INTO account VALUES (9, 'x', 1)")))
                .isEqualTo(3);
    }

    @Test
    void aWriteOfOneRowNeedsFewStatementsWithStockDriverSettings() throws Exception {
        assumeTrue(target.speaksMySql());
        boolean mariaDb = target.engine == Engine.MARIADB;
        String insert = "INSERT INTO account VALUES (9, 'x', 1)";

        assertThat(verbsOf(() -> autoCommit(ADD_ONE)))
                .isEqualTo(mariaDb ? "START SELECT UPDATE, INSERT, COMMIT" : "SELECT, UPDATE, INSERT, COMMIT");
        assertThat(verbsOf(() -> autoCommit(insert)))
                .isEqualTo(mariaDb ? "START INSERT, INSERT, COMMIT" : "INSERT, SELECT, INSERT, COMMIT");
        assertThat(verbsOf(() -> localTransaction(ADD_ONE, insert)))
                .isEqualTo("SELECT, UPDATE, INSERT, " + (mariaDb ? "" : "SELECT, ") + "INSERT, COMMIT");
    }

    @Test
    void textWithASemicolonIsNotSentInABlock() throws Exception {
        assumeTrue(target.engine == Engine.MARIADB);
        String plain = "SELECT, UPDATE, INSERT, COMMIT";

        assertThat(verbsOf(() -> rename("a,b"))).startsWith("START");
        assertThat(verbsOf(() -> rename("a;b"))).isEqualTo(plain);
        assertThat(verbsOf(() -> autoCommit("UPDATE account SET holder = 'a;b' WHERE id = 1")))
                .isEqualTo(plain);
    }

    @Test
    void aWriteOfOneRowIsThreeRequestsWhereTheDriverAllowsScripts() throws Exception {
        assumeTrue(target.speaksMySql());
        HikariDataSource scripting = scriptingPool();
        DataSource pipelined = closeLater(TenonDataSource.wrap(tenon, name, tripwire.over(scripting)));

        assertThat(requestsOf(() -> autoCommit(pipelined, ADD_ONE))).isEqualTo(3);
        assertThat(requestsOf(() -> autoCommit(pipelined, "INSERT INTO account VALUES (9, 'x', 1)")))
                .isEqualTo(3);
    }

    @Test
    void anInsertInAScriptIsUndoneThoughItsTableHasJustChanged() throws Exception {
        assumeTrue(target.speaksMySql());
        HikariDataSource scripting = scriptingPool();
        DataSource pipelined = closeLater(TenonDataSource.wrap(tenon, name, scripting));
        String insert = "INSERT INTO account (id, holder, balance) VALUES (9, 'x', 1)";
        assertUndone(() -> autoCommit(pipelined, insert));

        autoCommit(scripting, "ALTER TABLE account ADD COLUMN opened INT DEFAULT 1 FIRST");
        assertUndone(() -> autoCommit(pipelined, insert));

        autoCommit(scripting, "ALTER TABLE account MODIFY opened INT DEFAULT 1 AFTER id");
        assertUndone(() -> autoCommit(pipelined, "INSERT INTO account VALUES (9, 77, 'x', 1)"));

        autoCommit(scripting, "ALTER TABLE account DROP COLUMN opened");
        assertUndone(() -> {
            try (Connection connection = pipelined.getConnection()) {
                connection.setAutoCommit(false);
                update(connection, "INSERT INTO account (id, holder, balance) VALUES (8, 'y', 1)");
                update(connection, insert);
                connection.commit();
            }
        });
    }

    @Test
    void aTimeoutCoversAnUpdateByKeyWhereTheDriverAllowsScripts() throws Exception {
        assumeTrue(target.speaksMySql());
        HikariDataSource scripting = scriptingPool();
        scripting.setConnectionInitSql("SET innodb_lock_wait_timeout = 15");
        DataSource pipelined = closeLater(TenonDataSource.wrap(tenon, name, scripting));

        assertUndone(() -> {
            autoCommit(pipelined, "UPDATE account SET balance = 0 WHERE id = 2");
            try (Connection outsider = sandbox.database().connect();
                    Connection connection = pipelined.getConnection();
                    Statement statement = connection.createStatement()) {
                outsider.setAutoCommit(false);
                update(outsider, ADD_ONE);
                statement.setQueryTimeout(1);
                assertThatThrownBy(() -> statement.executeUpdate(ADD_ONE)).isInstanceOf(SQLTimeoutException.class);
            }
        });
    }

    @Test
    void aScriptThatLostADeadlockRunsAgainInATransaction() throws Exception {
        assumeTrue(target.speaksMySql());
        given("@many", "CREATE UNIQUE INDEX one_each ON account (holder)");
        DataSource pipelined = closeLater(TenonDataSource.wrap(tenon, name, tripwire.over(scriptingPool())));
        String rename = "UPDATE account SET holder = 'zed' WHERE id = 1";
        assertUndone(() -> autoCommit(pipelined, rename));
        Snapshot before = sandbox.snapshot();
        Actor actor = begin();

        try (Connection outsider = sandbox.database().connect();
                Tripwire.Pause recording = tripwire.pauseBefore("INSERT INTO \\S*tenon_undo")) {
            outsider.setAutoCommit(false);
            // InnoDB's victim is the transaction that has written less.
            update(outsider, "UPDATE many SET v = 0", "INSERT INTO account VALUES (4, 'zed', 0)");
            var unused = actor.start(() -> autoCommit(pipelined, rename));
            Cluster.eventually()
                    .until(() -> sandbox.rows("SELECT id FROM account WHERE id = 1 FOR UPDATE SKIP LOCKED")
                            .isEmpty());
            update(outsider, ADD_ONE);
            outsider.rollback();

            recording.awaitReached();
            assertThat(sandbox.snapshot()).isEqualTo(before);
        }
        actor.commit();
        assertThat(sandbox.rows("SELECT holder FROM account WHERE id = 1")).containsExactly("zed");
    }

    @Test
    void aBatchOfInsertsIsFourRequests() throws Exception {
        assumeTrue(target.speaksMySql());

        int batch = requestsOf(() -> {
            try (Connection connection = source.getConnection();
                    PreparedStatement insert = connection.prepareStatement("INSERT INTO account VALUES (?, 'x', 1)")) {
                for (int id = 10; id < 110; id++) {
                    insert.setInt(1, id);
                    insert.addBatch();
                }
                insert.executeBatch();
            }
        });

        assertThat(batch).isEqualTo(4);
    }

    /** Takes the place of the suite's own source. */
    private HikariDataSource scriptingPool() {
        source.close();
        return closeLater(
                sandbox.database().with(List.of("allowMultiQueries=true")).pool(2));
    }

    private void rename(String holder) throws SQLException {
        try (Connection connection = source.getConnection();
                PreparedStatement update = connection.prepareStatement("UPDATE account SET holder = ? WHERE id = 1")) {
            update.setString(1, holder);
            update.executeUpdate();
        }
    }

    private int requestsOf(Action<Exception> write) throws Exception {
        return sentFor(write).size();
    }

    /** The first word of each statement, with commas between the requests. */
    private String verbsOf(Action<Exception> write) throws Exception {
        Pattern verb = Pattern.compile("(?:^(?:BEGIN NOT ATOMIC )?|; ) *(?!END)([A-Z]+)");
        return sentFor(write).stream()
                .map(sql ->
                        verb.matcher(sql).results().map(found -> found.group(1)).collect(Collectors.joining(" ")))
                .collect(Collectors.joining(", "));
    }

    /** Executions and commits. The shortest of some runs leaves out those that described the table. */
    private List<String> sentFor(Action<Exception> write) throws Exception {
        List<List<String>> runs = new ArrayList<>();
        for (int run = 0; run < 3; run++) {
            assertUndone(() -> runs.add(tripwire.sentDuring(write)));
        }
        return Collections.min(runs, Comparator.comparingInt(List::size));
    }
}
