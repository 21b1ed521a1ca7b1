package dev.tenon.tcc.internal;

import dev.tenon.proto.internal.RawXid;
import java.util.HexFormat;

/** The key of a fence row. */
record BranchId(RawXid xid, long id) {
    /** Both halves are random. Outside services often limit such keys to 32 or 64 characters. */
    String key() {
        return HexFormat.of().toHexDigits(xid.low()) + HexFormat.of().toHexDigits(id);
    }
}
