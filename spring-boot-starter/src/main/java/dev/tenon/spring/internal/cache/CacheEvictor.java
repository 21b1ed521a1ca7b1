package dev.tenon.spring.internal.cache;

import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.Participant;
import dev.tenon.client.internal.UndoListener;
import dev.tenon.proto.internal.Wire;
import java.util.List;
import java.util.function.LongSupplier;

/**
 * Empties a shared cache after each undo, whatever its tables: views, formulas and hand-written SQL hide which ones an
 * entry came from. Thread-safe.
 */
public final class CacheEvictor implements UndoListener {
    private final Client client;
    private final LongSupplier clock;
    private final Runnable evictAll;
    private volatile long lastEviction = Long.MIN_VALUE;

    public CacheEvictor(Client client, LongSupplier clock, Runnable evictAll) {
        this.client = client;
        this.clock = clock;
        this.evictAll = evictAll;
    }

    @Override
    public void undone(List<Wire.TableName> tables) {
        // Until it is over, a reader can copy an entry from a part that is not empty yet to one that is.
        lastEviction = Long.MAX_VALUE;
        try {
            evictAll.run();
        } finally {
            lastEviction = clock.getAsLong();
        }
    }

    /**
     * Whether work that began at this time may have read what has been undone since. Ask before a put, and again after
     * it, because the eviction may come in between.
     */
    public boolean mayPredateUndo(long began) {
        return began <= lastEviction;
    }

    /**
     * This thread's transaction is changing the cache. A held commit would come after the cache's own, and its rollback
     * is no undo that would empty the cache.
     */
    public void beforeWrite() {
        Participant participant = client.current();
        if (participant != null) {
            participant.stopHolding();
        }
    }

    /** Whether this thread must pass the cache by. A hit sends no SQL, and so would never be validated. */
    public boolean isBypassed() {
        return client.current() != null || client.inLockScope();
    }
}
