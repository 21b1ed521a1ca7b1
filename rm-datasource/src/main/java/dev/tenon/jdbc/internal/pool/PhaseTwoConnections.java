package dev.tenon.jdbc.internal.pool;

import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import dev.tenon.proto.internal.ScopedLock;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransientConnectionException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.Condition;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The connections of phase two. One is kept out of the pool, so that an undo can run when the transactions that wait
 * for it hold all the others. More are fetched in the background while work queues. Thread-safe.
 */
public final class PhaseTwoConnections implements AutoCloseable {
    /** Work on a connection that is outside auto-commit. It commits what it wants kept. */
    public interface Task<T> {
        T run(SqlRunner runner) throws SQLException;
    }

    /**
     * How the connections get to READ COMMITTED, if they need to.
     *
     * @param transactionSql what starts each task; empty for nothing
     */
    public record Isolation(boolean bySession, String transactionSql) {
        public static final Isolation ANY = new Isolation(false, "");
    }

    private static final Logger LOG = LoggerFactory.getLogger(PhaseTwoConnections.class);

    /** The kept connection is exchanged this often, so that the pool can test and retire it, and reports no leak. */
    private static final long KEEP_NANOS = TimeUnit.SECONDS.toNanos(5);

    private static final long PATIENCE_NANOS = TimeUnit.MILLISECONDS.toNanos(10);
    private static final long FIRST_WAIT_NANOS = TimeUnit.SECONDS.toNanos(1);
    private static final long MAX_WAIT_NANOS = TimeUnit.SECONDS.toNanos(30);
    private static final long PAUSE_NANOS = TimeUnit.SECONDS.toNanos(1);

    private record Held(
            Connection connection, @Nullable Integer isolation, boolean autoCommit, String resetSql, long since) {}

    private final DataSource pool;
    private final Task<String> setup;
    private final Isolation isolation;
    private final ScopedLock lock = new ScopedLock();
    private final Condition available = lock.newCondition();
    private final Condition needed = lock.newCondition();
    private final Deque<Held> idle = new ArrayDeque<>();
    private int inUse;
    private int waiting;
    private int waitingForPool;
    private volatile boolean poolHasTwo;
    private boolean probeWanted;
    private boolean hasWaited;
    private boolean closed;
    private @Nullable SQLException lastFailure;
    private final AtomicInteger borrowedByApplication;

    /**
     * Starts the thread that fetches connections.
     *
     * @param setup readies a session for phase two, and returns the SQL that puts it back; empty if there is none
     * @param borrowedByApplication never more than the application holds of this pool
     */
    public PhaseTwoConnections(
            String name,
            DataSource pool,
            Task<String> setup,
            Isolation isolation,
            AtomicInteger borrowedByApplication) {
        this.pool = pool;
        this.setup = setup;
        this.isolation = isolation;
        this.borrowedByApplication = borrowedByApplication;
        Thread keeper = new Thread(this::keep, "tenon-reserve-" + name);
        keeper.setDaemon(true);
        keeper.start();
    }

