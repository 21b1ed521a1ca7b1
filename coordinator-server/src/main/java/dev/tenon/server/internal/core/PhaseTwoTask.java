package dev.tenon.server.internal.core;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** One transaction's branches in one {@link PhaseTwoBacklog}. It is with at most one client at a time. */
public final class PhaseTwoTask implements Comparable<PhaseTwoTask> {
    private final LiveTransaction transaction;
    private final RegisteredResource resource;
    private final PhaseTwoBacklog backlog;
    private final List<LiveBranch> branches = new ArrayList<>(1);
    private int unfinishedBranches;
    private int parkedBranches;
    private boolean taken;
    private boolean heldWhole;

    // Known to the leader alone.
    private boolean wasDelayed;
    private int failures;
    private long lastClientId;
    private String trouble = "";

    PhaseTwoTask(LiveTransaction transaction, RegisteredResource resource, PhaseTwoBacklog backlog) {
        this.transaction = transaction;
        this.resource = resource;
        this.backlog = backlog;
    }

    public LiveTransaction transaction() {
        return transaction;
    }

    public RegisteredResource resource() {
        return resource;
    }

    /** In the order of registration. */
    public List<LiveBranch> branches() {
        return Collections.unmodifiableList(branches);
    }

    public int parkedBranches() {
        return parkedBranches;
    }

    public boolean isParked() {
        return parkedBranches > 0;
    }

    /** Whether it is out of its backlog: leased, sealed in a batch, or waiting out a back-off. */
    public boolean isTaken() {
        return taken;
    }

    public int failures() {
        return failures;
    }

    /** Why it last failed or was delayed, or empty. */
    public String trouble() {
        return trouble;
    }

    boolean isFinished() {
        return unfinishedBranches == 0;
    }

    boolean wasDelayed() {
        return wasDelayed;
    }

    /** Whether it is left out of batches whole, for a reason that will pass, so that its messages appear together. */
    boolean isHeldWhole() {
        return heldWhole;
    }

    /** The client that last failed at it or delayed it. */
    long lastClientId() {
        return lastClientId;
    }

    long order() {
        return transaction.phaseTwoOrder();
    }

    /** Only before it is queued. A branch that was read from the store brings its progress along. */
    void add(LiveBranch branch) {
        branches.add(branch);
        unfinishedBranches++;
        parkedBranches += branch.isParked() ? 1 : 0;
        taken |= branch.stored().getBatch() != 0;
        wasDelayed |= branch.stored().getDelays() > 0;
    }

    void branchDone(LiveBranch branch) {
        unfinishedBranches--;
        backlog.remove(branch);
    }

    void countParked(int change) {
        parkedBranches += change;
    }

    /** Has its backlog look at it again, because something that held it back has changed. */
    void wake() {
        if (!taken && !isFinished()) {
            backlog.enqueue(this);
        }
    }

    void take() {
        taken = true;
        backlog.dequeue(this);
    }

    void giveBack() {
        taken = false;
        wake();
    }

    void markDelayed() {
        backlog.dequeue(this);
        wasDelayed = true;
        wake();
    }

    void setHeldWhole(boolean held) {
        heldWhole = held;
    }

    void noteFailure(long clientId) {
        failures++;
        lastClientId = clientId;
    }

    void noteDelay(long clientId) {
        lastClientId = clientId;
    }

    void setTrouble(String trouble) {
        this.trouble = trouble;
    }

    @Override
    public int compareTo(PhaseTwoTask other) {
        return Long.compare(order(), other.order());
    }
}
