package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.Log;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Stored;
import dev.tenon.proto.internal.Wire;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * What the members replicate: the time, the live transactions, the outcomes of finished ones, undone writes, the resources and the audit
 * trail. Here and in all that it returns, public methods only read; only the rules in this package can change it.
 */
public final class CoordinatorState {
    static final String TIMEOUT_REASON = "it timed out.";
    private static final long SWEEP_MILLIS = 60_000;

    private final StateStore store;
    private final Stored.Meta.Builder meta;
    private final OutcomeArchive outcomes;
    private final AuditTrail auditTrail;
    private final UndoneWrites undoneWrites;
    private final Map<RawXid, LiveTransaction> live = new HashMap<>();
    private final Map<String, RegisteredResource> resources = new TreeMap<>();

    /** Those that are neither decided nor delegated, in the order of their deadlines. */
    private final NavigableSet<RawXid> mayTimeOut = new TreeSet<>();

    private final LongConsumer onGrowth;
    private final LongConsumer chargeHeap = this::charge;
    private List<CoreEvent> events = new ArrayList<>();
    private long wallClock;
    private boolean lowDisk;
    private long heapBytes;

    /** Reads whatever the storage holds. */
    CoordinatorState(KeyValueStorage storage, LongConsumer onGrowth) {
        this.onGrowth = onGrowth;
        store = new StateStore(storage);
        Stored.Meta stored = store.meta();
        meta = stored == null
                ? Stored.Meta.newBuilder().setVersion(1).setRules(ServerLimits.DEFAULTS.rules())
                : stored.toBuilder();
        if (meta.getVersion() > Formats.STORE_VERSION) {
            throw new NewerFormatException("stored state", meta.getVersion(), Formats.STORE_VERSION);
        }
        outcomes = new OutcomeArchive(storage, meta);
        auditTrail = new AuditTrail(storage);
        undoneWrites = new UndoneWrites(storage, meta);
        store.readInto(this);
    }

    /** Coordinator time, as of the last entry. */
    public long now() {
        return meta.getNow();
    }

    /** Zero until a leader has founded the cluster. */
    public long clusterId() {
        return meta.getClusterId();
    }

    public boolean wasRestoredFrom(long clusterId) {
        return meta.getFormerClusterIdsList().contains(clusterId);
    }

    /** The limits that the last leader logged. */
    public Log.Rules rules() {
        return meta.getRules();
    }

    /** An upper estimate of the heap that all this takes: the sum of {@link HeapCost} over what is live. */
    public long heapBytes() {
        return heapBytes;
    }

    public Collection<LiveTransaction> transactions() {
        return Collections.unmodifiableCollection(live.values());
    }

    /** Null unless it is live. */
    public @Nullable LiveTransaction transaction(RawXid xid) {
        return live.get(xid);
    }

    public boolean isDelegated(RawXid xid) {
        LiveTransaction transaction = live.get(xid);
        return transaction != null && transaction.isDelegated();
    }

    /** Null unless the transaction is live and has this branch. */
    public @Nullable LiveBranch branch(RawXid xid, long id) {
        LiveTransaction transaction = live.get(xid);
        return transaction == null ? null : transaction.branch(id);
    }

    /** By name, retired ones included. */
    public Collection<RegisteredResource> resources() {
        return Collections.unmodifiableCollection(resources.values());
    }

    public @Nullable RegisteredResource resource(String name) {
        return resources.get(name);
    }

    public OutcomeArchive outcomes() {
        return outcomes;
    }

    public AuditTrail auditTrail() {
        return auditTrail;
    }

    /**
     * An xid with no record is undecided until its deadline, as its first command may still come. After that none can,
     * so it has rolled back; unless it is so old that its outcome may have been deleted.
     */
    public Wire.Verdict verdict(RawXid xid) {
        LiveTransaction transaction = live.get(xid);
        if (transaction != null) {
            return verdict(transaction.header(), transaction.isParked() ? Wire.PhaseTwo.PARKED : Wire.PhaseTwo.PENDING);
        }
        Stored.Outcome outcome = outcomes.find(xid);
        if (outcome != null) {
            return verdict(outcome.getTransaction(), Wire.PhaseTwo.DONE);
        }
        if (xid.deadline() > now()) {
            return Wire.Verdict.getDefaultInstance();
        }
        Wire.Verdict.Builder verdict = Wire.Verdict.newBuilder().setPhaseTwo(Wire.PhaseTwo.DONE);
        return xid.deadline() < meta.getHorizon()
                ? verdict.setDecision(Wire.Decision.EXPIRED).build()
                : verdict.setDecision(Wire.Decision.ROLLED_BACK)
                        .setCause(Wire.Cause.TIMED_OUT)
                        .setReason(TIMEOUT_REASON)
                        .build();
    }

    private static Wire.Verdict verdict(Stored.Transaction header, Wire.PhaseTwo phaseTwo) {
        Wire.Verdict.Builder verdict = Wire.Verdict.newBuilder()
                .setDecision(header.getDecision())
                .setPhaseTwo(phaseTwo)
                .setCause(header.getCause())
                .setReason(header.getReason());
        return (header.hasConflict() ? verdict.setConflict(header.getConflict()) : verdict).build();
    }

    UndoneWrites undoneWrites() {
        return undoneWrites;
    }

