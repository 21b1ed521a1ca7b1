package dev.tenon.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.Status.Decision;
import dev.tenon.client.Tenon;
import dev.tenon.testkit.Database;
import java.io.StringReader;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.SQLTransactionRollbackException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** What happens while, and after, one global transaction waits for another's rows. */
@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.Target#onePerEngine")
class LockWaitTest extends AccountSuite {
    private static final String SET_TWENTY = "UPDATE account SET balance = 20 WHERE id = 1";
    private static final String READ_FOR_UPDATE = "SELECT balance FROM account WHERE id = 1 FOR UPDATE";

    @Test
    void anAutoCommitWaiterLetsTheUndoRunThenSucceedsOnceInItsOwnTransaction() throws Exception {
        Actor first = holding(SET_TWENTY);
        Actor second = begin();
        Future<Integer> write = blocked(second, () -> autoCommit(ADD_ONE));

        first.rollBack();

        assertThat(Actor.result(write)).isEqualTo(1);
        assertThat(balances()).containsExactly(11, 10, 10);
        second.rollBack();
        assertThat(balances()).containsExactly(10, 10, 10);
    }

    @Test
    void aWaiterInALocalTransactionDoesNotHoldTheUndoUp() throws Exception {
        Actor first = holding(SET_TWENTY);
        Actor second = begin();
        Future<Integer> write = blocked(second, () -> localTransaction(ADD_ONE));

        first.rollBack();

        Throwable failure = catchThrowable(() -> Actor.result(write));
        if (failure != null) {
            assertThat(failure).isInstanceOf(SQLTransactionRollbackException.class);
        }
        assertThat(balances()).containsExactly(failure == null ? 11 : 10, 10, 10);
        second.rollBack();
        assertThat(balances()).containsExactly(10, 10, 10);
    }

    @Test
    void aWaiterInALocalTransactionGoesOnWhenTheHolderCommits() throws Exception {
        Actor first = holding(SET_TWENTY);
        Actor second = begin();
        Future<Integer> write = blocked(second, () -> localTransaction(ADD_ONE));

        first.commit();

        assertThat(Actor.result(write)).isEqualTo(1);
        second.rollBack();
        assertThat(balances()).containsExactly(20, 10, 10);
    }

    @Test
    void aWaitKeepsTheSchemaThatItsLocalTransactionChose() throws Exception {
        assumeTrue(target == Target.POSTGRESQL, "only there does a rollback take setSchema back");
        given(
                "CREATE SCHEMA tenant",
                "CREATE TABLE tenant.account (id INT PRIMARY KEY, balance INT)",
                "INSERT INTO tenant.account VALUES (1, 70)");
        Actor first = holding("UPDATE tenant.account SET balance = 80 WHERE id = 1");
        Future<List<String>> read = blocked(begin(), () -> {
            try (Connection connection = source.getConnection()) {
                connection.setAutoCommit(false);
                connection.setSchema("tenant");
                return query(connection, READ_FOR_UPDATE);
            }
        });

        first.commit();

        assertThat(Actor.result(read)).containsExactly("80");
    }

    @Test
    void aReadForUpdateLocksNoRowsBeyondItsLimit() throws Exception {
        given("CREATE TABLE job (id INT PRIMARY KEY, count INT)", "INSERT INTO job VALUES (1, 0), (2, 0), (3, 0)");
        holding("UPDATE job SET count = 1 WHERE id = 3");

        assertReadsAtOnce("SELECT id, count FROM job ORDER BY id LIMIT 1 FOR UPDATE");
        assertReadsAtOnce("SELECT id, (SELECT COUNT(*) FROM account) FROM job ORDER BY id LIMIT 1 FOR UPDATE");
    }

    private void assertReadsAtOnce(String read) throws SQLException {
        try (TenonDataSource impatient = TenonDataSource.builder(tenon, name, pool)
                        .lockWait(Duration.ofMillis(1))
                        .build();
                Connection connection = impatient.getConnection()) {
            assertThat(tenon.call(() -> query(connection, read))).hasSize(1);
        }
    }

    @Test
    void aBatchWithAStreamThatHadToWaitIsRunOnceAndWhole() throws Exception {
        Actor first = holding("UPDATE account SET balance = 20 WHERE id = 2");
        Actor second = begin();
        Future<int[]> write = blocked(second, () -> {
            try (Connection connection = source.getConnection();
                    PreparedStatement update = connection.prepareStatement(
                            "UPDATE account SET holder = ?, balance = balance + 1 WHERE id = ?")) {
                for (int id = 1; id <= 3; id++) {
                    update.setCharacterStream(1, new StringReader("read " + id));
                    update.setInt(2, id);
                    update.addBatch();
                }
                return update.executeBatch();
            }
        });

        first.rollBack();

        assertThat(Actor.result(write)).containsExactly(1, 1, 1);
        second.commit();
        assertThat(sandbox.rows("SELECT holder, balance FROM account ORDER BY id"))
                .containsExactly("read 1 11", "read 2 11", "read 3 11");
    }

