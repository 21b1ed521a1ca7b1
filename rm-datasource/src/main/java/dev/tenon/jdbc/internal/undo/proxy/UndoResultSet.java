package dev.tenon.jdbc.internal.undo.proxy;

import dev.tenon.jdbc.internal.sql.StatementRefusedException;
import dev.tenon.jdbccommon.internal.proxy.JdbcProxy;
import java.lang.reflect.Method;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/** A result that leads back to the proxies, and writes no row unseen. */
class UndoResultSet extends JdbcProxy<ResultSet> {
    private final UndoConnection connection;
    private final @Nullable Statement statement;

    UndoResultSet(UndoConnection connection, @Nullable Statement statement, ResultSet target) {
        super(target);
        this.connection = connection;
        this.statement = statement;
    }

    static ResultSet over(UndoConnection connection, @Nullable Statement statement, ResultSet rows) {
        return proxy(ResultSet.class, new UndoResultSet(connection, statement, rows));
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
                    throw new StatementRefusedException(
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
