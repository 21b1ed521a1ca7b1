package dev.tenon.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.tenon.client.ReadConflictException;
import dev.tenon.client.RolledBackException;
import dev.tenon.client.Status.Decision;
import dev.tenon.client.TransactionOptions;
import dev.tenon.client.Xid;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** A spanning transaction takes no global locks, and must still keep off the rows of an undecided one. */
@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.Target#onePerEngine")
class SpanningLocksTest extends AccountSuite {
    /** With no validation of reads, only what it writes can make it lose. */
    private static final TransactionOptions DIRTY =
            TransactionOptions.defaults().withDirtyReads();

    private static final String CLAIM = "SELECT id FROM account ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED";

    private record Pair(String undecided, String spanning) {}

    @BeforeEach
    void createTables() throws Exception {
        given(
                "CREATE TABLE card (id ${serial} PRIMARY KEY, account INT, code VARCHAR(9) UNIQUE, uses INT,"
                        + " FOREIGN KEY (account) REFERENCES account (id) ON DELETE CASCADE)",
                "INSERT INTO card (account, code, uses) VALUES (2, 'old', 0)");
    }

    @Test
    void itLosesWithAnUndecidedWriteThatItWouldKeepFromBeingUndone() throws Exception {
        for (Pair pair : List.of(
                new Pair(ADD_ONE, "UPDATE account SET holder = 'al' WHERE id = 1"),
                new Pair(ADD_ONE, "DELETE FROM account WHERE holder = 'ann'"),
                new Pair("DELETE FROM account WHERE id = 3", "INSERT INTO account VALUES (3, 'di', 0)"),
                new Pair("UPDATE card SET code = 'new'", "INSERT INTO card (code) VALUES ('old')"),
                new Pair("INSERT INTO account VALUES (4, 'di', 0)", "INSERT INTO card (account) VALUES (4)"),
                new Pair("DELETE FROM card", "DELETE FROM account WHERE id = 2"),
                new Pair("UPDATE card SET uses = 1", "DELETE FROM account WHERE id = 2"))) {
            assertLoses(pair.undecided, connection -> execute(connection, pair.spanning));
        }
        assertLoses(ADD_ONE, connection -> {
            try (PreparedStatement batch =
                    connection.prepareStatement("UPDATE account SET holder = 'x' WHERE id = ?")) {
                for (int id : List.of(2, 1, 3)) {
                    batch.setInt(1, id);
                    batch.addBatch();
                }
                batch.executeBatch();
            }
        });
    }

    @Test
    void soItDoesThroughStoredCode() throws Exception {
        String write = "UPDATE account SET holder = 'al' WHERE id = 1";
        given("CREATE TABLE signal_box (n INT)");
        sandbox.execute(StoredCode.trigger(target, "signal_box", write));
        sandbox.execute(StoredCode.procedure(target, "rename_first", write));

        assertLoses(ADD_ONE, connection -> execute(connection, "INSERT INTO signal_box VALUES (1)"));
        assertLoses(ADD_ONE, connection -> execute(connection, "CALL rename_first()"));
    }

    @Test
    void itDoesNotWaitForUnrelatedWriters() throws Exception {
        Actor writer = holding(ADD_ONE, "INSERT INTO card (account, code) VALUES (3, 'theirs')");

        source.runSpanning(connection -> update(
                connection,
                "UPDATE account SET balance = 0 WHERE id = 2",
                "INSERT INTO account VALUES (5, 'ed', 5)",
                "INSERT INTO card (account, code) VALUES (1, 'mine')",
                "INSERT INTO card (uses) VALUES (7)"));
        writer.rollBack();

        assertThat(balances()).containsExactly(10, 0, 10, 5);
        assertThat(sandbox.rows("SELECT code FROM card WHERE code IS NOT NULL ORDER BY id"))
                .containsExactly("old", "mine");
    }

