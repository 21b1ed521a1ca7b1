package dev.tenon.system.faults;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import dev.tenon.server.internal.admin.view.ClusterView;
import dev.tenon.server.internal.admin.view.TransactionDetail;
import dev.tenon.server.internal.admin.view.TransactionSummary;
import dev.tenon.system.faults.ClusterHistory.Answer;
import dev.tenon.system.faults.ClusterHistory.Leader;
import dev.tenon.system.faults.ClusterHistory.Reading;
import dev.tenon.system.faults.bank.Journal;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Keeps asking every coordinator that claims to lead for the transfers' decisions: those that it has not seen decided,
 * the latest, which a lost log would take first, and some older ones in turn.
 */
final class ClusterWatch {
    static final Duration INTERVAL = Duration.ofMillis(500);

    private static final int LATEST = 200;
    private static final int OLDER = 100;
    private static final Duration PATIENCE = Duration.ofMinutes(2);

    private static final class Watched {
        final long transfer;
        final RawXid xid;
        final List<Reading> readings = new ArrayList<>(1);

        Watched(long transfer, RawXid xid) {
            this.transfer = transfer;
            this.xid = xid;
        }
    }

    private final Deployment deployment;
    private final Map<TenonProcess, Integer> linesRead = new HashMap<>();
    private final List<Watched> watched = new ArrayList<>();
    private final Set<Watched> undecided = new LinkedHashSet<>();
    private final Set<Long> acknowledged = new HashSet<>();

    private final List<Leader> leaders = new ArrayList<>();
    private int nextOlder;

    ClusterWatch(Deployment deployment) {
        this.deployment = deployment;
    }

    synchronized void look() {
        followJournals();
        Set<Watched> due = new LinkedHashSet<>(undecided);
        due.addAll(watched.subList(Math.max(0, watched.size() - LATEST), watched.size()));
        for (int i = 0; i < Math.min(OLDER, watched.size()); i++) {
            nextOlder = (nextOlder + 1) % watched.size();
            due.add(watched.get(nextOlder));
        }
        askAll(due);
    }

    /** Reads every decision afresh. The bank must be at rest. */
    synchronized void lookAtEverything() {
        followJournals();
        Set<Watched> due = new LinkedHashSet<>(watched);
        Instant giveUp = Instant.now().plus(PATIENCE);
        while (true) {

            due.removeAll(askAll(due));
            if (due.isEmpty()) {
                return;
            }
            if (!FaultScheduler.pause(INTERVAL.toMillis(), giveUp)) {
                throw new IllegalStateException("No coordinator has given the decisions for " + PATIENCE + ".");
            }
        }
    }

    synchronized ClusterHistory history() {
        Map<Long, List<Reading>> readings = new HashMap<>();
        watched.forEach(one -> readings.put(one.transfer, List.copyOf(one.readings)));
        return new ClusterHistory(readings, List.copyOf(leaders));
    }

    private void followJournals() {
        for (TenonProcess instance : deployment.instances) {
            List<Journal.Line> lines = deployment.journal(instance);
            for (Journal.Line line : lines.subList(linesRead.getOrDefault(instance, 0), lines.size())) {
                switch (line.event()) {
                    case NAMED -> watch(line.transfer(), line.detail());
                    case COMMITTED -> acknowledged.add(line.transfer());

                    default -> {}
                }
            }
            linesRead.put(instance, lines.size());
        }
    }

    private void watch(long transfer, String xid) {
        Watched one = new Watched(transfer, RawXid.parse(xid));
        watched.add(one);
        undecided.add(one);
    }

    /** Returns those that got an answer. */
    private Set<Watched> askAll(Collection<Watched> due) {
        Set<Watched> answered = new HashSet<>();
        for (CoordinatorSlot coordinator : deployment.coordinators.running()) {
            try {
                answered.addAll(ask(coordinator, List.copyOf(due)));
            } catch (IOException notServing) {
                // Most do not lead.
            }
        }
        return answered;
    }

    private List<Watched> ask(CoordinatorSlot coordinator, List<Watched> due) throws IOException {
        CoordinatorSlot.Served served = coordinator.serve(due.stream()
                .map(one -> Wire.Request.newBuilder()
                        .setXid(one.xid.toByteString())
                        .setQuery(Wire.Query.getDefaultInstance()))
                .toList());
        noteLeader(coordinator.name(), served.view());
        long keptFrom =
                coordinator.now() - deployment.coordinators.outcomeRetention().toMillis();
        List<Watched> answered = new ArrayList<>();
        for (int i = 0; i < due.size(); i++) {
            Watched one = due.get(i);
            Wire.Response response = served.responses().get(i);
            // A refusal at a limit says nothing of the decision.
            if (!response.hasFailure() || response.getFailure().getCode() == Wire.Failure.Code.OTHER_CLUSTER) {
                Answer answer = answer(response, one.xid.deadline() < keptFrom);
                boolean needsExcuse = answer == Answer.UNDECIDED && acknowledged.contains(one.transfer);
                note(
                        one,
                        coordinator.name(),
                        needsExcuse && wasDelegated(coordinator, one) ? Answer.DELEGATED : answer);
                answered.add(one);
            }
        }
        return answered;
    }

    /** An error leaves the question unanswered, so that it is asked again. */
    private static boolean wasDelegated(CoordinatorSlot coordinator, Watched one) throws IOException {
        AdminApi admin = coordinator.admin();
        return !admin.get("/transactions?businessKey=" + one.transfer, TransactionSummary.Page.class)
                        .transactions()
                        .isEmpty()
                && admin.get("/transactions/" + one.xid, TransactionDetail.class)
                                .delegation()
                        != null;
    }

    private static Answer answer(Wire.Response response, boolean mayHaveExpired) {
        if (response.hasFailure()) {
            return Answer.FOREIGN;
        }
        Answer answer = Answer.valueOf(response.getVerdict().getDecision().name());
        return answer == Answer.EXPIRED && mayHaveExpired ? Answer.AGED_OUT : answer;
    }

    private void note(Watched one, String coordinator, Answer answer) {
        Reading reading = new Reading(Instant.now(), coordinator, answer, acknowledged.contains(one.transfer));
        Reading last = one.readings.isEmpty() ? null : one.readings.get(one.readings.size() - 1);
        if (last == null || last.answer() != answer || last.acknowledged() != reading.acknowledged()) {
            one.readings.add(reading);
        }
        if (!answer.isOpen()) {
            undecided.remove(one);
        }
    }

    private void noteLeader(String coordinator, ClusterView view) {
        Leader leader = new Leader(Instant.now(), coordinator, view.clusterId(), view.term());
        Leader last = leaders.isEmpty() ? null : leaders.get(leaders.size() - 1);
        if (last == null || !last.equals(new Leader(last.time(), coordinator, leader.clusterId(), leader.term()))) {
            leaders.add(leader);
        }
    }
}
