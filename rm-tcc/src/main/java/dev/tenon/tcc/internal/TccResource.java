package dev.tenon.tcc.internal;

import dev.tenon.client.TenonException;
import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.Participant;
import dev.tenon.client.internal.PhaseOneOperation;
import dev.tenon.client.internal.ReadSink;
import dev.tenon.client.internal.ServedResource;
import dev.tenon.client.internal.ThreadContext;
import dev.tenon.jdbccommon.internal.table.UndoLogPresence;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/** The actions of one resource, and their phase one. Thread-safe. */
public final class TccResource implements AutoCloseable {
    @FunctionalInterface
    public interface Try<T extends @Nullable Object, E extends Throwable> {
        T call(RunningStep step) throws SQLException, E;
    }

    private final Client client;
    private final LocalTransactions transactions;
    private final ArgumentCodec codec = new ArgumentCodec();
    private final TccPhaseTwo phaseTwo;
    private final ServedResource served;

    /** Whether Tenon sees none of the tries' SQL; null until that matters. */
    private volatile @Nullable Boolean isOnBarePool;

    /** @param transactions over the same database as {@code dataSource} */
    public TccResource(Client client, String name, DataSource dataSource, LocalTransactions transactions) {
        this.client = client;
        this.transactions = transactions;
        phaseTwo = new TccPhaseTwo(name, dataSource, transactions, codec);
        served = client.serve(phaseTwo);
    }

    public void define(ActionDefinition action) {
        phaseTwo.define(action);
    }

    public <T extends @Nullable Object, E extends Throwable> T runTry(
            ActionDefinition action, List<? extends @Nullable Object> arguments, Try<T, E> work)
            throws SQLException, E {
        Participant participant = client.current();
        if (participant == null) {
            throw new IllegalStateException("The action '" + action.name() + "' was called outside a global"
                    + " transaction, where nothing would confirm or cancel it. Begin or join one first. The steps of"
                    + " an action are outside it too, so actions do not nest.");
        }
        ReadSink sink = participant.reads();
        TryReads reads = sink == null ? null : new TryReads(sink, client.history());
        PhaseOneOperation operation = participant.openLocalTransaction(served);
        // Outside the global transaction, or a proxied data source would undo what the cancel is to undo.
        try (ThreadContext.Scope outside = client.context().enterStep(reads)) {
            Fence.Row row = new Fence.Row(action.name(), codec.write(action, arguments));
            UndoLogPresence undoLog = setUp();
            BranchId branch = new BranchId(participant.xid(), client.newId());
            if (reads != null && undoLog.isFound() && isOnBarePool(branch)) {
                client.queriedTables().announce(List.of(TryReads.everyTable(undoLog)));
            }
            if (action.external()) {
                // Committed first, so that the cancel runs whatever becomes of the try.
                transactions.run(connection -> enlist(connection, action, operation, branch, row));
            }
            T result = transactions.<T, E>run(connection -> {
                Fence fence = action.external()
                        ? retake(connection, action, branch)
                        : enlist(connection, action, operation, branch, row);
                T value = work.call(new RunningStep(branch, connection));
                fence.verify();
                return value;
            });
            if (reads != null) {
                reads.finish(undoLog, transactions);
            }
            operation.succeed();
            return result;
        } catch (Throwable failure) {
            operation.fail(failure);
            throw failure;
        }
    }

    @Override
    public void close() {
        served.close();
    }

    /** The SQL that creates the tables is none of the try's reads. */
    private UndoLogPresence setUp() throws SQLException {
        try (ThreadContext.Scope unread = client.context().enterStep(null)) {
            return phaseTwo.undoLog();
        }
    }

    private boolean isOnBarePool(BranchId any) throws SQLException {
        Boolean known = isOnBarePool;
        if (known == null) {
            TryReads probe = new TryReads(read -> {}, 0);
            try (ThreadContext.Scope probing = client.context().enterStep(probe)) {
                transactions.run(connection -> new Fence(connection, any).isHeld());
            }
            known = !probe.areReported();
            isOnBarePool = known;
        }
        return known;
    }

    private static Fence enlist(
            Connection connection, ActionDefinition action, PhaseOneOperation operation, BranchId branch, Fence.Row row)
            throws SQLException {
        Fence fence = new Fence(connection, branch);
        fence.insert(row);
        if (action.isSagaStep()) {
            operation.registerCompensating(branch.id());
        } else {
            // So that a parked confirm holds back the later ones.
            operation.registerInLane(branch.id(), branch.xid().toString());
        }
        return fence;
    }

    private static Fence retake(Connection connection, ActionDefinition action, BranchId branch) throws SQLException {
        Fence fence = new Fence(connection, branch);
        if (!fence.lock()) {
            throw new TenonException("The action '" + action.name() + "' was not tried: global transaction "
                    + branch.xid() + " has rolled back.");
        }
        return fence;
    }
}
