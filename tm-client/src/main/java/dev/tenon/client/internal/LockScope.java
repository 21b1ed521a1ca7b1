package dev.tenon.client.internal;

import java.util.ArrayList;
import java.util.List;

/** Owns the lock checks and reservations of one local transaction outside any global one. Not thread-safe. */
public final class LockScope implements LockOwner, AutoCloseable {
    private final TransactionRequests requests;
    private final List<Grant> grants = new ArrayList<>();

    LockScope(TransactionRequests requests) {
        this.requests = requests;
    }

    @Override
    public Grant lock(ServedResource resource, LockRequest locks, LockWait wait) {
        Grant grant = requests.lock(resource, locks, wait, List.of(), List.of());
        grants.add(grant);
        return grant;
    }

    @Override
    public void close() {
        grants.forEach(Grant::release);
        grants.clear();
    }
}
