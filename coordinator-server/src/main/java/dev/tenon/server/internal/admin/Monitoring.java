package dev.tenon.server.internal.admin;

import dev.tenon.proto.internal.Log;
import dev.tenon.proto.internal.Wire;
import dev.tenon.server.internal.core.Coordinator;
import dev.tenon.server.internal.core.Inspector;
import dev.tenon.server.internal.core.Limits;
import dev.tenon.server.internal.core.view.ResourceView;
import dev.tenon.server.internal.metrics.Activity;
import dev.tenon.server.internal.metrics.Exposition;
import dev.tenon.server.internal.metrics.History;
import dev.tenon.server.internal.store.DataDirectory;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The routes that speak of this node alone: health, metrics and the console's charts. */
final class Monitoring implements AutoCloseable {
    private final Surroundings node;
    private final Activity activity;
    private final History history;
    private final Limits limits;
    private final DataDirectory directory;
    private @Nullable Exposition exposition;

    Monitoring(Surroundings node, Activity activity, Limits limits, DataDirectory directory) {
        this.node = node;
        this.activity = activity;
        this.limits = limits;
        this.directory = directory;
        history = new History(activity);
    }

    void sample() {
        history.sample(census());
    }

    /** A node that meets a fault closes this port, so an answer is all there is to check. */
    Reply live(Request unused) {
        return Reply.done("Live.");
    }

    Reply ready(Request unused) {
        String obstacle = node.whyNotReady();
        return obstacle == null ? Reply.done("Ready.") : Reply.problem(Refusal.UNAVAILABLE, obstacle, Map.of());
    }

    Reply overview(Request unused) {
        return Reply.json(history.overview(census()));
    }

    Reply cluster(Request unused) {
        return Reply.json(node.cluster());
    }

    synchronized Reply metrics(Request unused) {
        if (exposition == null) {
            exposition = new Exposition(activity, limits);
        }
        List<ResourceView> resources = node.isLeading() ? node.inspect(Inspector::resources) : List.of();
        boolean seated = node.consensus.membership() != null;
        long stateBytes = seated ? node.read(Coordinator::heapBytes) : 0;
        List<Log.MemberLimit> members = seated ? node.read(Coordinator::memberLimits) : List.of();
        long stateLimit = members.stream()
                .mapToLong(Log.MemberLimit::getMaxStateMb)
                .filter(megabytes -> megabytes > 0)
                .reduce(limits.get(Limits.Limit.MAX_STATE_MB), Math::min);
        return Reply.text(
                Exposition.CONTENT_TYPE,
                exposition.scrape(new Exposition.Reading(
                        node.cluster(), census(), resources, directory.freeBytes(), stateBytes, stateLimit << 20)));
    }

    @Override
    public synchronized void close() {
        if (exposition != null) {
            exposition.close();
        }
    }

    private Wire.Census census() {
        return node.consensus.membership() == null ? Wire.Census.getDefaultInstance() : node.read(Coordinator::census);
    }
}
