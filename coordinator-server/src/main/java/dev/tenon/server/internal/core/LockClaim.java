package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.Stored;
import dev.tenon.proto.internal.Wire;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/** One request for locks, waiting or granted. Ordered by arrival. */
public final class LockClaim implements Comparable<LockClaim> {
    private final LiveTransaction transaction;
    private final RegisteredResource resource;
    private final long sequence;
    private final long waitUntil;
    private final Wire.Claim asked;
    private final long grantedBytes;
    private final Map<LockKey, Wire.LockMode> locks = new LinkedHashMap<>(2);
    private boolean granted;

    LockClaim(
            LiveTransaction transaction, RegisteredResource resource, long sequence, Wire.Claim asked, long waitUntil) {
        this.transaction = transaction;
        this.resource = resource;
        this.sequence = sequence;
        this.waitUntil = waitUntil;
        this.asked = asked;
        grantedBytes = HeapCost.claim(asked);
        for (Wire.LockSet set : asked.getLocksList()) {
            for (String key : set.getKeysList()) {
                LockKey lock = new LockKey(resource.name(), set.getTable(), key);
                locks.merge(lock, set.getMode(), (a, b) -> a.getNumber() > b.getNumber() ? a : b);
            }
        }
    }

    /** A key that is asked for twice counts twice. */
    static long countKeys(Wire.Claim asked) {
        return asked.getLocksList().stream()
                .mapToLong(Wire.LockSet::getKeysCount)
                .sum();
    }

    public LiveTransaction transaction() {
        return transaction;
    }

    public boolean isGranted() {
        return granted;
    }

    /** Once it is granted, those that it only checked are gone. */
    public Set<LockKey> keys() {
        return Collections.unmodifiableSet(locks.keySet());
    }

    /** Only for one of its {@link #keys}. */
    public Wire.LockMode mode(LockKey key) {
        return Objects.requireNonNull(locks.get(key));
    }

    public long askedAt() {
        return waitUntil - asked.getWait();
    }

    RegisteredResource resource() {
        return resource;
    }

    long id() {
        return asked.getId();
    }

    long sequence() {
        return sequence;
    }

    long waitUntil() {
        return waitUntil;
    }

    long heapBytes() {
        return grantedBytes + (granted ? 0 : HeapCost.waiting(locks.size()));
    }

    boolean mayWait() {
        return asked.getManner() != Wire.Claim.Manner.NO_WAIT;
    }

    boolean holdsRows() {
        return asked.getManner() == Wire.Claim.Manner.HOLDING_ROWS;
    }

    boolean isReservation() {
        return asked.getManner() == Wire.Claim.Manner.RESERVE;
    }

    String keepForLane() {
        return asked.getKeepForLane();
    }

    /** Only while it is in no transaction and no {@link LockTable}, as they count its keys. */
    void markGranted() {
        granted = true;
        locks.values().removeIf(mode -> mode == Wire.LockMode.CHECK);
    }

    Stored.Claim toStored() {
        return Stored.Claim.newBuilder()
                .setClaim(asked)
                .setGranted(granted)
                .setWaitUntil(waitUntil)
                .build();
    }

    @Override
    public int compareTo(LockClaim other) {
        return Long.compare(sequence, other.sequence);
    }
}
