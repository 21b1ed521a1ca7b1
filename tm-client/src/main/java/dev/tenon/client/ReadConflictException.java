package dev.tenon.client;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The cause of a {@link RolledBackException} for work that may have read another transaction's write, or missed a row
 * because of it. That transaction rolled back, or could not be waited for. Run the work again.
 */
public final class ReadConflictException extends TenonException {
    private final String table;
    private final @Nullable String writer;

    ReadConflictException(Wire.Verdict verdict) {
        super("Read conflict: " + verdict.getReason());
        Wire.ReadConflict conflict = verdict.getConflict();
        table = conflict.getTable().getTable();
        writer = conflict.getWriter().isEmpty()
                ? null
                : RawXid.from(conflict.getWriter()).toString();
    }

    /** The table's name, without its schema. Empty if the coordinator has forgotten it. */
    public String table() {
        return table;
    }

    /** The other transaction, unless it was undone so long ago that the coordinator has forgotten it. */
    public Optional<Xid> writer() {
        return Optional.ofNullable(writer).map(Xid::parse);
    }
}
