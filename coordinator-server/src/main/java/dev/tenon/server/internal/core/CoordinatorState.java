package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.Log;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Stored;
import dev.tenon.proto.internal.Wire;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** The coordinator's memory: its time, the live transactions, the outcomes of finished ones, and the resources. */
final class CoordinatorState {
    static final String TIMEOUT_REASON = "it timed out.";

    private static final long SWEEP_MILLIS = 60_000;

    final StateStore store;
    final Stored.Meta.Builder meta;
    final Map<RawXid, LiveTransaction> live = new HashMap<>();
    final Map<String, RegisteredResource> resources = new TreeMap<>();

    /** In the order of their deadlines. */
    final NavigableSet<RawXid> undecided = new TreeSet<>();

    private final LongConsumer onGrowth;
    private List<CoreEvent> events = new ArrayList<>();
    private long wallClock;
    private boolean lowDisk;
    private long heapBytes;

    CoordinatorState(StateStore store, LongConsumer onGrowth) {
        this.onGrowth = onGrowth;
        this.store = store;
        Stored.Meta stored = store.meta();
        meta = stored == null
                ? Stored.Meta.newBuilder().setVersion(1).setRules(ServerLimits.DEFAULTS.rules())
                : stored.toBuilder();
    }

    long now() {
        return meta.getNow();
    }

    long wallClock() {
        return wallClock;
    }

    boolean isDiskLow() {
        return lowDisk;
    }

    Log.Rules rules() {
        return meta.getRules();
    }

    /** The sum of {@link HeapCost} over all that is live. */
    long heapBytes() {
        return heapBytes;
    }

    void charge(long bytes) {
        heapBytes += bytes;
        if (bytes > 0) {
            onGrowth.accept(heapBytes);
        }
    }

    /** Call it after a live transaction's header, branches or joins have changed. Claims are charged apart. */
    void recharge(LiveTransaction transaction) {
        long before = transaction.chargedBytes;
        transaction.chargedBytes = transaction.heapBytes();
        charge(transaction.chargedBytes - before);
    }

    long nextSequence() {
        return meta.setSequence(meta.getSequence() + 1).getSequence();
    }

    void emit(CoreEvent event) {
        events.add(event);
    }

    /** Moves time on, never back, and lets old outcomes go. */
    void beginEntry(Log.Entry entry) {
        wallClock = entry.getWallClock();
        lowDisk = entry.getLowDisk();
        meta.setVersion(Math.max(meta.getVersion(), entry.getVersion()));
        meta.setNow(Math.max(now(), entry.getNow()));
        long horizon = Math.max(meta.getHorizon(), now() - rules().getOutcomeRetention());
        if (horizon / SWEEP_MILLIS != meta.getHorizon() / SWEEP_MILLIS) {
            store.deleteAgedOutcomes(horizon, now());
        }
        meta.setHorizon(horizon);
    }

    List<CoreEvent> endEntry() {
        store.save(meta.build());
        List<CoreEvent> emitted = events;
        events = new ArrayList<>();
        return emitted;
    }

    LiveTransaction transaction(RawXid xid) {
        return Objects.requireNonNull(live.get(xid));
    }

    /** Null unless the transaction is live and has this branch. */
    @Nullable
    LiveBranch branch(RawXid xid, long id) {
        LiveTransaction transaction = live.get(xid);
        return transaction == null ? null : transaction.branches.get(id);
    }

    RegisteredResource resource(String name) {
        return Objects.requireNonNull(resources.get(name));
    }

    /** Only for an xid whose {@link #verdict} is undecided. The caller saves it or, if it stays blank, forgets it. */
    LiveTransaction open(RawXid xid, Wire.Label label) {
        LiveTransaction transaction = live.get(xid);
        if (transaction == null) {
            transaction = new LiveTransaction(
                    xid,
                    Stored.Transaction.newBuilder()
                            .setSequence(nextSequence())
                            .setLabel(label)
                            .setStartedAt(wallClock)
                            .build());
            add(transaction);
            store.add(transaction);
        } else if (label.getSerializedSize() > 0 && !label.equals(transaction.header.getLabel())) {
            // A participant named the transaction first, and only the initiator knows the label.
            transaction.header = transaction.header.toBuilder().setLabel(label).build();
            store.save(transaction);
            recharge(transaction);
        }
        return transaction;
    }

    void add(RegisteredResource resource) {
        resources.put(resource.name, resource);
        charge(HeapCost.resource(resource.name));
    }

    void add(LiveBranch branch) {
        branch.transaction.add(branch);
        recharge(branch.transaction);
    }

    void setJoin(LiveTransaction transaction, long joinId, boolean open) {
        transaction.setJoin(joinId, open);
        recharge(transaction);
    }

    void add(LiveTransaction transaction) {
        live.put(transaction.xid, transaction);
        recharge(transaction);
        if (!transaction.isDecided()) {
            undecided.add(transaction.xid);
        }
    }

    void forgetIfBlank(LiveTransaction transaction) {
        if (transaction.isBlank()) {
            remove(transaction);
        }
    }

    /** Replaces a transaction whose phase two is done by its outcome. */
    void finish(LiveTransaction transaction) {
        remove(transaction);
        Stored.Outcome.Builder outcome =
                Stored.Outcome.newBuilder().setTransaction(transaction.header).setFinishedAt(wallClock);
        transaction.branches.values().forEach(branch -> outcome.addBranches(branch.stored));
        transaction.joins.keySet().stream().filter(transaction::hasClosedJoin).forEach(outcome::addClosedJoins);
        long retention = rules().getOutcomeRetention();
        if (now() - transaction.xid.deadline() > retention / 2 || transaction.xid.deadline() < meta.getHorizon()) {
            outcome.setKeepUntil(now() + retention);
        }
        store.save(transaction.xid, outcome.build());
        emit(new CoreEvent.Finished(transaction.header, wallClock));
    }

    Stored.@Nullable Outcome outcome(RawXid xid) {
        Stored.Outcome outcome = xid.deadline() < meta.getHorizon() ? null : store.outcome(xid);
        return outcome == null && xid.deadline() < now() ? store.lateOutcome(xid) : outcome;
    }

    /**
     * An xid with no record is undecided until its deadline, as its first command may still come. After that none can,
     * so it has rolled back; unless it is so old that its outcome may have been deleted.
     */
    Wire.Verdict verdict(RawXid xid) {
        LiveTransaction transaction = live.get(xid);
        if (transaction != null) {
            return transaction.verdict();
        }
        Stored.Outcome outcome = outcome(xid);
        if (outcome != null) {
            return LiveTransaction.verdict(outcome.getTransaction(), Wire.PhaseTwo.DONE);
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

    private void remove(LiveTransaction transaction) {
        live.remove(transaction.xid);
        charge(-transaction.chargedBytes);
        transaction.chargedBytes = 0;
        undecided.remove(transaction.xid);
        store.delete(transaction);
    }
}