    @Test
    void itCommitsAfterTheWriterAndRunsAgainAfterItsRollback() throws Exception {
        Actor committing = holding(ADD_ONE);
        source.runSpanning(connection -> {
            update(connection, ADD_ONE);
            Future<?> unused = committing.start(Executors.callable(committing.transaction()::commit));
        });
        assertThat(balances()).containsExactly(12, 10, 10);

        Actor rollingBack = holding(ADD_ONE);
        Xid loser = rollingBack.xid();
        AtomicInteger tries = new AtomicInteger();
        source.runSpanning(TransactionOptions.defaults().withRetries(3), connection -> {
            update(connection, ADD_ONE);
            if (tries.getAndIncrement() == 0) {
                startRollback(rollingBack);
            }
        });

        cluster.awaitDone(loser, Decision.ROLLED_BACK);
        assertThat(tries).hasValue(2);
        assertThat(balances()).containsExactly(13, 10, 10);
    }

    @Test
    void itsLockingReadsReturnNoUndecidedWrite() throws Exception {
        Actor writer = holding(ADD_ONE);

        source.runSpanning(connection -> {
            update(connection, "INSERT INTO card (code) VALUES ('first')");
            assertThat(query(connection, CLAIM)).containsExactly("2");
        });
        assertThatThrownBy(() -> source.runSpanning(
                        connection -> query(connection, "SELECT balance FROM account WHERE id = 1 FOR UPDATE NOWAIT")))
                .isInstanceOf(SQLException.class)
                .hasMessageContaining(writer.xid().toString());

        long waits = cluster.census().getLockWaits();
        Future<?> rollback = writer.start(() -> {
            Cluster.eventually().until(() -> cluster.census().getLockWaits() > waits);
            return writer.transaction().rollback();
        });
        List<String> seen = source.callSpanning(
                connection -> query(connection, "SELECT balance FROM account WHERE id = 1 FOR UPDATE"));
        Actor.result(rollback);

        assertThat(seen).containsExactly("10");
        assertThat(sandbox.rows("SELECT code FROM card ORDER BY id")).containsExactly("old", "first");
    }

    @Test
    void aWriteThatClaimsRowsSkipsThoseOfAnUndecidedWriter() throws Exception {
        assumeTrue(target == Target.POSTGRESQL);
        Actor writer = holding(ADD_ONE);

        source.runSpanning(connection -> {
            update(connection, "UPDATE account SET balance = 0 WHERE id IN (" + CLAIM + ")");
            assertThat(balances()).containsExactly(11, 10, 10);
        });
        writer.rollBack();

        assertThat(balances()).containsExactly(10, 0, 10);
    }

    @Test
    void aDeferredCheckCannotRestOnAWriteThatCameAfterItsStatement() throws Exception {
        assumeTrue(target == Target.POSTGRESQL);
        given("CREATE TABLE loan (id INT PRIMARY KEY, account INT REFERENCES account DEFERRABLE INITIALLY DEFERRED)");
        Actor writer = begin();

        assertThatThrownBy(() -> source.runSpanning(connection -> {
                    update(connection, "INSERT INTO loan VALUES (1, 4)");
                    // This branch's request has the earlier reads validated.
                    autoCommit("UPDATE account SET balance = 0 WHERE id = 3");
                    writer.call(() -> autoCommit("INSERT INTO account VALUES (4, 'di', 0)"));
                    execute(connection, "SET CONSTRAINTS ALL IMMEDIATE");
                    startRollback(writer);
                }))
                .hasCauseInstanceOf(ReadConflictException.class);

        cluster.awaitDone(writer.xid(), Decision.ROLLED_BACK);
        assertThat(balances()).containsExactly(10, 10, 10);
    }

    private void assertLoses(String undecided, ConnectionAction<SQLException> work) throws Exception {
        Snapshot before = sandbox.snapshot();
        Actor writer = holding(undecided);

        assertThatThrownBy(
                        () -> source.runSpanning(DIRTY, connection -> {
                            work.run(connection);
                            startRollback(writer);
                        }),
                        undecided)
                .isInstanceOf(RolledBackException.class)
                .hasCauseInstanceOf(ReadConflictException.class);

        cluster.awaitDone(writer.xid(), Decision.ROLLED_BACK);
        assertThat(sandbox.snapshot()).isEqualTo(before);
    }

    /** Its undo may have to wait for the spanning transaction's rows. */
    private void startRollback(Actor writer) {
        Xid xid = writer.xid();
        Future<?> unused = writer.start(writer.transaction()::rollback);
        Cluster.eventually().until(() -> tenon.status(xid).decision() == Decision.ROLLED_BACK);
    }
}
