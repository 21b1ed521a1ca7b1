package dev.tenon.jdbc.internal.undo.branch;

import dev.tenon.client.internal.LockConflictException;
import dev.tenon.client.internal.LockRequest;
import dev.tenon.client.internal.LockWait;
import dev.tenon.jdbc.internal.read.StatementReads;
import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.LockWaitClause;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.SqlAnalyzer;
import dev.tenon.jdbc.internal.sql.SqlSavepoint;
import dev.tenon.jdbc.internal.sql.TableRef;
import dev.tenon.jdbc.internal.undo.capture.ExecutionResult;
import dev.tenon.jdbc.internal.undo.capture.LockedRow;
import dev.tenon.jdbc.internal.undo.capture.SessionView;
import dev.tenon.jdbc.internal.undo.capture.SkippedRows;
import dev.tenon.jdbc.internal.undo.capture.StatementRequest;
import dev.tenon.jdbc.internal.undo.capture.StatementResult;
import dev.tenon.jdbc.internal.undo.capture.UndoDialect;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import dev.tenon.proto.internal.Wire;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Runs a statement whose SKIP LOCKED, NOWAIT or WAIT must hold for global locks too. If another transaction holds one of
 * the rows that it found, it takes the statement back, which lets the holder's undo through. Then it fails as the
 * database would, waits, or runs the statement again without the rows that are held.
 */
final class LockWaitRunner {
    private static final SqlSavepoint SAVEPOINT = SqlSavepoint.named("tenon_lock_wait");

    /** With this many rows skipped it looks ahead, so that a long run of held rows does not take a try each. */
    private static final int SKIPS_BEFORE_LOOKING_AHEAD = 4;

    /** Another worker may take a chosen row while the transaction starts over. */
    private static final int MAX_NARROWINGS = 3;

    private final LocalTransaction transaction;
    private final UndoBranch branch;
    private final StatementRecorder recorder;
    private final UndoDialect dialect;
    private final SqlRunner runner;
    private final LockWaitClause clause;
    private final Plan.Captured plan;
    private final StatementRequest request;
    private final StatementReads reads;
    private final SkippedRows skipped;
    private final boolean nothingToLose;
    private final int earlierEntries;

    LockWaitRunner(
            SessionView view,
            LocalTransaction transaction,
            UndoBranch branch,
            LockWaitClause clause,
            Plan.Captured plan,
            StatementRequest request,
            StatementReads reads) {
        this.reads = reads;
        this.transaction = transaction;
        this.branch = branch;
        this.clause = clause;
        this.plan = plan;
        this.request = request;
        recorder = new StatementRecorder(view, transaction, branch);
        dialect = view.database().dialect();
        runner = new SqlRunner(view.connection());
        skipped = new SkippedRows(clause.query(), request.parameters(), dialect.format());
        nothingToLose = recorder.hasNothingToLose();
        earlierEntries = branch.journal().size();
    }

    /** Returns a result whose rows have been checked. */
    ExecutionResult run(Duration lockWait) throws SQLException {
        Duration limit = clause.skips() || lockWait.compareTo(clause.limit()) < 0 ? lockWait : clause.limit();
        long deadline = System.nanoTime() + limit.toNanos();
        if (!nothingToLose) {
            runner.update(SAVEPOINT.set());
        }
        List<LockedRow> chosen = null;
        for (int narrowings = 0; ; ) {
            reads.attempt(transaction.snapshot().since());
            List<LockedRow> rows = new ArrayList<>();
            StatementResult result = skipped.size() == 0
                    ? run(plan, request, rows)
                    : run(
                            chosen == null ? skipped.leftOutOf(plan.all()) : skipped.narrowedTo(chosen, plan.all()),
                            request.maxRows(),
                            rows);
            LockConflictException conflict;
            try {
                conflict = check(rows, LockWait.none());
            } catch (RuntimeException e) {
                result.close();
                throw e;
            }
            boolean narrows =
                    conflict == null && chosen == null && mayHoldSkippedRows() && narrowings++ < MAX_NARROWINGS;
            boolean lostChosenRow = chosen != null && rows.size() < chosen.size();
            if (conflict == null && !narrows && !lostChosenRow) {
                releaseSavepoint();
                return ExecutionResult.ofStatement(result, Map.of());
            }
            result.close();
            takeBack();
            chosen = narrows ? rows : null;
            if (conflict == null) {
                continue;
            }
            Duration left = Duration.ofNanos(deadline - System.nanoTime());
            if (clause.skips() && skip(rows, conflict) && !left.isNegative()) {
                lookAhead();
            } else if (clause.limit().isZero() && !clause.skips()) {
                throw giveUp(conflict);
            } else {
                // A write may change other rows than its query picks, and those cannot be skipped.
                await(rows, conflict, left);
                if (nothingToLose) {
                    transaction.snapshot().restart();
                }
            }
        }
    }

