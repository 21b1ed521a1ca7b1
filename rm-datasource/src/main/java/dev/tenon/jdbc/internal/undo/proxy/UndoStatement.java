package dev.tenon.jdbc.internal.undo.proxy;

import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.StatementRefusedException;
import dev.tenon.jdbc.internal.undo.branch.BatchRunner;
import dev.tenon.jdbc.internal.undo.branch.LocalTransaction;
import dev.tenon.jdbc.internal.undo.capture.StatementRequest;
import dev.tenon.jdbccommon.internal.proxy.DriverCall;
import dev.tenon.jdbccommon.internal.proxy.JdbcProxy;
import dev.tenon.jdbccommon.internal.sql.Parameter;
import java.lang.reflect.Method;
import java.sql.BatchUpdateException;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * A statement of any kind. The driver's statement gets every parameter and setting, and runs whatever is not captured.
 * A copy of the parameters is kept, because the same statement may be executed inside and outside global transactions.
 */
final class UndoStatement extends JdbcProxy<Statement> {
    /** One entry of a batch. */
    private record Queued(String sql, List<@Nullable Parameter> parameters) {}

    private final UndoConnection connection;
    private final LocalTransaction local;
    private final Statement proxy;
    private final @Nullable String preparedSql;
    private final StatementRequest.Keys preparedKeys;
    private final List<@Nullable Parameter> parameters = new ArrayList<>();
    private List<Queued> batch = new ArrayList<>();
    private @Nullable CapturedResults shown;
    private @Nullable ResultSet driversRows;
    private @Nullable Object guardedRows;
    private int maxRows;
    private int timeoutSeconds;
    private volatile @Nullable Statement running;

    private UndoStatement(UndoConnection connection, Method factory, Object[] arguments, Statement target) {
        super(target);
        this.connection = connection;
        local = connection.local;
        proxy = (Statement) proxy(factory.getReturnType(), this);
        preparedSql = arguments.length > 0 && arguments[0] instanceof String sql ? sql : null;
        preparedKeys = preparedSql == null ? StatementRequest.Keys.NONE : keys(arguments);
    }

    static Statement over(UndoConnection connection, Method factory, Object[] arguments, Statement target) {
        return new UndoStatement(connection, factory, arguments, target).proxy;
    }

    @Override
    protected @Nullable Object handle(Object self, Method method, Object[] arguments) throws SQLException {
        String name = method.getName();
        if (arguments.length > 1 && method.getDeclaringClass() == PreparedStatement.class) {
            set(method, arguments);
            return null;
        }
        return switch (name) {
            case "execute", "executeQuery", "executeUpdate", "executeLargeUpdate" -> execute(method, arguments);
            case "executeBatch", "executeLargeBatch" -> executeBatch(method, arguments);
            case "getConnection" -> connection.proxy;
            case "getObject", "getArray" -> connection.guardResult(forward(method, arguments), arguments, proxy);
            case "getResultSet",
                    "getGeneratedKeys",
                    "getUpdateCount",
                    "getLargeUpdateCount",
                    "getMoreResults",
                    "getWarnings" -> shown == null ? guard(forward(method, arguments)) : report(shown, name, arguments);
            default -> {
                Object result = forward(method, arguments);
                note(name, arguments);
                yield result;
            }
        };
    }

    @Override
    protected void exposed() {
        local.expose();
    }

    /** Follows a call that the driver has accepted. */
    private void note(String name, Object[] arguments) throws SQLException {
        switch (name) {
            case "addBatch" ->
                batch.add(
                        arguments.length == 0
                                ? new Queued(Objects.requireNonNull(preparedSql), new ArrayList<>(parameters))
                                : new Queued((String) arguments[0], List.of()));
            case "clearBatch" -> batch.clear();
            case "clearParameters" -> parameters.clear();
            case "setMaxRows", "setLargeMaxRows" ->
                maxRows = (int) Math.min(Integer.MAX_VALUE, ((Number) arguments[0]).longValue());
            case "setQueryTimeout" -> timeoutSeconds = (Integer) arguments[0];
            case "close" -> dropShown();
            case "clearWarnings" -> Optional.ofNullable(shown).ifPresent(CapturedResults::clearWarnings);
            case "cancel" -> {
                Statement inItsPlace = running;
                if (inItsPlace != null && !inItsPlace.isClosed()) {
                    inItsPlace.cancel();
                }
            }
            default -> {}
        }
    }

    private void set(Method method, Object[] arguments) throws SQLException {
        RecordedParameter setter = new RecordedParameter(method, arguments);
        int position = (Integer) arguments[0];
        if (arguments[1] instanceof Number || arguments[1] instanceof String) {
            forward(method, arguments);
        } else {
            if (local.isWatched()) {
                setter.detach();
            }
            setter.bind((PreparedStatement) target, position);
        }
        while (parameters.size() < position) {
            parameters.add(null);
        }
        parameters.set(position - 1, setter);
    }

    private @Nullable Object execute(Method method, Object[] arguments) throws SQLException {
        dropShown();
        boolean prepared = arguments.length == 0;
        String sql = prepared ? preparedSql : (String) arguments[0];
        DriverCall call = () -> forward(method, arguments);
        if (sql == null) {
            return call.make();
        } else if (!local.isWatched()) {
            return guard(local.pass(sql, prepared, call));
        } else if (!prepared && preparedSql != null && !local.takesSqlWhenPrepared()) {
            throw new SQLException("A PreparedStatement runs only the SQL that it was prepared with.", "42809");
        }
        Plan plan = local.plan(sql, prepared);
        if (!(plan instanceof Plan.Captured captured)) {
            return guard(local.run(plan, call));
        }
        String name = method.getName();
        if (name.equals("executeQuery")
                ? !captured.returnsRows()
                : name.endsWith("Update") && plan instanceof Plan.LockingRead) {
            throw new SQLException(name + " does not suit this statement. Nothing was changed. Use execute.", "07003");
        }
        beforeCapture();
        StatementRequest request = request(
                sql,
                prepared,
                prepared ? parameters : List.of(),
                prepared ? preparedKeys : keys(arguments),
                name.endsWith("Update"));
        CapturedResults result = new CapturedResults(connection, proxy, List.of(local.capture(captured, request)));
        shown = result;
        return switch (name) {
            case "execute" -> result.rows() != null;
            case "executeQuery" -> result.rows();
            case "executeUpdate" -> (int) Math.max(0, result.count());
            default -> Math.max(0, result.count());
        };
    }

