package dev.tenon.jdbc.internal.xa;

import dev.tenon.proto.internal.RawXid;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** The unprepared branches of one resource in this instance. Thread-safe. */
final class OpenBranches {
    private final Map<RawXid, List<XaBranch>> byXid = new ConcurrentHashMap<>();

    void add(XaBranch branch) {
        byXid.merge(
                branch.id().xid(),
                List.of(branch),
                (older, newer) -> Stream.concat(older.stream(), newer.stream()).toList());
    }

    void remove(XaBranch branch) {
        byXid.computeIfPresent(branch.id().xid(), (xid, branches) -> {
            List<XaBranch> rest =
                    branches.stream().filter(other -> !other.equals(branch)).toList();
            return rest.isEmpty() ? null : rest;
        });
    }

    /** Oldest first. */
    List<XaBranch> of(RawXid xid) {
        return byXid.getOrDefault(xid, List.of());
    }

    List<XaBranch> all() {
        return byXid.values().stream().flatMap(List::stream).toList();
    }
}
