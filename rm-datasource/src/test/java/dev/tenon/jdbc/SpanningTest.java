package dev.tenon.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tenon.client.RolledBackException;
import dev.tenon.client.Status.Decision;
import dev.tenon.client.Tenon;
import dev.tenon.client.TransactionOptions;
import dev.tenon.client.Xid;
import java.io.IOException;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.Savepoint;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReference;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** A local transaction that lasts as long as the global one, and decides it. */
@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.Target#onePerEngine")
class SpanningTest extends AccountSuite {
    private static final String SET_SECOND = "UPDATE account SET balance = 20 WHERE id = 2";

    @Test
    void nobodySeesItsRowsBeforeTheDecision() throws Exception {
        Xid xid = source.callSpanning(connection -> {
            update(connection, ADD_ONE);
            // An ordinary branch would have committed by now.
            Xid shared = tenon.current().orElseThrow();
            assertThat(balances()).containsExactly(10, 10, 10);
            assertThat(cluster.locksOn(name)).isEmpty();
            return shared;
        });

        assertThat(balances()).containsExactly(11, 10, 10);
        cluster.awaitDone(xid, Decision.COMMITTED);
        assertThat(sandbox.snapshot().undoRows()).isZero();
    }

    @Test
    void itsRollbackCannotPark() throws Exception {
        AtomicReference<Xid> xid = new AtomicReference<>();
        Actor outsider = begin();
        AtomicReference<Future<Integer>> outsideWrite = new AtomicReference<>();
        assertThatThrownBy(() -> source.runSpanning(connection -> {
                    update(connection, ADD_ONE);
                    xid.set(tenon.current().orElseThrow());
                    outsideWrite.set(outsider.start(
                            () -> autoCommit(pool, "UPDATE account SET balance = balance * 5 WHERE id = 1")));
                    throw new IOException("no");
                }))
                .isInstanceOf(IOException.class)
                .hasNoSuppressedExceptions();

        assertThat(Actor.result(outsideWrite.get())).isOne();
        cluster.awaitDone(xid.get(), Decision.ROLLED_BACK);
        assertThat(balances()).containsExactly(50, 10, 10);
    }

    @Test
    void theWorkCannotEndItEarly() throws Exception {
        assertThatThrownBy(() -> source.runSpanning(connection -> {
                    assertRefused(() -> connection.setAutoCommit(true));
                    update(connection, ADD_ONE);
                    assertRefused(connection::commit);
                    assertRefused(() -> connection.setAutoCommit(true));
                    for (String sql :
                            List.of("COMMIT", "BEGIN", "ROLLBACK", "SET autocommit = 1", SET_SECOND + "; COMMIT")) {
                        assertRefused(() -> execute(connection, sql));
                    }
                    assertThat(query(connection, "SELECT balance FROM account ORDER BY id"))
                            .containsExactly("11", "10", "10");
                    throw new IOException("no");
                }))
                .isInstanceOf(IOException.class);

        assertThat(balances()).containsExactly(10, 10, 10);
    }

    @Test
    void savepointsAndALocalRollbackTakeBackOnlyTheirWrites() throws Exception {
        source.runSpanning(connection -> {
            update(connection, "UPDATE account SET balance = 0");
            connection.rollback();
            update(connection, ADD_ONE);
            Savepoint savepoint = connection.setSavepoint();
            update(connection, SET_SECOND);
            connection.rollback(savepoint);
            assertThat(balances()).containsExactly(10, 10, 10);
            assertRefused(connection::commit);
        });

        assertThat(balances()).containsExactly(11, 10, 10);
    }

    @Test
    void anExceptionThatDoesNotRollBackCommits() throws Exception {
        TransactionOptions lenient = TransactionOptions.defaults().withNoRollbackFor(IOException.class);

        assertThatThrownBy(() -> source.runSpanning(lenient, connection -> {
                    update(connection, ADD_ONE);
                    throw new IOException("noted");
                }))
                .isInstanceOf(IOException.class);

        assertThat(balances()).containsExactly(11, 10, 10);
    }

    @Test
    void insideAnotherTransactionItIsAnOrdinaryBranch() throws Exception {
        assertUndone(() -> {
            source.runSpanning(connection -> update(connection, ADD_ONE));
            assertThat(balances()).containsExactly(11, 10, 10);
        });
    }

