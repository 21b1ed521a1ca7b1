package dev.tenon.jdbc.internal.pool;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;

/**
 * Lets the first transaction at a pool in alone, until the {@link PhaseTwoConnections} has its connection. A crowd could otherwise
 * take the whole pool, and then wait for locks that only phase two can free. Thread-safe.
 */
public final class FirstBorrowerGate {
    /** Takes a connection from the pool, and tells the resource of it. */
    public interface Borrowing {
        Connection borrow() throws SQLException;
    }

    /** Sets a connection aside for phase two, or returns false if it is too early for that. */
    public interface PhaseTwoKeeper {
        boolean keepConnection() throws SQLException;
    }

    private final BooleanSupplier inTransaction;
    private final PhaseTwoKeeper keeper;
    private final ReentrantLock first = new ReentrantLock();
    private volatile boolean open;

    public FirstBorrowerGate(BooleanSupplier inTransaction, PhaseTwoKeeper keeper) {
        this.inTransaction = inTransaction;
        this.keeper = keeper;
    }

    public Connection admit(Borrowing borrowing) throws SQLException {
        if (open || !inTransaction.getAsBoolean()) {
            return borrowing.borrow();
        }
        if (!first.tryLock()) {
            // Not held while borrowing: with the database down, callers would wait out the pool's timeout in turn.
            awaitFirst();
            return borrowing.borrow();
        }
        try {
            return afterKeeping(borrowing.borrow());
        } finally {
            first.unlock();
        }
    }

    @SuppressWarnings("LockNotBeforeTry") // Nothing is done under the lock.
    private void awaitFirst() {
        first.lock();
        first.unlock();
    }

    private Connection afterKeeping(Connection connection) throws SQLException {
        try {
            open = keeper.keepConnection();
            return connection;
        } catch (SQLException e) {
            connection.close();
            throw e;
        }
    }
}
