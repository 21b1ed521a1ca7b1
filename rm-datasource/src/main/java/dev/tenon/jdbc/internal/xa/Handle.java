package dev.tenon.jdbc.internal.xa;

import dev.tenon.jdbc.internal.proxy.Forwarder;
import java.lang.reflect.Method;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Stands for a statement, result set or metadata object, so that whatever runs SQL does so in the right transaction
 * and nothing leads round the {@link ConnectionHandle}.
 */
class Handle extends Forwarder<Object> {
    private final @Nullable Handle parent;
    private final Object proxy;

    Handle(Class<?> type, Object target, @Nullable Handle parent) {
        super(target);
        this.parent = parent;
        proxy = proxy(type, this);
    }

    final Object proxy() {
        return proxy;
    }

    @Override
    protected final @Nullable Object handle(Object self, Method method, Object[] arguments) throws SQLException {
        return wrap(method.getReturnType(), answer(method, arguments));
    }

    ConnectionHandle connection() {
        return Objects.requireNonNull(parent).connection();
    }

    @Nullable
    Object answer(Method method, Object[] arguments) throws SQLException {
        return switch (method.getName()) {
            case "execute",
                    "executeQuery",
                    "executeUpdate",
                    "executeLargeUpdate",
                    "executeBatch",
                    "executeLargeBatch",
                    "insertRow",
                    "updateRow",
                    "deleteRow" -> connection().execute(() -> forward(method, arguments));
            case "close" -> {
                if (target instanceof Statement statement) {
                    connection().forget(statement);
                }
                yield forward(method, arguments);
            }
            default -> forward(method, arguments);
        };
    }

    private @Nullable Object wrap(Class<?> type, @Nullable Object result) {
        if (result == null || !type.isInterface()) {
            return result;
        }
        if (type == Connection.class) {
            return connection().proxy();
        }
        if (Statement.class.isAssignableFrom(type)) {
            if (parent != null && parent.target instanceof Statement) {
                return parent.proxy;
            }
            connection().track((Statement) result);
        } else if (type != ResultSet.class && type != DatabaseMetaData.class) {
            return result;
        }
        return new Handle(type, result, this).proxy;
    }
}