    @Test
    void itCommitsWithItsOwnBranchesAndRollsBackBeforeTheirUndo() throws Exception {
        ConnectionAction<SQLException> both = connection -> {
            localTransaction(ADD_ONE);
            update(connection, ADD_ONE, SET_SECOND);
            autoCommit("UPDATE account SET balance = balance + 20 WHERE id = 3");
        };

        assertThatThrownBy(() -> source.runSpanning(connection -> {
                    both.run(connection);
                    throw new IOException("no");
                }))
                .isInstanceOf(IOException.class)
                .hasNoSuppressedExceptions();
        assertThat(balances()).containsExactly(10, 10, 10);

        source.runSpanning(both);
        assertThat(balances()).containsExactly(12, 20, 30);
    }

    @Test
    void itCommitsWithItsOwnHeldCommit() throws Exception {
        Tenon holding = closeLater(Cluster.connect(cluster.coordinator().address(), Cluster.PATIENCE));
        TenonDataSource held = closeLater(TenonDataSource.wrap(
                holding, name, closeLater(sandbox.database().pool(POOL_SIZE))));

        held.runSpanning(connection -> {
            update(connection, ADD_ONE);
            autoCommit(held, SET_SECOND);
            assertThat(balances()).containsExactly(10, 10, 10);
        });

        assertThat(balances()).containsExactly(11, 20, 10);
    }

    @Test
    void aGlobalRollbackFromElsewhereKeepsItFromCommitting() throws Exception {
        assertThatThrownBy(() -> source.runSpanning(connection -> {
                    update(connection, ADD_ONE);
                    Tenon other =
                            closeLater(Cluster.connect(cluster.coordinator().address()));
                    other.attach(tenon.current().orElseThrow()).fail(new IOException("elsewhere"));
                }))
                .isInstanceOf(RolledBackException.class)
                .hasMessageContaining("elsewhere");

        assertThat(balances()).containsExactly(10, 10, 10);
        assertThat(sandbox.snapshot().undoRows()).isZero();
    }

    @Test
    void withNoWriteItNeedsNoMarker() throws Exception {
        source.runSpanning(connection -> query(connection, "SELECT * FROM account"));
        sandbox.execute("ALTER TABLE tenon_undo ADD CONSTRAINT no_marker CHECK (xid = '')");

        source.runSpanning(connection -> {
            assertThat(query(connection, "SELECT balance FROM account WHERE id = 1"))
                    .containsExactly("10");
            assertThat(update(connection, "UPDATE account SET balance = 0 WHERE id = 9"))
                    .isZero();
        });

        assertThatThrownBy(() -> source.runSpanning(connection -> update(connection, ADD_ONE)))
                .isInstanceOf(RolledBackException.class);
        assertThat(balances()).containsExactly(10, 10, 10);
    }

    @Test
    void itSendsWhatBareJdbcWouldAndTheMarker() throws Exception {
        // A run may have to read the catalogue.
        Cluster.eventually()
                .untilAsserted(() -> assertThat(tripwire.sentDuring(
                                () -> source.runSpanning(connection -> update(connection, ADD_ONE))))
                        .satisfiesExactly(
                                write -> assertThat(write).isEqualTo(ADD_ONE),
                                marker ->
                                        assertThat(marker).startsWith("INSERT").contains("tenon_undo"),
                                commit -> assertThat(commit).isEqualTo("COMMIT")));
    }

    @Test
    void theMarkerTellsWhatBecameOfACommitThatFailed() throws Exception {
        assertThatThrownBy(() -> source.runSpanning(connection -> {
                    update(connection, SET_SECOND);
                    tripwire.before(Tripwire.COMMIT, () -> {
                        throw new SQLException("The commit was lost.");
                    });
                }))
                .isInstanceOf(RolledBackException.class);

        source.runSpanning(connection -> {
            update(connection, ADD_ONE);
            tripwire.afterCommit(() -> {
                throw new SQLException("The answer was lost.");
            });
        });

        assertThat(tripwire.isSet()).isFalse();
        assertThat(balances()).containsExactly(11, 10, 10);
    }

    @Test
    void twoOnOneRowQueueInTheDatabase() throws Exception {
        ExecutorService threads = Executors.newFixedThreadPool(2);
        closeLater(threads::shutdownNow);
        Callable<Boolean> twenty = () -> {
            for (int i = 0; i < 20; i++) {
                source.runSpanning(connection -> update(connection, ADD_ONE));
            }
            return true;
        };

        for (Future<Boolean> done : threads.invokeAll(List.of(twenty, twenty))) {
            Actor.result(done);
        }

        assertThat(balances()).containsExactly(50, 10, 10);
    }

    static void assertRefused(ThrowingCallable work) {
        assertThatThrownBy(work)
                .isInstanceOf(SQLFeatureNotSupportedException.class)
                .hasMessageContaining(Cluster.REFUSAL);
    }
}
