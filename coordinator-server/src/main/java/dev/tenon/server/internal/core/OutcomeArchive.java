package dev.tenon.server.internal.core;

import static dev.tenon.server.internal.core.StateStore.LATE_OUTCOME;
import static dev.tenon.server.internal.core.StateStore.OUTCOME;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Stored;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The outcomes of finished transactions, by xid and so by deadline. They age out when their deadline falls behind the
 * horizon, which trails the time by the retention. A late outcome, of a transaction that finished long after its
 * deadline, is stored apart and kept for the retention from then.
 *
 * <p>An entry in the index of business keys is the hour of the deadline, the key's hash and the xid. The hour leads so
 * that one range delete ages entries out with their outcomes; a search pays for that with one seek for each hour kept.
 * Late outcomes have no entry.
 */
public final class OutcomeArchive {
    public static final long HOUR = 3_600_000;
    private static final int INDEX_PREFIX_BYTES = 1 + Long.BYTES + Integer.BYTES;

    /** An outcome that can be parsed once the reader has let go of the core. */
    public record Row(RawXid xid, ByteString bytes) {
        public Stored.Outcome parse() {
            return StateStore.parse(bytes, Stored.Outcome.parser());
        }
    }

    private final KeyValueStorage storage;
    private final Stored.MetaOrBuilder meta;

    /** No outcome's xid has a later deadline. That of a new transaction mostly has, which spares it a look-up. */
    private long latestDeadline = -1;

    OutcomeArchive(KeyValueStorage storage, Stored.MetaOrBuilder meta) {
        this.storage = storage;
        this.meta = meta;
        storage.scanBack(StateStore.prefix(OUTCOME), StateStore.prefix(OUTCOME + 1), (key, value) -> {
            latestDeadline = RawXid.from(key.substring(1)).deadline();
            return false;
        });
    }

    public Stored.@Nullable Outcome find(RawXid xid) {
        ByteString bytes = xid.deadline() > latestDeadline ? null : readUnlessAged(xid);
        if (bytes == null && xid.deadline() < meta.getNow()) {
            bytes = storage.get(key(LATE_OUTCOME, xid));
        }
        return bytes == null ? null : new Row(xid, bytes).parse();
    }

    /** The late outcomes or the others, from below {@code before} down. */
    public List<Row> list(boolean late, RawXid before, int limit) {
        byte kind = late ? LATE_OUTCOME : OUTCOME;
        long horizon = late ? 0 : Math.min(meta.getHorizon(), before.deadline());
        List<Row> rows = new ArrayList<>();
        storage.scanBack(firstKeyAt(kind, horizon), key(kind, before), (key, value) -> {
            rows.add(new Row(RawXid.from(key.substring(1)), value));
            return rows.size() < limit;
        });
        return rows;
    }

    /** The outcomes with a deadline in this hour that may have the business key, from below {@code before} down. */
    public List<Row> listByBusinessKey(long hour, String businessKey, RawXid before, int limit) {
        List<Row> rows = new ArrayList<>();
        ByteString from = indexKey(hour, businessKey, new byte[0]);
        storage.scanBack(from, indexKey(hour, businessKey, before.toByteArray()), (key, unused) -> {
            RawXid xid = RawXid.from(key.substring(INDEX_PREFIX_BYTES));
            ByteString bytes = readUnlessAged(xid);
            return bytes != null && rows.add(new Row(xid, bytes)) && rows.size() < limit;
        });
        return rows;
    }

    void add(LiveTransaction transaction, long wallClock) {
        RawXid xid = transaction.xid();
        Stored.Outcome.Builder outcome =
                Stored.Outcome.newBuilder().setTransaction(transaction.header()).setFinishedAt(wallClock);
        transaction.branches().forEach(branch -> outcome.addBranches(branch.stored()));
        transaction.joins().keySet().stream().filter(transaction::hasClosedJoin).forEach(outcome::addClosedJoins);
        long retention = meta.getRules().getOutcomeRetention();
        if (meta.getNow() - xid.deadline() > retention / 2 || xid.deadline() < meta.getHorizon()) {
            outcome.setKeepUntil(meta.getNow() + retention);
        }
        boolean late = outcome.getKeepUntil() != 0;
        storage.put(key(late ? LATE_OUTCOME : OUTCOME, xid), outcome.build().toByteString());
        latestDeadline = Math.max(latestDeadline, xid.deadline());
        String businessKey = transaction.header().getLabel().getBusinessKey();
        if (!late && !businessKey.isEmpty()) {
            storage.put(indexKey(xid.deadline() / HOUR, businessKey, xid.toByteArray()), ByteString.EMPTY);
        }
    }

    void deleteAged() {
        long horizon = meta.getHorizon();
        storage.deleteRange(StateStore.prefix(OUTCOME), firstKeyAt(OUTCOME, horizon));
        storage.deleteRange(StateStore.prefix(StateStore.BUSINESS_KEY), indexKey(horizon / HOUR, "", new byte[0]));
        List<ByteString> aged = new ArrayList<>();
        // Only below the horizon does a missing outcome read as aged out. A raised retention holds the horizon back.
        storage.scan(StateStore.prefix(LATE_OUTCOME), firstKeyAt(LATE_OUTCOME, horizon), (key, value) -> {
            if (StateStore.parse(value, Stored.Outcome.parser()).getKeepUntil() < meta.getNow()) {
                aged.add(key);
            }
        });
        aged.forEach(storage::delete);
    }

    private @Nullable ByteString readUnlessAged(RawXid xid) {
        return xid.deadline() < meta.getHorizon() ? null : storage.get(key(OUTCOME, xid));
    }

    private static ByteString firstKeyAt(byte kind, long deadline) {
        return key(kind, new RawXid(deadline, 0, 0, 0));
    }

    private static ByteString key(byte kind, RawXid xid) {
        return StateStore.prefix(kind).concat(xid.toByteString());
    }

    /** The language fixes {@link String#hashCode}, so it may be stored. */
    private static ByteString indexKey(long hour, String businessKey, byte[] xid) {
        return UnsafeByteOperations.unsafeWrap(ByteBuffer.allocate(INDEX_PREFIX_BYTES + xid.length)
                .put(StateStore.BUSINESS_KEY)
                .putLong(hour)
                .putInt(businessKey.hashCode())
                .put(xid)
                .array());
    }
}
