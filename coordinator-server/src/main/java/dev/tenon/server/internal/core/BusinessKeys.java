package dev.tenon.server.internal.core;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Stored;
import java.nio.ByteBuffer;
import java.util.function.Predicate;

/**
 * Finds outcomes by business key. An entry is the hour of the deadline, the key's hash and the xid. The hour leads so
 * that one range delete ages entries out with their outcomes; a search pays for that with one seek for each hour kept.
 * Outcomes that are kept past their deadline's time have no entry.
 */
final class BusinessKeys {
    static final long HOUR = 3_600_000;

    private static final int PREFIX_BYTES = 1 + Long.BYTES + Integer.BYTES;

    private BusinessKeys() {}

    static void add(KeyValueStorage storage, RawXid xid, Stored.Outcome outcome) {
        String businessKey = outcome.getTransaction().getLabel().getBusinessKey();
        if (!businessKey.isEmpty() && outcome.getKeepUntil() == 0) {
            storage.put(key(xid.deadline() / HOUR, businessKey, xid.toByteArray()), ByteString.EMPTY);
        }
    }

    static void deleteBefore(KeyValueStorage storage, long horizon) {
        storage.deleteRange(StateStore.prefix(StateStore.BUSINESS_KEY), key(horizon / HOUR, "", new byte[0]));
    }

    /** Visits, from the highest down, the xids below {@code before} in this hour that may have the key. */
    static void scanBack(
            KeyValueStorage storage, long hour, String businessKey, RawXid before, Predicate<RawXid> visitor) {
        storage.scanBack(
                key(hour, businessKey, new byte[0]),
                key(hour, businessKey, before.toByteArray()),
                (key, unused) -> visitor.test(RawXid.from(key.substring(PREFIX_BYTES))));
    }

    /** The language fixes {@link String#hashCode}, so it may be stored. */
    private static ByteString key(long hour, String businessKey, byte[] xid) {
        return UnsafeByteOperations.unsafeWrap(ByteBuffer.allocate(PREFIX_BYTES + xid.length)
                .put(StateStore.BUSINESS_KEY)
                .putLong(hour)
                .putInt(businessKey.hashCode())
                .put(xid)
                .array());
    }
}
