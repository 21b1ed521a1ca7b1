package dev.tenon.jdbc.internal.undo.branch;

import dev.tenon.jdbc.internal.pool.FirstBorrowerGate.Borrowing;
import dev.tenon.proto.internal.ScopedLock;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransientConnectionException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.Condition;

/**
 * Counts the connections that the application borrows from one pool. Once lock waiters have kept a lock's holder from
 * getting one, it keeps headroom while the contention lasts: threads that hold no global lock yet queue here, and
 * leave the pool's last connection to those that do. Thread-safe.
 */
public final class PoolLoans {
    private static final long HEADROOM_NANOS = TimeUnit.MINUTES.toNanos(1);

    /** What the thread that asks for a connection has to do with global locks. */
    enum Borrower {
        /** It takes none. */
        PLAIN,
        /** It holds none in this database yet, and may come to wait. */
        NEWCOMER,
        /** Others may be waiting for it. */
        HOLDER
    }

    /** One borrowed connection. */
    public final class Loan {
        private final Connection connection;
        private final Borrower borrower;

        private Loan(Connection connection, Borrower borrower) {
            this.connection = connection;
            this.borrower = borrower;
            int out = borrowed.incrementAndGet();
            if (out > mostBorrowed.get()) {
                mostBorrowed.accumulateAndGet(out, Math::max);
            }
        }

        public Connection connection() {
            return connection;
        }

        /** Call it once, before the connection is closed. */
        void end() {
            borrowed.decrementAndGet();
            ended.incrementAndGet();
            if (borrower == Borrower.NEWCOMER) {
                givePlaceBack();
            }
        }
    }

    private final Duration longestTurn;
    private final AtomicInteger borrowed;

    /** Stands in for the pool's size, which JDBC does not tell. */
    private final AtomicInteger mostBorrowed = new AtomicInteger();

    private final AtomicInteger ended = new AtomicInteger();
    private final AtomicInteger asking = new AtomicInteger();
    private final AtomicInteger holdersAsking = new AtomicInteger();
    private volatile long headroomUntil = System.nanoTime();

    private final ScopedLock lock = new ScopedLock();
    private final Deque<Condition> turns = new ArrayDeque<>();
    private int newcomers;

    /** @param longestTurn after this long a newcomer goes on to the pool, whose own timeout then applies */
    PoolLoans(AtomicInteger borrowed, Duration longestTurn) {
        this.borrowed = borrowed;
        this.longestTurn = longestTurn;
    }

    Loan take(Borrower borrower, Borrowing pool) throws SQLException {
        int holders = borrower == Borrower.HOLDER ? 1 : 0;
        asking.incrementAndGet();
        holdersAsking.addAndGet(holders);
        try {
            return new Loan(borrower == Borrower.NEWCOMER ? borrowInTurn(pool) : pool.borrow(), borrower);
        } finally {
            holdersAsking.addAndGet(-holders);
            asking.decrementAndGet();
        }
    }

    int borrowed() {
        return borrowed.get();
    }

    /** Changes whenever a connection is given back. */
    int endedCount() {
        return ended.get();
    }

    /** Whether someone is asking while more are out than ever, or as many. */
    boolean isShort() {
        return isAnyoneAsking() && borrowed.get() >= mostBorrowed.get();
    }

    boolean isAnyoneAsking() {
        return asking.get() > 0;
    }

    /** Lock waiters have used up the pool. */
    void starved() {
        if (holdersAsking.get() > 0) {
            headroomUntil = System.nanoTime() + HEADROOM_NANOS;
        }
    }

    /** A wait for a lock begins. */
    void contended() {
        if (keepsHeadroom()) {
            headroomUntil = System.nanoTime() + HEADROOM_NANOS;
        }
    }

    private boolean keepsHeadroom() {
        return headroomUntil - System.nanoTime() > 0;
    }

    private Connection borrowInTurn(Borrowing pool) throws SQLException {
        if (!keepsHeadroom()) {
            Connection connection = pool.borrow();
            if (takePlaceIfFree()) {
                return connection;
            }
            // The headroom began while this thread was in the pool's queue.
            connection.close();
        }
        awaitPlace();
        try {
            return pool.borrow();
        } catch (SQLException | RuntimeException | Error e) {
            givePlaceBack();
            throw e;
        }
    }

    private boolean takePlaceIfFree() {
        try (ScopedLock locked = lock.acquire()) {
            boolean free = hasFreePlace();
            newcomers += free ? 1 : 0;
            return free;
        }
    }

    private void awaitPlace() throws SQLException {
        Condition turn = lock.newCondition();
        lock.lock();
        turns.add(turn);
        try {
            for (long left = longestTurn.toNanos(); left > 0 && !(turn.equals(turns.peek()) && hasFreePlace()); ) {
                left = turn.awaitNanos(left);
            }
            newcomers++;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new SQLTransientConnectionException("Interrupted while waiting for a connection.", e);
        } finally {
            turns.remove(turn);
            wakeNext();
            lock.unlock();
        }
    }

    private void givePlaceBack() {
        try (ScopedLock locked = lock.acquire()) {
            newcomers--;
            wakeNext();
        }
    }

    private boolean hasFreePlace() {
        return !keepsHeadroom() || newcomers < Math.max(1, mostBorrowed.get() - 1);
    }

    private void wakeNext() {
        if (!turns.isEmpty()) {
            turns.element().signal();
        }
    }
}
