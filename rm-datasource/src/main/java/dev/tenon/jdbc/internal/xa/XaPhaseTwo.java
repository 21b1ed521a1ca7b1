package dev.tenon.jdbc.internal.xa;

import dev.tenon.client.internal.PhaseTwoWork;
import dev.tenon.jdbc.internal.pool.PhaseTwoConnections;
import dev.tenon.jdbc.internal.xa.dialect.XaId;
import dev.tenon.jdbccommon.internal.sql.AutoCommit;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransientException;
import java.time.Duration;
import java.util.List;

/** Commits and rolls back branches, whichever instance started them. Thread-safe. */
record XaPhaseTwo(XaDatabase database, PhaseTwoConnections connections, OpenBranches open) {
    /** How long a session gets to give up its own branch before it is ended, and then to go. */
    private static final Duration GRACE = Duration.ofSeconds(2);

    private static final long MAX_POLL_MILLIS = 100;
    private static final int STATEMENT_SECONDS = 30;

    void finish(PhaseTwoWork work) throws SQLException, InterruptedException {
        if (work.isCommit()) {
            use(runner -> commit(runner, work));
            return;
        }
        List<PhaseTwoWork.Item> items = work.items();
        open.of(items.get(0).xid()).forEach(XaBranch::abort);
        for (PhaseTwoWork.Item item : items) {
            endOwningSession(database.branch(item.xid(), item.branchId()));
            finish(database.branch(item.xid(), item.branchId()), false);
            item.done();
        }
    }

    void finish(XaId id, boolean commit) throws SQLException {
        use(runner -> {
            database.dialect().finish(runner, id, commit);
            return true;
        });
    }

    List<XaId> prepared() throws SQLException {
        return use(database.dialect()::prepared).stream()
                .filter(id -> id.resource().equals(database.identity()))
                .toList();
    }

    /** A commit is decided only after its branches are prepared, so one that is not there has been committed. */
    private boolean commit(SqlRunner runner, PhaseTwoWork work) throws SQLException {
        for (PhaseTwoWork.Item item : work.items()) {
            try {
                database.dialect().finish(runner, database.branch(item.xid(), item.branchId()), true);
                item.done();
            } catch (SQLException e) {
                if (!runner.connection().isValid(STATEMENT_SECONDS)) {
                    throw e;
                }
                work.explain(e.toString());
            }
        }
        return true;
    }

    /** Returns once nobody can prepare the branch any more. A stuck owner would keep its rows locked for good. */
    private void endOwningSession(XaId id) throws SQLException, InterruptedException {
        for (long session : awaitNoOwner(id)) {
            use(runner -> {
                database.dialect().endSession(runner, session);
                return true;
            });
            if (!awaitNoOwner(id).isEmpty()) {
                throw new SQLTransientException("Database session " + session + " still holds the branch.");
            }
        }
    }

    /** Returns who is left. */
    private List<Long> awaitNoOwner(XaId id) throws SQLException, InterruptedException {
        long giveUp = System.nanoTime() + GRACE.toNanos();
        for (long pause = 2; ; pause = Math.min(2 * pause, MAX_POLL_MILLIS)) {
            List<Long> owners = use(runner -> database.dialect().owningSessions(runner, id));
            if (owners.isEmpty() || System.nanoTime() - giveUp > 0) {
                return owners;
            }
            Thread.sleep(pause);
        }
    }

    /** The databases finish a prepared branch only outside a transaction. */
    private <T> T use(PhaseTwoConnections.Task<T> task) throws SQLException {
        return connections.use(plain -> {
            Connection connection = plain.connection();
            try (AutoCommit restored = AutoCommit.set(connection, true)) {
                return task.run(new SqlRunner(connection, statement -> statement.setQueryTimeout(STATEMENT_SECONDS)));
            }
        });
    }
}
