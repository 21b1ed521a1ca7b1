package dev.tenon.server.internal.admin.metrics;

import dev.tenon.proto.internal.Wire;
import dev.tenon.server.internal.admin.view.ClusterView;
import dev.tenon.server.internal.admin.view.ResourceView;
import dev.tenon.server.internal.core.ServerLimits;
import dev.tenon.server.internal.text.EnumNames;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MultiGauge;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.binder.jvm.JvmMemoryMetrics;
import io.micrometer.core.instrument.binder.system.ProcessorMetrics;
import io.micrometer.core.instrument.binder.system.UptimeMetrics;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import io.prometheus.metrics.model.snapshots.ClassicHistogramBuckets;
import io.prometheus.metrics.model.snapshots.HistogramSnapshot;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;

/**
 * The metrics in Prometheus's text form. Micrometer only reads the counts, at a scrape, so it costs the write path
 * nothing and need not be loaded before the first scrape.
 */
public final class PrometheusMetrics implements AutoCloseable {
    public static final String CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8";

    /** What one scrape reads of the node. */
    public record Reading(
            ClusterView cluster,
            Wire.Census census,
            List<ResourceView> resources,
            long freeDiskBytes,
            long stateBytes,
            long stateLimitBytes) {}

    private final PrometheusMeterRegistry registry = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
    private final List<Consumer<Reading>> gauges = new ArrayList<>();

    public PrometheusMetrics(LeaderCounters counters, ServerLimits limits) {
        countActivity(counters);
        fromCensus("live.transactions", "Undecided, or with phase two unfinished", Wire.Census::getLiveTransactions);
        fromCensus("locks", "Keys held or waited for", Wire.Census::getLocks);
        fromCensus("lock.waiters", "Lock requests that are waiting", Wire.Census::getLockWaits);
        gauge("state.bytes", "Heap that unfinished work takes, at most", Reading::stateBytes);
        gauge("state.limit.bytes", "The least max-state-mb of any member", Reading::stateLimitBytes);
        gauge("disk.free.bytes", "Room on the data directory's disk", Reading::freeDiskBytes);
        fromCluster("raft.leader", "1 if this node leads", cluster -> cluster.leading() ? 1 : 0);
        fromCluster("raft.term", "Rises with each election", ClusterView::term);
        fromCluster("raft.applied.index", "The last log entry applied here", ClusterView::appliedIndex);
        fromCluster(
                "raft.members",
                "Members of the cluster",
                cluster -> cluster.members().size());
        perResource("pending.branches", "Decided branches that wait for phase two", ResourceView::pendingBranches);
        perResource("parked.branches", "Branches that wait for an operator", ResourceView::parkedBranches);
        perResource(
                "oldest.pending.seconds",
                "Age of the oldest unfinished decision",
                one -> one.oldestPendingMillis() / 1e3);
        perResource(
                "delegated.transactions",
                "Transactions whose decision waits for this database",
                ResourceView::delegatedTransactions);
        perResource(
                "oldest.delegated.seconds",
                "Longest wait for this database's decision",
                one -> one.oldestDelegatedMillis() / 1e3);
        perResource(
                "resource.servers",
                "Clients that take the resource's work",
                one -> one.servers() == null ? 0 : one.servers().size());
        onLeader("raft.lag.entries", "Log entries that a member has yet to commit", PrometheusMetrics::lags);
        for (ServerLimits.Limit limit : ServerLimits.Limit.values()) {
            Gauge.builder("tenon.limit", () -> limits.get(limit))
                    .description("The value of a limit")
                    .tag("limit", limit.toString())
                    .register(registry);
        }
        new JvmMemoryMetrics().bindTo(registry);
        new ProcessorMetrics().bindTo(registry);
        new UptimeMetrics().bindTo(registry);
    }

    public synchronized String scrape(Reading reading) {
        gauges.forEach(gauge -> gauge.accept(reading));
        return registry.scrape();
    }

    @Override
    public void close() {
        registry.close();
    }

