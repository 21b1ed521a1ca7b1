package dev.tenon.jdbccommon.internal.proxy;

import java.lang.reflect.Method;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/** A statement of a {@link ConnectionProxy}. Every call that runs SQL goes to a hook. */
public class StatementProxy extends JdbcProxy<Statement> {
    protected final @Nullable String preparedSql;
    private final ConnectionProxy connection;
    private final Statement proxy;

    /** The driver's latest result, and its one proxy. */
    private @Nullable ResultSet driverRows;

    private @Nullable Object wrappedRows;

    protected StatementProxy(ConnectionProxy connection, StatementFactory factory, Statement target) {
        super(target);
        this.connection = connection;
        preparedSql = factory.preparedSql();
        proxy = (Statement) proxy(factory.method().getReturnType(), this);
    }

    public final Statement proxy() {
        return proxy;
    }

    @Override
    protected final @Nullable Object handle(Method method, Object[] arguments) throws SQLException {
        if (arguments.length > 1 && method.getDeclaringClass() == PreparedStatement.class) {
            setParameter(method, arguments);
            return null;
        }
        DriverCall call = () -> forward(method, arguments);
        return switch (method.getName()) {
            case "execute", "executeQuery", "executeUpdate", "executeLargeUpdate" ->
                execute(method.getName(), arguments, () -> wrapRows(call.make()));
            case "executeBatch", "executeLargeBatch" -> executeBatch(method.getReturnType() == long[].class, call);
            case "addBatch" -> {
                call.make();
                onAddBatch(arguments.length == 0 ? null : (String) arguments[0]);
                yield null;
            }
            case "getConnection" -> connection.proxy();
            case "getObject", "getArray" -> connection.wrapColumn(call.make(), arguments, proxy);
            default -> other(method.getName(), arguments, () -> wrapRows(call.make()));
        };
    }

    @Override
    protected final void onUnwrap() {
        connection.onUnwrap();
    }

    protected void setParameter(Method setter, Object[] arguments) throws SQLException {
        @Nullable Object[] unwrapped = arguments.clone();
        unwrapped[1] = unproxied(arguments[1]);
        call(target, setter, unwrapped);
    }

    /** The arguments are the SQL and the keys to return, or none for the prepared SQL. */
    protected @Nullable Object execute(String methodName, Object[] arguments, DriverCall call) throws SQLException {
        return call.make();
    }

    /** If {@code large}, the caller wants its counts as longs. */
    protected @Nullable Object executeBatch(boolean large, DriverCall call) throws SQLException {
        return call.make();
    }

    /** The driver has queued this SQL or, if it is null, the prepared SQL with the current parameters. */
    protected void onAddBatch(@Nullable String sql) {}

    /** A call that has no hook of its own. */
    protected @Nullable Object other(String methodName, Object[] arguments, DriverCall call) throws SQLException {
        return call.make();
    }

    /** For an execution that does not reach the driver's statement, which would have closed its last result. */
    protected final void closeDriverRows() throws SQLException {
        if (driverRows != null) {
            driverRows.close();
            driverRows = null;
        }
    }

    @SuppressWarnings("ReferenceEquality") // One result has one proxy.
    private @Nullable Object wrapRows(@Nullable Object result) {
        if (!(result instanceof ResultSet rows)) {
            return result;
        }
        if (rows != driverRows) {
            driverRows = rows;
            wrappedRows = connection.wrap(rows, proxy);
        }
        return wrappedRows;
    }
}
