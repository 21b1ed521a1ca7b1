package dev.tenon.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.testkit.Engine;
import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import jakarta.persistence.LockModeType;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import javax.sql.DataSource;
import org.hibernate.SessionFactory;
import org.hibernate.cfg.Configuration;
import org.hibernate.cfg.JdbcSettings;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** SKIP LOCKED, NOWAIT and WAIT treat a global lock as they treat the database's own. */
@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.Target#onePerEngine")
class SkipLockedTest extends AccountSuite {
    private static final String FIRST_FREE = "SELECT id FROM account ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED";
    private static final String NOWAIT = "SELECT balance FROM account WHERE id = 1 FOR UPDATE NOWAIT";
    private static final String LOCK_TIMEOUT = "jakarta.persistence.lock.timeout";

    @Entity(name = "account")
    static class Account {
        @Id
        int id;
    }

    @Test
    void nowaitFailsAsTheDatabaseDoesAndTheTransactionGoesOn() throws Exception {
        SQLException own = whileLockedInDatabase(() -> failure(() -> read(pool, NOWAIT)));
        Actor holder = holding(ADD_ONE);

        assertThat(inLockScope(() -> failure(() -> read(source, NOWAIT))).getErrorCode())
                .isEqualTo(own.getErrorCode());
        tenon.run(() -> {
            try (Connection connection = source.getConnection()) {
                connection.setAutoCommit(false);
                update(connection, "UPDATE account SET balance = 20 WHERE id = 2");
                SQLException refused = failure(() -> query(connection, NOWAIT));
                assertThat(refused.getMessage()).contains(holder.xid().toString());
                assertThat(kindOf(refused)).isEqualTo(kindOf(own));
                connection.commit();
            }
        });
        holder.rollBack();
        assertThat(balances()).containsExactly(10, 20, 10);
    }

    @Test
    void waitGivesUpAfterItsOwnTimeOrGetsTheRow() throws Exception {
        assumeTrue(target.engine == Engine.H2 || target.engine == Engine.MARIADB);
        String brief = NOWAIT.replace("NOWAIT", target.engine == Engine.H2 ? "WAIT 0.05" : "WAIT 0");
        SQLException own = whileLockedInDatabase(() -> failure(() -> read(pool, brief)));
        Actor holder = holding(ADD_ONE);
        Actor reader = begin();

        assertThat(kindOf(reader.call(() -> failure(() -> read(source, brief)))))
                .isEqualTo(kindOf(own));
        Future<List<String>> patient = blocked(reader, () -> read(source, NOWAIT.replace("NOWAIT", "WAIT 50")));
        holder.rollBack();
        assertThat(Actor.result(patient)).containsExactly("10");
        reader.commit();
    }

    @Test
    void skippingLeavesTheHolderFreeToUndoAndTheSkipperFreeToCommit() throws Exception {
        Actor holder = holding(ADD_ONE);
        assertThat(inLockScope(() -> read(source, FIRST_FREE))).containsExactly("2");
        assertCommitted(() -> {
            try (Connection connection = source.getConnection()) {
                connection.setAutoCommit(false);
                if (!target.speaksMySql()) {
                    update(connection, "UPDATE account SET balance = 30 WHERE id = 3");
                }
                assertThat(query(connection, FIRST_FREE)).containsExactly("2");
                holder.rollBack();
                update(connection, "UPDATE account SET balance = 20 WHERE id = 2");
                connection.commit();
            }
        });
        assertThat(balances()).containsExactly(10, 20, target.speaksMySql() ? 10 : 30);
    }

    @Test
    void findingOnlyHeldRowsLocksNone() throws Exception {
        Actor holder = holding("UPDATE account SET balance = 0");
        tenon.run(() -> {
            try (Connection connection = source.getConnection()) {
                connection.setAutoCommit(false);
                assertThat(query(connection, FIRST_FREE)).isEmpty();
                holder.rollBack();
                connection.commit();
            }
        });
    }

    @Test
    void theLimitIsFilledFromBehindManyHeldRows() throws Exception {
        given(
                "CREATE TABLE job (queue VARCHAR(9), n INT, tries INT, PRIMARY KEY (queue, n))",
                "INSERT INTO job VALUES " + rows(300, "('Mail', %d, 0)"));
        holding("UPDATE job SET tries = 1 WHERE n <= 250 OR n = 252");
        String next =
                "SELECT j.n FROM job j WHERE queue = ? OR tries > 5 ORDER BY queue, n LIMIT ? FOR UPDATE SKIP LOCKED";

        tenon.run(() -> {
            try (Connection connection = source.getConnection();
                    PreparedStatement statement = connection.prepareStatement(next)) {
                connection.setAutoCommit(false);
                update(connection, ADD_ONE);
                statement.setString(1, "Mail");
                statement.setInt(2, 3);
                assertThat(Sandbox.rows(statement.executeQuery())).containsExactly("251", "253", "254");
                connection.commit();
            }
        });
        assertThat(balances()).containsExactly(11, 10, 10);
    }