    long wallClock() {
        return wallClock;
    }

    boolean isDiskLow() {
        return lowDisk;
    }

    LiveTransaction requireTransaction(RawXid xid) {
        return Objects.requireNonNull(live.get(xid));
    }

    RegisteredResource requireResource(String name) {
        return Objects.requireNonNull(resources.get(name));
    }

    /** The earliest of any transaction that can still time out. */
    long nextDeadline() {
        return mayTimeOut.isEmpty() ? Long.MAX_VALUE : mayTimeOut.first().deadline();
    }

    LiveTransaction nextToTimeOut() {
        return requireTransaction(mayTimeOut.first());
    }

    /** Clients know it as a point in the history. */
    public long lastSequence() {
        return meta.getSequence();
    }

    long nextSequence() {
        return meta.setSequence(meta.getSequence() + 1).getSequence();
    }

    /** Moves time on, never back, and lets old outcomes go. */
    void beginEntry(Log.Entry entry) {
        wallClock = entry.getWallClock();
        lowDisk = entry.getLowDisk();
        meta.setVersion(Math.max(meta.getVersion(), entry.getVersion()));
        meta.setNow(Math.max(now(), entry.getNow()));
        long horizon = Math.max(meta.getHorizon(), now() - rules().getOutcomeRetention());
        boolean sweepIsDue = horizon / SWEEP_MILLIS != meta.getHorizon() / SWEEP_MILLIS;
        meta.setHorizon(horizon);
        if (sweepIsDue) {
            outcomes.deleteAged();
        }
    }

    void emit(CoreEvent event) {
        events.add(event);
    }

    List<CoreEvent> endEntry() {
        store.save(meta.build());
        List<CoreEvent> emitted = events;
        events = new ArrayList<>();
        return emitted;
    }

    void storeAll() {
        store.storeAll();
    }

    /** Takes a leader's limits and, if there is no cluster yet, the id that it proposes. */
    void follow(Log.Lead lead) {
        if (clusterId() == 0) {
            meta.setClusterId(lead.getClusterId());
        }
        meta.setRules(lead.getRules());
    }

    void leaveCluster() {
        if (clusterId() != 0) {
            meta.addFormerClusterIds(clusterId());
        }
        store.save(meta.setClusterId(0).build());
    }

    RegisteredResource addResource(Stored.Resource stored) {
        RegisteredResource resource = new RegisteredResource(stored, store);
        resources.put(resource.name(), resource);
        charge(HeapCost.resource(resource.name()));
        return resource;
    }

    /** Only for an xid whose {@link #verdict} is undecided. Call {@link #forgetIfBlank} when done with it. */
    LiveTransaction open(RawXid xid, Wire.Label label) {
        LiveTransaction transaction = live.get(xid);
        if (transaction == null) {
            Stored.Transaction.Builder header = Stored.Transaction.newBuilder().setSequence(nextSequence());
            transaction =
                    restore(xid, header.setLabel(label).setStartedAt(wallClock).build());
            store.add(transaction);
        } else if (label.getSerializedSize() > 0
                && !label.equals(transaction.header().getLabel())) {
            // A participant named the transaction first, and only the initiator knows the label.
            transaction.relabel(label);
        }
        return transaction;
    }

    /** Takes in a transaction without writing it to the store. */
    LiveTransaction restore(RawXid xid, Stored.Transaction header) {
        LiveTransaction transaction = new LiveTransaction(xid, header, store, chargeHeap);
        live.put(xid, transaction);
        if (!transaction.isDecided() && !transaction.isDelegated()) {
            mayTimeOut.add(xid);
        }
        return transaction;
    }

    /** The live transaction or, if there is none, a blank one that is no part of the state and must not be changed. */
    LiveTransaction transactionOrBlank(RawXid xid) {
        LiveTransaction transaction = live.get(xid);
        return transaction != null
                ? transaction
                : new LiveTransaction(xid, Stored.Transaction.getDefaultInstance(), store, bytes -> {});
    }

    void decide(LiveTransaction transaction, Wire.Decision decision, Wire.Cause cause, String reason) {
        mayTimeOut.remove(transaction.xid());
        transaction.decide(decision, cause, reason, nextSequence(), wallClock);
        emit(new CoreEvent.Decided(transaction.header()));
    }

    void delegate(LiveTransaction transaction, long marker) {
        mayTimeOut.remove(transaction.xid());
        transaction.delegate(marker, nextSequence(), now(), wallClock);
        emit(new CoreEvent.Delegated(transaction.xid()));
    }

    void forgetIfBlank(LiveTransaction transaction) {
        if (transaction.isBlank()) {
            remove(transaction);
        }
    }

    /** Replaces a transaction whose phase two is done by its outcome. */
    void finish(LiveTransaction transaction) {
        remove(transaction);
        outcomes.add(transaction, wallClock);
        emit(new CoreEvent.Finished(transaction.header(), wallClock));
    }

    private void remove(LiveTransaction transaction) {
        live.remove(transaction.xid());
        mayTimeOut.remove(transaction.xid());
        transaction.discard();
    }

    private void charge(long bytes) {
        heapBytes += bytes;
        if (bytes > 0) {
            onGrowth.accept(heapBytes);
        }
    }
}
