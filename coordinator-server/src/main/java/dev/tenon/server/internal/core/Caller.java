package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.Wire;

/** Where a command came from: a client's connection, or an operator. No method blocks. */
public interface Caller {
    /** Answers a command. Each gets exactly one answer, unless the caller has gone or is dismissed. */
    void respond(Submission submission, Wire.Response response);

    void lease(Wire.Lease lease);

    /** False while too much waits to be sent for another lease to join it. */
    default boolean hasRoomForLease() {
        return true;
    }

    /** False from before {@link Leadership#callerGone} on. */
    boolean isPresent();

    /** This member no longer leads. What the caller asked for may or may not have been done. */
    void dismiss();
}
