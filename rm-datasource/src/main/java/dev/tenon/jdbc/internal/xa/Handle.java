package dev.tenon.jdbc.internal.xa;

import dev.tenon.jdbc.internal.sql.LeadingKeyword;
import dev.tenon.jdbccommon.internal.proxy.JdbcProxy;
import java.lang.reflect.Method;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Stands for a statement, result set or metadata object, so that whatever runs SQL does so in the right transaction
 * and nothing leads round the {@link XaConnectionProxy}.
 */
class Handle extends JdbcProxy<Object> {
    private final @Nullable Handle parent;
    private final Object proxy;
    private final List<String> preparedControls;
    private final List<String> batchedControls = new ArrayList<>();

    Handle(Class<?> type, Object target, @Nullable Handle parent, @Nullable Object preparedSql) {
        super(target);
        this.parent = parent;
        preparedControls = controls(preparedSql);
        proxy = proxy(type, this);
    }

    final Object proxy() {
        return proxy;
    }

    @Override
    protected final @Nullable Object handle(Object self, Method method, Object[] arguments) throws SQLException {
        return wrap(method.getReturnType(), arguments, answer(method, arguments));
    }

    @Override
    protected void exposed() {
        connection().exposed();
    }

    XaConnectionProxy connection() {
        return Objects.requireNonNull(parent).connection();
    }

    @Nullable
    Object answer(Method method, Object[] arguments) throws SQLException {
        Call driver = () -> forward(method, arguments);
        return switch (method.getName()) {
            case "execute", "executeQuery", "executeUpdate", "executeLargeUpdate" ->
                connection().execute(arguments.length > 0 ? controls(arguments[0]) : preparedControls, driver);
            case "executeBatch", "executeLargeBatch" ->
                connection().execute(preparedControls.isEmpty() ? batchedControls : preparedControls, () -> {
                    batchedControls.clear();
                    return driver.run();
                });
            case "insertRow", "updateRow", "deleteRow" -> connection().execute(List.of(), driver);
            case "addBatch" -> {
                driver.run();
                batchedControls.addAll(controls(arguments.length > 0 ? arguments[0] : null));
                yield null;
            }
            case "clearBatch" -> {
                batchedControls.clear();
                yield driver.run();
            }
            case "close" -> {
                if (target instanceof Statement statement) {
                    connection().forget(statement);
                }
                yield driver.run();
            }
            default -> driver.run();
        };
    }

    private static List<String> controls(@Nullable Object text) {
        return text instanceof String sql && LeadingKeyword.of(sql).mayControl(sql) ? List.of(sql) : List.of();
    }

    private @Nullable Object wrap(Class<?> type, Object[] arguments, @Nullable Object result) {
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
        boolean prepared = PreparedStatement.class.isAssignableFrom(type);
        return new Handle(type, result, this, prepared ? arguments[0] : null).proxy;
    }
}
