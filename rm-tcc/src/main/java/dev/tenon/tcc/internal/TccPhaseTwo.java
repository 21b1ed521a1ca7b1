package dev.tenon.tcc.internal;

import dev.tenon.client.TenonException;
import dev.tenon.client.internal.PhaseTwoWork;
import dev.tenon.client.internal.ResourceManager;
import dev.tenon.jdbccommon.internal.DatabaseType;
import dev.tenon.jdbccommon.internal.sql.AutoCommit;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import dev.tenon.jdbccommon.internal.table.OwnTable;
import dev.tenon.jdbccommon.internal.table.ResourceIdentity;
import dev.tenon.jdbccommon.internal.table.TableDialect;
import dev.tenon.jdbccommon.internal.table.UndoLogPresence;
import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.Wire;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/** Confirms, cancels and compensates, each in one local transaction with the removal of its fence row. */
final class TccPhaseTwo implements ResourceManager {
    /** What is left of a batch after this long goes back to the coordinator, to be shared out again. */
    private static final Duration BATCH_TIME = Duration.ofSeconds(5);

    private final String name;
    private final DataSource dataSource;
    private final LocalTransactions transactions;
    private final ArgumentCodec codec;
    private final Map<String, ActionDefinition> actions = new ConcurrentHashMap<>();
    private volatile @Nullable String identity;
    private volatile @Nullable UndoLogPresence undoLog;

    TccPhaseTwo(String name, DataSource dataSource, LocalTransactions transactions, ArgumentCodec codec) {
        this.name = name;
        this.dataSource = dataSource;
        this.transactions = transactions;
        this.codec = codec;
    }

    void define(ActionDefinition action) {
        if (actions.putIfAbsent(action.name(), action) != null) {
            throw new IllegalArgumentException(
                    "Resource '" + name + "' already has an action '" + action.name() + "'. Give each its own name.");
        }
    }

    @Override
    public String name() {
        return name;
    }

    @Override
    public String identity() throws SQLException {
        String known = identity;
        if (known == null) {
            known = "tcc:" + createTablesAndClaimName().id();
            identity = known;
        }
        return known;
    }

    @Override
    public String schema() throws SQLException {
        return undoLog().schema();
    }

    /** The first call creates the tables. */
    UndoLogPresence undoLog() throws SQLException {
        identity();
        return Objects.requireNonNull(undoLog);
    }

    @Override
    public Wire.Remedies remedies() {
        return Wire.Remedies.newBuilder()
                .addAfterCommit(Wire.Resolution.Action.RETRY)
                .addAfterCommit(Wire.Resolution.Action.DISCARD)
                .addAfterRollback(Wire.Resolution.Action.RETRY)
                .addAfterRollback(Wire.Resolution.Action.DISCARD)
                .build();
    }

    @Override
    public boolean hidesWorkUntilCommitted() {
        return true;
    }

    @Override
    public int commitSlots() {
        return 4;
    }

    /** Each has its own actions. */
    @Override
    public boolean servesAlone() {
        return true;
    }

    @Override
    public void finish(PhaseTwoWork work) throws Exception {
        long giveUp = System.nanoTime() + BATCH_TIME.toNanos();
        Exception trouble = null;
        for (List<PhaseTwoWork.Item> transaction : byTransaction(work.items())) {
            try {
                for (PhaseTwoWork.Item item : transaction) {
                    if (System.nanoTime() - giveUp > 0 || !finish(item, work.isCommit())) {
                        break;
                    }
                }
            } catch (InterruptedException e) {
                throw e;
            } catch (Exception e) {
                trouble = e;
            }
        }
        if (trouble != null) {
            throw trouble;
        }
    }

    private ResourceIdentity createTablesAndClaimName() throws SQLException {
        try (Connection connection = dataSource.getConnection();
                AutoCommit restored = AutoCommit.set(connection, true)) {
            TableDialect dialect = DatabaseType.of(connection).tables();
            SqlRunner runner = new SqlRunner(connection);
            Fence.table(dialect).createIfMissing(runner, dialect);
            ResourceIdentity claimed =
                    ResourceIdentity.claimName(runner, dialect, ResourceIdentity.TCC_TABLE, name, OwnTable.Trait.ASCII);
            undoLog = new UndoLogPresence(runner, dialect);
            return claimed;
        }
    }

    /** Shuffled, so that steps that keep failing slowly cannot use up every batch's time ahead of the rest. */
    private static List<List<PhaseTwoWork.Item>> byTransaction(List<PhaseTwoWork.Item> items) {
        List<List<PhaseTwoWork.Item>> shuffled = new ArrayList<>(items.stream()
                .collect(Collectors.groupingBy(PhaseTwoWork.Item::xid))
                .values());
        Collections.shuffle(shuffled);
        return shuffled;
    }

    /** False if it parked. */
    private boolean finish(PhaseTwoWork.Item item, boolean commit) throws Exception {
        BranchId branch = new BranchId(item.xid(), item.branchId());
        boolean discard = item.resolution().getAction() == Wire.Resolution.Action.DISCARD;
        try {
            transactions.run(connection -> {
                Fence fence = new Fence(connection, branch);
                if (!fence.lock()) {
                    fence.proveAbsent();
                    return true;
                }
                if (!discard) {
                    runStep(connection, branch, fence.read(), commit);
                }
                fence.remove();
                return true;
            });
        } catch (ParkedException parked) {
            item.park(parked.parking);
            return false;
        }
        item.done();
        return true;
    }

    private void runStep(Connection connection, BranchId branch, Fence.Row row, boolean commit)
            throws InterruptedException {
        ActionDefinition action = actions.get(row.action());
        if (action == null) {
            throw new TenonException("This instance does not define the action '" + row.action()
                    + "'. Keep an action defined until its last branch has finished.");
        }
        ActionDefinition.Handler handler = commit ? action.confirm() : action.cancel();
        if (handler == null) {
            return;
        }
        List<@Nullable Object> arguments;
        try {
            arguments = codec.read(action, row.arguments());
        } catch (IOException e) {
            throw new TenonException(
                    "This instance cannot read the stored arguments of '" + action.name() + "': " + e.getMessage(), e);
        }
        String step = "The " + action.stepName(commit) + " of '" + action.name() + "'";
        try {
            handler.run(new RunningStep(branch, connection), arguments);
        } catch (UnfinishableStepException e) {
            throw new ParkedException(Wire.Parking.newBuilder()
                    .setReason(step + " needs an operator: " + e.getMessage())
                    .putDetails("action", action.name())
                    .putDetails("key", branch.key())
                    .putDetails("arguments", Formats.clip(row.arguments()))
                    .build());
        } catch (InterruptedException e) {
            throw e;
        } catch (Exception | AssertionError | LinkageError e) {
            throw new TenonException(step + " failed with " + e, e);
        }
    }

    /** Carries a parking out through the rollback of the step's local transaction. */
    private static final class ParkedException extends RuntimeException {
        final Wire.Parking parking;

        ParkedException(Wire.Parking parking) {
            super(parking.getReason());
            this.parking = parking;
        }
    }
}
