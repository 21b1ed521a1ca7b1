package dev.tenon.jdbc.internal.undo.spanning;

import java.sql.SQLException;
import java.sql.SQLTransactionRollbackException;
import org.jspecify.annotations.Nullable;

/**
 * Notices that the server has rolled a transaction back, where Tenon does not get the error that says so. A driver reports
 * only one error of a batch, and a streamed result fails while the application reads it. Not thread-safe.
 */
final class HiddenRollbackWatch {
    private SpanningDialect.@Nullable Probe probe;
    private boolean inDoubt;

    boolean isOn() {
        return probe != null;
    }

    void start(SpanningDialect.Probe made) {
        probe = made;
    }

    /** An error may have been hidden since the start. */
    void doubt() {
        inDoubt = true;
    }

    /** Ends the watch, and throws unless the transaction is known to be the same. It asks only if in doubt. */
    void verify() throws SQLException {
        SpanningDialect.Probe asked = inDoubt ? probe : null;
        stop();
        if (asked != null && !asked.isSameTransaction()) {
            throw new SQLTransactionRollbackException(
                    "The database has rolled the local transaction back in a batch or a streamed result, as it does on a"
                            + " deadlock.",
                    "40001");
        }
    }

    void stop() {
        probe = null;
        inDoubt = false;
    }
}
