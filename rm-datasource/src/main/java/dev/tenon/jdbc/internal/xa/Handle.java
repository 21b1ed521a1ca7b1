package dev.tenon.jdbc.internal.xa;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Stands for a statement, result set or metadata object, so that whatever runs SQL does so in the right transaction
 * and nothing leads round the {@link ConnectionHandle}. XA mode never looks at the SQL, so one reflective class does.
 */
class Handle implements InvocationHandler {
    private static final @Nullable Object[] NONE = {};

    private final Object target;
    private final @Nullable Handle parent;
    private final Object proxy;

    Handle(Class<?> type, Object target, @Nullable Handle parent) {
        this.target = target;
        this.parent = parent;
        proxy = Proxy.newProxyInstance(Handle.class.getClassLoader(), new Class<?>[] {type}, this);
    }

    final Object proxy() {
        return proxy;
    }

    @Override
    @SuppressWarnings("ReferenceEquality")
    public final @Nullable Object invoke(Object self, Method method, @Nullable Object @Nullable [] given)
            throws SQLException {
        @Nullable Object[] arguments = given == null ? NONE : given;
        boolean asksForThis = arguments.length == 1 && arguments[0] instanceof Class<?> type && type.isInstance(self);
        return switch (method.getName()) {
            case "equals" -> self == arguments[0];
            case "hashCode" -> System.identityHashCode(self);
            case "toString" -> target.toString();
            case "unwrap" -> asksForThis ? self : delegate(method, arguments);
            case "isWrapperFor" -> asksForThis ? true : delegate(method, arguments);
            default -> wrap(method.getReturnType(), handle(method, arguments));
        };
    }

    ConnectionHandle connection() {
        return Objects.requireNonNull(parent).connection();
    }

    @Nullable
    Object handle(Method method, @Nullable Object[] arguments) throws SQLException {
        return switch (method.getName()) {
            case "execute",
                    "executeQuery",
                    "executeUpdate",
                    "executeLargeUpdate",
                    "executeBatch",
                    "executeLargeBatch",
                    "insertRow",
                    "updateRow",
                    "deleteRow" -> connection().execute(() -> delegate(method, arguments));
            case "close" -> {
                if (target instanceof Statement statement) {
                    connection().forget(statement);
                }
                yield delegate(method, arguments);
            }
            default -> delegate(method, arguments);
        };
    }

    final @Nullable Object delegate(Method method, @Nullable Object[] arguments) throws SQLException {
        try {
            return method.invoke(target, arguments);
        } catch (InvocationTargetException e) {
            Throwable cause = e.getTargetException();
            if (cause instanceof RuntimeException unchecked) {
                throw unchecked;
            }
            if (cause instanceof Error error) {
                throw error;
            }
            throw (SQLException) cause;
        } catch (IllegalAccessException e) {
            throw new LinkageError("JDBC's methods are public.", e);
        }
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
