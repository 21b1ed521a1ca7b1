package dev.tenon.client.internal;

import dev.tenon.client.TenonException;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The working parts behind one {@code Tenon}, as resource managers see them. Thread-safe. */
public final class Client {
    private final ClientSettings settings;
    private final ThreadContext context = new ThreadContext();
    private final SecureRandom random = new SecureRandom();
    private final List<Consumer<PhaseOneOperation>> sendListeners = new CopyOnWriteArrayList<>();
    private final List<Runnable> entryChecks = new CopyOnWriteArrayList<>();
    private final Connection connection;
    private final ServedResources resources;

    public Client(ClientSettings settings) {
        this.settings = settings;
        connection = new Connection(settings);
        resources = new ServedResources(connection);
        connection.start(resources);
    }

    /** The client behind a {@code Tenon}. */
    public static Client of(ClientHolder tenon) {
        return tenon.held;
    }

    /** This thread's part in a global transaction, or null outside one. */
    public @Nullable Participant current() {
        return context.participant();
    }

    /** Whether this thread is inside {@code withGlobalLock}. A {@link #current} transaction takes precedence. */
    public boolean inLockScope() {
        return context.inLockScope();
    }

    public ThreadContext context() {
        return context;
    }

    /**
     * An owner of locks for one local transaction outside any global one. Use it to check and to reserve, and close it
     * when that local transaction ends.
     *
     * @param lifetime after this long the coordinator drops its waits and reservations; cut to the longest timeout
     */
    public LockScope newLockScope(Duration lifetime) {
        Session session = connection.awaitSession();
        RawXid xid = newXid(session, lifetime.compareTo(session.maxTimeout()) < 0 ? lifetime : session.maxTimeout());
        return new LockScope(new Claims(this, xid, Wire.Label.getDefaultInstance()));
    }

    /**
     * Takes this resource's phase-two work from now on, across reconnections, until the result or the client is
     * closed. It does no I/O on the calling thread. Several managers may serve one name.
     *
     * @throws IllegalArgumentException if the name is not a valid resource name
     */
    public ServedResource serve(ResourceManager manager) {
        return resources.add(manager);
    }

    /** A random id, never zero, for a branch. Each local attempt takes a fresh one. */
    public long newId() {
        long id = random.nextLong();
        return id == 0 ? 1 : id;
    }

    /** Goes through the coordinator's log, so the answer is never stale. */
    public Wire.Verdict status(RawXid xid) {
        return connection
                .demand(Wire.Request.newBuilder().setXid(xid.toByteString()).setQuery(Wire.Query.getDefaultInstance()))
                .getVerdict();
    }

    /** How far each branch has come. It goes through the log, and fails if the coordinator is out of reach. */
    public CompletableFuture<List<Wire.BranchProgress>> progress(List<Wire.BranchName> branches) {
        Wire.QueryBranches.Builder query = Wire.QueryBranches.newBuilder().addAllBranches(branches);
        return connection
                .ask(Wire.Request.newBuilder().setQueryBranches(query), Duration.ZERO)
                .thenApply(response -> {
                    if (response.hasFailure()) {
                        throw new TenonException(response.getFailure().getMessage());
                    }
                    return response.getProgressList();
                });
    }

    /** The number of the resource's sealed and unsettled batch, or zero. It goes through the log. */
    public long sealedBatch(String resource) {
        return connection
                .demand(Wire.Request.newBuilder()
                        .setQueryBatch(Wire.QueryBatch.newBuilder().setResource(resource)))
                .getBatch();
    }

    /** The cluster's id. It waits for a connection as {@code begin} does. */
    public long clusterId() {
        return connection.awaitSession().clusterId();
    }

    /** Whether a coordinator is in reach now. It never waits. */
    public boolean isConnected() {
        return connection.isConnected();
    }

    /** Counts what the coordinator holds, for all its clients. */
    public Wire.Census census() {
        return connection
                .demand(Wire.Request.newBuilder().setCount(Wire.Count.getDefaultInstance()))
                .getCensus();
    }

    /** Tells the listener of each send, on the sending thread, so that it can later {@link PhaseOneOperation#withdraw} it. */
    public void onSend(Consumer<PhaseOneOperation> listener) {
        sendListeners.add(listener);
    }

    /** Runs the check, which may throw, on each thread that is about to begin or join a transaction. */
    public void beforeEntry(Runnable check) {
        entryChecks.add(check);
    }

    public Participant initiate(Wire.Label label, Duration timeout) {
        entryChecks.forEach(Runnable::run);
        Session session = connection.awaitSession();
        if (timeout.compareTo(session.maxTimeout()) > 0) {
            throw new TenonException("A timeout of " + timeout + " is above the coordinator's limit max-timeout, "
                    + session.maxTimeout() + ".");
        }
        return new Participant(this, newXid(session, timeout), label, Participant.INITIATOR, timeout);
    }

    public Participant join(RawXid xid) {
        entryChecks.forEach(Runnable::run);
        Session session = connection.awaitSession();
        if (xid.clusterId() != session.clusterId()) {
            throw new TenonException("Cannot join global transaction " + xid + ": it belongs to another Tenon cluster."
                    + " Services that share a transaction must use the same coordinators.");
        }
        long timeLeft =
                Math.min(xid.deadline() - session.now(), session.maxTimeout().toMillis());
        return new Participant(this, xid, Wire.Label.getDefaultInstance(), newId(), Duration.ofMillis(timeLeft));
    }

    public void close() {
        resources.close();
        connection.close();
    }

    ClientSettings settings() {
        return settings;
    }

    Connection connection() {
        return connection;
    }

    void announceSend(PhaseOneOperation send) {
        sendListeners.forEach(listener -> listener.accept(send));
    }

    private RawXid newXid(Session session, Duration timeout) {
        return new RawXid(session.now() + timeout.toMillis(), session.clusterId(), newId(), newId());
    }
}
