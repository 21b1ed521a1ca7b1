package dev.tenon.server.internal.admin.inspect;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import dev.tenon.server.internal.core.Caller;
import dev.tenon.server.internal.core.CoordinatorState;
import dev.tenon.server.internal.core.Leadership;
import dev.tenon.server.internal.core.RegisteredResource;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Tells whether the branches that a resource stores for a transaction are orphans, which no coordinator is going to
 * finish. It changes nothing. A transaction that is not live never becomes so, which makes a stale answer safe.
 */
public final class OrphanClassifier {
    /** The kinds of resource that an application of the first release serves without saying that they store branches. */
    private static final Set<String> STORING_KINDS = Set.of("jdbc", "xa");

    public enum Classification {
        /** This cluster will finish it. */
        LIVE,
        /** It was begun on a cluster that may still be running. */
        OTHER_CLUSTER,
        /** Its cluster is said to be gone, but if it is not, it could still commit. */
        BEFORE_DEADLINE,
        UNKNOWN,
        COMMITTED,
        ROLLED_BACK;

        public boolean isOrphan() {
            return this == UNKNOWN || this == COMMITTED || this == ROLLED_BACK;
        }
    }

    /** A resource, and the clients that can be asked about its orphans. */
    public record OrphanSource(String resource, String kind, boolean served, List<Caller> finders) {}

    private final CoordinatorState state;
    private final @Nullable Leadership leadership;
    private final Instant now;

    OrphanClassifier(CoordinatorState state, @Nullable Leadership leadership, Instant now) {
        this.state = state;
        this.leadership = leadership;
        this.now = now;
    }

    /** The resources that may have orphans, by name. */
    public List<OrphanSource> sources() {
        return state.resources().stream()
                .map(resource -> new OrphanSource(
                        resource.name(),
                        resource.kind(),
                        !servers(resource, false).isEmpty(),
                        servers(resource, true)))
                .filter(source -> !source.finders().isEmpty() || STORING_KINDS.contains(source.kind()))
                .toList();
    }

    /** {@code goneCluster} is another cluster that the operator says is gone for good. */
    public Classification classify(RawXid xid, @Nullable Long goneCluster) {
        if (state.transaction(xid) != null) {
            return Classification.LIVE;
        }
        long cluster = xid.clusterId();
        if (cluster == state.clusterId() || state.outcomes().find(xid) != null) {
            Wire.Decision decision = state.verdict(xid).getDecision();
            return switch (decision) {
                case UNDECIDED -> Classification.LIVE;
                case COMMITTED -> Classification.COMMITTED;
                case ROLLED_BACK -> Classification.ROLLED_BACK;
                case EXPIRED, UNRECOGNIZED -> Classification.UNKNOWN;
            };
        }
        if (!state.wasRestoredFrom(cluster) && (goneCluster == null || goneCluster != cluster)) {
            return Classification.OTHER_CLUSTER;
        }
        // Every cluster's time starts at the wall clock, and falls behind it while the cluster is down.
        return xid.deadline() > Math.max(state.now(), now.toEpochMilli())
                ? Classification.BEFORE_DEADLINE
                : Classification.UNKNOWN;
    }

    private List<Caller> servers(RegisteredResource resource, boolean findersOnly) {
        return leadership == null
                ? List.of()
                : leadership.servers(resource, offer -> offer.getFindsOrphans() || !findersOnly);
    }
}
