package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.Wire;
import java.util.function.Consumer;

/** Where a command came from: a client's connection, or an operator. No method blocks. */
public interface Caller {
    /** Answers a command. Each gets exactly one answer, unless the caller has gone or is dismissed. */
    void respond(Submission submission, Wire.Response response);

    /** Later answers to rollbacks, whoever their caller, wait briefly for this client's receipt. */
    default void tellOfUndo(Wire.UndoNotice notice) {}

    /** Only for a client that has offered to serve a resource. */
    default void lease(Wire.Lease lease) {
        throw new IllegalStateException("This caller serves no resource.");
    }

    /** False while too much waits to be sent for another lease to join it. */
    default boolean hasRoomForLease() {
        return true;
    }

    /** Only for a client that has offered to find orphans. Exactly one reply comes, within seconds. */
    default void askAboutOrphans(Wire.OrphanRequest request, Consumer<Wire.OrphanReply> replies) {
        throw new IllegalStateException("This caller serves no resource.");
    }

    /** False from before {@link Leadership#callerGone} on. */
    boolean isPresent();

    /** This member no longer leads. What the caller asked for may or may not have been done. */
    void dismiss();
}
