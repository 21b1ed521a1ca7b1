package dev.tenon.server.internal.raft;

import java.lang.ref.WeakReference;
import java.util.function.LongConsumer;

/**
 * Stops a node, with a reason, just before its state would fill the heap. A leader keeps the state within every member's
 * limit, so this happens to a node that was given less heap than before, or that joins with too little.
 */
final class HeapGuard implements LongConsumer {
    private static final long STEP_BYTES = 2 << 20;
    private static final long MIN_SPARE_BYTES = 24 << 20;

    private final long limitBytes;
    private long checkedAt;

    HeapGuard(int stateMegabytes) {
        limitBytes = (long) stateMegabytes << 20;
    }

    /** The size is an upper estimate, and a state above the limit may still fit. So the heap itself decides. */
    @Override
    public void accept(long stateBytes) {
        if (stateBytes <= limitBytes + limitBytes / 8 || Math.abs(stateBytes - checkedAt) < STEP_BYTES) {
            return;
        }
        checkedAt = stateBytes;
        if (isHeapFull() && collect() && isHeapFull()) {
            long megabytes = Runtime.getRuntime().maxMemory() >> 20;
            throw new IllegalStateException("This node's heap of " + megabytes
                    + " MB is too small for the unfinished transactions that it has to hold. Nothing is lost. Start it"
                    + " with the heap that it had before, or that the other members have (-Xmx).");
        }
    }

    private static boolean isHeapFull() {
        Runtime jvm = Runtime.getRuntime();
        long spare = jvm.maxMemory() - jvm.totalMemory() + jvm.freeMemory();
        return spare < Math.max(MIN_SPARE_BYTES, jvm.maxMemory() / 12);
    }

    /** Returns false if the JVM is set to ignore the request, and what fills the heap may be garbage. */
    private static boolean collect() {
        WeakReference<Object> garbage = new WeakReference<>(new Object());
        System.gc();
        return garbage.refersTo(null);
    }
}
