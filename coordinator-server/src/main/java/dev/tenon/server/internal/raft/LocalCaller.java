package dev.tenon.server.internal.raft;

import dev.tenon.proto.internal.Log;
import dev.tenon.proto.internal.Wire;
import dev.tenon.server.internal.core.Caller;
import dev.tenon.server.internal.core.Submission;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Sends one command through the log from inside the coordinator's own process. */
public final class LocalCaller implements Caller {
    /** This node does not lead, or stopped leading before it could answer. */
    public static final class NotLeaderException extends IllegalStateException {
        NotLeaderException() {
            super("This node is not the leader, or stopped leading before it could answer.");
        }
    }

    private final CompletableFuture<Wire.Response> answer = new CompletableFuture<>();

    private LocalCaller() {}

    /** The result completes on the write path's thread, so hand any slow work on from there. */
    public static CompletableFuture<Wire.Response> submit(Consensus consensus, Log.Command command) {
        return submit(consensus.term(), command);
    }

    static CompletableFuture<Wire.Response> submit(@Nullable LeaderTerm term, Log.Command command) {
        LocalCaller caller = new LocalCaller();
        if (term == null || !term.admit(caller)) {
            return CompletableFuture.failedFuture(new NotLeaderException());
        }
        term.submit(new Submission(caller, command));
        return caller.answer.whenComplete((response, failure) -> term.depart(caller));
    }

    @Override
    public void respond(Submission submission, Wire.Response response) {
        answer.complete(response);
    }

    @Override
    public boolean isPresent() {
        return !answer.isDone();
    }

    @Override
    public void dismiss() {
        answer.completeExceptionally(new NotLeaderException());
    }
}
