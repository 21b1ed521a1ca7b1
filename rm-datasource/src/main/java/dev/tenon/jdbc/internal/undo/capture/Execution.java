package dev.tenon.jdbc.internal.undo.capture;

import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.schema.TableKey;
import dev.tenon.jdbc.internal.schema.UndoStep;
import dev.tenon.jdbc.internal.sql.QualifiedName;
import dev.tenon.jdbc.internal.sql.ReferencedNames;
import dev.tenon.jdbc.internal.sql.StatementRefusedException;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One try at one statement: the tools that a capture needs, and what it has found so far. */
public final class Execution {
    /** Images the rows that a write left, given the table's description. */
    public interface AfterWrite {
        void image(Table table) throws SQLException;
    }

    private static final String SAVEPOINT = "SAVEPOINT tenon_statement";

    private final SessionView session;
    private final LocalTransactionContext context;
    private StatementRequest request;
    private final SqlRunner runner;
    private final TableCache tables;
    private final BranchLimits limits;
    private final boolean wasUnaccounted;
    private final ChangeCollector changes = new ChangeCollector(this);
    private final Map<QualifiedName, Table> used = new LinkedHashMap<>();
    private final Map<String, Set<String>> rowsRead = new LinkedHashMap<>();
    private ImageReader images;
    private @Nullable StatementResult outcome;
    private @Nullable String pin;
    private boolean wrote;
    private boolean asUpdate;
    private boolean hasSavepoint;
    /** Whether the surroundings count on a START TRANSACTION that may not have run. */
    private boolean owesStart;

    Execution(SessionView session, LocalTransactionContext context, StatementRequest request, boolean wasUnaccounted)
            throws SQLException {
        this.wasUnaccounted = wasUnaccounted;
        this.session = session;
        this.context = context;
        this.request = request;
        runner = new SqlRunner(
                session.connection(),
                statement -> {
                    context.begin();
                    request.supervisor().starting(statement);
                },
                context.isAutoCommit() ? null : session.detour());
        tables = session.database().tables();
        limits = context.limits();
        images = new ImageReader(runner, format(), limits, session.state().namespace());
    }

    public UndoDialect dialect() {
        return session.database().dialect();
    }

    public RowFormat format() {
        return dialect().rows();
    }

    public SqlRunner statements() {
        return runner;
    }

    public ImageReader images() {
        return images;
    }

    public ChangeCollector changes() {
        return changes;
    }

    public BranchLimits limits() {
        return limits;
    }

    public StatementRequest request() {
        return request;
    }

    public LocalTransactionContext surroundings() {
        return context;
    }

    public Table table(QualifiedName name) throws SQLException {
        Table table = tables.get(runner, session.state().namespace(), name);
        used.put(name, table);
        return table;
    }

    /** The table, if this session's writes to it can be undone. */
    public Table writable(@Nullable QualifiedName name, String verb) throws SQLException {
        if (name == null) {
            throw new StatementRefusedException(verb, "its target is not a table", "Write to the table itself.");
        }
        if (!session.state().obstacle().isEmpty()) {
            throw new StatementRefusedException(
                    verb, session.state().obstacle(), "Put that setting back to its default.");
        }
        Table table = tables.writable(runner, session.state().namespace(), name, verb);
        used.put(name, table);
        session.check(table.definition().defaultCalls());
        return table;
    }

    /** Like {@link #writable}, for a write that could set off a foreign key which was added a moment ago. */
    public Table recent(@Nullable QualifiedName name, String verb) throws SQLException {
        if (name != null) {
            refresh(name);
        }
        return writable(name, verb);
    }

    void refresh(QualifiedName name) throws SQLException {
        tables.refresh(runner, session.state().namespace(), name);
    }

    /** Whether a SET may have given this transaction an isolation level that the driver does not report. */
    public boolean mayHaveOneOffIsolation() {
        return session.wasChanged();
    }

    /** Whether a view or a stored function keeps part of what this SQL does out of its text. */
    public boolean reachesStoredCode(TokenSpan sql) throws SQLException {
        return session.database().routines().anyIsStored(runner, session.state(), ReferencedNames.of(sql));
    }

    /** Whether an earlier try ended in {@link UnimagedRowsException}. */
    public boolean wasUnaccounted() {
        return wasUnaccounted;
    }

    /** A slice of the user's statement. */
    public Sql sql(TokenSpan span) throws SQLException {
        return span.toSql(request.parameters());
    }

    /** A slice of a write, for use in a query: its subqueries see the rows that they would see in the write. */
    public Sql current(TokenSpan span) throws SQLException {
        return format().subqueryLock().isEmpty() || !span.hasSubquery()
                ? sql(span)
                : new LockedSubqueries(request.parameters(), format()).within(span);
    }

