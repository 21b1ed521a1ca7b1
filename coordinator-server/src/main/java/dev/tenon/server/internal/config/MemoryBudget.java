package dev.tenon.server.internal.config;

import dev.tenon.server.internal.core.ServerLimits;
import dev.tenon.server.internal.core.ServerLimits.Limit;
import io.netty.util.internal.PlatformDependent;

/**
 * How a node shares out its memory.
 *
 * @param heapBytes the most heap that the JVM will give
 * @param directBytes the most that it will give to network buffers, off the heap
 * @param wideReferences whether a reference takes 8 bytes, as it does with ZGC or a heap of 32 GB
 */
public record MemoryBudget(long heapBytes, long directBytes, boolean wideReferences) {
    private static final long MEGABYTE = 1 << 20;

    /** For the program itself, the log's cache, the queue and the entry in flight. */
    private static final long FIXED_BYTES = 96 * MEGABYTE;

    /** What {@code -Xmx128m} gives with any collector. */
    private static final long MIN_HEAP_BYTES = 112 * MEGABYTE;

    /** A connection may hold a small frame, one read and a few answers, and needs buffers for TLS. */
    private static final long BYTES_PER_CONNECTION = 256 << 10;

    public static MemoryBudget ofThisJvm() {
        return new MemoryBudget(
                Runtime.getRuntime().maxMemory(),
                PlatformDependent.maxDirectMemory(),
                System.getProperty("java.vm.compressedOopsMode") == null);
    }

    /** Lowers the limits that this memory could not bear. */
    public ServerLimits fit(ServerLimits limits) {
        if (heapBytes < MIN_HEAP_BYTES) {
            throw new StartupException("A heap of " + heapBytes / MEGABYTE
                    + " MB is too small for a coordinator. Give it at least 128 MB, with -Xmx128m.");
        }
        long connections = Math.min(heapBytes, directBytes) / BYTES_PER_CONNECTION;
        return lowered(
                lowered(limits, Limit.MAX_STATE_MB, stateBytes() / MEGABYTE), Limit.MAX_CONNECTIONS, connections);
    }

    /** For large frames on their way in, on all connections together. */
    public long receiveBytes() {
        return Math.max(16 * MEGABYTE, heapBytes / 32);
    }

    /** For answers and leases on their way out, on all connections together. */
    public long sendBytes() {
        return Math.max(8 * MEGABYTE, Math.min(heapBytes, directBytes) / 32);
    }

    /** The last third is for frames, connections, operators' views and the collector. */
    private long stateBytes() {
        long bytes = (heapBytes - FIXED_BYTES) / 3 * 2;
        return wideReferences ? bytes / 3 * 2 : bytes;
    }

    private static ServerLimits lowered(ServerLimits limits, Limit limit, long most) {
        return limits.with(limit, (int) Math.min(limits.get(limit), Math.max(1, most)));
    }
}
