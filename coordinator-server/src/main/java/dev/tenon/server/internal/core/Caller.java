package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.Wire;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** Where a command came from: a client's connection, or an operator. No method blocks. */
public interface Caller {
    /** Answers a command. Each gets exactly one answer, unless the caller has gone or is dismissed. */
    void respond(Submission submission, Wire.Response response);

    /** Like {@link #respond}, once {@code ready} is complete. */
    default void respondAfter(CompletableFuture<?> ready, Submission submission, Wire.Response response) {
        respond(submission, response);
    }

    /** Completes, on any thread, when the client has received the notice or has taken too long. */
    default CompletableFuture<?> tellOfUndo(Wire.UndoNotice notice) {
        return CompletableFuture.completedFuture(true);
    }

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