    private void countActivity(LeaderCounters counters) {
        String decided = "Transactions decided";
        counter("transactions", decided, Tags.of("outcome", "committed", "cause", "requested"), counters.committed);
        counters.rolledBackByCause.forEach((cause, count) -> {
            if (cause != Wire.Cause.UNRECOGNIZED) {
                Tags tags = Tags.of("outcome", "rolled-back", "cause", EnumNames.of(cause));
                counter("transactions", decided, tags, count);
            }
        });
        counters.refusedByCode.forEach((code, count) -> {
            if (code != Wire.Failure.Code.UNRECOGNIZED) {
                counter("refusals", "Requests that failed", Tags.of("reason", EnumNames.of(code)), count);
            }
        });
        counter("raft.commands", "Commands put through the log", Tags.empty(), counters.commands);
        histogram("decision_seconds", "From a transaction's first branch to its decision", counters.untilDecision);
        histogram("phase_two_seconds", "From the decision to the end of phase two", counters.phaseTwo);
        histogram("lock_wait_seconds", "Lock waits that have ended", counters.lockWait);
        histogram(
                "commit_wait_seconds",
                "Commits that waited for participants, or for writers that they had read",
                counters.commitWait);
        histogram("raft_entry_seconds", "Making one log entry durable and applying it", counters.entry);
    }

    private void counter(String name, String help, Tags tags, AtomicLong count) {
        FunctionCounter.builder("tenon." + name, count, AtomicLong::doubleValue)
                .description(help)
                .tags(tags)
                .register(registry);
    }

    /** Micrometer has no histogram that reads counts kept elsewhere, so these go to its Prometheus registry. */
    private void histogram(String name, String help, LatencyHistogram histogram) {
        registry.getPrometheusRegistry()
                .register(() -> HistogramSnapshot.builder()
                        .name("tenon_" + name)
                        .help(help)
                        .dataPoint(HistogramSnapshot.HistogramDataPointSnapshot.builder()
                                .classicHistogramBuckets(ClassicHistogramBuckets.of(
                                        LatencyHistogram.boundsInSeconds(), histogram.counts()))
                                .sum(histogram.totalSeconds())
                                .build())
                        .build());
    }

    private void gauge(String name, String help, ToLongFunction<Reading> value) {
        AtomicLong latest = new AtomicLong();
        Gauge.builder("tenon." + name, latest::get).description(help).register(registry);
        gauges.add(reading -> latest.set(value.applyAsLong(reading)));
    }

    private void fromCensus(String name, String help, ToLongFunction<Wire.Census> value) {
        gauge(name, help, reading -> value.applyAsLong(reading.census()));
    }

    private void fromCluster(String name, String help, ToLongFunction<ClusterView> value) {
        gauge(name, help, reading -> value.applyAsLong(reading.cluster()));
    }

    private void perResource(String name, String help, ToDoubleFunction<ResourceView> value) {
        Function<ResourceView, MultiGauge.Row<?>> row =
                one -> MultiGauge.Row.of(Tags.of("resource", one.name()), value.applyAsDouble(one));
        onLeader(name, help, reading -> reading.resources().stream().map(row));
    }

    /** A follower leaves these out, so that an alert fires once and not for every member. */
    private void onLeader(String name, String help, Function<Reading, Stream<MultiGauge.Row<?>>> rows) {
        MultiGauge gauge = MultiGauge.builder("tenon." + name).description(help).register(registry);
        gauges.add(reading -> {
            List<MultiGauge.Row<?>> current =
                    reading.cluster().leading() ? rows.apply(reading).toList() : List.of();
            gauge.register(current, true);
        });
    }

    private static Stream<MultiGauge.Row<?>> lags(Reading reading) {
        long applied = reading.cluster().appliedIndex();
        return reading.cluster().members().stream().map(member -> {
            long lag = applied - Objects.requireNonNullElse(member.commitIndex(), 0L);
            return MultiGauge.Row.of(Tags.of("member", member.address()), Math.max(0, lag));
        });
    }
}
