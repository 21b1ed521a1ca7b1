package dev.tenon.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.tenon.client.Action;
import dev.tenon.client.RolledBackException;
import dev.tenon.client.Xid;
import java.io.StringReader;
import java.sql.Array;
import java.sql.Clob;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLTransactionRollbackException;
import java.sql.Timestamp;
import java.sql.Types;
import java.time.LocalDateTime;
import java.util.Arrays;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** A write in auto-commit that meets a global lock stores what the application asked for, however often it runs. */
@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.Target#onePerEngine")
class RepeatedWriteTest extends TwoBanksSuite {
    private static final String SET_HOLDER = "UPDATE account SET holder = ? WHERE id = ?";

    private int lockedAccount;

    @Test
    @SuppressWarnings("JavaUtilDate") // The test is about a caller who changes one.
    void valuesMayChangeOnceItHasReturned() throws Exception {
        given("ALTER TABLE account ADD tag ${bytes}", "ALTER TABLE account ADD seen TIMESTAMP NULL");
        String sql = "UPDATE account SET tag = ?, seen = ?, holder = ? WHERE id = ?";
        for (boolean bindsEarly : new boolean[] {false, true}) {
            byte[] tag = {1};
            Timestamp seen = Timestamp.valueOf(LocalDateTime.of(2020, 6, 15, 12, 0));
            try (Connection connection = source.getConnection();
                    PreparedStatement statement = connection.prepareStatement(sql)) {
                Action<Exception> bind = () -> {
                    statement.setBytes(1, tag);
                    statement.setTimestamp(2, seen);
                };
                if (bindsEarly) {
                    bind.run();
                }
                behindLock(() -> {
                    if (!bindsEarly) {
                        bind.run();
                    }
                    statement.setCharacterStream(3, new StringReader("read once"));
                    statement.setInt(4, lockedAccount);
                    statement.executeUpdate();
                    tag[0] = 2;
                    seen.setTime(86_400_000);
                });
            }
            try (Connection connection = source.getConnection();
                    PreparedStatement stored = connection.prepareStatement(
                            "SELECT holder FROM account WHERE tag = ? AND seen > '2020-01-01' AND id = ?")) {
                stored.setBytes(1, new byte[] {1});
                stored.setInt(2, lockedAccount);
                assertThat(Sandbox.rows(stored.executeQuery())).containsExactly("read once");
            }
        }
    }

    @Test
    void aLargeObjectOrAnArrayMayBeFreedOnceItHasReturned() throws Exception {
        boolean hasArrays = !target.speaksMySql();
        String sql = hasArrays ? "UPDATE account SET holder = 'new' WHERE id = ANY(?)" : SET_HOLDER;
        behindLock(() -> {
            try (Connection connection = source.getConnection();
                    PreparedStatement statement = connection.prepareStatement(sql)) {
                if (hasArrays) {
                    Array ids = connection.createArrayOf("integer", new Integer[] {lockedAccount});
                    statement.setArray(1, ids);
                    statement.executeUpdate();
                    ids.free();
                } else {
                    Clob text = connection.createClob();
                    text.setString(1, "new");
                    statement.setClob(1, text);
                    statement.setInt(2, lockedAccount);
                    statement.executeUpdate();
                    text.free();
                }
            }
        });
        assertThat(holder()).isEqualTo("new");
    }

    @Test
    void aBuilderMayBeUsedAgainOnceItHasReturned() throws Exception {
        assumeTrue(target == Target.POSTGRESQL);
        behindLock(() -> {
            try (Connection connection = source.getConnection();
                    PreparedStatement statement = connection.prepareStatement(SET_HOLDER)) {
                StringBuilder text = new StringBuilder("new");
                statement.setObject(1, text, Types.VARCHAR);
                statement.setInt(2, lockedAccount);
                statement.executeUpdate();
                text.append("er");
            }
        });
        assertThat(holder()).isEqualTo("new");
    }

    @Test
    void theLastNumberIsThatOfTheRowThatStays() throws Exception {
        assumeTrue(target != Target.H2);
        createEntries();
        behindLock(() -> {
            try (Connection connection = source.getConnection()) {
                update(connection, "INSERT INTO entry (account) VALUES (" + lockedAccount + ")");
                assertThat(query(connection, "SELECT " + lastNumber()))
                        .isEqualTo(query(connection, "SELECT id FROM entry"));
            }
        });
    }

    @Test
    void itDoesNotTakeItsOwnFirstNumberForTheLastOne() throws Exception {
        assumeTrue(target != Target.H2);
        createEntries();
        behindLock(() -> {
            try (Connection connection = source.getConnection()) {
                update(
                        connection,
                        "INSERT INTO entry (account) VALUES (3)",
                        "INSERT INTO entry (follows, account) VALUES (" + lastNumber() + ", " + lockedAccount + ")");
            }
        });
        assertThat(sandbox.rows("SELECT follows FROM entry WHERE account <> 3"))
                .isEqualTo(sandbox.rows("SELECT id FROM entry WHERE account = 3"));
    }

    @Test
    void aVariableIsCountedUpOnce() throws Exception {
        assumeTrue(target.speaksMySql());
        behindLock(() -> {
            try (Connection connection = source.getConnection()) {
                execute(connection, "SET @n = 0");
                update(connection, "UPDATE account SET holder = (@n := @n + 1) WHERE id = " + lockedAccount);
            }
        });
        assertThat(holder()).isEqualTo("1");
    }

    @Test
    void oneThatCannotRunAgainFollowsTheHoldersRollback() throws Exception {
        assumeTrue(target.speaksMySql());
        Actor first = undecided(SET_TWENTY);
        Actor second = begin();
        // With the xid shared, the write is not held.
        Xid unused = second.xid();
        Future<Integer> write = blocked(
                second, () -> autoCommit("UPDATE account SET holder = (@n := COALESCE(@n, 0) + 1) WHERE id = 1"));
        first.rollBack();
        assertThatThrownBy(() -> Actor.result(write)).isInstanceOf(SQLTransactionRollbackException.class);
        assertThatThrownBy(second::commit).isInstanceOf(RolledBackException.class);
        assertSettledAt(10, 10);
    }

    private void createEntries() throws Exception {
        given("CREATE TABLE entry (follows BIGINT, id ${serial} PRIMARY KEY, account INT,"
                + " FOREIGN KEY (account) REFERENCES account (id))");
    }

    private String lastNumber() {
        return target.speaksMySql() ? "LAST_INSERT_ID()" : "lastval()";
    }

    private String holder() throws Exception {
        return sandbox.rows("SELECT holder FROM account WHERE id = " + lockedAccount)
                .get(0);
    }

    /** Commits the work, which meets the lock on a row that another transaction has inserted, and that then commits. */
    private void behindLock(Action<Exception> work) throws Exception {
        lockedAccount = 1 + balances().size();
        Actor first = undecided("INSERT INTO account (id, balance) VALUES (" + lockedAccount + ", 0)");
        Actor second = begin();
        long waits = cluster.census().getLockWaits();
        Thread thread = second.call(Thread::currentThread);
        Future<Boolean> done = second.start(() -> {
            work.run();
            second.commitHere();
            return true;
        });
        // The deciding commit's own short wait would not take the write back.
        Cluster.eventually()
                .until(() -> done.isDone()
                        || (Arrays.toString(thread.getStackTrace()).contains("LockWaiters")
                                && cluster.census().getLockWaits() > waits));
        assertThat(done).isNotDone();
        first.commit();
        assertThat(Actor.result(done)).isTrue();
    }
}
