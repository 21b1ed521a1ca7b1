package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.Stored;
import dev.tenon.proto.internal.Wire;
import java.util.List;

/**
 * Upper estimates of the heap that each part of the state takes, in bytes, with 4-byte references. Each includes what
 * the part gains at the decision, so that finishing work needs no room. They decide nothing that is replicated.
 */
final class HeapCost {
    /** A rollback's reason of this length fits in the room that every transaction has for one. */
    static final int SHORT_REASON_CHARS = 120;

    static final int JOIN = 64;

    /** What a commit with a decider adds to the header, and the leader's place for its look. */
    static final int DELEGATION = 320;

    /** An entry in a sorted map at either end, and the maps if it is their first. */
    private static final int DEPENDENCY = 200;

    private static final int TABLE_NAME = 40;
    private static final int TABLE_CHANGES = 560;

    /** With its entries in the indexes of {@link TableWriters}. */
    private static final int CHANGED_ROW = 300;

    private static final int NUMBERS = 88;
    private static final int TRANSACTION = 736;
    private static final int REASON = 300;
    private static final int BRANCH = 410;
    private static final int LANE = 160;
    private static final int CLAIM = 430;
    private static final int LOCK_SET = 140;
    private static final int KEY = 200;

    /** A key that is shared, or waited for, has a set of claims. */
    private static final int CLAIM_SET = 120;

    /** A wait may end in a deadlock, whose reason is long, or in the registration of a branch. */
    private static final int WAIT = 2200;

    private static final int RESOURCE = 1000;
    private static final int STRING = 48;

    private HeapCost() {}

    static long transaction(Stored.Transaction header) {
        return TRANSACTION
                + (header.hasDelegation() || header.hasAttempt() ? DELEGATION : 0)
                + label(header.getLabel())
                + Math.max(REASON, text(header.getReason()))
                + (header.hasConflict() ? dependency(header.getConflict().getTable()) : 0);
    }

    static long label(Wire.Label label) {
        return text(label.getName()) + text(label.getBusinessKey());
    }

    /** Its payload is in the store, off the heap. */
    static long branch(String resource, String lane) {
        return BRANCH + text(resource) + (lane.isEmpty() ? 0 : LANE + text(lane));
    }

    /** With their places in {@link VisibleWrites}. */
    static long changes(List<Wire.TableChanges> tables) {
        long bytes = 0;
        for (Wire.TableChanges changes : tables) {
            bytes += TABLE_CHANGES + tableName(changes.getTable()) + numbers(changes.getColumnsCount());
            for (Wire.TableChanges.Row row : changes.getRowsList()) {
                bytes += CHANGED_ROW
                        + numbers(row.getBeforeCount())
                        + numbers(row.getAfterCount())
                        + numbers(row.getChangedCount());
            }
        }
        return bytes;
    }

    static long dependency(Wire.TableName table) {
        return DEPENDENCY + tableName(table);
    }

    private static long tableName(Wire.TableName table) {
        return TABLE_NAME + text(table.getDatabase()) + text(table.getSchema()) + text(table.getTable());
    }

    /** A parsed list grows by half. */
    private static long numbers(int count) {
        return count == 0 ? 0 : NUMBERS + 6L * count;
    }

    /** Once it is granted. */
    static long claim(Wire.Claim claim) {
        long bytes = CLAIM
                + text(claim.getResource().getName())
                + text(claim.getResource().getIdentity())
                + text(claim.getKeepForLane());
        for (Wire.LockSet set : claim.getLocksList()) {
            bytes += LOCK_SET + text(set.getTable());
            for (String key : set.getKeysList()) {
                bytes += KEY + text(key) + (set.getMode() == Wire.LockMode.SHARED ? CLAIM_SET : 0);
            }
        }
        return bytes;
    }

    /** What a claim of so many keys takes in addition while it waits. */
    static long waiting(long keys) {
        return WAIT + keys * CLAIM_SET;
    }

    /** With room for the longest identity, as a retired name may be given another. */
    static long resource(String name) {
        return RESOURCE + text(name) + STRING + 2L * Formats.MAX_NAME_CHARS;
    }

    /** The JVM keeps a string in one byte for each character, unless any needs two. */
    static long text(String text) {
        for (int i = 0; i < text.length(); i++) {
            if (text.charAt(i) > 0xff) {
                return STRING + 2L * text.length();
            }
        }
        return text.isEmpty() ? 0 : STRING + text.length();
    }
}
