package dev.tenon.server.internal.raft;

import dev.tenon.proto.internal.Log;
import dev.tenon.server.internal.core.CoordinatorCore;
import dev.tenon.server.internal.core.CoreEvent;
import dev.tenon.server.internal.store.Compactor;
import dev.tenon.server.internal.store.RocksStorage;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.ratis.proto.RaftProtos;
import org.apache.ratis.protocol.ClientId;
import org.apache.ratis.protocol.Message;
import org.apache.ratis.protocol.RaftClientRequest;
import org.apache.ratis.protocol.RaftGroupId;
import org.apache.ratis.protocol.RaftGroupMemberId;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.protocol.SnapshotManagementRequest;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.server.protocol.TermIndex;
import org.apache.ratis.server.storage.RaftStorage;
import org.apache.ratis.statemachine.SnapshotInfo;
import org.apache.ratis.statemachine.StateMachineStorage;
import org.apache.ratis.statemachine.TransactionContext;
import org.apache.ratis.statemachine.impl.BaseStateMachine;
import org.apache.ratis.thirdparty.com.google.protobuf.ByteString;
import org.apache.ratis.thirdparty.com.google.protobuf.UnsafeByteOperations;
import org.apache.ratis.util.LifeCycle;
import org.jspecify.annotations.Nullable;

/** This member's copy of the core and its store, as Ratis's state machine. Its monitor guards both. */
final class CoreStateMachine extends BaseStateMachine {
    private static final long SNAPSHOT_BYTES = 64 << 20;

    /** An entry on its way into the log. The member that proposed it applies this very object. */
    record Proposal(Log.Entry entry, ByteString content) implements Message {
        Proposal(Log.Entry entry) {
            this(entry, UnsafeByteOperations.unsafeWrap(entry.toByteArray()));
        }

        @Override
        public ByteString getContent() {
            return content;
        }

        /** Ratis may log it, and an entry holds users' data. */
        @Override
        public String toString() {
            return "an entry of " + content.size() + " bytes";
        }
    }

    /**
     * The result of an entry. It reaches the proposer as this very object, and is never sent anywhere.
     *
     * @param committedAtNanos when the log was done with it, and the core began
     */
    record Applied(long term, List<CoreEvent> events, long committedAtNanos) implements Message {
        @Override
        public ByteString getContent() {
            return ByteString.EMPTY;
        }
    }

    private final Path workingDirectory;
    private final int stateMegabytes;
    private final Runnable onRoleChange;
    private final Consumer<Throwable> onFailure;
    private final SnapshotStore snapshots = new SnapshotStore();

    private volatile @Nullable LogDurability durability;
    private @Nullable RocksStorage storage;
    private @Nullable CoordinatorCore core;
    private long bytesSinceSnapshot;

    CoreStateMachine(Path workingDirectory, int stateMegabytes, Runnable onRoleChange, Consumer<Throwable> onFailure) {
        this.workingDirectory = workingDirectory;
        this.stateMegabytes = stateMegabytes;
        this.onRoleChange = onRoleChange;
        this.onFailure = onFailure;
    }

    /** Runs with the core to itself. A snapshot from the leader replaces the core by a new object. */
    synchronized <T extends @Nullable Object> T withCore(Function<CoordinatorCore, T> use) {
        if (core == null) {
            throw new IllegalStateException("This coordinator is not running.");
        }
        return use.apply(core);
    }

    /** Runs with the core to itself, unless that core has been replaced or closed. Returns whether it ran. */
    synchronized boolean ifCurrent(CoordinatorCore expected, Runnable use) {
        boolean current = expected.equals(core);
        if (current) {
            use.run();
        }
        return current;
    }

    /** Copies the state as it is between two entries. */
    synchronized void checkpoint(Path directory) throws IOException {
        flushedStorage().checkpoint(directory);
    }

    synchronized Compactor compactor() throws IOException {
        return storage().compactor();
    }

    @Override
    public void initialize(RaftServer server, RaftGroupId group, RaftStorage raftStorage) throws IOException {
        super.initialize(server, group, raftStorage);
        snapshots.init(raftStorage);
        Path log = raftStorage.getStorageDir().getCurrentDir().toPath();
        Path mark = log.resolveSibling("commit-mark");
        SnapshotInfo snapshot = snapshots.getLatestSnapshot();
        LogRecovery.run(log, snapshot == null ? -1 : snapshot.getIndex(), CommitMark.read(mark));
        RaftServer.Division division = server.getDivision(group);
        durability = new LogDurability(log, new CommitMark(mark), () -> {
            long committed = division.getRaftLog().getLastCommittedIndex();
            // Ratis counts a snapshot from the leader as committed before it is on the disk.
            return snapshots.isInstalling() ? CommitMark.NONE : committed;
        });
        getLifeCycle().startAndTransition(this::load, IOException.class);
    }

    @Override
    public LogDurability data() {
        return Objects.requireNonNull(durability);
    }

    /** Ratis calls it when the whole of a snapshot has arrived. */
    @Override
    public void pause() {
        snapshots.expectInstalled();
        if (getLifeCycle().compareAndTransition(LifeCycle.State.RUNNING, LifeCycle.State.PAUSING)) {
            getLifeCycle().transition(LifeCycle.State.PAUSED);
        }
    }

    @Override
    public void reinitialize() throws IOException {
        try {
            snapshots.adoptInstalled();
            getLifeCycle().startAndTransition(this::load, IOException.class);
        } catch (IOException | RuntimeException | Error e) {
            abandonState(e);
            throw e;
        }
    }

    @Override
    public StateMachineStorage getStateMachineStorage() {
        return snapshots;
    }

