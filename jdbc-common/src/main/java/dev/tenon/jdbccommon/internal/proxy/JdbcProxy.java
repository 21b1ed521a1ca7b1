package dev.tenon.jdbccommon.internal.proxy;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.SQLException;
import java.sql.Wrapper;
import org.jspecify.annotations.Nullable;

/** Stands in for one of the driver's objects. Subclasses name the methods that do more than delegate. */
public abstract class JdbcProxy<T> implements InvocationHandler {
    private static final Object[] NO_ARGUMENTS = {};

    protected final T target;

    protected JdbcProxy(T target) {
        this.target = target;
    }

    public static <P> P proxy(Class<P> type, JdbcProxy<?> handler) {
        return type.cast(Proxy.newProxyInstance(JdbcProxy.class.getClassLoader(), new Class<?>[] {type}, handler));
    }

    /** The driver's own object, for a value that goes back to the driver. */
    public static @Nullable Object unproxied(@Nullable Object value) {
        return value instanceof Proxy && Proxy.getInvocationHandler(value) instanceof JdbcProxy<?> forwarder
                ? forwarder.target
                : value;
    }

    public static @Nullable Object call(Object receiver, Method method, @Nullable Object[] arguments)
            throws SQLException {
        try {
            return method.invoke(receiver, arguments);
        } catch (InvocationTargetException e) {
            if (e.getCause() instanceof SQLException failure) {
                throw failure;
            } else if (e.getCause() instanceof RuntimeException failure) {
                throw failure;
            } else if (e.getCause() instanceof Error failure) {
                throw failure;
            }
            throw new SQLException(e.getCause());
        } catch (IllegalAccessException e) {
            throw new LinkageError("JDBC's methods are public.", e);
        }
    }

    @Override
    @SuppressWarnings("ReferenceEquality") // A proxy equals only itself.
    public final @Nullable Object invoke(Object self, Method method, Object @Nullable [] given) throws SQLException {
        Object[] arguments = given == null ? NO_ARGUMENTS : given;
        Class<?> declarer = method.getDeclaringClass();
        if (declarer != Object.class && declarer != Wrapper.class) {
            return admit(method, arguments);
        }
        return switch (method.getName()) {
            case "equals" -> self == arguments[0];
            case "hashCode" -> System.identityHashCode(self);
            case "unwrap" -> {
                if (((Class<?>) arguments[0]).isInstance(self)) {
                    yield self;
                }
                Object inner = unwrap(method, arguments, target);
                onUnwrap();
                yield inner;
            }
            case "isWrapperFor" -> ((Class<?>) arguments[0]).isInstance(self) ? true : unwrap(method, arguments, true);
            default -> forward(method, arguments);
        };
    }

    protected abstract @Nullable Object handle(Method method, Object[] arguments) throws SQLException;

    /** Sees each call before {@link #handle} does. */
    protected @Nullable Object admit(Method method, Object[] arguments) throws SQLException {
        return handle(method, arguments);
    }

    /** Is told that the application has unwrapped the driver's own object. */
    protected void onUnwrap() {}

    protected final @Nullable Object forward(Method method, Object[] arguments) throws SQLException {
        return call(target, method, arguments);
    }

    private @Nullable Object unwrap(Method method, Object[] arguments, Object ifTarget) throws SQLException {
        return ((Class<?>) arguments[0]).isInstance(target) ? ifTarget : forward(method, arguments);
    }
}
