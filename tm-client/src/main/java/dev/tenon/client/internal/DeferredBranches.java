package dev.tenon.client.internal;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** A participant's message branches that the coordinator has not heard of yet. Not thread-safe. */
final class DeferredBranches {
    private static final int MAX_BYTES = 1 << 20;
    private static final int MAX_COUNT = 1000;

    private record Deferred(ServedResource resource, Wire.Branch branch) {}

    private final RawXid xid;
    private final Map<Long, Deferred> waiting = new LinkedHashMap<>();
    private final Set<Long> withdrawn = new LinkedHashSet<>();
    private final Set<ServedResource> resources = new LinkedHashSet<>();
    private int bytes;

    DeferredBranches(RawXid xid) {
        this.xid = xid;
    }

    void add(ServedResource resource, Wire.Branch branch) {
        waiting.put(branch.getId(), new Deferred(resource, branch));
        resources.add(resource);
        bytes += branch.getSerializedSize();
    }

    /** Whether one more branch might not fit in a frame with these. */
    boolean isFull() {
        return bytes >= MAX_BYTES || waiting.size() >= MAX_COUNT;
    }

    boolean hasLanes() {
        return waiting.values().stream()
                .anyMatch(deferred -> !deferred.branch().getLane().isEmpty());
    }

    List<Wire.Branch> branches() {
        return waiting.values().stream().map(Deferred::branch).toList();
    }

    Wire.Closing.Builder closing() {
        return Wire.Closing.newBuilder().addAllBranches(branches()).addAllWithdrawn(withdrawn);
    }

    /** Forgets the branches, which the coordinator has now taken. */
    void registered(Wire.Response response) {
        resources.forEach(resource -> resource.notePause(response));
        forget();
    }

    void withdraw(long branchId) {
        Deferred unsent = waiting.remove(branchId);
        if (unsent == null) {
            withdrawn.add(branchId);
        } else {
            unsent.resource().rollBackUnregistered(xid, List.of(unsent.branch()));
        }
    }

    /** Only for branches that can never commit. */
    void rollBack() {
        Map<ServedResource, List<Wire.Branch>> byResource = new LinkedHashMap<>();
        for (Deferred deferred : waiting.values()) {
            List<Wire.Branch> newestFirst =
                    byResource.computeIfAbsent(deferred.resource(), unused -> new ArrayList<>());
            newestFirst.add(0, deferred.branch());
        }
        byResource.forEach((resource, branches) -> resource.rollBackUnregistered(xid, branches));
        forget();
    }

    /** Drops branches that the coordinator may or may not have. */
    void forget() {
        waiting.clear();
        bytes = 0;
    }
}
