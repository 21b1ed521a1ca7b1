package dev.tenon.jdbc.internal.xa;

import java.lang.reflect.Method;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The connection that the application holds. Its session may outlive it, so it cleans up as a pool would. */
final class XaConnectionProxy extends Handle {
    private final XaSession session;
    private final XaLocalTransactions transactions;
    private final Set<Statement> statements =
            Collections.synchronizedSet(Collections.newSetFromMap(new IdentityHashMap<>()));

    /** What puts the catalogue and schema back, by the setter that changed them. */
    private final Map<String, Call> restorers = new HashMap<>();

    private volatile boolean closed;

    XaConnectionProxy(XaResource resource, XaSession session) {
        super(Connection.class, session.connection(), null, null);
        this.session = session;
        transactions = new XaLocalTransactions(resource, session);
    }

    /** Runs something that may read or write rows. */
    @Nullable
    Object execute(Collection<String> controls, Call call) throws SQLException {
        return session.locked(() -> {
            requireOpen();
            return transactions.execute(controls, call);
        });
    }

    void track(Statement statement) {
        statements.add(statement);
    }

    void forget(Statement statement) {
        statements.remove(statement);
    }

    @Override
    protected void exposed() {
        session.expose();
    }

    @Override
    XaConnectionProxy connection() {
        return this;
    }

    @Override
    @Nullable
    Object answer(Method method, Object[] arguments) throws SQLException {
        Call driver = () -> forward(method, arguments);
        return switch (method.getName()) {
            case "isClosed" -> closed || session.connection().isClosed();
            case "isValid" -> closed ? false : driver.run();
            case "abort" -> closed ? null : driver.run();
            case "close" -> session.locked(this::close);
            case "setSavepoint", "releaseSavepoint" -> savepoint(driver);
            case "rollback" -> arguments.length == 1 ? savepoint(driver) : control("rollback", arguments);
            case "commit", "setAutoCommit", "setReadOnly", "setTransactionIsolation" ->
                control(method.getName(), arguments);
            case "getAutoCommit" -> whileOpen(session.settings()::autoCommit);
            case "isReadOnly" -> whileOpen(session.settings()::readOnly);
            case "getTransactionIsolation" -> whileOpen(session.settings()::isolation);
            case "setCatalog" -> move(method, session.connection()::getCatalog, driver);
            case "setSchema" -> move(method, session.connection()::getSchema, driver);
            default -> whileOpen(driver);
        };
    }

    private @Nullable Object savepoint(Call driver) throws SQLException {
        return whileOpen(() -> {
            if (session.settings().autoCommit()) {
                throw new SQLException("A savepoint needs a local transaction: turn auto-commit off.", "25000");
            }
            return transactions.execute(driver);
        });
    }

    private @Nullable Object control(String call, Object[] arguments) throws SQLException {
        RequestedSettings settings = session.settings();
        return whileOpen(() -> {
            switch (call) {
                case "commit" -> transactions.commit();
                case "rollback" -> transactions.rollback();
                case "setReadOnly" -> settings.wantReadOnly(Boolean.TRUE.equals(arguments[0]));
                case "setTransactionIsolation" ->
                    settings.wantIsolation((Integer) Objects.requireNonNull(arguments[0]));
                default -> {
                    boolean autoCommit = Boolean.TRUE.equals(arguments[0]);
                    if (autoCommit) {
                        transactions.commitIfOpen();
                    }
                    settings.wantAutoCommit(autoCommit);
                }
            }
            if (session.branch() == null) {
                settings.apply();
            }
            return null;
        });
    }

    private @Nullable Object move(Method setter, Call getter, Call driver) throws SQLException {
        return whileOpen(() -> {
            session.move();
            if (!restorers.containsKey(setter.getName())) {
                Object[] before = {getter.run()};
                restorers.put(setter.getName(), () -> forward(setter, before));
            }
            return driver.run();
        });
    }

    private @Nullable Object close() throws SQLException {
        if (closed) {
            return null;
        }
        closed = true;
        try {
            if (session.branch() != null) {
                for (Statement statement : List.copyOf(statements)) {
                    statement.close();
                }
            }
        } finally {
            leaveSession();
        }
        return null;
    }

    private void leaveSession() throws SQLException {
        try {
            transactions.rollBackIfOpen();
            XaBranch branch = session.branch();
            if (branch != null && !branch.isAborted()) {
                for (Call restorer : restorers.values()) {
                    restorer.run();
                }
            }
        } finally {
            session.takeBack();
        }
    }

    private @Nullable Object whileOpen(Call call) throws SQLException {
        return session.locked(() -> {
            requireOpen();
            return call.run();
        });
    }

    private void requireOpen() throws SQLException {
        if (closed) {
            throw new SQLException("The connection is closed.", "08003");
        }
    }
}
