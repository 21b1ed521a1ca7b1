package dev.tenon.client;

import org.jspecify.annotations.Nullable;

/**
 * The commit was asked for, but its answer did not arrive. The transaction commits or rolls back as a whole; ask
 * {@link Tenon#status} which before running the work again.
 */
public final class OutcomeUnknownException extends TenonException {
    private final String xid;

    public OutcomeUnknownException(Xid xid, String reason, @Nullable Throwable cause) {
        super(
                "The outcome of global transaction " + xid + " is unknown. Ask Tenon.status(xid) before running the"
                        + " work again. " + reason,
                cause);
        this.xid = xid.toString();
    }

    public Xid xid() {
        return Xid.parse(xid);
    }
}
