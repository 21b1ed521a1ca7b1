package dev.tenon.jdbc;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Lets the threads of several transactions make one call at a time, in an order that a seed picks. Only one local
 * transaction at a time may hold the database's locks, so the calls never block each other when they are repeated.
 */
final class Turns {
    /** How long a call may take before it is suspected of a wait that cannot be seen. A wrong guess does no harm. */
    private static final int SUSPECT_MILLIS = 60;

    private static final int POLL_MILLIS = 10;

    /** Writers put off their ends by this factor, so that others meet their writes. */
    private static final int LINGERING = 6;

    enum Request {
        READ,
        LOCK,
        COMMIT,
        ROLLBACK,
        NONE;

        boolean ends() {
            return this == COMMIT || this == ROLLBACK;
        }
    }

    /** One transaction's side. */
    final class Player {
        private final BlockingQueue<Request> requests = new LinkedBlockingQueue<>();
        private final BlockingQueue<Boolean> grants = new LinkedBlockingQueue<>();
        private final boolean lockScope;
        private Request request = Request.NONE;
        private boolean hasLocked;
        private boolean hurried;

        private Player(boolean lockScope) {
            this.lockScope = lockScope;
        }

        /** Returns false if the transaction is in another's way, and must end without any more statements. */
        boolean await(Request wanted) throws InterruptedException {
            if (!hurried) {
                requests.add(wanted);
                hurried = !grants.take();
            }
            return !hurried;
        }

        void holdLocks() {
            lockHolder = this;
        }

        void releaseLocks() {
            if (lockHolder == this) {
                lockHolder = null;
            }
        }

        void finish() {
            requests.add(Request.NONE);
        }
    }

    private final Random random;
    private final BooleanSupplier globalLockAwaited;
    private final List<Player> waiting = new ArrayList<>();
    private volatile @Nullable Player lockHolder;

    Turns(Random random, BooleanSupplier globalLockAwaited) {
        this.random = random;
        this.globalLockAwaited = globalLockAwaited;
    }

    Player newPlayer(boolean lockScope) {
        return new Player(lockScope);
    }

    int waiting() {
        return waiting.size();
    }

    /** Lets one of the waiting transactions go on. */
    void grantOne() throws InterruptedException {
        Player player = waiting.get(random.nextInt(waiting.size()));
        if (mayGo(player) && (!player.request.ends() || !player.hasLocked || random.nextInt(LINGERING) == 0)) {
            grant(player);
        }
    }

    /** Lets one transaction go on for as long as it can. */
    void grantAll(Player player) throws InterruptedException {
        while (waiting.contains(player) && mayGo(player)) {
            grant(player);
        }
    }

    private boolean mayGo(Player player) {
        Player holder = lockHolder;
        return player.request != Request.LOCK || holder == null || holder == player;
    }

    private void grant(Player player) throws InterruptedException {
        boolean undoIsFree = lockHolder == null;
        waiting.remove(player);
        player.hasLocked |= player.request == Request.LOCK;
        player.grants.add(true);
        // A commit may wait for others. An undo that is not waited for races with the next calls.
        if (!player.request.ends() || (player.request == Request.ROLLBACK && undoIsFree && random.nextInt(4) > 0)) {
            awaitRequest(player);
        }
    }

    /** Waits until the transaction asks for its next turn, or has ended. Ends those that it may be waiting for. */
    void awaitRequest(Player player) throws InterruptedException {
        for (int waited = POLL_MILLIS; waited < Cluster.PATIENCE.toMillis(); waited += POLL_MILLIS) {
            Request request = player.requests.poll(POLL_MILLIS, MILLISECONDS);
            if (request != null) {
                player.request = request;
                if (request != Request.NONE) {
                    waiting.add(player);
                }
                return;
            }
            // A lock scope waits for the writers that it has read, and an undo for the database's locks.
            boolean mayWaitUnseen = player.lockScope || (lockHolder != null && lockHolder != player);
            if ((mayWaitUnseen && waited >= SUSPECT_MILLIS) || globalLockAwaited.getAsBoolean()) {
                List<Player> inTheWay =
                        waiting.stream().filter(other -> other.hasLocked).toList();
                waiting.removeAll(inTheWay);
                inTheWay.forEach(other -> other.grants.add(false));
            }
        }
        throw new AssertionError("A call is stuck, although every other writer has been told to end.");
    }
}