    @Test
    void aWriteSkipsHeldRowsThroughItsSubquery() throws Exception {
        Actor holder = holding(ADD_ONE);
        String picked = target.speaksMySql() ? "SELECT id FROM (" + FIRST_FREE + ") picked" : FIRST_FREE;
        Actor other = holding("UPDATE account SET balance = 0 WHERE id IN (" + picked + ")");
        assertThat(balances()).containsExactly(11, 0, 10);

        Actor third = begin();
        assertThat(third.call(() -> localTransaction(
                        "INSERT INTO account VALUES (4, 'di', 40)",
                        "DELETE FROM account WHERE id IN (" + picked + ")")))
                .isEqualTo(2);
        String atOnce = "DELETE FROM account WHERE id IN (" + picked.replace("SKIP LOCKED", "NOWAIT") + ")";
        assertThat(inLockScope(() -> failure(() -> autoCommit(atOnce))).getMessage())
                .contains(holder.xid().toString());
        holder.rollBack();
        third.commit();
        other.rollBack();
        assertThat(balances()).containsExactly(10, 10, 40);
    }

    @Test
    void aClaimOnAQueueCommitsWhileAnEarlierOneIsUndecided() throws Exception {
        String next = "SELECT id FROM account WHERE balance = 10 ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED";
        String claim = "UPDATE account SET balance = 0 WHERE id IN ("
                + (target.speaksMySql() ? "SELECT id FROM (" + next + ") picked" : next) + ")";
        Actor first = holding(claim);

        holding(claim).commit();
        first.rollBack();
        assertThat(balances()).containsExactly(10, 0, 10);
    }

    @Test
    @Tag("slow")
    void concurrentWorkersDoEachJobOnceAndNoneFails() throws Exception {
        given(
                "CREATE TABLE job (id INT PRIMARY KEY, done INT NOT NULL)",
                "INSERT INTO job VALUES " + rows(40, "(%d, 0)"));
        Set<String> failedOnce = ConcurrentHashMap.newKeySet();
        ExecutorService workers = Executors.newFixedThreadPool(POOL_SIZE - 1);
        closeLater(workers::shutdownNow);
        Callable<Boolean> worker = () -> {
            while (!sandbox.database().rows("SELECT id FROM job WHERE done = 0").isEmpty()) {
                try (GlobalTransaction transaction = tenon.begin()) {
                    String job = takeJob();
                    if (job.endsWith("3") && failedOnce.add(job)) {
                        cluster.rollBack(transaction);
                    } else {
                        transaction.commit();
                    }
                }
            }
            return true;
        };
        for (Future<Boolean> work : workers.invokeAll(Collections.nCopies(POOL_SIZE - 1, worker))) {
            Actor.result(work);
        }
        assertThat(failedOnce).hasSize(4);
        assertThat(sandbox.rows("SELECT DISTINCT done FROM job")).containsExactly("1");
    }

    @Test
    @Tag("slow")
    void hibernateSeesNoDifferenceFromTheDatabasesLocks() throws Exception {
        Configuration configuration = new Configuration().addAnnotatedClass(Account.class);
        configuration.getProperties().put(JdbcSettings.JAKARTA_NON_JTA_DATASOURCE, source);
        SessionFactory sessions = closeLater(configuration.buildSessionFactory());
        Callable<List<Object>> outcomes = () -> List.of(
                catchThrowable(() -> sessions.inTransaction(session -> session.find(
                                Account.class, 1, LockModeType.PESSIMISTIC_WRITE, Map.of(LOCK_TIMEOUT, 0))))
                        .getClass(),
                sessions.fromTransaction(session -> session.createQuery("from account order by id", Account.class)
                        .setLockMode(LockModeType.PESSIMISTIC_WRITE)
                        .setHint(LOCK_TIMEOUT, -2)
                        .setMaxResults(1)
                        .getSingleResult()
                        .id));
        List<Object> own = whileLockedInDatabase(outcomes);
        holding(ADD_ONE);

        Actor actor = begin();
        assertThat(actor.call(outcomes)).isEqualTo(own).contains(2);
        actor.commit();
    }

    private String takeJob() throws SQLException {
        try (Connection connection = source.getConnection()) {
            connection.setAutoCommit(false);
            List<String> jobs =
                    query(connection, "SELECT id FROM job WHERE done = 0 ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED");
            for (String job : jobs) {
                update(connection, "UPDATE job SET done = done + 1 WHERE id = " + job);
            }
            connection.commit();
            return String.join("", jobs);
        }
    }

    private <T> T inLockScope(Callable<T> work) throws Exception {
        AtomicReference<T> result = new AtomicReference<>();
        tenon.withGlobalLock(() -> result.set(work.call()));
        return result.get();
    }

    private <T> T whileLockedInDatabase(Callable<T> work) throws Exception {
        try (Connection outsider = sandbox.database().connect()) {
            outsider.setAutoCommit(false);
            update(outsider, ADD_ONE);
            T result = work.call();
            outsider.rollback();
            return result;
        }
    }

    private static List<String> read(DataSource through, String sql) throws SQLException {
        try (Connection connection = through.getConnection()) {
            return query(connection, sql);
        }
    }

    private static SQLException failure(Callable<?> work) {
        return catchThrowableOfType(SQLException.class, work::call);
    }

    /** All that Hibernate and Spring go by. */
    private static List<Object> kindOf(SQLException failure) {
        Class<?> standard = failure.getClass();
        while (!standard.getPackageName().equals("java.sql")) {
            standard = standard.getSuperclass();
        }
        return List.of(standard, failure.getSQLState(), failure.getErrorCode());
    }

    private static String rows(int count, String pattern) {
        return IntStream.rangeClosed(1, count).mapToObj(pattern::formatted).collect(Collectors.joining(", "));
    }
}
