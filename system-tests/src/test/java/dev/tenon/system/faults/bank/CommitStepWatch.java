package dev.tenon.system.faults.bank;

import com.google.protobuf.InvalidProtocolBufferException;
import com.zaxxer.hikari.HikariDataSource;
import com.zaxxer.hikari.util.DriverDataSource;
import dev.tenon.proto.internal.Undo;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.Statement;
import java.util.Properties;
import javax.sql.DataSource;

/**
 * Lies between the pools and the driver, and tells the steps of a deciding commit by what Tenon sends to the databases.
 * Those steps all run on the thread that called {@code commit()}, which the listener may keep for as long as it likes.
 */
public final class CommitStepWatch {
    public interface Listener {
        /** The database has the number that was given to {@link #pool}. */
        void reached(CommitStep step, int decidingDatabase);
    }

    private interface Call {
        Object make() throws Throwable;
    }

    private interface Interceptor {
        Object intercept(String method, Object[] arguments, Call call) throws Throwable;
    }

    /** One thread's commit, from its marker on. */
    private static final class Progress {
        final WatchedConnection decider;
        CommitStep step = CommitStep.MARKER_INSERTED;

        Progress(WatchedConnection decider) {
            this.decider = decider;
        }
    }

    @SuppressWarnings("ThreadLocalUsage") // Each watch follows its own pools.
    private final ThreadLocal<Progress> progress = new ThreadLocal<>();

    private final Listener listener;

    public CommitStepWatch(Listener listener) {
        this.listener = listener;
    }

    /** It connects on demand, and can still be configured. */
    public HikariDataSource pool(String url, int database) {
        DataSource driver = new DriverDataSource(url, null, new Properties(), null, null);
        HikariDataSource pool = new HikariDataSource();
        pool.setDataSource(proxy(DataSource.class, driver, (method, arguments, call) -> {
            Object result = call.make();
            return result instanceof Connection connection
                    ? proxy(Connection.class, connection, new WatchedConnection(database))
                    : result;
        }));
        return pool;
    }

    /** Call it when the thread's global transaction has ended. */
    public void ended() {
        Progress current = progress.get();
        progress.remove();
        if (current != null && current.step == CommitStep.DECIDER_COMMITTED) {
            reach(current, CommitStep.NOTICE_SENT);
        }
    }

    private void reach(Progress current, CommitStep step) {
        current.step = step;
        listener.reached(step, current.decider.database);
    }

    private static boolean isMarker(Object parameter) {
        try {
            return parameter instanceof byte[] bytes
                    && Undo.Record.parseFrom(bytes).getMarker();
        } catch (InvalidProtocolBufferException otherBytes) {
            return false;
        }
    }

    private static <T> T proxy(Class<T> type, Object target, Interceptor interceptor) {
        return type.cast(Proxy.newProxyInstance(
                type.getClassLoader(),
                new Class<?>[] {type},
                (self, method, arguments) -> method.getName().equals("equals")
                        ? self == arguments[0]
                        : interceptor.intercept(
                                method.getName(),
                                arguments == null ? new Object[0] : arguments,
                                () -> invoke(target, method, arguments))));
    }

    private static Object invoke(Object target, Method method, Object[] arguments) throws Throwable {
        try {
            return method.invoke(target, arguments);
        } catch (InvocationTargetException e) {
            throw e.getCause();
        }
    }

    private final class WatchedConnection implements Interceptor {
        final int database;

        WatchedConnection(int database) {
            this.database = database;
        }

        @Override
        public Object intercept(String method, Object[] arguments, Call call) throws Throwable {
            return switch (method) {
                case "commit" -> commit(call);
                case "setAutoCommit" -> (Boolean) arguments[0] ? commit(call) : call.make();
                case "rollback" -> {
                    progress.remove();
                    yield call.make();
                }
                case "createStatement" -> proxy(Statement.class, call.make(), new WatchedStatement(this, ""));
                case "prepareStatement" ->
                    proxy(PreparedStatement.class, call.make(), new WatchedStatement(this, (String) arguments[0]));
                default -> call.make();
            };
        }

        Object commit(Call call) throws Throwable {
            Progress current = progress.get();
            if (current == null || current.step == CommitStep.DECIDER_COMMITTED) {
                return call.make();
            }
            boolean decides = equals(current.decider);
            if (current.step == CommitStep.MARKER_INSERTED) {
                reach(current, CommitStep.REQUEST_ANSWERED);
            } else if (decides) {
                reach(current, CommitStep.OTHERS_COMMITTED);
            }
            // It is back only if the commit succeeds.
            progress.remove();
            Object result = call.make();
            progress.set(current);
            if (decides) {
                reach(current, CommitStep.DECIDER_COMMITTED);
            }
            return result;
        }
    }

    private final class WatchedStatement implements Interceptor {
        private final WatchedConnection connection;
        private final String preparedSql;
        private boolean hasMarker;

        WatchedStatement(WatchedConnection connection, String preparedSql) {
            this.connection = connection;
            this.preparedSql = preparedSql;
        }

        @Override
        public Object intercept(String method, Object[] arguments, Call call) throws Throwable {
            if (!method.startsWith("execute")) {
                hasMarker |= preparedSql.contains("tenon_undo") && arguments.length > 1 && isMarker(arguments[1]);
                return call.make();
            }
            String sql = arguments.length > 0 ? (String) arguments[0] : preparedSql;
            if (sql.startsWith("COMMIT")) {
                return connection.commit(call);
            }
            if (sql.startsWith("ROLLBACK") || sql.contains("tenon_undo")) {
                // After a marker, this is the end of the try, or the fall-back to ordinary branches.
                progress.remove();
            }
            Object result = call.make();
            if (hasMarker) {
                progress.set(new Progress(connection));
                reach(progress.get(), CommitStep.MARKER_INSERTED);
            }
            return result;
        }
    }
}
