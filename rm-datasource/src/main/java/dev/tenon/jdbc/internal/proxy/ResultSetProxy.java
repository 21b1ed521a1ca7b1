package dev.tenon.jdbc.internal.proxy;

import dev.tenon.jdbc.internal.sql.Refusal;
import java.lang.reflect.Method;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/** A result that leads back to the proxies, and writes no row unseen. */
class ResultSetProxy extends Forwarder<ResultSet> {
    private final ConnectionProxy connection;
    private final @Nullable Statement statement;

    ResultSetProxy(ConnectionProxy connection, @Nullable Statement statement, ResultSet target) {
        super(target);
        this.connection = connection;
        this.statement = statement;
    }

    static ResultSet over(ConnectionProxy connection, @Nullable Statement statement, ResultSet rows) {
        return proxy(ResultSet.class, new ResultSetProxy(connection, statement, rows));
    }

    ResultSet current() {
        return target;
    }

    @Override
    protected @Nullable Object handle(Object self, Method method, Object[] arguments) throws SQLException {
        return switch (method.getName()) {
            case "getStatement" -> statement;
            case "getObject", "getArray" ->
                connection.guardResult(call(current(), method, arguments), arguments, statement);
            case "updateRow", "insertRow", "deleteRow" -> {
                if (connection.local.isWatched()) {
                    throw new Refusal(
                            "ResultSet." + method.getName(),
                            "the driver writes the row by a statement that Tenon does not see",
                            "Send an INSERT, UPDATE or DELETE.");
                }
                yield connection.local.pass("UPDATE", false, () -> call(current(), method, arguments));
            }
            default -> call(current(), method, arguments);
        };
    }
}
