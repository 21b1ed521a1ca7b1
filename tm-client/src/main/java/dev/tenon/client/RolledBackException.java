package dev.tenon.client;

import org.jspecify.annotations.Nullable;

/** The global transaction rolled back, or can no longer do anything else. It is safe to run the work again. */
public final class RolledBackException extends TenonException {
    private final String xid;

    public RolledBackException(Xid xid, String reason, @Nullable Throwable cause) {
        super("Global transaction " + xid + " rolled back: " + reason, cause);
        this.xid = xid.toString();
    }

    public Xid xid() {
        return Xid.parse(xid);
    }
}
