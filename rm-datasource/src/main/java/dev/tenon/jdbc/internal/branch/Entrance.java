package dev.tenon.jdbc.internal.branch;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Lets the first transaction at a pool in alone, until phase two has its connection. A crowd could otherwise take the
 * whole pool, and then wait for locks that only an undo can free. Thread-safe.
 */
public final class Entrance {
    /** Takes a connection from the pool, and tells the resource of it. */
    public interface Borrowing {
        Connection borrow() throws SQLException;
    }

    private final Resource resource;
    private final ReentrantLock first = new ReentrantLock();
    private volatile boolean open;

    public Entrance(Resource resource) {
        this.resource = resource;
    }

    public Connection admit(Borrowing borrowing) throws SQLException {
        if (open || (resource.client().current() == null && !resource.client().inLockScope())) {
            return borrowing.borrow();
        }
        if (!first.tryLock()) {
            // Not held while borrowing: with the database down, callers would wait out the pool's timeout in turn.
            first.lock();
            first.unlock();
            return borrowing.borrow();
        }
        try {
            return secured(borrowing.borrow());
        } finally {
            first.unlock();
        }
    }

    private Connection secured(Connection connection) throws SQLException {
        try {
            if (resource.isUsable()) {
                resource.secureReserve();
                open = true;
            }
            return connection;
        } catch (SQLException e) {
            connection.close();
            throw e;
        }
    }
}