    @Test
    void aDeadlockAcrossTwoDatabasesFailsOneAtOnceAndTheOtherCommits() throws Exception {
        Database database = closeLater(target.createDatabase());
        database.execute(ACCOUNTS);
        DataSource other = closeLater(TenonDataSource.builder(tenon, Cluster.freshName(), closeLater(database.pool(4)))
                .lockWait(Cluster.PATIENCE)
                .build());
        Actor first = holding(ADD_ONE);
        Actor second = begin();
        second.call(() -> autoCommit(other, ADD_ONE));

        Future<Integer> firstWrite = blocked(first, () -> autoCommit(other, ADD_ONE));
        Future<Integer> secondWrite = second.start(() -> autoCommit(ADD_ONE));

        Throwable firstFailure = catchThrowable(() -> Actor.result(firstWrite));
        Throwable secondFailure = catchThrowable(() -> Actor.result(secondWrite));
        assertThat(firstFailure == null).isNotEqualTo(secondFailure == null);
        assertThat(firstFailure == null ? secondFailure : firstFailure)
                .isInstanceOf(SQLTransactionRollbackException.class)
                .message()
                .containsIgnoringCase("deadlock");
        (firstFailure == null ? first : second).commit();
        cluster.awaitDone((firstFailure == null ? second : first).xid(), Decision.ROLLED_BACK);
        assertThat(balances()).containsExactly(11, 10, 10);
        assertThat(database.number("SELECT balance FROM account WHERE id = 1")).isEqualTo(11);
    }

    @Test
    void aReadForUpdateInAutoCommitGetsTheRestoredValue() throws Exception {
        Actor first = holding(SET_TWENTY);
        Future<List<String>> read = blocked(begin(), () -> readForUpdate(true));

        first.rollBack();

        assertThat(Actor.result(read)).containsExactly("10");
    }

    @Test
    void aReadForUpdateInALocalTransactionNeverGetsTheUndoneValue() throws Exception {
        Actor first = holding(SET_TWENTY);
        Future<List<String>> read = blocked(begin(), () -> readForUpdate(false));

        first.rollBack();

        try {
            assertThat(Actor.result(read)).containsExactly("10");
        } catch (SQLTransactionRollbackException allowed) {
            assertThat(allowed.getMessage()).contains(first.xid().toString());
        }
    }

    @Test
    void aReadForUpdateGetsTheValueOnceItIsCommitted() throws Exception {
        Actor first = holding(SET_TWENTY);
        assertThat(first.call(() -> readForUpdate(false))).containsExactly("20");
        Future<List<String>> read = blocked(begin(), () -> readForUpdate(false));

        first.commit();

        assertThat(Actor.result(read)).containsExactly("20");
    }

    @Test
    void twoUrlsOfOneDatabaseShareTheLock() throws Exception {
        Database database = sandbox.database();
        Database respelled = database.at(database.url().replace("127.0.0.1", "localhost"))
                .with(List.of(target == Target.H2 ? "TRACE_LEVEL_FILE=0" : "connectTimeout=50000"));
        Tenon other = closeLater(Cluster.connect(cluster.coordinator().address()));
        DataSource second = closeLater(TenonDataSource.builder(other, name, closeLater(respelled.pool(2)))
                .lockWait(Duration.ofMillis(1))
                .build());
        Actor first = holding(SET_TWENTY);

        assertThatThrownBy(() -> other.run(() -> autoCommit(second, ADD_ONE)))
                .isInstanceOf(SQLException.class)
                .hasMessageContainingAll(first.xid().toString(), "1")
                .message()
                .containsIgnoringCase("account");

        first.rollBack();
    }

    @Test
    void anInsertWaitsForAFreedUniqueValueAndGetsItWhenTheDeleteCommits() throws Exception {
        given("@family");
        Actor first = holding("DELETE FROM parent WHERE code = 'c'");
        Actor second = begin();
        Future<Integer> write = blocked(second, () -> autoCommit("INSERT INTO parent VALUES (9, 'c', 0)"));

        first.commit();

        assertThat(Actor.result(write)).isEqualTo(1);
        second.commit();
        assertThat(sandbox.rows("SELECT id FROM parent WHERE code = 'c'")).containsExactly("9");
    }

