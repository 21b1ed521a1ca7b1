package dev.tenon.jdbc.internal.undo.capture;

import dev.tenon.jdbc.internal.sql.Plan;
import java.sql.SQLException;
import java.sql.SQLTransactionRollbackException;
import java.util.List;

/** Runs one statement so that it ends in one of two ways: with all its changes known, or with nothing changed. */
public final class StatementCapture {
    private static final int MAX_TRIES = 4;

    private interface Body {
        void run(Execution execution) throws SQLException;
    }

    private StatementCapture() {}

    public static StatementEffect run(
            SessionView session, LocalTransactionContext context, Plan.Captured plan, StatementRequest request)
            throws SQLException {
        return run(session, context, request, execution -> dispatch(execution, plan));
    }

    /** Runs a batch at once and fills in its counts. The effect has no outcome if the dialect cannot do that. */
    public static StatementEffect runAll(
            SessionView session,
            LocalTransactionContext context,
            Plan.Insert plan,
            List<StatementRequest> entries,
            long[] counts)
            throws SQLException {
        return run(session, context, entries.get(0), execution -> {
            long[] done = execution.dialect().insertAll(execution, plan, entries);
            if (done != null) {
                System.arraycopy(done, 0, counts, 0, counts.length);
            }
        });
    }

    private static StatementEffect run(
            SessionView session, LocalTransactionContext context, StatementRequest request, Body body)
            throws SQLException {
        UndoDialect dialect = session.database().dialect();
        boolean trustShapes = false;
        boolean wasUnaccounted = false;
        for (int tries = 1; ; tries++) {
            Execution execution = new Execution(session, context, request, wasUnaccounted);
            if (trustShapes) {
                execution.images().trustShapes();
            }
            try {
                body.run(execution);
                return execution.finish();
            } catch (RuntimeException e) {
                execution.revert(new SQLException(e));
                throw e;
            } catch (SQLException failure) {
                wasUnaccounted |= failure instanceof UnimagedRowsException;
                boolean fresh = context.isFresh();
                if (!execution.revert(failure) && !fresh) {
                    throw lostTransaction(failure);
                }
                boolean usable = fresh || dialect.survivesFailure() || failure instanceof StaleTableMetadataException;
                if (StaleTableMetadataException.mayExplain(failure) && !usable) {
                    execution.forgetTables();
                }
                if (tries == MAX_TRIES) {
                    throw failure;
                } else if (StaleTableMetadataException.mayExplain(failure) && usable) {
                    if (!dialect.survivesFailure() && !(failure instanceof StaleTableMetadataException)) {
                        context.discard(failure);
                    }
                    trustShapes = !execution.describeAgain();
                    if (trustShapes && !(failure instanceof StaleTableMetadataException)) {
                        throw failure;
                    }
                } else if (fresh && dialect.endedTransaction(failure)) {
                    // One that START TRANSACTION opened has left the session in auto-commit.
                    context.discard(failure);
                } else if (!(failure instanceof UnimagedRowsException)) {
                    throw failure;
                }
            }
        }
    }

    private static void dispatch(Execution execution, Plan.Captured plan) throws SQLException {
        if (plan instanceof Plan.Modify modify) {
            new ModifyCapture(execution, modify).run();
        } else if (plan instanceof Plan.Insert insert) {
            execution.dialect().insert(execution, insert);
        } else if (plan instanceof Plan.LockingRead read) {
            new LockingReadCapture(execution, read).run();
        }
    }

    private static SQLException lostTransaction(SQLException failure) {
        return new SQLTransactionRollbackException(
                failure.getMessage() + " The whole local transaction was rolled back.", "40001", failure);
    }
}
