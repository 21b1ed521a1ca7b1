package dev.tenon.client.internal;

/** A resource manager whose local transactions can decide global ones. */
public interface MarkerFinder {
    /**
     * Waits, bounded, until the local transaction that inserted this marker has ended, and tells whether it committed.
     * The answer is the decision, so it throws rather than guess.
     */
    boolean findsMarker(long marker) throws Exception;
}
