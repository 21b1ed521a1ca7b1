package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Stored;
import dev.tenon.proto.internal.Wire;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** A live transaction: undecided, or decided with phase two unfinished. */
final class LiveTransaction {
    final RawXid xid;
    Stored.Transaction header;

    /** By id, in the order of registration. */
    final Map<Long, LiveBranch> branches = new LinkedHashMap<>(2);

    /** By id, in the order of asking. */
    final Map<Long, LockClaim> claims = new LinkedHashMap<>(2);

    /** By id: whether it is open. */
    final Map<Long, Boolean> joins = new TreeMap<>();

    // The rest is derived from the above.
    final List<LockClaim> waiting = new ArrayList<>();
    final List<PhaseTwoTask> tasks = new ArrayList<>();
    int openJoins;
    int lockCount;
    long sequencedBytes;
    long sequencedFrameBytes;

    /** Committed branches whose work readers cannot see yet. The messages wait for them. */
    int hiddenBranches;

    long chargedBytes;
    private long branchBytes;

    LiveTransaction(RawXid xid, Stored.Transaction header) {
        this.xid = xid;
        this.header = header;
    }

    boolean isDecided() {
        return header.getDecision() != Wire.Decision.UNDECIDED;
    }

    boolean isRolledBack() {
        return header.getDecision() == Wire.Decision.ROLLED_BACK;
    }

    boolean holdsLocks() {
        return claims.size() > waiting.size();
    }

    /** Such a transaction is no different from one that no command has named yet. */
    boolean isBlank() {
        return !isDecided() && branches.isEmpty() && claims.isEmpty() && joins.isEmpty();
    }

    /** Without its claims. */
    long heapBytes() {
        return HeapCost.transaction(header) + branchBytes + (long) joins.size() * HeapCost.JOIN;
    }

    void add(LiveBranch branch) {
        branches.put(branch.stored.getId(), branch);
        branchBytes += HeapCost.branch(branch.resource.name, branch.stored.getLane());
        if (branch.stored.getSequenced()) {
            // Without an operator's resolution, which comes after the last branch is admitted.
            sequencedBytes += LiveBranch.leasedBytes(branch.stored.getPayloadSize(), branch.stored.getLane());
            sequencedFrameBytes += LiveBranch.frameBytes(
                    branch.stored.getMessage(), branch.stored.getPayloadSize(), branch.stored.getLane());
        }
    }

    void setJoin(long joinId, boolean open) {
        boolean wasOpen = Boolean.TRUE.equals(joins.put(joinId, open));
        openJoins += (open ? 1 : 0) - (wasOpen ? 1 : 0);
    }

    boolean hasClosedJoin(long joinId) {
        return Boolean.FALSE.equals(joins.get(joinId));
    }

    Wire.Verdict verdict() {
        boolean parked = tasks.stream().anyMatch(task -> task.parked > 0);
        return verdict(header, parked ? Wire.PhaseTwo.PARKED : Wire.PhaseTwo.PENDING);
    }

    static Wire.Verdict verdict(Stored.Transaction header, Wire.PhaseTwo phaseTwo) {
        return Wire.Verdict.newBuilder()
                .setDecision(header.getDecision())
                .setPhaseTwo(phaseTwo)
                .setCause(header.getCause())
                .setReason(header.getReason())
                .build();
    }

    @Override
    public String toString() {
        String name = header.getLabel().getName();
        return "global transaction " + xid + (name.isEmpty() ? "" : " (" + name + ")");
    }
}
