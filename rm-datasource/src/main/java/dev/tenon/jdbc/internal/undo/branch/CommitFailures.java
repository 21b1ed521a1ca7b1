package dev.tenon.jdbc.internal.undo.branch;

import dev.tenon.client.ReadConflictException;
import dev.tenon.client.TenonException;
import dev.tenon.client.internal.LockConflictException;
import dev.tenon.jdbc.internal.schema.RowChange;
import java.sql.SQLException;
import java.sql.SQLTransactionRollbackException;
import java.util.List;

/** Turns what went wrong on the way to a local commit into an exception that JDBC callers expect. */
final class CommitFailures {
    private CommitFailures() {}

    /** For a local transaction that is rolled back because of it. */
    static SQLException translate(Throwable failure, List<RowChange> changes) {
        String message = String.valueOf(failure.getMessage());
        if (failure instanceof SQLException own) {
            return own;
        } else if (failure instanceof LockConflictException) {
            return new SQLTransactionRollbackException(
                    RowLocks.explain(message, changes), "40001", new TenonException(message));
        }
        for (Throwable cause = failure; cause instanceof TenonException; cause = cause.getCause()) {
            if (cause instanceof ReadConflictException) {
                return new SQLTransactionRollbackException(message, "40001", failure);
            }
        }
        return new SQLTransactionRollbackException(
                failure instanceof TenonException ? message : failure.toString(), "40000", failure);
    }
}
