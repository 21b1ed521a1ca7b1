package dev.tenon.server.internal.raft;

import dev.tenon.server.internal.core.CoreEvent;
import dev.tenon.server.internal.core.Leadership;
import dev.tenon.server.internal.core.Submission;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Watches the write path while this node leads. Its methods run on that path, so they must be quick. */
public interface WritePathObserver {
    /** A term has begun or, with null, has ended. Read the leadership only inside {@link Consensus#read}. */
    default void leading(@Nullable Leadership leadership) {}

    /** A request was refused at a limit, before the log. */
    default void refusedAtLimit() {}

    /** An entry with these commands took so long to be made durable and applied. */
    default void applied(List<Submission> submissions, List<CoreEvent> events, long nanos) {}
}
