package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.Stored;
import dev.tenon.proto.internal.Wire;
import java.util.LinkedHashMap;
import java.util.Map;

/** One request for locks, waiting or granted. Ordered by arrival. */
final class LockClaim implements Comparable<LockClaim> {
    final LiveTransaction transaction;
    final RegisteredResource resource;
    final long sequence;
    final long waitUntil;

    /** Once granted, the checks are gone from here. */
    final Map<LockKey, Wire.LockMode> locks = new LinkedHashMap<>(2);

    boolean granted;

    private final Wire.Claim asked;
    private final long grantedBytes;

    LockClaim(
            LiveTransaction transaction, RegisteredResource resource, long sequence, Wire.Claim asked, long waitUntil) {
        this.transaction = transaction;
        this.resource = resource;
        this.sequence = sequence;
        this.asked = asked;
        grantedBytes = HeapCost.claim(asked);
        this.waitUntil = waitUntil;
        for (Wire.LockSet set : asked.getLocksList()) {
            for (String key : set.getKeysList()) {
                locks.merge(
                        new LockKey(resource.name, set.getTable(), key),
                        set.getMode(),
                        (a, b) -> a.getNumber() > b.getNumber() ? a : b);
            }
        }
    }

    long id() {
        return asked.getId();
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

    long waitMillis() {
        return asked.getWait();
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
