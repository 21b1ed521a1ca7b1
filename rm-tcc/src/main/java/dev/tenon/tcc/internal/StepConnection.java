package dev.tenon.tcc.internal;

import dev.tenon.jdbccommon.internal.proxy.ConnectionProxy;
import dev.tenon.jdbccommon.internal.proxy.DriverCall;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** The connection that a step is handed. It cannot end the local transaction, which would part work and fence. */
final class StepConnection extends ConnectionProxy {
    private static final String INVALID_TRANSACTION_TERMINATION = "2D000";

    StepConnection(Connection target) {
        super(target);
    }

    @Override
    protected Object commit(DriverCall call) throws SQLException {
        throw refusal("commit");
    }

    @Override
    protected Object rollback(DriverCall call) throws SQLException {
        throw refusal("rollback");
    }

    @Override
    protected @Nullable Object setAutoCommit(boolean on, DriverCall call) throws SQLException {
        if (on) {
            throw refusal("setAutoCommit");
        }
        return call.make();
    }

    /** Tenon closes it after the step. */
    @Override
    protected @Nullable Object close(boolean aborting, DriverCall call) throws SQLException {
        return aborting ? call.make() : null;
    }

    private static SQLException refusal(String methodName) {
        return new SQLException(
                "A step cannot call " + methodName + ": Tenon commits its local transaction when it returns, and rolls"
                        + " it back if it throws.",
                INVALID_TRANSACTION_TERMINATION);
    }
}
