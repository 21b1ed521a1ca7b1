package dev.tenon.client.internal;

import dev.tenon.proto.internal.RawXid;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The application's callbacks that wait for a participant to end. Thread-safe. */
public final class PendingCallbacks {
    public record Callback(boolean onCommit, Runnable action) {}

    private final RawXid xid;
    private @Nullable List<Callback> callbacks = new ArrayList<>();

    PendingCallbacks(RawXid xid) {
        this.xid = xid;
    }

    public synchronized void add(boolean onCommit, Runnable action) {
        if (callbacks == null) {
            throw new IllegalStateException(
                    "Global transaction " + xid + " takes no more callbacks: it has ended in this service.");
        }
        callbacks.add(new Callback(onCommit, action));
    }

    /** Hands the callbacks over, and refuses any more. */
    public synchronized List<Callback> takeAll() {
        List<Callback> taken = callbacks == null ? List.of() : callbacks;
        callbacks = null;
        return taken;
    }
}