    /**
     * Makes sure that a connection is kept, from a thread that holds one itself. None is kept until two have been out
     * at once, because a pool of one would be left with nothing. Only the first call waits for it.
     */
    public void keepOne() {
        if (poolHasTwo) {
            return;
        }
        lock.lock();
        try {
            if (!poolHasTwo) {
                probeWanted = true;
                needed.signal();
                long left = hasWaited ? 0 : FIRST_WAIT_NANOS;
                hasWaited = true;
                while (!poolHasTwo && left > 0) {
                    left = available.awaitNanos(left);
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            lock.unlock();
        }
    }

    /** Whether a connection is kept, though it may be in use. */
    public boolean keepsOne() {
        return poolHasTwo;
    }

    /** Whether a connection is kept and free. */
    public boolean hasIdleConnection() {
        try (ScopedLock locked = lock.acquire()) {
            return poolHasTwo && idle.size() > waiting;
        }
    }

    public <T> T use(Task<T> task) throws SQLException {
        Held held = take();
        boolean sound = false;
        try {
            SqlRunner runner = new SqlRunner(held.connection);
            if (!isolation.transactionSql.isEmpty()) {
                runner.update(isolation.transactionSql);
            }
            T result = task.run(runner);
            if (!isolation.transactionSql.isEmpty()) {
                // A task that has sent nothing would leave that transaction open.
                held.connection.rollback();
            }
            sound = true;
            return result;
        } finally {
            giveBack(held, sound);
        }
    }

    /** Reads rows as other sessions see them. */
    public <T> List<T> read(Sql query, SqlRunner.Reader<T> rowReader) throws SQLException {
        return use(other -> {
            List<T> rows = other.list(query, rowReader);
            other.connection().rollback();
            return rows;
        });
    }

    /** Like {@link #read}, from a thread that holds a connection. Returns null if the pool may have no second one. */
    public <T> @Nullable List<T> readIfKept(Sql query, SqlRunner.Reader<T> rowReader) throws SQLException {
        keepOne();
        return keepsOne() ? read(query, rowReader) : null;
    }

    @Override
    public void close() {
        changeAndTrim(() -> {
            closed = true;
            needed.signal();
        });
    }

    private Held take() throws SQLException {
        lock.lock();
        waiting++;
        try {
            for (long left = inUse > 0 ? PATIENCE_NANOS : 0; idle.isEmpty() && left > 0; ) {
                left = available.awaitNanos(left);
            }
            if (idle.isEmpty()) {
                awaitFetch();
            }
            inUse++;
            return idle.removeLast();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new SQLTransientConnectionException("Interrupted while waiting for a connection.", e);
        } finally {
            waiting--;
            lock.unlock();
        }
    }

    private void awaitFetch() throws InterruptedException, SQLException {
        waitingForPool++;
        try {
            needed.signal();
            for (long left = MAX_WAIT_NANOS; idle.isEmpty(); left = available.awaitNanos(left)) {
                if (closed || left <= 0) {
                    throw new SQLTransientConnectionException(
                            "The pool gave no connection for phase two.", lastFailure);
                }
            }
        } finally {
            waitingForPool--;
        }
    }

    private void giveBack(Held held, boolean sound) {
        boolean usable = sound || rollsBack(held.connection);
        changeAndTrim(() -> {
            inUse--;
            if (usable) {
                idle.addFirst(held);
            } else {
                needed.signal();
            }
        });
        if (!usable) {
            release(held);
        }
    }

    /** Makes a change under the lock, then releases the idle connections that are neither awaited nor the one to keep. */
    private void changeAndTrim(Runnable change) {
        List<Held> surplus = new ArrayList<>();
        try (ScopedLock locked = lock.acquire()) {
            change.run();
            while (idle.size() > (closed ? 0 : Math.max(waiting, poolHasTwo ? 1 : 0))) {
                Held oldest = Collections.min(idle, Comparator.comparingLong(held -> held.since - System.nanoTime()));
                idle.remove(oldest);
                surplus.add(oldest);
            }
            available.signalAll();
        }
        surplus.forEach(PhaseTwoConnections::release);
    }

    private void keep() {
        try {
            while (awaitNeed()) {
                try {
                    accept(prepare(pool.getConnection()));
                } catch (SQLException | RuntimeException e) {
                    LOG.debug("Could not get a connection for phase two.", e);
                    pauseAfter(e instanceof SQLException failure ? failure : new SQLException(e));
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private boolean awaitNeed() throws InterruptedException {
        try (ScopedLock locked = lock.acquire()) {
            while (!closed && !probeWanted && waitingForPool <= idle.size() && !needsExchange()) {
                long unused = needed.awaitNanos(PAUSE_NANOS);
            }
            probeWanted = false;
            return !closed;
        }
    }

    private boolean needsExchange() {
        return poolHasTwo && (idle.isEmpty() ? inUse == 0 : System.nanoTime() - idle.getLast().since > KEEP_NANOS);
    }

    private void accept(Held fetched) {
        changeAndTrim(() -> {
            poolHasTwo |= borrowedByApplication.get() + inUse + idle.size() > 0;
            idle.addLast(fetched);
        });
    }

    private void pauseAfter(SQLException failure) throws InterruptedException {
        try (ScopedLock locked = lock.acquire()) {
            lastFailure = failure;
            for (long left = PAUSE_NANOS; !closed && left > 0; ) {
                left = needed.awaitNanos(left);
            }
        }
    }

    private Held prepare(Connection connection) throws SQLException {
        try {
            Integer level = isolation.bySession ? connection.getTransactionIsolation() : null;
            boolean autoCommit = connection.getAutoCommit();
            connection.setAutoCommit(true);
            if (level != null) {
                connection.setTransactionIsolation(Connection.TRANSACTION_READ_COMMITTED);
            }
            String leave = setup.run(new SqlRunner(connection));
            connection.setAutoCommit(false);
            return new Held(connection, level, autoCommit, leave, System.nanoTime());
        } catch (SQLException | RuntimeException e) {
            connection.close();
            throw e;
        }
    }

    private static boolean rollsBack(Connection connection) {
        try {
            connection.rollback();
            return true;
        } catch (SQLException e) {
            LOG.debug("A connection of phase two is broken.", e);
            return false;
        }
    }

    /** The application will get this connection next, so it must be as the pool gave it, or dead. */
    private static void release(Held held) {
        try (Connection connection = held.connection) {
            try {
                connection.rollback();
                connection.setAutoCommit(true);
                if (!held.resetSql.isEmpty()) {
                    new SqlRunner(connection).update(held.resetSql);
                }
                if (held.isolation != null) {
                    connection.setTransactionIsolation(held.isolation);
                }
                connection.setAutoCommit(held.autoCommit);
            } catch (SQLException e) {
                connection.abort(Runnable::run);
                throw e;
            }
        } catch (SQLException | RuntimeException e) {
            LOG.debug("Could not return a connection of phase two to the pool.", e);
        }
    }
}
