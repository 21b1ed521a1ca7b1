package dev.tenon.server.internal.admin.inspect;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.server.internal.core.Caller;
import dev.tenon.server.internal.core.CoordinatorState;
import dev.tenon.server.internal.core.Leadership;
import dev.tenon.server.internal.core.RegisteredResource;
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

    private OrphanClassifier() {}

    /** The resources that may have orphans, by name. */
    static List<OrphanSource> sources(CoordinatorState state, @Nullable Leadership leadership) {
        return state.resources().stream()
                .map(resource -> source(resource, leadership))
                .filter(source -> !source.finders().isEmpty() || STORING_KINDS.contains(source.kind()))
                .toList();
    }

    /** {@code goneCluster} is another cluster that the operator says is gone for good. */
    public static Classification classify(CoordinatorState state, RawXid xid, @Nullable Long goneCluster) {
        if (state.transaction(xid) != null) {
            return Classification.LIVE;
        }
        long cluster = xid.clusterId();
        if (cluster == state.clusterId() || state.outcomes().find(xid) != null) {
            return switch (state.verdict(xid).getDecision()) {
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
        return xid.deadline() > Math.max(state.now(), System.currentTimeMillis())
                ? Classification.BEFORE_DEADLINE
                : Classification.UNKNOWN;
    }

    private static OrphanSource source(RegisteredResource resource, @Nullable Leadership leadership) {
        if (leadership == null) {
            return new OrphanSource(resource.name(), resource.kind(), false, List.of());
        }
        boolean served = !leadership.servers(resource, offer -> true).isEmpty();
        List<Caller> finders = leadership.servers(resource, offer -> offer.getFindsOrphans());
        return new OrphanSource(resource.name(), resource.kind(), served, finders);
    }
}
