package dev.tenon.server.internal.admin.metrics;

import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Stored;
import dev.tenon.proto.internal.Wire;
import dev.tenon.server.internal.core.CoreEvent;
import dev.tenon.server.internal.core.Leadership;
import dev.tenon.server.internal.core.Submission;
import dev.tenon.server.internal.raft.WritePathObserver;
import dev.tenon.server.internal.text.DisplayText;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What this node has done while leading. Followers count nothing, so a sum over the nodes counts each thing once. */
public final class LeaderCounters implements WritePathObserver {
    private static final Logger LOG = LoggerFactory.getLogger(LeaderCounters.class);

    final AtomicLong committed = new AtomicLong();
    final AtomicLong commands = new AtomicLong();
    final Map<Wire.Cause, AtomicLong> rolledBackByCause = zeroFor(Wire.Cause.class);
    final Map<Wire.Failure.Code, AtomicLong> refusedByCode = zeroFor(Wire.Failure.Code.class);
    final LatencyHistogram untilDecision = new LatencyHistogram();
    final LatencyHistogram phaseTwo = new LatencyHistogram();
    final LatencyHistogram lockWait = new LatencyHistogram();
    final LatencyHistogram commitWait = new LatencyHistogram();
    final LatencyHistogram entry = new LatencyHistogram();

    /** By claim id, in nanoseconds. Only the write path touches it. */
    private final Map<Long, Long> waitingSince = new HashMap<>();

    /** The same for commits, by xid. */
    private final Map<RawXid, Long> committingSince = new HashMap<>();

    /** The same for commits that wait for one of their decider's claims. */
    private final Map<RawXid, Long> lockingSince = new HashMap<>();

    private volatile @Nullable Leadership leadership;

    /** Null unless this node leads. */
    public @Nullable Leadership leadership() {
        return leadership;
    }

    @Override
    public void leading(@Nullable Leadership current) {
        leadership = current;
        waitingSince.clear();
        committingSince.clear();
        lockingSince.clear();
    }

    @Override
    public void applied(List<Submission> submissions, List<CoreEvent> events, long nanos) {
        entry.record(nanos / 1e6);
        commands.addAndGet(submissions.size());
        for (CoreEvent event : events) {
            if (event instanceof CoreEvent.Answered answered) {
                if (answered.response().hasFailure()) {
                    count(refusedByCode, answered.response().getFailure().getCode());
                } else {
                    Submission submission = submissions.get(answered.command());
                    logParkings(submission.command().getRequest().getReport());
                }
            } else if (event instanceof CoreEvent.Decided decided) {
                Stored.Transaction header = decided.header();
                untilDecision.record((double) (header.getDecidedAt() - header.getStartedAt()));
                if (header.getDecision() == Wire.Decision.COMMITTED) {
                    committed.incrementAndGet();
                } else {
                    count(rolledBackByCause, header.getCause());
                }
            } else if (event instanceof CoreEvent.Finished finished) {
                phaseTwo.record((double) (finished.at() - finished.header().getDecidedAt()));
            } else if (event instanceof CoreEvent.Waiting waiting) {
                Wire.Request request =
                        submissions.get(waiting.command()).command().getRequest();
                if (request.getEnlist().hasClaim()) {
                    waitingSince.putIfAbsent(request.getEnlist().getClaim().getId(), System.nanoTime());
                } else if (request.getCommit().getDecider().getMayRefuse()) {
                    lockingSince.putIfAbsent(RawXid.from(request.getXid()), System.nanoTime());
                } else if (request.hasCommit()) {
                    committingSince.putIfAbsent(RawXid.from(request.getXid()), System.nanoTime());
                }
            } else if (event instanceof CoreEvent.Changed changed) {
                endWait(committingSince.remove(changed.xid()), commitWait);
                lockingSince.remove(changed.xid());
            } else if (event instanceof CoreEvent.Delegated delegated) {
                endWait(committingSince.remove(delegated.xid()), commitWait);
            } else if (event instanceof CoreEvent.WaitEnded ended) {
                Long since = waitingSince.remove(ended.claimId());
                endWait(since != null ? since : lockingSince.remove(ended.xid()), lockWait);
                if (ended.failure() != null) {
                    count(refusedByCode, ended.failure().getCode());
                }
            }
        }
    }

    @Override
    public void refusedAtLimit() {
        count(refusedByCode, Wire.Failure.Code.LIMIT);
    }

    long rolledBack() {
        return rolledBackByCause.values().stream().mapToLong(AtomicLong::get).sum();
    }

    private static void endWait(@Nullable Long sinceNanos, LatencyHistogram waits) {
        if (sinceNanos != null) {
            waits.record((System.nanoTime() - sinceNanos) / 1e6);
        }
    }

    /** Every key is there from the start, so other threads may read the map. */
    private static <E extends Enum<E>> Map<E, AtomicLong> zeroFor(Class<E> type) {
        Map<E, AtomicLong> counters = new EnumMap<>(type);
        for (E constant : type.getEnumConstants()) {
            counters.put(constant, new AtomicLong());
        }
        return counters;
    }

    private static <E> void count(Map<E, AtomicLong> counters, E key) {
        Objects.requireNonNull(counters.get(key)).incrementAndGet();
    }

    /** One line for a report, however many branches it parks. */
    private static void logParkings(Wire.Report report) {
        for (int i = 0; i < report.getItemsCount(); i++) {
            Wire.Report.Item item = report.getItems(i);
            if (item.hasParking()) {
                LOG.warn(
                        "A branch on resource '{}' is parked: {} See 'tenon tx show {}'.",
                        DisplayText.printable(Formats.clip(report.getResource())),
                        DisplayText.printable(Formats.clip(item.getParking().getReason())),
                        RawXid.from(item.getXid()));
                return;
            }
        }
    }
}
