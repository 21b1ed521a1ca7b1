package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.Stored;
import dev.tenon.proto.internal.Wire;

/**
 * Upper estimates of the heap that each part of the state takes, in bytes, with 4-byte references. Each includes what
 * the part gains at the decision, so that finishing work needs no room. They decide nothing that is replicated.
 */
final class HeapCost {
    /** A rollback's reason of this length fits in the room that every transaction has for one. */
    static final int SHORT_REASON_CHARS = 120;

    static final int JOIN = 64;

    private static final int TRANSACTION = 700;
    private static final int REASON = 300;
    private static final int BRANCH = 400;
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
        return TRANSACTION + label(header.getLabel()) + Math.max(REASON, text(header.getReason()));
    }

    static long label(Wire.Label label) {
        return text(label.getName()) + text(label.getBusinessKey());
    }

    /** Its payload is in the store, off the heap. */
    static long branch(String resource, String lane) {
        return BRANCH + text(resource) + (lane.isEmpty() ? 0 : LANE + text(lane));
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
