package dev.tenon.client.internal;

import dev.tenon.proto.internal.Wire;
import java.util.ArrayList;
import java.util.List;

/** Owns the lock checks and reservations of one local transaction outside any global one. Not thread-safe. */
public final class LockScope implements LockOwner, AutoCloseable {
    private final Claims claims;
    private final List<Grant> grants = new ArrayList<>();

    LockScope(Claims claims) {
        this.claims = claims;
    }

    @Override
    public Grant lock(ServedResource resource, LockRequest locks, LockWait wait) {
        Grant grant = claims.take(resource, locks, wait, Wire.Enlist.getDefaultInstance());
        grants.add(grant);
        return grant;
    }

    @Override
    public void close() {
        grants.forEach(Grant::release);
        grants.clear();
    }
}
