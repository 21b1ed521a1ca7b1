package dev.tenon.jdbc.internal.xa;

import dev.tenon.jdbc.internal.xa.dialect.XaDialect;
import dev.tenon.jdbccommon.internal.proxy.DriverCall;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransactionRollbackException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A connection of the pool. It goes back once the application has closed it and no branch is open on it. The
 * application, the end of a participant and phase two may reach it from different threads, so all take its lock.
 */
final class XaSession {
    private static final Logger LOG = LoggerFactory.getLogger(XaSession.class);

    private final Connection connection;
    private final SqlRunner runner;
    private final RequestedSettings settings;
    private final XaSessionReads reads;
    private final OpenBranches open;
    private final AtomicInteger borrowed;
    private final ReentrantLock lock = new ReentrantLock();
    private volatile @Nullable XaBranch branch;
    private volatile boolean lent = true;
    /** Whether a transaction may be open that the application began in SQL, outside any global one. */
    private boolean mayHoldWork;

    private volatile boolean unwrapped;
    private boolean schemaChanged;

    XaSession(XaResource resource, Connection connection, OpenBranches open, AtomicInteger borrowed) {
        this.connection = connection;
        this.open = open;
        this.borrowed = borrowed;
        runner = new SqlRunner(connection);
        settings = new RequestedSettings(connection);
        reads = new XaSessionReads(resource, this);
        borrowed.incrementAndGet();
    }

    static SQLException rolledBackFailure(XaBranch branch) {
        return new SQLTransactionRollbackException(
                "The work in " + branch + " has been rolled back, and global transaction "
                        + branch.id().xid() + " cannot commit.",
                "40000");
    }

    static SQLException beganEarlierFailure(String consequence, @Nullable SQLException cause) {
        return new SQLException(
                "This connection's local transaction began before the global one, and cannot become part of it."
                        + consequence + " Begin or join the global transaction first.",
                "25000",
                cause);
    }

    Connection connection() {
        return connection;
    }

    SqlRunner runner() {
        return runner;
    }

    RequestedSettings settings() {
        return settings;
    }

    XaSessionReads reads() {
        return reads;
    }

    @Nullable
    XaBranch branch() {
        return branch;
    }

    /** The caller holds the lock. */
    void mayHoldWork(boolean may) {
        mayHoldWork = may;
    }

    /** The application has the driver's own object, through which it can work unseen. */
    void markUnwrapped() {
        unwrapped = true;
    }

    /** The application may have changed the schema. The caller holds the lock. */
    void markSchemaChanged() {
        schemaChanged = true;
        reads.settingsChanged();
    }

    boolean isUnwrapped() {
        return unwrapped;
    }

    /** Whether the next statement may be part of a longer transaction. The caller holds the lock. */
    boolean mayBeInTransaction() throws SQLException {
        return branch != null || mayHoldWork || !settings.autoCommit();
    }

    /** Whether it is fit to learn the database through. The caller holds the lock. */
    boolean isAsThePoolGaveIt() {
        return !schemaChanged && !mayHoldWork && !unwrapped;
    }

    @Nullable
    Object locked(DriverCall call) throws SQLException {
        lock.lock();
        try {
            return call.make();
        } finally {
            lock.unlock();
            dropAbortedBranch();
        }
    }

    /** Lends the session out again, to go on with this branch, unless the application holds it now. */
    boolean lendFor(XaBranch wanted) throws SQLException {
        return !lent
                && Boolean.TRUE.equals(locked(() -> {
                    if (lent || !wanted.equals(branch)) {
                        return false;
                    }
                    lent = true;
                    return true;
                }));
    }

    /** The application has closed it. The caller holds the lock. */
    void takeBack() throws SQLException {
        lent = false;
        settings.reset();
        if (branch == null) {
            giveToPool();
        }
    }

    /** The caller holds the lock. */
    void start(XaBranch started) throws SQLException {
        branch = started;
        open.add(started);
        try {
            settings.applyForBranch();
            startInDatabase(started);
        } catch (SQLException | RuntimeException e) {
            end(started, false);
            throw e;
        }
    }

    /**
     * Outside auto-commit, the driver's own queries for metadata or a prepareCall may have opened a transaction. It is
     * dropped if none of the application's statements can be in it.
     */
    private void startInDatabase(XaBranch started) throws SQLException {
        XaDialect dialect = started.dialect();
        try {
            dialect.start(runner, started.id(), started.participant().timeLeft(), !mayHoldWork);
        } catch (SQLException e) {
            if (!dialect.metOpenTransaction(e)) {
                throw e;
            } else if (settings.autoCommit() || mayHoldWork || unwrapped) {
                throw beganEarlierFailure(" It has been rolled back, and the connection closed.", e);
            }
            connection.rollback();
            dialect.start(runner, started.id(), started.participant().timeLeft(), !mayHoldWork);
        }
    }

    void prepare(XaBranch ending) throws SQLException {
        locked(() -> {
            if (ending.isAborted() || !ending.equals(branch)) {
                throw rolledBackFailure(ending);
            }
            boolean sound = false;
            try {
                ending.dialect().prepare(runner, ending.id());
                sound = true;
            } finally {
                end(ending, sound);
            }
            return null;
        });
    }

    /** Whoever holds the lock looks again after giving it up, so no abort is missed. */
    void dropAbortedBranch() {
        for (XaBranch aborted = branch; aborted != null && aborted.isAborted(); aborted = branch) {
            if (lock.isHeldByCurrentThread() || !lock.tryLock()) {
                return;
            }
            try {
                if (aborted.equals(branch)) {
                    end(aborted, tryAbandon(aborted));
                }
            } finally {
                lock.unlock();
            }
        }
    }

    private boolean tryAbandon(XaBranch aborted) {
        try {
            aborted.dialect().abandon(runner, aborted.id());
            return true;
        } catch (SQLException | RuntimeException e) {
            LOG.debug("Could not roll back {} on its own connection.", aborted, e);
            return false;
        }
    }

    /** @param sound whether the session is known to be free of the branch */
    private void end(XaBranch ended, boolean sound) {
        branch = null;
        open.remove(ended);
        reads.transactionEnded();
        if (!sound || !tryRestoreSettings()) {
            disconnect();
        }
        if (!lent) {
            try {
                giveToPool();
            } catch (SQLException e) {
                LOG.debug("Could not return the connection of {} to the pool.", ended, e);
            }
        }
    }

    private boolean tryRestoreSettings() {
        try {
            settings.apply();
            return true;
        } catch (SQLException e) {
            LOG.debug("Could not restore a connection's settings.", e);
            return false;
        }
    }

    /** The server then rolls back whatever is not prepared. */
    private void disconnect() {
        try {
            connection.abort(Runnable::run);
            // A pool learns that a connection is dead from an error on it.
            runner.update("ROLLBACK");
        } catch (SQLException | RuntimeException expected) {
            LOG.debug("Closed a connection whose state was unknown.", expected);
        }
    }

    private void giveToPool() throws SQLException {
        borrowed.decrementAndGet();
        connection.close();
    }
}