    @Test
    void theUndoGetsAConnectionWhenWaitersHoldEveryPooledOne() throws Exception {
        Actor holder = holding(SET_TWENTY);
        List<Actor> waiters = new ArrayList<>();
        List<Future<Integer>> writes = new ArrayList<>();
        for (int count = 0; count < POOL_SIZE + 1; count++) {
            Actor waiter = begin();
            waiters.add(waiter);
            writes.add(waiter.start(() -> autoCommit(ADD_ONE)));
        }
        Cluster.eventually()
                .until(() -> pool.getHikariPoolMXBean().getActiveConnections() == POOL_SIZE
                        && pool.getHikariPoolMXBean().getThreadsAwaitingConnection() > 0
                        && cluster.census().getLockWaits() >= POOL_SIZE - 1);

        holder.rollBack();

        // Had the undo waited for the pool, a waiter would have timed out there first.
        while (!writes.isEmpty()) {
            Cluster.eventually().until(() -> writes.stream().anyMatch(Future::isDone));
            int granted = writes.stream().map(Future::isDone).toList().indexOf(true);
            assertThat(Actor.result(writes.remove(granted))).isEqualTo(1);
            waiters.remove(granted).rollBack();
        }
        assertThat(balances()).containsExactly(10, 10, 10);
    }

    @Test
    void theUndoGetsAConnectionWhenACrowdComesToANewDataSource() throws Exception {
        List<Actor> crowd = new ArrayList<>();
        List<Future<Connection>> borrowed = new ArrayList<>();
        for (int count = 0; count < POOL_SIZE + 2; count++) {
            crowd.add(begin());
        }
        crowd.forEach(actor -> borrowed.add(actor.start(source::getConnection)));
        Cluster.eventually()
                .until(() -> borrowed.stream().filter(Future::isDone).count() >= POOL_SIZE - 1
                        && pool.getHikariPoolMXBean().getActiveConnections() == POOL_SIZE);
        int lucky = borrowed.stream().map(Future::isDone).toList().indexOf(true);
        crowd.get(lucky).call(() -> update(Actor.result(borrowed.get(lucky)), SET_TWENTY));

        crowd.get(lucky).rollBack();

        assertThat(balances()).containsExactly(10, 10, 10);
        while (!borrowed.isEmpty()) {
            Cluster.eventually().until(() -> borrowed.stream().anyMatch(Future::isDone));
            int served = borrowed.stream().map(Future::isDone).toList().indexOf(true);
            Actor.result(borrowed.remove(served)).close();
        }
    }

    @Test
    void aLocalTransactionThatHoldsAHotRowDoesNotQueueBehindItsWaiter() throws Exception {
        given(
                "CREATE TABLE entry (id INT PRIMARY KEY, account_id INT, FOREIGN KEY (account_id) REFERENCES account (id))");
        for (String locking : List.of(READ_FOR_UPDATE, "INSERT INTO entry VALUES (1, 1)")) {
            fightOverAccountOne();
            Actor holder = begin();
            Actor waiter = begin();
            Future<Integer> waiting;
            try (Connection connection = source.getConnection()) {
                connection.setAutoCommit(false);
                holder.call(() -> connection.createStatement().execute(locking));
                try (Tripwire.Pause reserved = tripwire.pauseBefore("account")) {
                    waiting = waiter.start(() -> autoCommit(ADD_ONE));
                    reserved.awaitReached();
                    holder.call(() -> {
                        update(connection, ADD_ONE);
                        connection.commit();
                        return null;
                    });
                }
            }
            holder.commit();
            Actor.result(waiting);
            waiter.commit();
        }
        assertThat(balances()).containsExactly(18, 10, 10);
    }

    @Test
    void aBatchInAutoCommitThatGoesOnToAHotRowOutlastsTheRollbackOfItsHolder() throws Exception {
        fightOverAccountOne();
        String addToTwo = "UPDATE account SET balance = balance + 1 WHERE id = 2";
        Actor holder = holding(addToTwo);
        Actor batcher = begin();
        Future<int[]> batch = blocked(batcher, () -> {
            try (Connection connection = source.getConnection();
                    Statement statement = connection.createStatement()) {
                statement.addBatch(addToTwo);
                statement.addBatch(ADD_ONE);
                return statement.executeBatch();
            }
        });

        holder.rollBack();

        assertThat(Actor.result(batch)).containsExactly(1, 1);
        batcher.commit();
        assertThat(balances()).containsExactly(13, 11, 10);
    }

