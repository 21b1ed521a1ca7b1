package dev.tenon.server.internal.core;

import java.util.ArrayList;
import java.util.List;

/** One transaction's branches in one {@link Backlog}. It is with at most one client at a time. */
final class Task implements Comparable<Task> {
    final Transaction transaction;
    final Resource resource;
    final Backlog backlog;

    /** In the order of registration. */
    final List<Branch> branches = new ArrayList<>(1);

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

    Task(Transaction transaction, Resource resource, Backlog backlog) {
        this.transaction = transaction;
        this.resource = resource;
        this.backlog = backlog;
    }

    long decisionSequence() {
        return transaction.header.getDecisionSequence();
    }

    @Override
    public int compareTo(Task other) {
        return Long.compare(decisionSequence(), other.decisionSequence());
    }
}