    @Override
    public CompletableFuture<Message> applyTransaction(TransactionContext context) {
        long committedAt = System.nanoTime();
        RaftProtos.LogEntryProto entry = context.getLogEntry();
        ByteString data = entry.getStateMachineLogEntry().getLogData();
        synchronized (this) {
            try {
                requireStateBefore(entry.getIndex());
                RaftClientRequest request = context.getClientRequest();
                Log.Entry commands = request != null && request.getMessage() instanceof Proposal own
                        ? own.entry()
                        : Log.Entry.parseFrom(data.asReadOnlyByteBuffer());
                data().markCommitted();
                List<CoreEvent> events = withCore(current -> current.apply(commands));
                storage().commit(entry.getTerm(), entry.getIndex());
                updateLastAppliedTermIndex(entry.getTerm(), entry.getIndex());
                askForSnapshotAfter(data.size());
                return CompletableFuture.completedFuture(new Applied(entry.getTerm(), events, committedAt));
            } catch (IOException | RuntimeException | Error e) {
                abandonState(e);
                throw new IllegalStateException("Cannot apply log entry " + entry.getIndex() + ".", e);
            }
        }
    }

    /** For an entry that Ratis has made itself. */
    @Override
    public synchronized void notifyTermIndexUpdated(long term, long index) {
        try {
            requireStateBefore(index);
        } catch (IOException | RuntimeException | Error e) {
            abandonState(e);
            throw new IllegalStateException("Cannot apply log entry " + index + ".", e);
        }
        super.notifyTermIndexUpdated(term, index);
    }

    @Override
    public synchronized long takeSnapshot() throws IOException {
        TermIndex position = getLastAppliedTermIndex();
        try {
            if (position.getIndex() >= 0) {
                snapshots.take(flushedStorage(), position);
            }
        } catch (UncheckedIOException e) {
            // After any other exception, a Ratis that is stopping tries its last snapshot again for ever.
            throw new IOException(e.getMessage(), e);
        }
        bytesSinceSnapshot = 0;
        return position.getIndex();
    }

    /** The one question that a leader asks. */
    @Override
    public CompletableFuture<Message> queryStale(Message request, long minIndex) {
        return CompletableFuture.completedFuture(MemberLimits.answer(stateMegabytes));
    }

    @Override
    public void notifyLeaderReady() {
        onRoleChange.run();
    }

    /** A candidate's own vote must be on the disk before it leads. */
    @Override
    public void notifyLeaderChanged(RaftGroupMemberId self, RaftPeerId leader) {
        syncMetadata();
    }

    @Override
    public void notifyConfigurationChanged(long term, long index, RaftProtos.RaftConfigurationProto members) {
        syncMetadata();
    }

    /** Makes the term, the vote and the list of members durable, which Ratis has stored by renaming files. */
    void syncMetadata() {
        try {
            data().syncNames();
        } catch (IOException e) {
            notifyLogFailed(e, null);
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void notifyLogFailed(Throwable cause, RaftProtos.@Nullable LogEntryProto entry) {
        // Ratis may tell of a later write, which failed only because the first had.
        Throwable first = Objects.requireNonNullElse(cause.getCause(), cause);
        onFailure.accept(new IOException("Cannot write the log: " + first.getMessage(), cause));
    }

    @Override
    public void close() throws IOException {
        unload();
        if (durability != null) {
            durability.close();
        }
    }

    /** If a snapshot arrives while the one before it is being loaded, Ratis goes on behind it and asks for no load. */
    private void requireStateBefore(long index) throws IOException {
        if (getLastAppliedTermIndex().getIndex() < index - 1) {
            load();
        }
        long applied = getLastAppliedTermIndex().getIndex();
        if (applied != index - 1) {
            throw new IOException("Log entry " + index + " does not follow the state, which ends at " + applied + ".");
        }
    }

    private synchronized void load() throws IOException {
        unload();
        SnapshotInfo snapshot = snapshots.getLatestSnapshot();
        storage = RocksStorage.open(workingDirectory, snapshots.latestFiles());
        core = new CoordinatorCore(storage, new HeapGuard(stateMegabytes));
        if (snapshot != null) {
            if (storage.position().getIndex() > snapshot.getIndex()) {
                throw new IOException("The snapshot " + snapshot + " holds later entries than its name says.");
            }
            setLastAppliedTermIndex(snapshot.getTermIndex());
        }
    }

    private synchronized void unload() {
        core = null;
        if (storage != null) {
            storage.close();
            storage = null;
        }
    }

    private RocksStorage flushedStorage() throws IOException {
        try {
            if (core != null) {
                core.storeAll();
            }
        } catch (RuntimeException | Error e) {
            abandonState(e);
            throw e;
        }
        return storage();
    }

    /** A change is half made, so nothing may read or snapshot this state. A restart rebuilds it from the log. */
    private void abandonState(Throwable cause) {
        unload();
        onFailure.accept(cause);
    }

    private RocksStorage storage() throws IOException {
        if (storage == null) {
            throw new IOException("This coordinator is not running.");
        }
        return storage;
    }

    /** Ratis counts entries only, and one entry may hold megabytes. */
    private void askForSnapshotAfter(int bytes) {
        bytesSinceSnapshot += bytes;
        if (bytesSinceSnapshot > SNAPSHOT_BYTES) {
            bytesSinceSnapshot = 0;
            SnapshotManagementRequest request = SnapshotManagementRequest.newCreate(
                    ClientId.randomId(), getId(), Objects.requireNonNull(getGroupId()), 0, 60_000, 1);
            Future<?> unused = getServer().thenComposeAsync(server -> server.snapshotManagementAsync(request));
        }
    }
}
