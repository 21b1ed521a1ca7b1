package dev.tenon.mq;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.zaxxer.hikari.HikariDataSource;
import dev.tenon.testkit.Database;
import dev.tenon.testkit.Engine;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

@ParameterizedClass
@EnumSource(Engine.class)
class InboxTest {
    @Parameter
    Engine engine;

    private Database database;
    private HikariDataSource pool;
    private Inbox inbox;

    @BeforeEach
    void openInbox() throws SQLException {
        database = engine.createDatabase();
        database.execute("CREATE TABLE account (id INT PRIMARY KEY, balance INT)", "INSERT INTO account VALUES (1, 0)");
        pool = database.pool(6);
        inbox = Inbox.open(pool);
    }

    @AfterEach
    void dropDatabase() {
        if (pool != null) {
            pool.close();
            database.close();
        }
    }

    @Test
    void aRedeliveryDoesNothingEvenAfterARestart() throws SQLException {
        assertThat(inbox.once("billing", "m1", InboxTest::credit)).isTrue();
        assertThat(inbox.once("billing", "m1", InboxTest::credit)).isFalse();
        assertThat(Inbox.open(pool).once("billing", "m1", InboxTest::credit)).isFalse();
        assertThat(balance()).isEqualTo(1);
    }

    @Test
    void idsAndGroupsThatDifferInAnyWayAreDifferentMessages() throws SQLException {
        List<String> ids = List.of("a", "A", "a ", "á", "😀", "😁", "'; --", "a\0", "x".repeat(1024));
        for (String id : ids) {
            inbox.once("billing", id, InboxTest::credit);
            inbox.once("Billing", id, InboxTest::credit);
        }
        assertThat(balance()).isEqualTo(2L * ids.size());
    }

    @Test
    void failedWorkKeepsNothingAndRunsAgain() throws SQLException {
        IOException failure = new IOException("out of paper");
        assertThatThrownBy(() -> inbox.once("billing", "m1", connection -> {
                    credit(connection);
                    throw failure;
                }))
                .isSameAs(failure);
        assertThat(balance()).isZero();

        assertThat(inbox.once("billing", "m1", InboxTest::credit)).isTrue();
        assertThat(balance()).isEqualTo(1);
    }

    @Test
    void workThatLosesItsTransactionIsNotReportedAsDone() {
        assertThatThrownBy(() -> inbox.once("billing", "m1", connection -> {
                    connection.rollback();
                    credit(connection);
                }))
                .hasMessageContaining("rolled back while the work ran");
        assertThat(balance()).isZero();
    }

    @Test
    void workThatGoesOnAfterARollbackDoesNotPassOnAnotherDeliverysRow() {
        assertThatThrownBy(() -> inbox.once("billing", "m1", connection -> {
                    connection.rollback();
                    inbox.once("billing", "m1", InboxTest::credit);
                    credit(connection);
                }))
                .hasMessageContaining("rolled back while the work ran");
        assertThat(balance()).isEqualTo(1);
    }

    @Test
    void overlappingDeliveriesCreditOnceThoughTheFirstFails() throws Exception {
        ExecutorService threads = Executors.newFixedThreadPool(5);
        try {
            for (int message = 1; message <= 10; message++) {
                String id = "m" + message;
                AtomicInteger runs = new AtomicInteger();
                Callable<Boolean> delivery = () -> {
                    try {
                        return inbox.once("billing", id, connection -> {
                            credit(connection);
                            if (runs.incrementAndGet() == 1) {
                                throw new IOException("the first delivery fails");
                            }
                        });
                    } catch (IOException expected) {
                        return false;
                    }
                };
                int credited = 0;
                for (Future<Boolean> ran : threads.invokeAll(Collections.nCopies(5, delivery))) {
                    credited += ran.get() ? 1 : 0;
                }
                assertThat(credited).isEqualTo(1);
            }
        } finally {
            threads.shutdown();
        }
        assertThat(balance()).isEqualTo(10);
    }

    @Test
    void followsTheCallersOwnTransaction() throws SQLException {
        try (Connection connection = pool.getConnection()) {
            assertThatThrownBy(() -> inbox.once(connection, "billing", "m1", InboxTest::credit))
                    .hasMessageContaining("auto-commit");

            connection.setAutoCommit(false);
            assertThat(inbox.once(connection, "billing", "m1", InboxTest::credit))
                    .isTrue();
            connection.rollback();
            assertThat(inbox.once(connection, "billing", "m1", InboxTest::credit))
                    .isTrue();
            assertThat(inbox.once(connection, "billing", "m1", InboxTest::credit))
                    .isFalse();
            connection.commit();
        }
        assertThat(balance()).isEqualTo(1);
    }

    @Test
    void anInboxInUseForgetsOnlyIdsPastTheirRetention() throws SQLException {
        Inbox brief = Inbox.open(pool, Duration.ofSeconds(1));
        brief.once("billing", "old", InboxTest::credit);
        inbox.once("billing", "recent", InboxTest::credit);

        await().atMost(Duration.ofSeconds(30)).until(() -> {
            Inbox.open(pool).once("audit", "tick" + System.nanoTime(), connection -> {});
            return inbox.once("billing", "old", InboxTest::credit);
        });
        assertThat(inbox.once("billing", "recent", InboxTest::credit)).isFalse();
    }

    @Test
    void purgeDeletesMoreThanOneChunk() throws SQLException {
        try (Connection connection = pool.getConnection()) {
            InboxTable table = new InboxTable(connection);
            connection.setAutoCommit(false);
            for (int row = 0; row < InboxTable.PURGE_ROWS + 5; row++) {
                byte[] id = {(byte) row, (byte) (row >> 8)};
                table.insert(connection, id, id);
                table.markHandled(connection, id, id, Duration.ofMinutes(-1));
            }
            connection.commit();
        }
        assertThat(inbox.purge()).isEqualTo(InboxTable.PURGE_ROWS + 5);
    }

    @Test
    void refusesIdsThatItCouldNotTellApart() {
        assertThatIllegalArgumentException().isThrownBy(() -> inbox.once("billing", null, InboxTest::credit));
        assertThatIllegalArgumentException().isThrownBy(() -> inbox.once(" ", "m1", InboxTest::credit));
        assertThatIllegalArgumentException()
                .isThrownBy(() -> inbox.once("billing", "é".repeat(513), InboxTest::credit))
                .withMessageContaining("1026 bytes");
        assertThatIllegalArgumentException().isThrownBy(() -> Inbox.open(pool, Duration.ZERO));
    }

    private static void credit(Connection connection) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.executeUpdate("UPDATE account SET balance = balance + 1 WHERE id = 1");
        }
    }

    private long balance() {
        return database.number("SELECT balance FROM account");
    }
}
