package dev.tenon.jdbccommon.internal.proxy;

import java.lang.reflect.Method;
import java.sql.Array;
import java.sql.Blob;
import java.sql.Clob;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/**
 * A connection that Tenon hands to an application. Every call that can end or change its transaction goes to a hook,
 * with the call to the driver as an argument. Its statements, results, arrays and metadata all lead back to it, so that
 * only {@code unwrap} gets round the hooks.
 */
public class ConnectionProxy extends JdbcProxy<Connection> {
    private final Connection proxy = proxy(Connection.class, this);

    protected ConnectionProxy(Connection target) {
        super(target);
    }

    public final Connection proxy() {
        return proxy;
    }

    @Override
    protected final @Nullable Object handle(Method method, Object[] arguments) throws SQLException {
        DriverCall call = () -> forward(method, arguments);
        return switch (method.getName()) {
            case "createStatement", "prepareStatement", "prepareCall" ->
                newStatement(new StatementFactory(method, arguments)).proxy();
            case "commit" -> commit(call);
            case "rollback" -> arguments.length == 0 ? rollback(call) : rollbackTo((Savepoint) arguments[0], call);
            case "setSavepoint" -> setSavepoint(call);
            case "releaseSavepoint" -> releaseSavepoint((Savepoint) arguments[0], call);
            case "setAutoCommit" -> setAutoCommit((Boolean) arguments[0], call);
            case "setReadOnly" -> setReadOnly((Boolean) arguments[0], call);
            case "setTransactionIsolation" -> setTransactionIsolation((Integer) arguments[0], call);
            case "setCatalog", "setSchema" -> setNamespace(method, call);
            case "close", "abort" -> close(arguments.length > 0, call);
            default -> wrap(other(method, call), null);
        };
    }

    protected StatementProxy newStatement(StatementFactory factory) throws SQLException {
        return new StatementProxy(this, factory, factory.create(target));
    }

    protected @Nullable Object commit(DriverCall call) throws SQLException {
        return call.make();
    }

    protected @Nullable Object rollback(DriverCall call) throws SQLException {
        return call.make();
    }

    protected @Nullable Object rollbackTo(Savepoint savepoint, DriverCall call) throws SQLException {
        return call.make();
    }

    protected @Nullable Object setSavepoint(DriverCall call) throws SQLException {
        return call.make();
    }

    protected @Nullable Object releaseSavepoint(Savepoint savepoint, DriverCall call) throws SQLException {
        return call.make();
    }

    protected @Nullable Object setAutoCommit(boolean on, DriverCall call) throws SQLException {
        return call.make();
    }

    protected @Nullable Object setReadOnly(boolean on, DriverCall call) throws SQLException {
        return call.make();
    }

    protected @Nullable Object setTransactionIsolation(int level, DriverCall call) throws SQLException {
        return call.make();
    }

    /** A call of setCatalog or setSchema. */
    protected @Nullable Object setNamespace(Method setter, DriverCall call) throws SQLException {
        return call.make();
    }

    protected @Nullable Object close(boolean aborting, DriverCall call) throws SQLException {
        return call.make();
    }

    /** Whether {@link #writeRow} is to be told of writes through a result's Blob or Clob. */
    protected boolean hasWritableLargeObjects() {
        return false;
    }

    /** A write through an updatable result or a large object, which the driver sends by itself. */
    protected @Nullable Object writeRow(String methodName, DriverCall call) throws SQLException {
        return call.make();
    }

    /** A result's refreshRow, which the driver turns into a query of its own. */
    protected @Nullable Object refreshRow(DriverCall call) throws SQLException {
        return call.make();
    }

    /** A call that has no hook of its own. */
    protected @Nullable Object other(Method method, DriverCall call) throws SQLException {
        return call.make();
    }

    /** Wraps a value through which the driver's connection could be reached. */
    final @Nullable Object wrap(@Nullable Object value, @Nullable Statement origin) {
        if (value instanceof ResultSet rows) {
            return new ResultSetProxy(this, origin, rows).proxy();
        } else if (value instanceof DatabaseMetaData) {
            return proxy(DatabaseMetaData.class, new ChildProxy(value));
        }
        return value instanceof Array ? proxy(Array.class, new ChildProxy(value)) : value;
    }

    /** Like {@link #wrap}, for a getter's result. One that was asked for as a driver's class is left as it is. */
    final @Nullable Object wrapColumn(@Nullable Object value, Object[] arguments, @Nullable Statement origin) {
        Object wrapped = (value instanceof Blob || value instanceof Clob) && hasWritableLargeObjects()
                ? largeObject(value instanceof Blob ? Blob.class : Clob.class, value)
                : wrap(value, origin);
        return arguments.length == 2 && arguments[1] instanceof Class<?> type && !type.isInstance(wrapped)
                ? value
                : wrapped;
    }

    private Object largeObject(Class<?> type, Object value) {
        return proxy(type, new JdbcProxy<Object>(value) {
            @Override
            protected @Nullable Object handle(Method method, Object[] arguments) throws SQLException {
                String name = method.getName();
                DriverCall call = () -> forward(method, arguments);
                return name.startsWith("set") || name.equals("truncate")
                        ? writeRow(type.getSimpleName() + "." + name, call)
                        : call.make();
            }
        });
    }

    /** Metadata or an array. */
    private final class ChildProxy extends JdbcProxy<Object> {
        ChildProxy(Object target) {
            super(target);
        }

        @Override
        protected @Nullable Object handle(Method method, Object[] arguments) throws SQLException {
            return method.getName().equals("getConnection") ? proxy : wrap(forward(method, arguments), null);
        }

        @Override
        protected void onUnwrap() {
            ConnectionProxy.this.onUnwrap();
        }
    }
}