    /** Adds 2 to it, and leaves it known as hot. */
    private void fightOverAccountOne() throws Exception {
        Actor first = holding(ADD_ONE);
        Actor second = begin();
        Future<Integer> write = blocked(second, () -> autoCommit(ADD_ONE));
        first.commit();
        Actor.result(write);
        second.commit();
    }

    @Test
    void autoCommitAndLocalTransactionsQueueForOneRowAndAllFinish() throws Exception {
        ExecutorService threads = Executors.newFixedThreadPool(6);
        closeLater(threads::shutdownNow);
        List<Callable<Integer>> mixed =
                List.of(() -> tenon.call(() -> autoCommit(ADD_ONE)), () -> tenon.call(() -> localTransaction(ADD_ONE)));

        for (Future<Integer> write : threads.invokeAll(
                Collections.nCopies(40, mixed).stream().flatMap(List::stream).toList())) {
            assertThat(Actor.result(write)).isEqualTo(1);
        }

        assertThat(balances()).containsExactly(90, 10, 10);
    }

    @Test
    void rollbacksAmongTheWaitersLoseNoCommittedWrite() throws Exception {
        ExecutorService threads = Executors.newFixedThreadPool(6);
        closeLater(threads::shutdownNow);
        List<Callable<Integer>> attempts = new ArrayList<>();
        for (int number = 0; number < 90; number++) {
            boolean local = number % 2 == 0;
            boolean rollsBack = number % 3 == 0;
            attempts.add(() -> addOne(local, rollsBack));
        }

        int committed = 0;
        for (Future<Integer> attempt : threads.invokeAll(attempts)) {
            committed += Actor.result(attempt);
        }

        assertThat(committed).isGreaterThanOrEqualTo(30);
        assertThat(balances()).containsExactly(10 + committed, 10, 10);
    }

    @Test
    void aChildWaitsForItsInsertedParentAndFailsWhenThatIsUndone() throws Exception {
        given("@family");
        Snapshot before = sandbox.snapshot();
        Actor first = holding("INSERT INTO parent VALUES (9, 'z', 0)");
        Actor second = begin();
        Future<Integer> write = blocked(second, () -> autoCommit("INSERT INTO child VALUES (9, 9, 0)"));

        first.rollBack();

        assertThatThrownBy(() -> Actor.result(write)).isInstanceOf(SQLException.class);
        second.rollBack();
        assertThat(sandbox.snapshot()).isEqualTo(before);
    }

    @Test
    void aWriterInTheGlobalLockScopeWaitsAndLeavesNeitherUndoRowNorLock() throws Exception {
        Actor first = holding(SET_TWENTY);
        ExecutorService thread = Executors.newSingleThreadExecutor();
        closeLater(thread::shutdownNow);
        Future<Integer> write = thread.submit(() -> tenon.callWithGlobalLock(() -> autoCommit(ADD_ONE)));
        Cluster.eventually().until(() -> cluster.census().getLockWaits() > 0);

        first.rollBack();

        assertThat(Actor.result(write)).isEqualTo(1);
        assertThat(sandbox.snapshot().undoRows()).isZero();
        assertCommitted(() -> autoCommit(ADD_ONE));
        assertThat(balances()).containsExactly(12, 10, 10);
    }

    @Test
    void aLocalTransactionInTheGlobalLockScopeDoesNotCommitOverAnUndecidedWrite() throws Exception {
        Actor first = holding(SET_TWENTY);
        ExecutorService thread = Executors.newSingleThreadExecutor();
        closeLater(thread::shutdownNow);
        Future<Integer> write = thread.submit(() -> tenon.callWithGlobalLock(() -> localTransaction(ADD_ONE)));
        Cluster.eventually().until(() -> cluster.census().getLockWaits() > 0);

        first.rollBack();

        boolean failed = catchThrowable(() -> Actor.result(write)) instanceof SQLException;
        assertThat(balances()).containsExactly(failed ? 10 : 11, 10, 10);
    }

    private int addOne(boolean local, boolean rollsBack) throws SQLException {
        try (GlobalTransaction transaction = tenon.begin()) {
            int added;
            try {
                added = local ? localTransaction(ADD_ONE) : autoCommit(ADD_ONE);
            } catch (SQLTransactionRollbackException holderRolledBack) {
                assertThat(local)
                        .as("only a local transaction may fail: %s", holderRolledBack)
                        .isTrue();
                return 0;
            }
            if (rollsBack) {
                cluster.rollBack(transaction);
                return 0;
            }
            transaction.commit();
            return added;
        }
    }

    private List<String> readForUpdate(boolean autoCommit) throws SQLException {
        try (Connection connection = source.getConnection()) {
            connection.setAutoCommit(autoCommit);
            return query(connection, READ_FOR_UPDATE);
        }
    }
}
