package dev.tenon.jdbc.internal.xa;

import dev.tenon.client.TenonException;
import dev.tenon.client.internal.LockScopeReads;
import dev.tenon.client.internal.ReadSink;
import dev.tenon.jdbc.internal.Dialects;
import dev.tenon.jdbc.internal.read.SnapshotStart;
import dev.tenon.jdbc.internal.read.StatementReads;
import dev.tenon.jdbc.internal.read.UnguardedReads;
import dev.tenon.jdbc.internal.sql.LeadingKeyword;
import dev.tenon.jdbc.internal.undo.capture.SessionView;
import dev.tenon.jdbccommon.internal.proxy.DriverCall;
import dev.tenon.jdbccommon.internal.sql.JdbcTransaction;
import dev.tenon.proto.internal.Wire;
import java.sql.SQLException;
import java.sql.SQLTransactionRollbackException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Reports what one session reads in a branch, a TCC try or a lock scope, where an undo-log resource writes the same
 * database. Callers hold the session's lock.
 */
final class XaSessionReads {
    private final XaResource resource;
    private final XaSession session;
    private final SnapshotStart snapshot;
    private @Nullable SessionView view;
    private boolean choseUncommitted;

    XaSessionReads(XaResource resource, XaSession session) {
        this.resource = resource;
        this.session = session;
        snapshot = new SnapshotStart(resource.client());
    }

    /** Call it before anything that may start a snapshot, such as the start of a branch. */
    void beforeStatement() throws SQLException {
        snapshot.beforeStatement(session.mayBeInTransaction(), session.isUnwrapped());
    }

    void transactionEnded() {
        snapshot.transactionEnded();
        settingsMayRevert();
    }

    /** A setting may last only until a commit, a rollback or a rollback to a savepoint. */
    void settingsMayRevert() {
        view = null;
    }

    void isolationChosen(boolean uncommitted) {
        // A branch keeps the level that it began with.
        boolean was = choseUncommitted;
        choseUncommitted = uncommitted || (was && session.branch() != null);
        view = was == choseUncommitted ? view : null;
    }

    void settingsChanged() {
        resource.expectVariedSessions();
        view = null;
    }

    /** Runs the statements in the session's current transaction, if it has one. */
    @Nullable
    Object run(List<XaExecution> executions, Consumer<StatementReads> watcher, DriverCall call) throws SQLException {
        XaBranch branch = session.branch();
        ReadSink sink = branch != null
                ? branch.participant().reads()
                : resource.client().reads();
        try {
            if (sink instanceof LockScopeReads && mayCommitWrites(executions)) {
                validateBeforeCommit();
                if (isOwnTransaction(executions)) {
                    return runAndValidate(executions, sink, watcher, call);
                }
            }
            return report(executions, sink, watcher, call);
        } finally {
            executions.forEach(this::follow);
        }
    }

    /** A lock scope cannot take a local commit back, so its reads are validated first. */
    void validateBeforeCommit() throws SQLException {
        ReadSink sink = resource.client().reads();
        try {
            if (sink != null) {
                sink.beforeLocalCommit();
            }
        } catch (TenonException e) {
            throw new SQLTransactionRollbackException(e.getMessage(), "40001", e);
        }
    }

    private boolean mayCommitWrites(List<XaExecution> executions) throws SQLException {
        boolean autoCommit = session.settings().autoCommit();
        return executions.stream()
                .anyMatch(next -> next.mayControl() || (autoCommit && next.keyword() != LeadingKeyword.QUERY));
    }

    /** Whether these are writes in auto-commit, whose own reads may meet an undo-log write. */
    private boolean isOwnTransaction(List<XaExecution> executions) throws SQLException {
        XaReadPlanner planner = resource.readPlanner();
        return planner != null
                && planner.undoLog().isFound()
                && !session.mayBeInTransaction()
                && executions.stream().allMatch(next -> next.keyword() == LeadingKeyword.WRITE && !next.mayControl());
    }

    private @Nullable Object runAndValidate(
            List<XaExecution> executions, ReadSink sink, Consumer<StatementReads> watcher, DriverCall call)
            throws SQLException {
        try (JdbcTransaction transaction = new JdbcTransaction(session.connection())) {
            try {
                return report(executions, sink, watcher, call);
            } finally {
                // Also after a failure, which leaves a batch's other entries standing.
                validateBeforeCommit();
                transaction.commit();
            }
        }
    }

    private @Nullable Object report(
            List<XaExecution> executions, @Nullable ReadSink sink, Consumer<StatementReads> watcher, DriverCall call)
            throws SQLException {
        XaReadPlanner planner = resource.readPlanner();
        XaReadPlanner.Analysis analysis = planner == null ? null : planner.analysis();
        List<StatementReads> reads = new ArrayList<>();
        if (sink != null && analysis != null) {
            for (XaExecution next : executions) {
                reads.add(analysis.planner()
                        .prepare(
                                view(analysis),
                                next.sql(),
                                next.prepared(),
                                next.parameters(),
                                snapshot.since(),
                                sink));
            }
        }
        for (StatementReads next : reads) {
            snapshot.announce(next, /* lasts= */ true, /* awaitedOwn= */ false);
        }
        reads.forEach(watcher);
        try {
            return UnguardedReads.run(reads, call);
        } finally {
            if (sink != null
                    && analysis == null
                    && (planner == null || !planner.undoLog().isRuledOut())) {
                Wire.TableName.Builder any = Wire.TableName.newBuilder()
                        .setSchema(planner == null ? "" : planner.undoLog().schema());
                sink.add(Wire.Read.newBuilder()
                        .setTable(any)
                        .setSince(snapshot.since())
                        .build());
            }
        }
    }

    private SessionView view(XaReadPlanner.Analysis analysis) {
        if (view == null || !view.database().equals(analysis.model())) {
            view = resource.newView(analysis.model(), session.connection());
            view.isolationChosen(choseUncommitted, false);
        }
        return view;
    }

    private void follow(XaExecution done) {
        if (done.keyword() == LeadingKeyword.DEFINITION) {
            XaReadPlanner planner = resource.readPlanner();
            if (planner != null) {
                planner.forgetSchema();
            }
        } else if (done.keyword().mayChangeSession(done.sql(), Dialects.SETTING_WORDS)) {
            String text = done.sql().toUpperCase(Locale.ROOT);
            if (text.contains("ISOLATION")) {
                isolationChosen(text.contains("UNCOMMITTED"));
            }
            settingsChanged();
        } else if (done.mayControl()) {
            settingsMayRevert();
        }
    }
}
