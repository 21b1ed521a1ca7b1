package dev.tenon.jdbc.internal.undo.capture;

import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.schema.Trigger;
import dev.tenon.jdbc.internal.schema.UndoStep;
import dev.tenon.jdbc.internal.sql.QualifiedName;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbc.internal.sql.Volatility;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What one attempt at capturing a statement is given. A capture returns what it finds.
 *
 * @param runner for Tenon's own SQL, inside the local transaction and under the application's timeout
 * @param missedRowsBefore whether an earlier attempt ended in {@link UnimagedRowsException}
 */
public record CaptureAttempt(
        SessionView session,
        TransactionFacts transaction,
        StatementRequest request,
        SqlRunner runner,
        StatementTables tables,
        StatementWriter writer,
        boolean missedRowsBefore) {
    public static CaptureAttempt start(
            SessionView session,
            TransactionFacts transaction,
            StatementWriter.TransactionOpener opener,
            StatementRequest request,
            boolean missedRowsBefore)
            throws SQLException {
        SqlRunner runner = new SqlRunner(
                session.connection(),
                statement -> {
                    session.noteQuery();
                    opener.open();
                    request.listener().beforeExecute(statement);
                },
                transaction.isImplicit() ? null : session.catalogueReader());
        return new CaptureAttempt(
                session,
                transaction,
                request,
                runner,
                new StatementTables(session, runner, transaction.limits()),
                new StatementWriter(runner, session.database().dialect(), transaction, opener, request),
                missedRowsBefore);
    }

    /** This attempt, with the parameters of another entry of the same batch. */
    public CaptureAttempt forEntry(StatementRequest entry) {
        return new CaptureAttempt(session, transaction, entry, runner, tables, writer, missedRowsBefore);
    }

    public UndoDialect dialect() {
        return session.database().dialect();
    }

    public RowFormat format() {
        return dialect().format();
    }

    public ImageReader images() {
        return tables.images();
    }

    public BranchLimits limits() {
        return transaction.limits();
    }

    /** A slice of the application's statement, with its parameters. */
    public Sql sql(TokenSpan span) throws SQLException {
        return span.toSql(request.parameters());
    }

    /** The same, as {@link RowFormat#forQuery} makes it. */
    public Sql sqlForQuery(TokenSpan span) throws SQLException {
        return format().forQuery(span, request.parameters());
    }

    /** The table, if this write to it can be undone. */
    public Table writable(@Nullable QualifiedName name, WriteKind write) throws SQLException {
        Table table = tables.writable(name, write);
        if (table.definition().code().mayRejectOldRows()
                || (table.hasTriggers() && !table.triggers().stream().allMatch(Trigger::isAccepted))) {
            // Only the changed rows will show whether it must be refused.
            writer.makeRevertible();
        }
        return table;
    }

    /** Whether evaluating this again may give another value, the clock aside. */
    public boolean isRandom(TokenSpan span) {
        return Volatility.isRandom(span) || Volatility.calls(span, dialect().volatileFunctions());
    }

    /** Whether a plain query here would leave what the application sees, and what fails, as it is. */
    public boolean mayStartSnapshot() {
        return dialect().lockingStartsSnapshot()
                || (transaction.isImplicit() && !dialect().failsBehindSnapshot());
    }

    /** The steps that undo a write's changes, in order. It refuses the write if there can be none. */
    public List<UndoStep> undoSteps(List<RowChange> changes) throws SQLException {
        DeferredCascades.refuse(this, changes);
        List<UndoStep> steps = UndoOrder.of(changes, dialect().checksAtStatementEnd());
        for (UndoStep step : steps) {
            for (UndoStep.Group group : step.groups()) {
                TriggerCheck.afterWrite(session, group);
            }
        }
        TriggerCheck.afterIdleWrite(this, changes);
        return MissingParents.mark(this, changes, steps);
    }
}
