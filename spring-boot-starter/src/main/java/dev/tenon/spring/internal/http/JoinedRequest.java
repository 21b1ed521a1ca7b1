package dev.tenon.spring.internal.http;

import dev.tenon.client.Participation;
import dev.tenon.client.Xid;
import dev.tenon.spring.internal.IncomingXids;
import org.jspecify.annotations.Nullable;

/** One request's part in its caller's transaction. An asynchronous request has a further part on its next thread. */
final class JoinedRequest {
    static final String ATTRIBUTE = JoinedRequest.class.getName();

    private final IncomingXids incoming;
    private final Xid xid;
    private volatile @Nullable Participation open;
    private volatile boolean failed;

    JoinedRequest(IncomingXids incoming, Xid xid) {
        this.incoming = incoming;
        this.xid = xid;
        open = attach();
    }

    Participation attach() {
        return incoming.tenon().attach(xid);
    }

    void complete() {
        Participation part = open;
        open = null;
        if (part != null) {
            part.complete();
        }
    }

    /** Also takes the thread out of the transaction, so what an exception handler writes is kept. */
    void fail(Throwable failure) {
        Participation part = open;
        open = null;
        if (part != null) {
            part.fail(failure);
        } else if (!failed) {
            incoming.failAfterReturn(xid, failure);
        }
        failed = true;
    }
}
