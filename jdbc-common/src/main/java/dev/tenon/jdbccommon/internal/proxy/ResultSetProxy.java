package dev.tenon.jdbccommon.internal.proxy;

import java.lang.reflect.Method;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/** A result of a {@link ConnectionProxy}, which is told of every row that is written or read again through it. */
public class ResultSetProxy extends JdbcProxy<ResultSet> {
    private final ConnectionProxy connection;
    private final @Nullable Statement statement;

    /** @param statement the proxy that it came from; null for metadata and arrays */
    public ResultSetProxy(ConnectionProxy connection, @Nullable Statement statement, ResultSet target) {
        super(target);
        this.connection = connection;
        this.statement = statement;
    }

    public final ResultSet proxy() {
        return proxy(ResultSet.class, this);
    }

    /** The driver's result that calls go to now. */
    protected ResultSet current() {
        return target;
    }

    @Override
    protected @Nullable Object handle(Method method, Object[] arguments) throws SQLException {
        return switch (method.getName()) {
            case "getStatement" -> statement;
            case "getObject", "getArray", "getBlob", "getClob" ->
                connection.wrapColumn(call(current(), method, arguments), arguments, statement);
            case "updateRow", "insertRow", "deleteRow" ->
                connection.writeRow("ResultSet." + method.getName(), () -> call(current(), method, arguments));
            case "refreshRow" -> connection.refreshRow(() -> call(current(), method, arguments));
            default -> call(current(), method, arguments);
        };
    }

    @Override
    protected final void onUnwrap() {
        connection.onUnwrap();
    }
}
