package dev.tenon.server.internal.core;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Parser;
import com.google.protobuf.UnsafeByteOperations;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Stored;
import dev.tenon.proto.internal.Wire;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Where each record lives in the {@link KeyValueStorage}. The key layout is part of the stored format. Most transactions end
 * before any copy of the storage is made, so the newest are left out of it until {@link #storeAll}.
 */
final class StateStore {
    private static final byte META = 'M';
    private static final byte RESOURCE = 'R';

    // Each of these is followed by an xid.
    private static final byte LIVE = 'T';
    private static final byte PAYLOAD = 'P';
    private static final byte PARKING = 'K';
    static final byte OUTCOME = 'O';
    static final byte LATE_OUTCOME = 'L';

    // Laid out by BusinessKeys and AuditTrail.
    static final byte BUSINESS_KEY = 'B';
    static final byte AUDIT_COUNT = 'N';
    static final byte AUDIT = 'U';
    static final byte AUDIT_BY_XID = 'V';

    // The parts of a live transaction, in the order in which they are read back.
    private static final byte HEADER = 0;
    private static final byte BRANCH = 1;
    private static final byte CLAIM = 2;
    private static final byte JOIN = 3;

    /** Keeps {@link #storeAll} brief. */
    static final int MAX_UNSTORED = 2048;

    interface LiveVisitor {
        void transaction(RawXid xid, Stored.Transaction header);

        void branch(RawXid xid, long sequence, Stored.Branch branch);

        void claim(RawXid xid, long sequence, Stored.Claim claim);

        void join(RawXid xid, long joinId, boolean open);
    }

    final KeyValueStorage storage;

    /** Oldest first. Only their payloads and parkings are in the storage. */
    private final Set<LiveTransaction> unstored = new LinkedHashSet<>();

    /** No outcome's xid has a later deadline. That of a new transaction mostly has, which spares it a look-up. */
    private long latestOutcome = -1;

    StateStore(KeyValueStorage storage) {
        this.storage = storage;
        storage.scanBack(prefix(OUTCOME), prefix(OUTCOME + 1), (key, value) -> {
            latestOutcome = RawXid.from(key.substring(1)).deadline();
            return false;
        });
    }

    Stored.@Nullable Meta meta() {
        return read(prefix(META), Stored.Meta.parser());
    }

    void save(Stored.Meta meta) {
        storage.put(prefix(META), meta.toByteString());
    }

    void save(RegisteredResource resource) {
        storage.put(
                prefix(RESOURCE).concat(ByteString.copyFromUtf8(resource.name)),
                resource.toStored().toByteString());
    }

    void add(LiveTransaction transaction) {
        if (unstored.size() == MAX_UNSTORED) {
            store(unstored.iterator().next());
        }
        unstored.add(transaction);
    }

    void storeAll() {
        List.copyOf(unstored).forEach(this::store);
    }

    void add(LiveBranch branch, ByteString payload) {
        if (isStored(branch.transaction)) {
            storage.add(key(LIVE, branch), branch.stored.toByteString());
        }
        if (!payload.isEmpty()) {
            storage.add(key(PAYLOAD, branch), payload);
        }
    }

    void add(LockClaim claim) {
        if (isStored(claim.transaction)) {
            storage.add(key(claim), claim.toStored().toByteString());
        }
    }

    void save(LiveTransaction transaction) {
        if (isStored(transaction)) {
            storage.put(key(LIVE, transaction.xid, HEADER, 0), transaction.header.toByteString());
        }
    }

    void save(LiveBranch branch) {
        if (isStored(branch.transaction)) {
            storage.put(key(LIVE, branch), branch.stored.toByteString());
        }
    }

    void saveJoin(LiveTransaction transaction, long joinId, boolean open) {
        if (isStored(transaction)) {
            storage.put(
                    key(LIVE, transaction.xid, JOIN, joinId),
                    Stored.Join.newBuilder().setOpen(open).build().toByteString());
        }
    }

    void delete(LockClaim claim) {
        if (isStored(claim.transaction)) {
            storage.delete(key(claim));
        }
    }

    /** Its claims, payloads and parkings are already gone. */
    void delete(LiveTransaction transaction) {
        if (unstored.remove(transaction)) {
            return;
        }
        storage.delete(key(LIVE, transaction.xid, HEADER, 0));
        transaction.branches.values().forEach(branch -> storage.delete(key(LIVE, branch)));
        transaction.joins.keySet().forEach(join -> storage.delete(key(LIVE, transaction.xid, JOIN, join)));
    }

    ByteString payload(LiveBranch branch) {
        if (branch.stored.getPayloadSize() == 0) {
            return ByteString.EMPTY;
        }
        ByteString payload = storage.get(key(PAYLOAD, branch));
        if (payload == null) {
            throw new IllegalStateException("The store has lost a payload of " + branch.transaction.xid + ".");
        }
        return payload;
    }

    void deletePayload(LiveBranch branch) {
        if (branch.stored.getPayloadSize() > 0) {
            storage.delete(key(PAYLOAD, branch));
        }
    }

    void saveParking(LiveBranch branch, Wire.Parking parking) {
        storage.put(key(PARKING, branch), parking.toByteString());
    }

    Wire.@Nullable Parking parking(LiveBranch branch) {
        return read(key(PARKING, branch), Wire.Parking.parser());
    }

    void deleteParking(LiveBranch branch) {
        storage.delete(key(PARKING, branch));
    }

    void save(RawXid xid, Stored.Outcome outcome) {
        storage.put(key(outcome.getKeepUntil() == 0 ? OUTCOME : LATE_OUTCOME, xid), outcome.toByteString());
        latestOutcome = Math.max(latestOutcome, xid.deadline());
        BusinessKeys.add(storage, xid, outcome);
    }

    Stored.@Nullable Outcome outcome(RawXid xid) {
        return xid.deadline() > latestOutcome ? null : read(key(OUTCOME, xid), Stored.Outcome.parser());
    }

    Stored.@Nullable Outcome lateOutcome(RawXid xid) {
        return read(key(LATE_OUTCOME, xid), Stored.Outcome.parser());
    }

    void deleteAgedOutcomes(long horizon, long now) {
        storage.deleteRange(prefix(OUTCOME), key(OUTCOME, new RawXid(horizon, 0, 0, 0)));
        BusinessKeys.deleteBefore(storage, horizon);
        List<ByteString> aged = new ArrayList<>();
        // Only below the horizon does a missing outcome read as aged out. A raised retention holds the horizon back.
        storage.scan(prefix(LATE_OUTCOME), key(LATE_OUTCOME, new RawXid(horizon, 0, 0, 0)), (key, value) -> {
            if (parse(value, Stored.Outcome.parser()).getKeepUntil() < now) {
                aged.add(key);
            }
        });
        aged.forEach(storage::delete);
    }

    void readResources(Consumer<Stored.Resource> visitor) {
        storage.scan(
                prefix(RESOURCE),
                prefix(RESOURCE + 1),
                (key, value) -> visitor.accept(parse(value, Stored.Resource.parser())));
    }

    void readLive(LiveVisitor visitor) {
        storage.scan(prefix(LIVE), prefix(LIVE + 1), (key, value) -> {
            ByteBuffer rest = key.substring(1).asReadOnlyByteBuffer();
            RawXid xid = RawXid.read(rest);
            byte part = rest.get();
            long number = rest.getLong();
            switch (part) {
                case HEADER -> visitor.transaction(xid, parse(value, Stored.Transaction.parser()));
                case BRANCH -> visitor.branch(xid, number, parse(value, Stored.Branch.parser()));
                case CLAIM -> visitor.claim(xid, number, parse(value, Stored.Claim.parser()));
                case JOIN ->
                    visitor.join(xid, number, parse(value, Stored.Join.parser()).getOpen());
                default -> throw new IllegalStateException("The store holds an unknown record of " + xid + ".");
            }
        });
    }

    private boolean isStored(LiveTransaction transaction) {
        return !unstored.contains(transaction);
    }

    private void store(LiveTransaction transaction) {
        unstored.remove(transaction);
        storage.add(key(LIVE, transaction.xid, HEADER, 0), transaction.header.toByteString());
        transaction.branches.values().forEach(branch -> add(branch, ByteString.EMPTY));
        transaction.claims.values().forEach(this::add);
        transaction.joins.forEach((joinId, open) -> saveJoin(transaction, joinId, open));
    }

    private <T> @Nullable T read(ByteString key, Parser<T> parser) {
        ByteString value = storage.get(key);
        return value == null ? null : parse(value, parser);
    }

    static <T> T parse(ByteString value, Parser<T> parser) {
        try {
            return parser.parseFrom(value);
        } catch (InvalidProtocolBufferException e) {
            throw new IllegalStateException("The store holds a damaged record.", e);
        }
    }

    static ByteString prefix(int kind) {
        return UnsafeByteOperations.unsafeWrap(new byte[] {(byte) kind});
    }

    private static ByteString key(LockClaim claim) {
        return key(LIVE, claim.transaction.xid, CLAIM, claim.sequence);
    }

    private static ByteString key(byte kind, LiveBranch branch) {
        return key(kind, branch.transaction.xid, BRANCH, branch.sequence);
    }

    static ByteString key(byte kind, RawXid xid) {
        return UnsafeByteOperations.unsafeWrap(ByteBuffer.allocate(1 + RawXid.BYTES)
                .put(kind)
                .put(xid.toByteArray())
                .array());
    }

    private static ByteString key(byte kind, RawXid xid, byte part, long number) {
        return UnsafeByteOperations.unsafeWrap(ByteBuffer.allocate(2 + RawXid.BYTES + Long.BYTES)
                .put(kind)
                .put(xid.toByteArray())
                .put(part)
                .putLong(number)
                .array());
    }
}
