package dev.tenon.jdbc.internal.undo.spanning;

import dev.tenon.client.TenonException;
import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.HeldCommit;
import dev.tenon.client.internal.LockRequest;
import dev.tenon.client.internal.Participant;
import dev.tenon.client.internal.PhaseOneOperation;
import dev.tenon.client.internal.ServedResource;
import dev.tenon.client.internal.Spanning;
import dev.tenon.jdbc.internal.sql.StatementRefusedException;
import dev.tenon.jdbc.internal.undo.spanning.WriteReach.Trait;
import dev.tenon.jdbccommon.internal.proxy.DriverCall;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import dev.tenon.proto.internal.ScopedLock;
import dev.tenon.proto.internal.Stored;
import dev.tenon.proto.internal.Wire;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A local transaction with no images and no global locks, whose commit is the global decision. One thread uses it,
 * except that another may call {@link #rollBack} while that one is in {@link #commitByOwner}.
 */
public final class SpanningTransaction implements HeldCommit {
    private static final int MAX_LATE_READS = 1_000;

    private final Client client;
    private final Participant participant;
    private final Spanning.Offer offer;
    private final ServedResource resource;
    private final SpanningDatabase database;
    private final SqlRunner runner;
    private final Consumer<SQLException> rollback;
    private final ScopedLock ending = new ScopedLock();
    private final HiddenRollbackWatch watch = new HiddenRollbackWatch();

    /** Those of writes that may go on until the commit, and so meet rows that were written since they were validated. */
    private final Set<Wire.Read> lateReads = new LinkedHashSet<>();

    private @Nullable PhaseOneOperation operation;
    private SpanningDialect.@Nullable CommitBan ban;
    private DriverCall localCommit = () -> null;
    private boolean hasRun;
    private boolean hasWritten;
    private boolean wroteUnknownTables;
    private boolean hasSavepoint;
    private long marker;

    /** Whether the global transaction can only roll back, so that the owner's commit must not seem to succeed. */
    private boolean isDoomed;

    /** @param rollback calls {@link #beforeRollback}, then rolls the connection back or kills it */
    public SpanningTransaction(
            Client client,
            Participant participant,
            Spanning.Offer offer,
            ServedResource resource,
            SpanningDatabase database,
            Connection connection,
            Consumer<SQLException> rollback) {
        this.client = client;
        this.participant = participant;
        this.offer = offer;
        this.resource = resource;
        this.database = database;
        this.rollback = rollback;
        runner = new SqlRunner(connection);
    }

    public boolean hasWritten() {
        return hasWritten;
    }

    /** Whether the calling thread works in its global transaction. */
    public boolean isCurrent() {
        Participant current = client.current();
        return current != null && current.xid().equals(participant.xid());
    }

    /** Call it before anything is sent for a statement. */
    public void beforeStatement() throws SQLException {
        if (!hasRun && database.bansCommits()) {
            ban = database.dialect().banCommits(runner, client.newId());
        }
        hasRun = true;
    }

    /** From here on, the global transaction cannot commit without this one. */
    public void beforeWrite() {
        if (operation == null) {
            operation = participant.openLocalTransaction(resource);
        }
    }

    /** Call it also after a failure that may have left some of the statement's changes. */
    public void wrote(WriteReach reach) {
        hasWritten = true;
        wroteUnknownTables |= reach.is(Trait.UNKNOWN_TABLES);
    }

    /** The application has one of the driver's own objects, through which it may write unseen, as with {@code COPY}. */
    public void unwrapped() {
        hasWritten = true;
        try {
            beforeWrite();
        } catch (TenonException takesNoWork) {
            isDoomed = true;
        }
    }

    /** Call it before a savepoint is set, restored or released. */
    public void beforeSavepointCall() throws SQLException {
        endWatch();
        hasSavepoint = true;
    }

    /** Call it before a statement whose errors Tenon may not see. */
    public void startWatch() throws SQLException {
        if (!watch.isOn()) {
            watch.start(database.dialect().probe(runner, client.newId()));
        }
    }

    /** A statement that was watched may have hidden an error. */
    public void mayHaveRolledBack() {
        watch.doubt();
    }

    /** Call it before whatever may drop savepoints, since the watch may rest on one. */
    public void endWatch() throws SQLException {
        try {
            watch.verify();
        } catch (SQLException lost) {
            rollback.accept(lost);
            throw lost;
        }
    }

    /**
     * Whether a failure has left nothing of these plain writes.
     *
     * @param isSimple whether it is one statement that runs no stored code
     */
    public boolean tookBack(SQLException failure, boolean isSimple) {
        return database.dialect().tookBack(runner, failure, isSimple);
    }

    /** Takes a read that stands for rows which a statement of this reach has written. */
    public void addWrittenRows(WriteReach reach, Wire.Read rows) {
        Wire.Read read =
                rows.getWritten() ? rows : rows.toBuilder().setWritten(true).build();
        participant.spanning().writtenRows().add(read);
        if (reach.is(Trait.RUNS_LATE)) {
            lateReads.add(
                    lateReads.size() < MAX_LATE_READS
                            ? read
                            : read.toBuilder().clearEqualities().clearOnly().build());
        }
    }

    /**
     * Runs code in which the server allows a commit. The server is made to refuse that or, if it is too late, asked
     * afterwards.
     *
     * @param rolledBackBy tells the errors with which the server rolls a transaction back
     */
    public @Nullable Object runGuarded(WriteReach reach, DriverCall call, Predicate<SQLException> rolledBackBy)
            throws SQLException {
        boolean hidesCommits = reach.is(Trait.HIDES_COMMITS);
        if (hidesCommits) {
            database.banCommitsFromNowOn();
        }
        endWatch();
        // The start of a ban drops all savepoints.
        if (ban == null && !hasWritten && !hasSavepoint) {
            ban = database.dialect().banCommits(runner, client.newId());
        }
        if (ban != null) {
            return call.make();
        }
        SpanningDialect.Probe probe = database.dialect().probe(runner, client.newId());
        Object result;
        try {
            result = call.make();
        } catch (SQLException failure) {
            if (hidesCommits || !rolledBackBy.test(failure)) {
                requireSameTransaction(probe, hidesCommits, failure);
            }
            throw failure;
        }
        requireSameTransaction(probe, hidesCommits, null);
        return result;
    }

    /** Refuses a commit that does not come from the code that owns this transaction. */
    public void requireOwnersCommit() throws StatementRefusedException {
        if (!offer.isCommitting()) {
            throw SpanningRefusals.exception("a commit would end it before the global transaction is decided");
        }
    }

    /**
     * Commits the global transaction, and this one as its decision. With no write, it commits only this one.
     *
     * @throws TenonException as the global commit does
     */
    public void commitByOwner(DriverCall call) throws SQLException {
        localCommit = call;
        try {
            endWatch();
        } catch (SQLException lost) {
            if (!isDoomed) {
                throw lost;
            }
        }
        PhaseOneOperation open = isDoomed ? null : operation;
        if (!isDoomed && (open == null || !hasWritten)) {
            commit();
            return;
        }
        if (!lateReads.isEmpty()) {
            try {
                database.dialect().runDeferredWork(runner);
            } catch (SQLException failure) {
                rollback.accept(failure);
                throw failure;
            } finally {
                lateReads.forEach(participant.spanning().writtenRows()::add);
            }
        }
        if (open == null || !open.hold(this)) {
            rollBack();
        }
        try {
            participant.spanning().commit();
        } finally {
            // Another thread may be rolling it back.
            ending.acquire().close();
            offer.decided();
        }
    }

    /**
     * The connection is about to be rolled back.
     *
     * @param cause null if the application has asked for it, so that the global transaction may go on
     */
    public void beforeRollback(@Nullable SQLException cause) {
        SQLException failure = hasWritten ? cause : null;
        try {
            SQLWarning warnings = ban != null
                    ? ban.rollBack()
                    : wroteUnknownTables ? database.dialect().rollBackForWarnings(runner) : null;
            if (wroteUnknownTables && database.dialect().keptChanges(warnings)) {
                failure = leaveBehind("it has written a table that cannot roll back", cause);
            }
        } catch (SQLException e) {
            // The rollback that follows fails too if the transaction is still open.
            failure = failure == null ? e : failure;
        }
        PhaseOneOperation open = operation;
        if (open != null && failure != null) {
            open.fail(failure);
            isDoomed = true;
        } else if (open != null) {
            open.abandon();
        }
        operation = null;
        ban = null;
        hasRun = false;
        hasWritten = false;
        wroteUnknownTables = false;
        hasSavepoint = false;
        watch.stop();
        lateReads.clear();
    }

    /** Its connection has been closed or aborted, perhaps by another thread. */
    public void closed() {
        PhaseOneOperation open = operation;
        if (open != null) {
            open.close();
        }
    }

    /** Its connection no longer spans. */
    public void detach() {
        participant.spanning().setAccepted(participant.spanning().isDecided());
    }

    @Override
    public ServedResource resource() {
        return resource;
    }

    @Override
    public boolean isSpanning() {
        return true;
    }

    @Override
    public List<Wire.TableChanges> changes() {
        return List.of();
    }

    @Override
    public boolean isAwaited() {
        return false;
    }

    @Override
    public Stored storeMarker() throws SQLException {
        if (marker != 0) {
            database.undoLog().delete(runner, marker);
        }
        marker = client.newId();
        database.undoLog().insertMarker(runner, participant.xid().toString(), marker);
        return new Stored(marker, new LockRequest());
    }

    @Override
    public Stored storeUndoRecord() {
        throw noImages();
    }

    @Override
    public void commit() throws SQLException {
        try {
            if (ban != null) {
                ban.commit();
                ban = null;
            }
            localCommit.make();
        } catch (SQLException | RuntimeException e) {
            rollback.accept(e instanceof SQLException own ? own : new SQLException(e));
            throw e;
        }
        if (operation != null) {
            operation.succeed();
        }
    }

    @Override
    public void commitAsBranch(Runnable beforeWait) {
        throw noImages();
    }

    @Override
    public void giveWay() {
        throw noImages();
    }

    @Override
    public void rollBack() {
        try (ScopedLock locked = ending.acquire()) {
            rollback.accept(new SQLException("Its global transaction has rolled back."));
        }
    }

    private void requireSameTransaction(SpanningDialect.Probe probe, boolean hidesCommits, @Nullable SQLException cause)
            throws SQLException {
        String reason = "a stored routine or dynamic SQL has ended its local transaction, and may have committed it";
        try {
            if (probe.isSameTransaction()) {
                return;
            }
        } catch (SQLException unanswered) {
            if (!hidesCommits) {
                rollback.accept(unanswered);
                throw cause == null ? unanswered : cause;
            }
            reason = "it ran code that may commit, and the database could not be asked whether that has happened";
        }
        SQLException failure = leaveBehind(reason, cause);
        hasWritten = true;
        rollback.accept(failure);
        throw failure;
    }

    private SQLException leaveBehind(String reason, @Nullable SQLException cause) {
        participant.spanning().leaveBehind(reason);
        return new SQLException("The global transaction cannot roll back completely: " + reason + ".", "2D000", cause);
    }

    private static IllegalStateException noImages() {
        return new IllegalStateException("A spanning transaction has no images, so it can only decide.");
    }
}
