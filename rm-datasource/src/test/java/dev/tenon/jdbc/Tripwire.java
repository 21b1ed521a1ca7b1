package dev.tenon.jdbc;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.tenon.client.Action;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicReference;
import java.util.regex.Pattern;
import javax.sql.DataSource;
import org.junit.jupiter.api.function.Executable;

/** Sits between Tenon and the pool, and acts just before a chosen statement or commit reaches the real database. */
final class Tripwire {
    /** Stands for a commit, whether asked for by method or in SQL. */
    static final String COMMIT = "\\bCOMMIT\\b";

    private record Trap(Pattern sql, Executable action) {}

    /** A thread held at the wire. */
    static final class Pause implements AutoCloseable {
        private final CountDownLatch reached = new CountDownLatch(1);
        private final CountDownLatch released = new CountDownLatch(1);

        void awaitReached() throws InterruptedException {
            if (!reached.await(Cluster.PATIENCE.toSeconds(), SECONDS)) {
                throw new AssertionError("Nothing reached the tripwire");
            }
        }

        @Override
        public void close() {
            released.countDown();
        }
    }

    private final AtomicReference<Trap> trap = new AtomicReference<>();
    private final AtomicReference<Executable> afterCommit = new AtomicReference<>();
    private volatile Thread committer;

    @SuppressWarnings("ThreadLocalUsage") // Each tripwire has its own, and empties it.
    private final ThreadLocal<List<String>> sent = new ThreadLocal<>();

    DataSource over(DataSource pool) {
        return (DataSource) watched(DataSource.class, pool, "");
    }

    /** Runs the action once, on the thread that is about to send SQL in which the pattern is found. */
    void before(String sql, Executable action) {
        trap.set(new Trap(Pattern.compile(sql, Pattern.CASE_INSENSITIVE | Pattern.DOTALL), action));
    }

    Pause pauseBefore(String sql) {
        Pause pause = new Pause();
        before(sql, () -> {
            pause.reached.countDown();
            pause.released.await();
        });
        return pause;
    }

    /** Runs the action once, when this thread's next commit has reached the database. */
    void afterCommit(Executable action) {
        committer = Thread.currentThread();
        afterCommit.set(action);
    }

    boolean isSet() {
        return trap.get() != null || afterCommit.get() != null;
    }

    private Object watched(Class<?> type, Object real, String prepared) {
        return Proxy.newProxyInstance(getClass().getClassLoader(), new Class<?>[] {type}, (self, method, arguments) -> {
            if (method.getName().equals("equals")) {
                return self == arguments[0];
            }
            String sql = arguments != null && arguments[0] instanceof String text ? text : prepared;
            boolean executes = method.getName().startsWith("execute");
            boolean commits = executes ? sql.equals("COMMIT") : commits(real, method, arguments);
            if (executes) {
                trip(sql);
            } else if (commits) {
                trip("COMMIT");
            }
            Object result;
            try {
                result = method.invoke(real, arguments);
            } catch (InvocationTargetException failure) {
                throw failure.getCause();
            }
            Executable next = commits && Thread.currentThread().equals(committer) ? afterCommit.getAndSet(null) : null;
            if (next != null) {
                next.execute();
            }
            Class<?> returned = method.getReturnType();
            boolean leadsToSql = returned == Connection.class || Statement.class.isAssignableFrom(returned);
            return leadsToSql ? watched(returned, result, sql) : result;
        });
    }

    private static boolean commits(Object real, Method method, Object[] arguments) throws Exception {
        return method.getName().equals("commit")
                || (method.getName().equals("setAutoCommit")
                        && arguments[0].equals(true)
                        && !((Connection) real).getAutoCommit());
    }

    /** The statements and commits that this thread sends while the work runs. */
    List<String> sentDuring(Action<Exception> work) throws Exception {
        List<String> statements = new ArrayList<>();
        sent.set(statements);
        try {
            work.run();
            return statements;
        } finally {
            sent.remove();
        }
    }

    private void trip(String sql) throws Throwable {
        if (sent.get() != null) {
            sent.get().add(sql);
        }
        Trap set = trap.get();
        // The keeper exchanges its connection every few seconds, whatever the test is doing.
        boolean isKeeper = Thread.currentThread().getName().startsWith("tenon-reserve-");
        if (set != null && !isKeeper && set.sql().matcher(sql).find() && trap.compareAndSet(set, null)) {
            set.action().execute();
        }
    }
}