    /** Like {@link #current}, for a whole query. */
    public Sql currentQuery(TokenSpan query) throws SQLException {
        return new LockedSubqueries(request.parameters(), format()).query(query);
    }

    /** Makes the write that follows revertible on its own. For writes that may be refused once they have run. */
    public void protect() throws SQLException {
        if (!hasSavepoint && !context.isFresh()) {
            runner.update(SAVEPOINT);
            hasSavepoint = true;
        }
    }

    /** Runs the user's write, or what stands in for it, with the generated keys that the user asked for. */
    public StatementResult write(Sql sql) throws SQLException {
        return write(sql, request.keys());
    }

    public StatementResult write(Sql sql, StatementRequest.Keys keys) throws SQLException {
        return run(sql, keys, false, request.maxRows(), true);
    }

    /** Like {@link #write}, by executeUpdate if the user called that. Connector/J's generated keys depend on it. */
    public StatementResult update(Sql sql) throws SQLException {
        asUpdate = request.asUpdate();
        try {
            return write(sql);
        } finally {
            asUpdate = false;
        }
    }

    /**
     * Sends several statements as one, revertibly, with whatever opens the local transaction.
     *
     * @return the statement, on the first of their results
     */
    public Statement writeScript(List<Sql> parts) throws SQLException {
        hasSavepoint = !context.isFresh();
        owesStart = context.beginInSql();
        String opening = owesStart ? "START TRANSACTION; " : hasSavepoint ? SAVEPOINT + "; " : "";
        Sql script = Sql.of(opening).add(Sql.join("; ", parts));
        Connection connection = session.connection();
        Statement statement =
                script.hasParameters() ? connection.prepareStatement(script.text()) : connection.createStatement();
        outcome = new StatementResult(statement, -1, null, null, null);
        runner.supervise(statement);
        try {
            if (statement instanceof PreparedStatement prepared) {
                script.bind(prepared);
                prepared.execute();
            } else {
                statement.execute(script.text());
            }
        } catch (SQLException failure) {
            // Only an error from the server proves that the savepoint is this statement's, and not an earlier one's.
            hasSavepoint &= failure.getErrorCode() > 0;
            wrote = !dialect().endedTransaction(failure);
            throw failure;
        }
        wrote = true;
        owesStart = false;
        if (!opening.isEmpty()) {
            statement.getMoreResults();
        }
        return statement;
    }

    /** Makes slices take their parameters from another entry of the same batch. */
    public void turnTo(StatementRequest entry) {
        request = entry;
    }

    /**
     * Runs the user's prepared batch. Call {@link #protect} first, as it may fail half way.
     *
     * @param needsKeys whether {@link #generatedKeys} must work even if the user wants none
     */
    public long[] writeBatch(List<StatementRequest> entries, boolean needsKeys) throws SQLException {
        StatementRequest.Keys keys =
                needsKeys && !request.keys().wanted() ? StatementRequest.Keys.DRIVERS_CHOICE : request.keys();
        PreparedStatement statement = keys.prepare(session.connection(), request.sql());
        outcome = new StatementResult(statement, -1, null, null, null);
        runner.supervise(statement);
        for (StatementRequest entry : entries) {
            entry.bind(statement);
            statement.addBatch();
        }
        wrote = true;
        long[] counts = statement.executeLargeBatch();
        StatementResult.Rows shown =
                request.keys().wanted() ? new StatementResult.Rows(statement.getGeneratedKeys(), 0) : null;
        outcome = new StatementResult(statement, -1, null, shown, statement.getWarnings());
        return counts;
    }

    /** The last write's generated keys, in a result other than the user's. */
    public ResultSet generatedKeys() throws SQLException {
        return Objects.requireNonNull(outcome).statement().getGeneratedKeys();
    }

    /** Runs a write whose result can be read here and then again by the user. */
    public StatementResult writeReturning(Sql sql) throws SQLException {
        return run(
                sql, StatementRequest.Keys.NONE, true, (int) Math.min(Integer.MAX_VALUE, limits.rowsLeft() + 1), true);
    }

    /** Forgets a write that matched no row, so that the statement can be run in another way. */
    public void wroteNothing() throws SQLException {
        Objects.requireNonNull(outcome).close();
        outcome = null;
        wrote = false;
    }

    /** Replaces what the user will see. */
    public void show(StatementResult shown) {
        outcome = shown;
    }

