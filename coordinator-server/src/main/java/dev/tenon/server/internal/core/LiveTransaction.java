package dev.tenon.server.internal.core;

import com.google.protobuf.ByteString;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Stored;
import dev.tenon.proto.internal.Wire;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** A transaction that is undecided, or whose phase two is unfinished. It stores its changes and charges their heap. */
public final class LiveTransaction {
    static final Comparator<LiveTransaction> BY_AGE =
            Comparator.comparingLong(transaction -> transaction.header.getSequence());

    private final RawXid xid;
    private final StateStore store;
    private final LongConsumer chargeHeap;
    private final Map<Long, LiveBranch> branches = new LinkedHashMap<>(2);
    private final Map<Long, LockClaim> claims = new LinkedHashMap<>(2);

    /** By id: whether it is open. */
    private final Map<Long, Boolean> joins = new TreeMap<>();

    /** The undecided transactions whose writes it may have read, each with a table. Most have none, and no map. */
    private Map<LiveTransaction, Wire.TableName> writers = Map.of();

    private Stored.Transaction header;

    // The rest is derived from the above.
    private final List<LockClaim> waitingClaims = new ArrayList<>();
    private final List<PhaseTwoTask> tasks = new ArrayList<>();
    private Set<LiveTransaction> readers = Set.of();
    private int openJoins;
    private int lockCount;
    private int hiddenBranches;
    private long sequencedBytes;
    private long sequencedFrameBytes;
    private long branchBytes;
    private long chargedBytes;

    /** Known to the leader alone. */
    private String lookTrouble = "";

    LiveTransaction(RawXid xid, Stored.Transaction header, StateStore store, LongConsumer chargeHeap) {
        this.xid = xid;
        this.header = header;
        this.store = store;
        this.chargeHeap = chargeHeap;
        recharge();
    }

    public RawXid xid() {
        return xid;
    }

    public Stored.Transaction header() {
        return header;
    }

    public boolean isDecided() {
        return header.getDecision() != Wire.Decision.UNDECIDED;
    }

    public boolean isRolledBack() {
        return header.getDecision() == Wire.Decision.ROLLED_BACK;
    }

    public boolean isParked() {
        return tasks.stream().anyMatch(PhaseTwoTask::isParked);
    }

    /** In the order of registration. */
    public Collection<LiveBranch> branches() {
        return Collections.unmodifiableCollection(branches.values());
    }

    public @Nullable LiveBranch branch(long id) {
        return branches.get(id);
    }

    /** In the order of asking. */
    public Collection<LockClaim> claims() {
        return Collections.unmodifiableCollection(claims.values());
    }

    public @Nullable LockClaim claim(long id) {
        return claims.get(id);
    }

    public List<LockClaim> waitingClaims() {
        return Collections.unmodifiableList(waitingClaims);
    }

    public int lockCount() {
        return lockCount;
    }

    /** Its unfinished phase two, of which there is none before the decision. */
    public List<PhaseTwoTask> tasks() {
        return Collections.unmodifiableList(tasks);
    }

    public int openJoins() {
        return openJoins;
    }

    /** Whether its commit has been asked for, and waits. */
    public boolean isCommitting() {
        return !isDecided() && commitBy() != 0;
    }

    /** Whether its decision lies with a marker, and is not known yet. */
    public boolean isDelegated() {
        return !isDecided() && wasDelegated();
    }

    /** The branch that stands for its marker, in the decider's resource. Null unless its commit has named a decider. */
    public @Nullable LiveBranch markerBranch() {
        return header.hasDelegation() ? branches.get(header.getDelegation().getMarker()) : null;
    }

    /** The wall clock at the delegation, or zero. */
    public long delegatedAt() {
        return header.getDelegation().getDelegatedAt();
    }

    /** Why the last look for its marker gave no answer, or empty. Only the leader knows. */
    public String lookTrouble() {
        return lookTrouble;
    }

    void setLookTrouble(String trouble) {
        lookTrouble = trouble;
    }

    /** Whether its commit waits, and for no join. */
    boolean awaitsOnlyWriters() {
        return isCommitting() && openJoins == 0;
    }

    boolean wasDelegated() {
        return header.getDelegation().getSequence() != 0;
    }

    boolean isDelegatedTo(long marker) {
        return isDelegated() && header.getDelegation().getMarker() == marker;
    }

