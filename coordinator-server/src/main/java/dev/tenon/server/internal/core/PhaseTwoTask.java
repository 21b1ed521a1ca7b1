package dev.tenon.server.internal.core;

import java.util.ArrayList;
import java.util.List;

/** One transaction's branches in one {@link PhaseTwoBacklog}. It is with at most one client at a time. */
final class PhaseTwoTask implements Comparable<PhaseTwoTask> {
    final LiveTransaction transaction;
    final RegisteredResource resource;
    final PhaseTwoBacklog backlog;

    /** In the order of registration. */
    final List<LiveBranch> branches = new ArrayList<>(1);

    int unfinished;
    int parked;

    /** Taken from its backlog: leased, sealed in a batch, or waiting out a back-off. */
    boolean taken;

    /** Whether it is left out of batches whole, for a reason that will pass, so that its messages appear together. */
    boolean heldWhole;

    // Known to the leader alone.
    boolean wasDelayed;
    int failures;
    long lastServer;
    String trouble = "";

    PhaseTwoTask(LiveTransaction transaction, RegisteredResource resource, PhaseTwoBacklog backlog) {
        this.transaction = transaction;
        this.resource = resource;
        this.backlog = backlog;
    }

    long decisionSequence() {
        return transaction.header.getDecisionSequence();
    }

    @Override
    public int compareTo(PhaseTwoTask other) {
        return Long.compare(decisionSequence(), other.decisionSequence());
    }
}
