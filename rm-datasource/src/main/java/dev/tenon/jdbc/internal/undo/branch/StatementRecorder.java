package dev.tenon.jdbc.internal.undo.branch;

import dev.tenon.client.internal.LockConflictException;
import dev.tenon.client.internal.LockWait;
import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.undo.capture.BranchLimits;
import dev.tenon.jdbc.internal.undo.capture.LocalTransactionContext;
import dev.tenon.jdbc.internal.undo.capture.SessionView;
import dev.tenon.jdbc.internal.undo.capture.StatementCapture;
import dev.tenon.jdbc.internal.undo.capture.StatementEffect;
import dev.tenon.jdbc.internal.undo.capture.StatementRequest;
import dev.tenon.jdbc.internal.undo.capture.StatementResult;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import dev.tenon.proto.internal.Wire;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Runs one statement or batch inside a branch. In auto-commit it is a local transaction of its own, which on a conflict
 * rolls back, waits for the global locks with no row held, and runs again.
 */
final class StatementRecorder implements LocalTransactionContext {
    private interface Job {
        BatchRunner.Result run() throws SQLException;
    }

    /** How far a transaction of Tenon's own making has come. */
    private enum Frame {
        NONE,
        AUTO_COMMIT_OFF,
        STARTED_IN_SQL
    }

    private final LocalTransaction local;
    private final UndoResource resource;
    private final SessionView session;
    private final Connection connection;
    private final boolean explicit;
    private final UndoBranch branch;
    private final List<StatementEffect> reads = new ArrayList<>();
    private Frame frame = Frame.NONE;
    private boolean discarded;

    StatementRecorder(LocalTransaction local, UndoResource resource, SessionView session) throws SQLException {
        this.local = local;
        this.resource = resource;
        this.session = session;
        connection = session.connection();
        explicit = local.isExplicit();
        branch = local.join();
    }

    StatementResult one(Plan.Captured plan, StatementRequest request) throws SQLException {
        Job job = () -> new BatchRunner.Result(new long[0], List.of(capture(plan, request)), null);
        return run(!(plan instanceof Plan.LockingRead), job).outcomes().get(0);
    }

    BatchRunner.Result batch(List<BatchRunner.Entry> entries) throws SQLException {
        return run(true, () -> new BatchRunner(this, session, branch.journal()).run(entries));
    }

    StatementResult capture(Plan.Captured plan, StatementRequest request) throws SQLException {
        StatementEffect effect = StatementCapture.run(session, this, plan, request);
        add(plan, effect);
        if (!effect.rowsRead().isEmpty()) {
            reads.add(effect);
        }
        return Objects.requireNonNull(effect.outcome());
    }

    /** Returns null, having written nothing, if the entries must run one by one. */
    @Nullable
    StatementResult captureAll(Plan.Insert plan, List<StatementRequest> entries, long[] counts) throws SQLException {
        StatementEffect effect = StatementCapture.runAll(session, this, plan, entries, counts);
        add(plan, effect);
        return effect.outcome();
    }

    /** Whether the server would go back to auto-commit if it ended the transaction. */
    boolean wasBegunInSql() throws SQLException {
        return explicit && connection.getAutoCommit();
    }

    /** Whether earlier statements of this job went with a rollback. */
    boolean wasDiscarded() {
        return discarded;
    }

    @Override
    public BranchLimits limits() {
        return branch.journal().limits(resource.settings());
    }

    @Override
    public boolean isFresh() {
        return branch.journal().isEmpty() && !(explicit && local.traces().exist());
    }

    @Override
    public boolean isAutoCommit() {
        return !explicit;
    }

    @Override
    public void begin() throws SQLException {
        if (!explicit && frame == Frame.NONE) {
            frame = Frame.AUTO_COMMIT_OFF;
            connection.setAutoCommit(false);
        }
    }

    @Override
    public boolean beginInSql() {
        if (explicit || frame != Frame.NONE) {
            return false;
        }
        frame = Frame.STARTED_IN_SQL;
        return true;
    }

    @Override
    public boolean hasUnrecordedWrites() {
        return explicit && local.traces().includeUnrecordedWrites();
    }

    @Override
    public List<RowChange> earlierChanges() {
        return branch.journal().changes();
    }

    /**
     * The holder of a reservation may be waiting in the database for a row that is held here, a cycle that nobody could
     * see unless that row is claimed too. A batch in auto-commit can instead let go of its rows and run again.
     */
    @Override
    public void beforeKeyedWrite(String pin) {
        if (explicit ? !local.traces().includeOtherLocks() : isFresh()) {
            branch.reserveIfHot(pin);
        }
    }

