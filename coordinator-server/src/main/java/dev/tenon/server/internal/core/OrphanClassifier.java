package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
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

    public enum Standing {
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
    public record Source(String resource, String kind, boolean served, List<Caller> finders) {}

    private final CoordinatorState state;
    private final @Nullable Leadership leadership;
    private final Instant now;

    OrphanClassifier(CoordinatorState state, @Nullable Leadership leadership, Instant now) {
        this.state = state;
        this.leadership = leadership;
        this.now = now;
    }

    /** The resources that may have orphans, by name. */
    public List<Source> sources() {
        return state.resources.values().stream()
                .map(resource -> new Source(
                        resource.name,
                        ViewMapper.kind(resource),
                        !servers(resource, false).isEmpty(),
                        servers(resource, true)))
                .filter(source -> !source.finders().isEmpty() || STORING_KINDS.contains(source.kind()))
                .toList();
    }

    /** {@code goneCluster} is another cluster that the operator says is gone for good. */
    public Standing standing(RawXid xid, @Nullable Long goneCluster) {
        if (state.live.containsKey(xid)) {
            return Standing.LIVE;
        }
        long cluster = xid.clusterId();
        if (cluster == state.meta.getClusterId() || state.outcome(xid) != null) {
            Wire.Decision decision = state.verdict(xid).getDecision();
            return switch (decision) {
                case UNDECIDED -> Standing.LIVE;
                case COMMITTED -> Standing.COMMITTED;
                case ROLLED_BACK -> Standing.ROLLED_BACK;
                case EXPIRED, UNRECOGNIZED -> Standing.UNKNOWN;
            };
        }
        if (!state.meta.getFormerClusterIdsList().contains(cluster)
                && (goneCluster == null || goneCluster != cluster)) {
            return Standing.OTHER_CLUSTER;
        }
        // Every cluster's time starts at the wall clock, and falls behind it while the cluster is down.
        return xid.deadline() > Math.max(state.now(), now.toEpochMilli()) ? Standing.BEFORE_DEADLINE : Standing.UNKNOWN;
    }

    private List<Caller> servers(RegisteredResource resource, boolean findersOnly) {
        return leadership == null
                ? List.of()
                : leadership.dispatcher.servers(resource, offer -> offer.getFindsOrphans() || !findersOnly);
    }
}
