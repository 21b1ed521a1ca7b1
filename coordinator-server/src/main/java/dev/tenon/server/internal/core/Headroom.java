package dev.tenon.server.internal.core;

/**
 * What the leader knows of memory and disk as it makes an entry.
 *
 * @param stateMegabytes the least {@code max-state-mb} of any member
 * @param smallestMember whose limit that is
 */
public record Headroom(int stateMegabytes, String smallestMember, int minFreeDiskMegabytes, long freeDiskBytes) {
    public boolean isDiskLow() {
        return freeDiskBytes >> 20 < minFreeDiskMegabytes;
    }

    /** What is left is for finishing the work that holds the disk, and for reclaiming it. */
    boolean isDiskExhausted() {
        return freeDiskBytes >> 19 < minFreeDiskMegabytes;
    }

    long stateBytes() {
        return (long) stateMegabytes << 20;
    }

    /** The last eighth is kept for transactions that have begun, so that they can end. */
    long bytesForNewTransactions() {
        return stateBytes() - stateBytes() / 8;
    }

    /** How far requests that cannot be refused may take the leader past the limit. */
    long overdraftBytes() {
        return Math.max(4 << 20, stateBytes() / 16);
    }
}