    /** Its place in the lanes: that of its delegation, since notices can overtake each other, or else of its decision. */
    long phaseTwoOrder() {
        return wasDelegated() ? header.getDelegation().getSequence() : header.getDecisionSequence();
    }

    /** The undecided transactions whose writes it may have read, oldest first, each with a table. */
    public Map<LiveTransaction, Wire.TableName> writers() {
        return Collections.unmodifiableMap(writers);
    }

    /** Those that have it among their {@link #writers}, oldest first. */
    public Set<LiveTransaction> readers() {
        return Collections.unmodifiableSet(readers);
    }

    /** By id: whether it is open. */
    Map<Long, Boolean> joins() {
        return Collections.unmodifiableMap(joins);
    }

    boolean hasClosedJoin(long joinId) {
        return Boolean.FALSE.equals(joins.get(joinId));
    }

    boolean awaitsClaim(long id) {
        LockClaim claim = claims.get(id);
        return claim != null && !claim.isGranted();
    }

    boolean holdsLocks() {
        return claims.size() > waitingClaims.size();
    }

    /** Whether it has committed branches whose work readers cannot see yet. Its messages wait for those. */
    boolean hasHiddenWork() {
        return hiddenBranches > 0;
    }

    /** Such a transaction is no different from one that no command has named yet. */
    boolean isBlank() {
        return !isDecided()
                && branches.isEmpty()
                && claims.isEmpty()
                && joins.isEmpty()
                && writers.isEmpty()
                && commitBy() == 0
                && !header.hasAttempt()
                && !header.getDirtyReads();
    }

    /** What its sequenced branches take in a lease. */
    long sequencedBytes() {
        return sequencedBytes;
    }

    /** The part of {@link #sequencedBytes} that must fit in the lease's own frame. */
    long sequencedFrameBytes() {
        return sequencedFrameBytes;
    }

    void relabel(Wire.Label label) {
        update(header.toBuilder().setLabel(label));
    }

    /** When its commit stops waiting, or zero if no commit has had to wait. */
    long commitBy() {
        return header.getCommitBy();
    }

    /** @param readWait the wait for writers that is still to come, or zero */
    void setCommitBy(long time, long readWait) {
        update(header.toBuilder().setCommitBy(time).setReadWait(readWait));
    }

    void nameDecider(long marker) {
        update(header.toBuilder().setDelegation(Stored.Delegation.newBuilder().setMarker(marker)));
    }

    /** For {@link CoordinatorState#delegate} alone, which keeps the index of deadlines. */
    void delegate(long marker, long sequence, long now, long wallClock) {
        Stored.Delegation.Builder delegation = Stored.Delegation.newBuilder()
                .setMarker(marker)
                .setSequence(sequence)
                .setSince(now)
                .setDelegatedAt(wallClock);
        update(header.toBuilder()
                .setDelegation(delegation)
                .clearAttempt()
                .clearCommitBy()
                .clearReadWait());
    }

    void markOverruled() {
        update(header.toBuilder()
                .setDelegation(header.getDelegation().toBuilder().setOverruled(true)));
    }

    /** Remembers the first commit that may be refused. No later one is accepted. */
    void noteAttempt(long marker) {
        if (!header.hasAttempt()) {
            update(header.toBuilder().setAttempt(Stored.Attempt.newBuilder().setMarker(marker)));
        }
    }

    /** Its caller will go on without the marker, so a late copy of the request must not succeed. */
    void refuseAttempt() {
        if (header.hasAttempt() && !header.getAttempt().getRefused()) {
            update(header.toBuilder().setAttempt(header.getAttempt().toBuilder().setRefused(true)));
        }
    }

    void allowDirtyReads() {
        update(header.toBuilder().setDirtyReads(true));
    }

    void setConflict(Wire.ReadConflict conflict) {
        update(header.toBuilder().setConflict(conflict));
    }

    void dependOn(LiveTransaction writer, Wire.TableName table) {
        writers = writers.isEmpty() ? new TreeMap<>(BY_AGE) : writers;
        writers.put(writer, table);
        writer.readers = writer.readers.isEmpty() ? new TreeSet<>(BY_AGE) : writer.readers;
        writer.readers.add(this);
        store.saveDependency(this, writer, table);
        chargeHeap.accept(HeapCost.dependency(table));
    }