    @Override
    public void discard(SQLException cause) {
        discarded |= !isFresh();
        if (explicit && !isFresh()) {
            local.lose(cause);
        } else {
            rollBack(cause);
        }
    }

    @Override
    public boolean canReadCommitted() throws SQLException {
        return resource.reserve().isAtHand();
    }

    @Override
    public <T> List<T> readCommitted(Sql query, SqlRunner.Reader<T> rowReader) throws SQLException {
        return resource.readCommitted(query, rowReader);
    }

    private void add(Plan.Captured plan, StatementEffect effect) {
        branch.journal().add(effect);
        boolean scans = !(plan instanceof Plan.Insert) && effect.pin() == null;
        if (scans || effect.changes().isEmpty() || RowLocks.reachParents(effect)) {
            local.traces().addOtherLocks();
        }
    }

    private BatchRunner.Result run(boolean writes, Job job) throws SQLException {
        try {
            if (writes) {
                branch.beforeWrite();
            }
            BatchRunner.Result result = !explicit || (!writes && isFresh()) ? untilGranted(job) : holdingRows(job);
            if (explicit) {
                local.statementEnded();
            } else {
                commit(result);
            }
            return result;
        } catch (SQLException failure) {
            if (explicit) {
                local.traces().addOtherLocks();
                local.noteFailure(failure);
                local.statementEnded();
            } else {
                rollBack(failure);
                branch.abandon();
            }
            throw failure;
        } catch (RuntimeException | Error e) {
            SQLException failure = CommitFailures.translate(e, branch.journal().effects());
            if (explicit) {
                local.lose(failure);
            } else {
                rollBack(failure);
                branch.fail(failure);
            }
            throw failure;
        } finally {
            if (!explicit) {
                local.ended();
            }
        }
    }

    private BatchRunner.Result holdingRows(Job job) throws SQLException {
        BatchRunner.Result result = job.run();
        try {
            branch.lock(
                    RowLocks.of(reads), LockWait.holdingRows(resource.settings().lockWait()));
            return result;
        } catch (RuntimeException e) {
            result.close();
            throw e;
        }
    }

    private BatchRunner.Result untilGranted(Job job) throws SQLException {
        long giveUp = System.nanoTime() + resource.settings().lockWait().toNanos();
        while (true) {
            BatchRunner.Result result = job.run();
            try {
                branch.lock(RowLocks.of(reads), LockWait.none());
                branch.prepare(new SqlRunner(connection), false);
                return result;
            } catch (LockConflictException conflict) {
                result.close();
                await(conflict, Duration.ofNanos(giveUp - System.nanoTime()));
            } catch (SQLException | RuntimeException e) {
                result.close();
                branch.fail(e);
                throw e;
            }
        }
    }

    private void await(LockConflictException conflict, Duration wait) throws SQLException {
        List<StatementEffect> effects = new ArrayList<>(branch.journal().effects());
        effects.addAll(reads);
        reads.clear();
        rollBack(new SQLException(conflict));
        try {
            if (wait.isNegative() || conflict.code() == Wire.Failure.Code.DEADLOCK) {
                throw conflict;
            }
            branch.lock(RowLocks.of(effects), LockWait.reserving(wait));
        } catch (LockConflictException inVain) {
            branch.fail(inVain);
            throw CommitFailures.translate(inVain, effects);
        }
    }

    private void commit(BatchRunner.Result result) throws SQLException {
        try {
            if (frame == Frame.STARTED_IN_SQL) {
                new SqlRunner(connection).update("COMMIT");
            } else if (frame == Frame.AUTO_COMMIT_OFF) {
                // This commits too, and saves MySQL a round trip.
                connection.setAutoCommit(true);
            }
        } catch (SQLException failure) {
            branch.fail(failure);
            result.close();
            throw failure;
        }
        frame = Frame.NONE;
        branch.committed();
    }

    private void rollBack(SQLException cause) {
        if (explicit || frame != Frame.NONE) {
            local.rollBackQuietly(cause);
        }
        if (frame == Frame.AUTO_COMMIT_OFF) {
            local.runQuietly(cause, () -> {
                connection.setAutoCommit(true);
                return null;
            });
        }
        frame = Frame.NONE;
        branch.journal().keep(0);
    }
}