    /**
     * Images after a write that nothing before it could show the table's shape to. If the table has changed, it
     * images once more by a fresh description, so that the write need not be given up.
     */
    public void afterWrite(QualifiedName name, Table table, AfterWrite imaging) throws SQLException {
        try {
            imaging.image(table);
        } catch (SQLException failure) {
            if (!StaleTableMetadataException.mayExplain(failure) && !(failure instanceof UnimagedRowsException)) {
                throw failure;
            }
            if (!describeAgain()) {
                if (!(failure instanceof StaleTableMetadataException)) {
                    throw failure;
                }
                images.trustShapes();
            }
            imaging.image(writable(name, "this write"));
        }
    }

    StatementResult read(Sql sql) throws SQLException {
        return run(sql, StatementRequest.Keys.NONE, true, request.maxRows(), false);
    }

    boolean isForeign(QualifiedName name) throws SQLException {
        return tables.isForeign(runner, session.state().namespace(), name);
    }

    void noteRead(TableKey key, String row) {
        rowsRead.computeIfAbsent(key.lockName(), unused -> new LinkedHashSet<>())
                .add(row);
    }

    void pin(String spelling) throws SQLException {
        pin = spelling;
        context.beforeKeyedWrite(spelling);
    }

    StatementEffect finish() throws SQLException {
        List<RowChange> all = changes.all();
        DeferredCascades.refuse(this, all);
        List<UndoStep> steps = UndoOrder.of(all, dialect().checksAtStatementEnd());
        // Where a transaction survives a failure, the next savepoint of this name replaces this one.
        if (hasSavepoint && !dialect().survivesFailure()) {
            runner.update("RELEASE " + SAVEPOINT);
        }
        return new StatementEffect(outcome, all, steps, rowsRead, pin);
    }

    /** Takes back what this try wrote. Returns false if the whole local transaction had to go with it. */
    boolean revert(SQLException cause) {
        try {
            if (outcome != null) {
                outcome.close();
            }
            if (wrote && hasSavepoint) {
                runner.update("ROLLBACK TO " + SAVEPOINT);
                return true;
            }
        } catch (SQLException e) {
            cause.addSuppressed(e);
        }
        if (wrote || owesStart) {
            context.discard(cause);
        }
        return !wrote;
    }

    void forgetTables() throws SQLException {
        for (QualifiedName name : used.keySet()) {
            tables.forget(session.state().namespace(), name);
        }
    }

    /** Describes the session and the tables afresh. Returns whether anything is different. */
    public boolean describeAgain() throws SQLException {
        boolean changed = session.refresh();
        if (changed) {
            images = new ImageReader(runner, format(), limits, session.state().namespace());
        }
        forgetTables();
        for (Map.Entry<QualifiedName, Table> old : new LinkedHashMap<>(used).entrySet()) {
            changed |= !table(old.getKey()).definition().equals(old.getValue().definition());
        }
        return changed;
    }

    private StatementResult run(Sql sql, StatementRequest.Keys keys, boolean rereadable, int maxRows, boolean writes)
            throws SQLException {
        Connection connection = session.connection();
        int type = rereadable ? ResultSet.TYPE_SCROLL_INSENSITIVE : ResultSet.TYPE_FORWARD_ONLY;
        Statement statement;
        if (!sql.hasParameters() && !request.prepared()) {
            statement = connection.createStatement(type, ResultSet.CONCUR_READ_ONLY);
        } else if (rereadable) {
            statement = connection.prepareStatement(sql.text(), type, ResultSet.CONCUR_READ_ONLY);
        } else {
            statement = keys.prepare(connection, sql.text());
        }
        outcome = new StatementResult(statement, -1, null, null, null);
        runner.supervise(statement);
        if (maxRows > 0) {
            statement.setMaxRows(maxRows);
        }
        boolean hasRows;
        try {
            if (statement instanceof PreparedStatement prepared) {
                sql.bind(prepared);
                hasRows = asUpdate ? prepared.executeLargeUpdate() < 0 : prepared.execute();
            } else {
                hasRows = keys.execute(statement, sql.text());
            }
        } catch (SQLException failure) {
            // The server takes back a statement that it rejects. An error from the driver alone proves nothing.
            wrote = writes && failure.getErrorCode() == 0 && dialect().survivesFailure() && isTimeout(failure);
            throw failure;
        }
        wrote = writes;
        // MySQL's drivers fetch warnings on demand, and the next statement would clear them.
        outcome = new StatementResult(
                statement,
                hasRows ? -1 : statement.getLargeUpdateCount(),
                hasRows ? new StatementResult.Rows(statement.getResultSet(), 0) : null,
                keys.wanted() ? new StatementResult.Rows(statement.getGeneratedKeys(), 0) : null,
                statement.getWarnings());
        return outcome;
    }

    /** Connector/J reports a timeout or a cancellation also when the statement had completed. */
    private static boolean isTimeout(SQLException failure) {
        return failure instanceof java.sql.SQLTimeoutException || failure.getSQLState() == null;
    }
}
