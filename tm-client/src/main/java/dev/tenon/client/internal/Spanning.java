package dev.tenon.client.internal;

import org.jspecify.annotations.Nullable;

/**
 * The initiator's link to a local transaction that lasts as long as the global one. That transaction's commit is the
 * global commit, so it comes before the work has returned. The outcome is kept here until then.
 */
public final class Spanning {
    /** Made by the code that owns such a local transaction. It is called on any thread that works in the global one. */
    public interface Offer {
        /**
         * Calls {@code isClosed} on the connection that may span, if the calling thread is its owner's. That connection
         * knows itself by this call, whatever wraps it, and a wrapper that has not borrowed one yet leaves it at that.
         */
        void touchConnection();

        /** Whether the owner is committing. Any other commit would be early. */
        boolean isCommitting();

        /** The local transaction has asked for the global commit, which has returned or thrown. */
        default void decided() {}
    }

    private final Participant participant;
    private final ReadSink reads;
    private volatile @Nullable Offer offer;
    private volatile boolean accepted;
    private volatile boolean decided;
    private volatile @Nullable RuntimeException commitFailure;
    private volatile @Nullable String leftBehind;
    private volatile boolean sequelFailed;

    Spanning(Participant participant, ReadSink reads) {
        this.reads = reads;
        this.participant = participant;
    }

    /** Null withdraws it, unless it has been accepted. */
    public void offer(@Nullable Offer offer) {
        this.offer = offer;
    }

    /** Null if there is none, or a connection has accepted it. */
    public @Nullable Offer openOffer() {
        return accepted ? null : offer;
    }

    /** It is false again once the local transaction has rolled back, since its owner may go on with another. */
    public void setAccepted(boolean accepted) {
        this.accepted = accepted;
    }

    public boolean isAccepted() {
        return accepted;
    }

    /** Where its {@code written} reads go, which are validated even if the transaction asks for dirty reads. */
    public ReadSink writtenRows() {
        return reads;
    }

    /** Commits the global transaction. Later calls repeat the first one's outcome. */
    public void commit() {
        if (!decided) {
            decided = true;
            try {
                participant.commit();
            } catch (RuntimeException e) {
                commitFailure = e;
            }
        }
        RuntimeException failure = commitFailure;
        if (failure != null) {
            throw failure;
        }
    }

    /** Whether the global commit has been asked for, so that nothing the work does can change the outcome. */
    public boolean isDecided() {
        return decided;
    }

    public boolean hasCommitted() {
        return decided && commitFailure == null;
    }

    /** A rollback cannot take back all of the local transaction's writes, for this reason. */
    public void leaveBehind(String reason) {
        leftBehind = reason;
    }

    public @Nullable String leftBehind() {
        return leftBehind;
    }

    /** The transaction that this thread began after the decision, before the work returned, has not committed. */
    public void noteFailedSequel() {
        sequelFailed = true;
    }

    public boolean hasFailedSequel() {
        return sequelFailed;
    }
}
