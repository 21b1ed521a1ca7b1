package dev.tenon.jdbccommon.internal.proxy;

import java.lang.reflect.Method;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** An application's call of createStatement, prepareStatement or prepareCall. */
@SuppressWarnings("ArrayRecordComponent") // As reflection gives them; nothing compares these.
public record StatementFactory(Method method, Object[] arguments) {
    public Statement create(Connection connection) throws SQLException {
        return (Statement) Objects.requireNonNull(JdbcProxy.call(connection, method, arguments));
    }

    /** Null for a plain statement. */
    public @Nullable String preparedSql() {
        return arguments.length > 0 && arguments[0] instanceof String sql ? sql : null;
    }
}