    /** Returns the table. */
    Wire.TableName stopDependingOn(LiveTransaction writer) {
        Wire.TableName table = Objects.requireNonNull(writers.remove(writer));
        writers = writers.isEmpty() ? Map.of() : writers;
        writer.readers.remove(this);
        writer.readers = writer.readers.isEmpty() ? Set.of() : writer.readers;
        store.deleteDependency(this, writer);
        chargeHeap.accept(-HeapCost.dependency(table));
        return table;
    }

    /** For {@link CoordinatorState#decide} alone, which keeps the index of undecided transactions. */
    void decide(Wire.Decision decision, Wire.Cause cause, String reason, long sequence, long wallClock) {
        update(header.toBuilder()
                .setDecision(decision)
                .setDecisionSequence(sequence)
                .setDecidedAt(wallClock)
                .setCause(cause)
                .setReason(reason));
    }

    LiveBranch addBranch(RegisteredResource resource, long sequence, Stored.Branch stored, ByteString payload) {
        LiveBranch branch = new LiveBranch(this, resource, sequence, stored, store);
        branches.put(stored.getId(), branch);
        resource.countUse(stored.getDone() ? 0 : 1);
        branchBytes += HeapCost.branch(resource.name(), stored.getLane());
        if (stored.getSequenced()) {
            // Without an operator's resolution, which comes after the last branch is admitted.
            sequencedBytes += LiveBranch.leasedBytes(stored.getPayloadSize(), stored.getLane());
            sequencedFrameBytes +=
                    LiveBranch.frameBytes(stored.getMessage(), stored.getPayloadSize(), stored.getLane());
        }
        recharge();
        store.add(branch, payload);
        return branch;
    }

    void countChangeBytes(long change) {
        branchBytes += change;
        recharge();
    }

    void setJoin(long joinId, boolean open) {
        boolean wasOpen = Boolean.TRUE.equals(joins.put(joinId, open));
        openJoins += (open ? 1 : 0) - (wasOpen ? 1 : 0);
        store.saveJoin(this, joinId, open);
        recharge();
    }

    void addClaim(LockClaim claim) {
        claims.put(claim.id(), claim);
        if (!claim.isGranted()) {
            waitingClaims.add(claim);
        }
        count(claim, 1);
        store.add(claim);
    }

    void removeClaim(LockClaim claim) {
        claims.remove(claim.id());
        waitingClaims.remove(claim);
        count(claim, -1);
        store.delete(claim);
    }

    /** Groups its unfinished branches by the backlog that they belong in, and queues them. It must be decided. */
    void queueTasks() {
        Map<PhaseTwoBacklog, PhaseTwoTask> byBacklog = new LinkedHashMap<>();
        for (LiveBranch branch : branches.values()) {
            if (!branch.isDone()) {
                RegisteredResource resource = branch.resource();
                branch.assignTo(byBacklog.computeIfAbsent(
                        resource.backlogFor(branch), backlog -> new PhaseTwoTask(this, resource, backlog)));
            }
        }
        tasks.addAll(byBacklog.values());
        byBacklog.forEach(PhaseTwoBacklog::add);
    }

    void dropFinishedTasks() {
        tasks.removeIf(PhaseTwoTask::isFinished);
    }

    void countHiddenBranch(int change) {
        hiddenBranches += change;
    }

    /** Gives back its heap and its records. It has no claim left. */
    void discard() {
        chargeHeap.accept(-chargedBytes);
        chargedBytes = 0;
        store.delete(this);
    }

    @Override
    public String toString() {
        String name = header.getLabel().getName();
        return "global transaction " + xid + (name.isEmpty() ? "" : " (" + name + ")");
    }

    private void update(Stored.Transaction.Builder changed) {
        header = changed.build();
        store.save(this);
        recharge();
    }

    private void count(LockClaim claim, int sign) {
        lockCount += sign * claim.keys().size();
        claim.resource().countUse(sign);
        chargeHeap.accept(sign * claim.heapBytes());
    }

    /** Claims and dependencies are charged apart. */
    private void recharge() {
        long before = chargedBytes;
        chargedBytes = HeapCost.transaction(header) + branchBytes + (long) joins.size() * HeapCost.JOIN;
        chargeHeap.accept(chargedBytes - before);
    }
}