    private @Nullable Object executeBatch(Method method, Object[] arguments) throws SQLException {
        dropShown();
        List<Queued> queued = batch;
        batch = new ArrayList<>();
        DriverCall call = () -> forward(method, arguments);
        if (queued.isEmpty()) {
            return call.make();
        } else if (!local.isWatched()) {
            return local.passAll(queued.stream().map(Queued::sql).distinct().toList(), call);
        }
        long[] counts = new long[queued.size()];
        Arrays.fill(counts, Statement.EXECUTE_FAILED);
        SQLException failure;
        try {
            beforeCapture();
            target.clearBatch();
            BatchRunner.Result result = local.capture(entries(queued));
            shown = new CapturedResults(connection, proxy, result.outcomes());
            counts = result.counts();
            failure = result.failure();
        } catch (SQLException e) {
            failure = e;
        }
        if (failure != null) {
            BatchUpdateException partial = new BatchUpdateException(
                    failure.getMessage(), failure.getSQLState(), failure.getErrorCode(), counts, failure);
            partial.setNextException(failure);
            throw partial;
        }
        return method.getName().equals("executeBatch")
                ? LongStream.of(counts).mapToInt(count -> (int) count).toArray()
                : counts;
    }

    private List<BatchRunner.Entry> entries(List<Queued> queued) throws SQLException {
        List<BatchRunner.Entry> entries = new ArrayList<>();
        for (Queued entry : queued) {
            boolean prepared = entry.sql.equals(preparedSql);
            Plan plan = prepared && !entries.isEmpty() && queued.get(0).sql.equals(preparedSql)
                    ? entries.get(0).plan()
                    : local.plan(entry.sql, prepared);
            if (plan instanceof Plan.Control
                    || plan instanceof Plan.LockingRead
                    || (plan instanceof Plan.Setting setting && setting.mayCommit())) {
                throw new StatementRefusedException(
                        "this batch", "an entry may commit, or locks rows", "Send that entry on its own.");
            }
            entries.add(
                    new BatchRunner.Entry(plan, request(entry.sql, prepared, entry.parameters, preparedKeys, false)));
        }
        return entries;
    }

    private StatementRequest request(
            String sql,
            boolean prepared,
            List<@Nullable Parameter> values,
            StatementRequest.Keys keys,
            boolean asUpdate)
            throws StatementRefusedException {
        for (Parameter value : values) {
            if (value instanceof RecordedParameter setter && setter.isSpent()) {
                throw new StatementRefusedException(
                        "this statement",
                        "a stream was given to it outside the global transaction, and cannot be read again",
                        "Set stream parameters inside the transaction.");
            }
        }
        return new StatementRequest(sql, prepared, values, keys, maxRows, timeoutSeconds > 0, asUpdate, statement -> {
            running = statement;
            if (timeoutSeconds > 0) {
                statement.setQueryTimeout(timeoutSeconds);
            }
        });
    }

    private void beforeCapture() throws SQLException {
        requireOpen();
        if (driversRows != null) {
            driversRows.close();
            driversRows = null;
        }
    }

    private @Nullable Object report(CapturedResults result, String name, Object[] arguments) throws SQLException {
        requireOpen();
        return switch (name) {
            case "getResultSet" -> result.rows();
            case "getGeneratedKeys" -> result.keys(connection, proxy);
            case "getUpdateCount" -> (int) result.count();
            case "getLargeUpdateCount" -> result.count();
            case "getWarnings" -> result.warnings();
            default -> {
                result.advance(arguments.length > 0 && arguments[0].equals(Statement.KEEP_CURRENT_RESULT));
                yield false;
            }
        };
    }

    @SuppressWarnings("ReferenceEquality") // One result has one proxy.
    private @Nullable Object guard(@Nullable Object result) {
        if (!(result instanceof ResultSet rows)) {
            return result;
        }
        if (rows != driversRows) {
            driversRows = rows;
            guardedRows = UndoResultSet.over(connection, proxy, rows);
        }
        return guardedRows;
    }

    private void requireOpen() throws SQLException {
        if (target.isClosed()) {
            throw new SQLException("The statement is closed.", "55000");
        }
    }

    private void dropShown() throws SQLException {
        CapturedResults old = shown;
        if (old != null) {
            shown = null;
            running = null;
            old.close();
        }
    }

    /** Reads the argument that follows the SQL, if it is the last. */
    private static StatementRequest.Keys keys(Object[] arguments) {
        Object wanted = arguments.length == 2 ? arguments[1] : null;
        if (wanted instanceof String[] names && names.length > 0) {
            return new StatementRequest.Keys(true, List.of(names), List.of());
        } else if (wanted instanceof int[] positions && positions.length > 0) {
            return new StatementRequest.Keys(
                    true, List.of(), IntStream.of(positions).boxed().toList());
        }
        return Objects.equals(wanted, Statement.RETURN_GENERATED_KEYS)
                ? StatementRequest.Keys.DRIVERS_CHOICE
                : StatementRequest.Keys.NONE;
    }
}
