package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.Stored;
import dev.tenon.proto.internal.Wire;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A named database or producer, and the phase-two work that waits for it. */
final class RegisteredResource {
    final String name;

    /** Empty when retired. */
    String identity;

    /** Null until a client has declared them. */
    Wire.@Nullable Remedies remedies;

    /** Outlives retirement: a publisher's marker would swallow a number that was used again. */
    long batchNumber;

    /** The sealed batch in commit order, or empty. */
    final List<LiveBranch> batch = new ArrayList<>();

    final PhaseTwoBacklog commits = new PhaseTwoBacklog(PhaseTwoBacklog.Kind.COMMIT);
    final PhaseTwoBacklog rollbacks = new PhaseTwoBacklog(PhaseTwoBacklog.Kind.ROLLBACK);
    final PhaseTwoBacklog sequenced = new PhaseTwoBacklog(PhaseTwoBacklog.Kind.SEQUENCED);

    /** Claims and unfinished branches. */
    int uses;

    /** Unfinished branches of decided transactions. */
    int backlog;

    RegisteredResource(Stored.Resource stored) {
        name = stored.getName();
        identity = stored.getIdentity();
        batchNumber = stored.getBatch();
        remedies = stored.hasRemedies() ? stored.getRemedies() : null;
    }

    Stored.Resource toStored() {
        Stored.Resource.Builder stored =
                Stored.Resource.newBuilder().setName(name).setIdentity(identity).setBatch(batchNumber);
        return (remedies == null ? stored : stored.setRemedies(remedies)).build();
    }
}
