package dev.tenon.jdbc.internal.undo.proxy;

import dev.tenon.jdbc.internal.undo.branch.LocalTransaction;
import dev.tenon.jdbc.internal.undo.branch.PoolLoans;
import dev.tenon.jdbc.internal.undo.branch.UndoResource;
import dev.tenon.jdbccommon.internal.proxy.DriverCall;
import dev.tenon.jdbccommon.internal.proxy.JdbcProxy;
import java.lang.reflect.Method;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A borrowed connection. It tells the {@link LocalTransaction} of every call that begins, marks or ends one. */
public final class UndoConnection extends JdbcProxy<Connection> {
    final LocalTransaction local;
    final Connection proxy;

    private UndoConnection(UndoResource resource, PoolLoans.Loan loan) {
        super(loan.connection());
        local = new LocalTransaction(resource, loan);
        proxy = proxy(Connection.class, this);
    }

    public static Connection over(UndoResource resource, PoolLoans.Loan loan) {
        return new UndoConnection(resource, loan).proxy;
    }

    @Override
    protected @Nullable Object handle(Object self, Method method, Object[] arguments) throws SQLException {
        DriverCall call = () -> forward(method, arguments);
        return switch (method.getName()) {
            case "createStatement", "prepareStatement", "prepareCall" ->
                UndoStatement.over(this, method, arguments, (Statement) Objects.requireNonNull(call.make()));
            case "commit" -> local.commit(call);
            case "rollback" -> arguments.length == 0 ? local.rollBack(call) : savepoint(method, arguments);
            case "setSavepoint", "releaseSavepoint" -> savepoint(method, arguments);
            case "setAutoCommit" -> local.setAutoCommit((Boolean) arguments[0], call);
            case "setTransactionIsolation" -> local.setIsolation(call);
            case "setCatalog", "setSchema" -> local.setSchema(call);
            case "close", "abort" -> {
                local.close(arguments.length > 0);
                yield call.make();
            }
            default -> guard(call.make(), null);
        };
    }

    @Override
    protected void exposed() {
        local.expose();
    }

    /** Wraps a value through which the driver's connection could be reached. */
    @Nullable
    Object guard(@Nullable Object value, @Nullable Statement origin) {
        if (value instanceof ResultSet rows) {
            return UndoResultSet.over(this, origin, rows);
        } else if (value instanceof DatabaseMetaData) {
            return proxy(DatabaseMetaData.class, new Guarded(value));
        } else if (value instanceof java.sql.Array) {
            return proxy(java.sql.Array.class, new Guarded(value));
        }
        return value;
    }

    /** Like {@link #guard}, for a getter's result. One that was asked for as a driver's class is left as it is. */
    @Nullable
    Object guardResult(@Nullable Object value, Object[] arguments, @Nullable Statement origin) {
        Object guarded = guard(value, origin);
        return arguments.length == 2 && arguments[1] instanceof Class<?> type && !type.isInstance(guarded)
                ? value
                : guarded;
    }

    private @Nullable Object savepoint(Method method, Object[] arguments) throws SQLException {
        Savepoint given = arguments.length > 0 && arguments[0] instanceof Savepoint handle ? handle : null;
        String name = nameOf(given);
        Object result = forward(method, arguments);
        if (result instanceof Savepoint set) {
            local.savepointSet(set, nameOf(set));
        } else if (method.getName().equals("rollback")) {
            local.rolledBackTo(given, name);
        } else {
            local.savepointReleased(given, name);
        }
        return result;
    }

    private static String nameOf(@Nullable Savepoint savepoint) {
        try {
            return savepoint == null ? "" : Objects.requireNonNullElse(savepoint.getSavepointName(), "");
        } catch (SQLException unnamed) {
            return "";
        }
    }

    /** Metadata or an array. */
    private final class Guarded extends JdbcProxy<Object> {
        Guarded(Object target) {
            super(target);
        }

        @Override
        protected @Nullable Object handle(Object self, Method method, Object[] arguments) throws SQLException {
            return method.getName().equals("getConnection") ? proxy : guard(forward(method, arguments), null);
        }
    }
}