    /** Then it starts over and asks for the rows that it has found by their keys, so as not to block the holders' undos. */
    private boolean mayHoldSkippedRows() {
        return skipped.size() > 0
                && dialect.locksScannedRows()
                && nothingToLose
                && !transaction.state().isImplicit()
                && clause.query().tables().size() == 1;
    }

    private StatementResult run(Sql sql, int maxRows, List<LockedRow> rows) throws SQLException {
        if (SqlAnalyzer.analyze(sql.text(), plan.all().syntax(), true) instanceof Plan.Captured rewritten) {
            return run(rewritten, request.rewritten(sql, maxRows), rows);
        }
        throw new IllegalStateException("A statement could not be read again with its skipped rows left out.");
    }

    private StatementResult run(Plan.Captured statement, StatementRequest execution, List<LockedRow> rows)
            throws SQLException {
        if (!(statement instanceof Plan.Write write)) {
            return recorder.read((Plan.LockingRead) statement, execution, reads, rows)
                    .results()
                    .get(0);
        }
        int earlierChanges = branch.journal().changes().size();
        StatementResult result = recorder.write(write, execution, reads);
        List<RowChange> changes = branch.journal().changes();
        for (RowChange change : changes.subList(earlierChanges, changes.size())) {
            Table table = change.table();
            RowImage row = Objects.requireNonNull(change.before());
            for (TableRef ref : clause.query().tables()) {
                if (Objects.requireNonNull(ref.name())
                        .name()
                        .equalsIgnoreCase(table.name().name())) {
                    rows.add(new LockedRow(
                            ref,
                            table,
                            table.keyOf(row),
                            Objects.requireNonNull(table.key().lockValue(row))));
                }
            }
        }
        return result;
    }

    /** Skips twice as many rows at each step, for as long as all that it finds are held. */
    private void lookAhead() throws SQLException {
        for (int asked = 0; skipped.size() >= Math.max(SKIPS_BEFORE_LOOKING_AHEAD, 2 * asked); ) {
            asked = skipped.size();
            List<LockedRow> rows = new ArrayList<>();
            try {
                run(skipped.nextRows(asked), 0, rows).close();
            } catch (SQLException failure) {
                // A subquery may depend on the statement around it.
                if (!String.valueOf(failure.getSQLState()).startsWith("42")) {
                    throw failure;
                }
            }
            takeBack();
            skip(rows, check(rows, LockWait.none()));
        }
    }

    private boolean skip(List<LockedRow> rows, @Nullable LockConflictException conflict) {
        boolean anyNew = false;
        for (LockedRow row : rows) {
            anyNew |= conflict != null && conflict.isBusy(row.lockName(), row.lockValue()) && skipped.add(row);
        }
        return anyNew;
    }

    private void await(List<LockedRow> rows, LockConflictException conflict, Duration left) throws SQLException {
        LockConflictException inVain = left.isNegative()
                ? conflict
                : check(rows, nothingToLose ? LockWait.reserving(left) : LockWait.holdingRows(left));
        if (inVain != null) {
            throw giveUp(inVain);
        }
    }

    private @Nullable LockConflictException check(List<LockedRow> rows, LockWait wait) {
        LockRequest locks = new LockRequest();
        rows.forEach(row -> locks.add(row.lockName(), row.lockValue(), Wire.LockMode.CHECK));
        try {
            branch.lock(locks, wait);
            return null;
        } catch (LockConflictException conflict) {
            if (conflict.code() == Wire.Failure.Code.DEADLOCK) {
                throw conflict;
            }
            return conflict;
        }
    }

    /** InnoDB keeps its row locks when it returns to a savepoint. */
    private void takeBack() throws SQLException {
        reads.discard();
        if (nothingToLose) {
            transaction.reset(new SQLException("Another global transaction holds a row."));
        } else {
            runner.update(SAVEPOINT.rollback());
            branch.journal().truncate(earlierEntries);
        }
    }

    private SQLException giveUp(LockConflictException conflict) throws SQLException {
        releaseSavepoint();
        return dialect.lockNotAvailable(String.valueOf(conflict.getMessage()));
    }

    private void releaseSavepoint() throws SQLException {
        // Where a transaction survives a failure, the next savepoint of this name replaces this one.
        if (!nothingToLose && !dialect.survivesFailure()) {
            runner.update(SAVEPOINT.release());
        }
    }
}
