package dev.tenon.client.internal;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import java.util.List;

/**
 * Shows and finishes the branches that a resource stores, for an operator. The leader decides which of them are
 * orphans: branches that no coordinator is going to finish.
 */
public interface OrphanFinder {
    /** A resource manager whose branches outlast a coordinator that forgets them. */
    interface Source extends ResourceManager {
        OrphanFinder orphans() throws Exception;
    }

    /** The following page starts after {@code next}, which is empty on the last. */
    record Page(List<RawXid> xids, String next) {}

    /** Lists the transactions that have branches here, from the start if {@code after} is empty. */
    Page scan(String after) throws Exception;

    /** Leaves out the transactions that have no branch here, and shows up to {@code bytesEach} of the others' changes. */
    List<Wire.Orphan> describe(List<RawXid> xids, int bytesEach) throws Exception;

    /** Finishes the transaction's branches. If it cannot, or there are none, the exception tells the operator why. */
    void settle(RawXid xid, boolean commit) throws Exception;
}
