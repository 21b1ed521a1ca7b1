package dev.tenon.server.internal.core;

import com.google.protobuf.ByteString;
import dev.tenon.proto.internal.AuditProto.Action;
import dev.tenon.proto.internal.Log;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Operators' actions, numbered from 1. They outlive their transactions; only the latest {@link #KEPT} are kept. */
public final class AuditTrail {
    static final int KEPT = 100_000;

    private final KeyValueStorage storage;

    AuditTrail(KeyValueStorage storage) {
        this.storage = storage;
    }

    /** Records a command that is an operator's and took effect. */
    void record(Log.Command command, Wire.@Nullable Response response, long wallClock) {
        if (!command.hasAudit() || response == null || response.hasFailure()) {
            return;
        }
        if (command.getRequest().hasRollback() && response.getVerdict().getCause() != Wire.Cause.OPERATOR) {
            return;
        }
        ByteString count = storage.get(StateStore.prefix(StateStore.AUDIT_COUNT));
        long number = 1 + (count == null ? 0 : count.asReadOnlyByteBuffer().getLong());
        Action action = command.getAudit().toBuilder()
                .setNumber(number)
                .setAt(wallClock)
                .build();
        storage.put(StateStore.prefix(StateStore.AUDIT_COUNT), bytes(number));
        storage.put(key(number), action.toByteString());
        if (!action.getXid().isEmpty()) {
            storage.put(key(action.getXid(), number), ByteString.EMPTY);
        }
        Action oldest = number > KEPT ? read(number - KEPT) : null;
        if (oldest != null) {
            storage.delete(key(oldest.getNumber()));
            storage.delete(key(oldest.getXid(), oldest.getNumber()));
        }
    }

    /** The actions numbered below {@code before}, newest first; with an xid, only those on that transaction. */
    public List<Action> latest(@Nullable RawXid xid, long before, int limit) {
        List<Action> actions = new ArrayList<>();
        ByteString from = xid == null ? key(0) : key(xid.toByteString(), 0);
        ByteString to = xid == null ? key(before) : key(xid.toByteString(), before);
        storage.scanBack(from, to, (key, unused) -> {
            ByteString number = key.substring(key.size() - Long.BYTES);
            actions.add(
                    Objects.requireNonNull(read(number.asReadOnlyByteBuffer().getLong())));
            return actions.size() < limit;
        });
        return actions;
    }

    private @Nullable Action read(long number) {
        return StateStore.read(storage, key(number), Action.parser());
    }

    private static ByteString key(long number) {
        return StateStore.prefix(StateStore.AUDIT).concat(bytes(number));
    }

    private static ByteString key(ByteString xid, long number) {
        return StateStore.prefix(StateStore.AUDIT_BY_XID).concat(xid).concat(bytes(number));
    }

    private static ByteString bytes(long number) {
        return ByteString.copyFrom(
                ByteBuffer.allocate(Long.BYTES).putLong(number).array());
    }
}
