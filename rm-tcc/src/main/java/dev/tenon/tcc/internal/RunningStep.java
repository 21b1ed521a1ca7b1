package dev.tenon.tcc.internal;

import dev.tenon.client.Xid;
import dev.tenon.tcc.TccBranch;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** What a step is handed. Its connection cannot end the local transaction, which would part work and fence. */
final class RunningStep implements TccBranch {
    private static final String INVALID_TRANSACTION_TERMINATION = "2D000";

    private final BranchId branch;
    private final Connection connection;
    private final Connection guarded;

    RunningStep(BranchId branch, Connection connection) {
        this.branch = branch;
        this.connection = connection;
        guarded = (Connection) Proxy.newProxyInstance(
                RunningStep.class.getClassLoader(), new Class<?>[] {Connection.class}, this::guard);
    }

    @Override
    public Connection connection() {
        return guarded;
    }

    @Override
    public String key() {
        return branch.key();
    }

    @Override
    public Xid xid() {
        return Xid.parse(branch.xid().toString());
    }

    @SuppressWarnings("ReferenceEquality")
    private @Nullable Object guard(Object proxy, Method method, @Nullable Object @Nullable [] arguments)
            throws Throwable {
        Object first = arguments == null ? null : arguments[0];
        boolean ends = switch (method.getName()) {
            case "commit", "rollback" -> arguments == null;
            case "setAutoCommit" -> Boolean.TRUE.equals(first);
            default -> false;
        };
        if (ends) {
            throw new SQLException(
                    "A step cannot call " + method.getName() + ": Tenon commits its local transaction when it"
                            + " returns, and rolls it back if it throws.",
                    INVALID_TRANSACTION_TERMINATION);
        }
        try {
            return switch (method.getName()) {
                case "close" -> null;
                case "equals" -> proxy == first;
                default -> method.invoke(connection, arguments);
            };
        } catch (InvocationTargetException e) {
            throw e.getTargetException();
        }
    }
}
