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
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLTimeoutException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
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
    void aBatchOfInsertsIsAsManyRequestsAsOneInsert() throws Exception {
        assumeTrue(target.speaksMySql());
        int one = requestsOf(() -> autoCommit("INSERT INTO account VALUES (9, 'x', 1)"));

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

        assertThat(batch).isEqualTo(one).isEqualTo(4);
    }

    /** Takes the place of the suite's own source. */
    private HikariDataSource scriptingPool() {
        source.close();
        return closeLater(
                sandbox.database().with(List.of("allowMultiQueries=true")).pool(2));
    }

    /** Counts executions and commits. The fewest of some runs leaves out those that described the table. */
    private int requestsOf(Action<Exception> write) throws Exception {
        int fewest = Integer.MAX_VALUE;
        for (int run = 0; run < 3; run++) {
            List<String> sent = new ArrayList<>();
            assertUndone(() -> sent.addAll(tripwire.sentDuring(write)));
            fewest = Math.min(fewest, sent.size());
        }
        return fewest;
    }
}
