package dev.tenon.server.internal.raft;

import dev.tenon.proto.internal.Log;
import dev.tenon.server.internal.core.Coordinator;
import dev.tenon.server.internal.core.Event;
import dev.tenon.server.internal.store.Compactor;
import dev.tenon.server.internal.store.RocksStorage;
import java.io.IOException;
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

/** This member's copy of the core and its store, as Ratis's state machine. Its lock guards both. */
final class Replica extends BaseStateMachine {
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
    record Applied(long term, List<Event> events, long committedAtNanos) implements Message {
        @Override
        public ByteString getContent() {
            return ByteString.EMPTY;
        }
    }

    private final Path workingDirectory;
    private final int stateMegabytes;
    private final Runnable onRoleChange;
    private final Consumer<Throwable> onFailure;
    private final Snapshots snapshots = new Snapshots();
    private final Object lock = new Object();

    private @Nullable RocksStorage storage;
    private @Nullable Coordinator core;
    private long bytesSinceSnapshot;

    Replica(Path workingDirectory, int stateMegabytes, Runnable onRoleChange, Consumer<Throwable> onFailure) {
        this.workingDirectory = workingDirectory;
        this.stateMegabytes = stateMegabytes;
        this.onRoleChange = onRoleChange;
        this.onFailure = onFailure;
    }

    /** Runs with the core to itself. A snapshot from the leader replaces the core by a new object. */
    <T extends @Nullable Object> T withCore(Function<Coordinator, T> use) {
        synchronized (lock) {
            if (core == null) {
                throw new IllegalStateException("This coordinator is not running.");
            }
            return use.apply(core);
        }
    }

    /** Runs with the core to itself, unless that core has been replaced or closed. Returns whether it ran. */
    boolean ifCurrent(Coordinator expected, Runnable use) {
        synchronized (lock) {
            boolean current = expected.equals(core);
            if (current) {
                use.run();
            }
            return current;
        }
    }

    /** Copies the state as it is between two entries. */
    void checkpoint(Path directory) throws IOException {
        synchronized (lock) {
            wholeStorage().checkpoint(directory);
        }
    }

    Compactor compactor() throws IOException {
        synchronized (lock) {
            return storage().compactor();
        }
    }

    @Override
    public void initialize(RaftServer server, RaftGroupId group, RaftStorage raftStorage) throws IOException {
        super.initialize(server, group, raftStorage);
        snapshots.init(raftStorage);
        getLifeCycle().startAndTransition(this::load, IOException.class);
    }

    @Override
    public void pause() {
        if (getLifeCycle().compareAndTransition(LifeCycle.State.RUNNING, LifeCycle.State.PAUSING)) {
            getLifeCycle().transition(LifeCycle.State.PAUSED);
        }
    }

    @Override
    public void reinitialize() throws IOException {
        snapshots.adoptInstalled();
        getLifeCycle().startAndTransition(this::load, IOException.class);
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
        synchronized (lock) {
            try {
                RaftClientRequest request = context.getClientRequest();
                Log.Entry commands = request != null && request.getMessage() instanceof Proposal own
                        ? own.entry()
                        : Log.Entry.parseFrom(data.asReadOnlyByteBuffer());
                List<Event> events = withCore(current -> current.apply(commands));
                storage().commit(entry.getTerm(), entry.getIndex());
                updateLastAppliedTermIndex(entry.getTerm(), entry.getIndex());
                askForSnapshotAfter(data.size());
                return CompletableFuture.completedFuture(new Applied(entry.getTerm(), events, committedAt));
            } catch (IOException | RuntimeException | Error e) {
                stopHalfWay(e);
                throw new IllegalStateException("Cannot apply log entry " + entry.getIndex() + ".", e);
            }
        }
    }

    @Override
    public long takeSnapshot() throws IOException {
        synchronized (lock) {
            TermIndex position = getLastAppliedTermIndex();
            if (position.getIndex() >= 0) {
                snapshots.take(wholeStorage(), position);
            }
            bytesSinceSnapshot = 0;
            return position.getIndex();
        }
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

    @Override
    public void notifyLogFailed(Throwable cause, RaftProtos.@Nullable LogEntryProto entry) {
        onFailure.accept(new IOException("Cannot write the log: " + cause.getMessage(), cause));
    }

    @Override
    public void close() {
        unload();
    }

    private void load() throws IOException {
        synchronized (lock) {
            unload();
            SnapshotInfo snapshot = snapshots.getLatestSnapshot();
            List<Path> files = snapshots.latestFiles();
            // Without this file RocksDB would start an empty store.
            if (snapshot != null && files.stream().noneMatch(file -> file.endsWith("CURRENT"))) {
                throw new IOException("The snapshot " + Snapshots.name(snapshot.getTermIndex()) + " is incomplete."
                        + " In a cluster, empty this node's data directory; otherwise restore a backup.");
            }
            storage = RocksStorage.open(workingDirectory, files);
            core = new Coordinator(storage, new HeapGuard(stateMegabytes));
            if (snapshot != null) {
                if (storage.position().getIndex() > snapshot.getIndex()) {
                    throw new IOException("The snapshot " + snapshot + " holds later entries than its name says.");
                }
                setLastAppliedTermIndex(snapshot.getTermIndex());
            }
        }
    }

    private void unload() {
        synchronized (lock) {
            core = null;
            if (storage != null) {
                storage.close();
                storage = null;
            }
        }
    }

    private RocksStorage wholeStorage() throws IOException {
        try {
            if (core != null) {
                core.storeAll();
            }
        } catch (RuntimeException | Error e) {
            stopHalfWay(e);
            throw e;
        }
        return storage();
    }

    /** A change is half made, so nothing may read or snapshot this state. A restart rebuilds it from the log. */
    private void stopHalfWay(Throwable cause) {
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
