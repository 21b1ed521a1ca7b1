package dev.tenon.jdbc.internal.read;

import dev.tenon.jdbccommon.internal.proxy.DriverCall;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The reads of SQL that the driver runs as it is, with no global lock: that of an XA branch or a TCC try. */
public final class UnguardedReads {
    private UnguardedReads() {}

    /** Runs a statement or a batch, and reports its outcome. A result must be watched. */
    public static @Nullable Object run(List<StatementReads> statements, DriverCall call) throws SQLException {
        try {
            Object result = call.make();
            statements.forEach(StatementReads::ranWatched);
            return result;
        } catch (SQLException failure) {
            for (StatementReads statement : statements) {
                // The state of a batch's failure tells nothing of its other entries.
                if (statements.size() > 1) {
                    statement.ran();
                }
                statement.failed(failure);
            }
            throw failure;
        }
    }
}
