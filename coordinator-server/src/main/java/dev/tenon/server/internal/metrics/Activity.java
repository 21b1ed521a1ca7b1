package dev.tenon.server.internal.metrics;

import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Stored;
import dev.tenon.proto.internal.Wire;
import dev.tenon.server.internal.core.Event;
import dev.tenon.server.internal.core.Leadership;
import dev.tenon.server.internal.core.Submission;
import dev.tenon.server.internal.core.view.Words;
import dev.tenon.server.internal.raft.Observer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What this node has done while leading. Followers count nothing, so a sum over the nodes counts each thing once. */
public final class Activity implements Observer {
    private static final Logger LOG = LoggerFactory.getLogger(Activity.class);

    final AtomicLong committed = new AtomicLong();
    final AtomicLong commands = new AtomicLong();
    final AtomicLongArray rolledBackByCause = new AtomicLongArray(Wire.Cause.values().length);
    final AtomicLongArray refusedByCode = new AtomicLongArray(Wire.Failure.Code.values().length);
    final Histogram untilDecision = new Histogram();
    final Histogram phaseTwo = new Histogram();
    final Histogram lockWait = new Histogram();
    final Histogram entry = new Histogram();

    /** By claim id, in nanoseconds. Only the write path touches it. */
    private final Map<Long, Long> waitingSince = new HashMap<>();

    private volatile @Nullable Leadership leadership;

    /** Null unless this node leads. */
    public @Nullable Leadership leadership() {
        return leadership;
    }

    @Override
    public void leading(@Nullable Leadership current) {
        leadership = current;
        waitingSince.clear();
    }

    @Override
    @SuppressWarnings("EnumOrdinal") // The ordinals index arrays in this process only.
    public void applied(List<Submission> submissions, List<Event> events, long nanos) {
        entry.record(nanos / 1e6);
        commands.addAndGet(submissions.size());
        for (Event event : events) {
            if (event instanceof Event.Answered answered) {
                if (answered.response().hasFailure()) {
                    refusedByCode.incrementAndGet(
                            answered.response().getFailure().getCode().ordinal());
                } else {
                    logParkings(submissions
                            .get(answered.command())
                            .command()
                            .getRequest()
                            .getReport());
                }
            } else if (event instanceof Event.Decided decided) {
                Stored.Transaction header = decided.header();
                untilDecision.record((double) (header.getDecidedAt() - header.getStartedAt()));
                if (header.getDecision() == Wire.Decision.COMMITTED) {
                    committed.incrementAndGet();
                } else {
                    rolledBackByCause.incrementAndGet(header.getCause().ordinal());
                }
            } else if (event instanceof Event.Finished finished) {
                phaseTwo.record((double) (finished.at() - finished.header().getDecidedAt()));
            } else if (event instanceof Event.Held held) {
                Wire.Enlist enlist =
                        submissions.get(held.command()).command().getRequest().getEnlist();
                if (enlist.hasClaim()) {
                    waitingSince.putIfAbsent(enlist.getClaim().getId(), System.nanoTime());
                }
            } else if (event instanceof Event.WaitEnded ended) {
                Long since = waitingSince.remove(ended.claimId());
                if (since != null) {
                    lockWait.record((System.nanoTime() - since) / 1e6);
                }
                if (ended.failure() != null) {
                    refusedByCode.incrementAndGet(ended.failure().getCode().ordinal());
                }
            }
        }
    }

    long rolledBack() {
        return IntStream.range(0, rolledBackByCause.length())
                .mapToLong(rolledBackByCause::get)
                .sum();
    }

    /** One line for a report, however many branches it parks. */
    private static void logParkings(Wire.Report report) {
        for (int i = 0; i < report.getItemsCount(); i++) {
            Wire.Report.Item item = report.getItems(i);
            if (item.hasParking()) {
                LOG.warn(
                        "A branch on resource '{}' is parked: {} See 'tenon tx show {}'.",
                        Words.printable(Formats.clip(report.getResource())),
                        Words.printable(Formats.clip(item.getParking().getReason())),
                        RawXid.from(item.getXid()));
                return;
            }
        }
    }
}
