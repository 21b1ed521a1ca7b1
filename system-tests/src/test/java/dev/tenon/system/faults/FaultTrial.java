package dev.tenon.system.faults;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;

import dev.tenon.system.faults.bank.AccountEntry;
import dev.tenon.system.faults.bank.BankApplication;
import dev.tenon.system.faults.bank.CommitStep;
import dev.tenon.system.faults.bank.Journal;
import dev.tenon.system.faults.bank.Journal.Event;
import dev.tenon.system.faults.bank.PlantedBug;
import dev.tenon.system.faults.bank.Transfer;
import dev.tenon.system.faults.bank.Transfer.Route;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The steps of a run on one deployment: faults, then proof that service resumes, then the audit. */
final class FaultTrial {
    private static final Duration PATIENCE = Duration.ofMinutes(2);
    private static final int SHOWN_PER_RULE = 5;

    record Result(
            Evidence evidence,
            int faults,
            List<StepKills.Kill> stepKills,
            ClusterOperator.Tally tally,
            List<Violation> violations) {
        long count(Event event) {
            return evidence.journal().stream()
                    .filter(line -> line.event() == event)
                    .count();
        }

        /** The transfers that a local commit decided. */
        List<Transfer> decidedLocally(boolean spanning) {
            return evidence.journal().stream()
                    .filter(line -> line.event() == Event.DECIDER_COMMITTED)
                    .map(line -> Transfer.of(evidence.seed(), line.transfer()))
                    .filter(transfer -> transfer.spans() == spanning)
                    .toList();
        }

        String summary() {
            return "%d transactions, %d faults, %d kills at a step of a commit, %d wipes, %d membership changes, %d violations"
                    .formatted(
                            count(Event.BEGUN),
                            faults,
                            stepKills.size(),
                            tally.wipes(),
                            tally.membershipChanges(),
                            violations.size());
        }
    }

    private final Deployment deployment;
    private final Timeline timeline;
    private final ClusterOperator clusterOperator;
    private final ParkedBranchOperator branchOperator;
    private final ClusterWatch watch;
    private final FaultScheduler nemesis;
    private final UnfinishedWork unfinished;
    private final List<Violation> stalls = new ArrayList<>();
    private @Nullable RepeatingStep settling;
    private @Nullable RepeatingStep depositing;

    FaultTrial(Deployment deployment) {
        this.deployment = deployment;
        timeline = new Timeline(deployment.directory);
        clusterOperator = new ClusterOperator(deployment.coordinators, timeline);
        branchOperator = new ParkedBranchOperator(deployment);
        watch = new ClusterWatch(deployment);
        deployment.own(new RepeatingStep(ClusterWatch.INTERVAL, watch::look));
        nemesis = new FaultScheduler(deployment, clusterOperator, timeline);
        unfinished = new UnfinishedWork(deployment.coordinators, timeline);
        timeline.note("Seed " + deployment.seed + ". Journals and logs are in " + deployment.directory);
    }

    /** They go on until the audit. */
    void startOutsideWrites() {
        if (settling == null) {
            settling = deployment.own(new RepeatingStep(ParkedBranchOperator.INTERVAL, branchOperator::settle));
        }
        depositing = deployment.own(new RepeatingStep(Depositor.INTERVAL, new Depositor(deployment)::deposit));
    }

    /** The bank must be at work. */
    void plant(PlantedBug bug) {
        timeline.note("Planting " + bug);
        CoordinatorBugs inCoordinators = new CoordinatorBugs(deployment, clusterOperator, watch);
        switch (bug) {
            case BLIND_UNDO -> branchOperator.plantOverwriting();
            case SECOND_LEADER -> inCoordinators.serveSecondCluster();
            case LOST_LOG -> inCoordinators.loseEndOfLog();
            case EARLY_EXPIRY -> inCoordinators.expireEarly();
            default -> deployment.order(bug.name());
        }
    }

    int parkedBranches() {
        return branchOperator.branches();
    }

    /** The part of the audit that needs no rest. */
    List<Violation> auditCluster() {
        ClusterHistory history = watch.history();
        return ClusterAudit.of(history, deployment.journals());
    }

    /** Waits until each instance has committed a new transfer by every route. A stalled system breaks no other rule. */
    void awaitService() {
        Instant start = Instant.now();
        for (TenonProcess instance : deployment.instances) {
            Set<Route> missing;
            try (RepeatingStep reports = unfinished.reportWhileWaitingFor(
                    () -> instance.name() + " to commit by " + routesWithNoCommit(instance, start))) {
                do {
                    missing = routesWithNoCommit(instance, start);
                } while (!missing.isEmpty()
                        && instance.process().isAlive()
                        && FaultScheduler.pause(300, start.plus(PATIENCE)));
            }
            if (!missing.isEmpty()) {
                stalls.add(
                        new Violation(Invariant.SERVICE_RESUMES, instance.name() + " commits nothing by " + missing));
            }
        }
        timeline.note(stalls.isEmpty() ? "Both instances commit by every route" : "Stalled: " + stalls);
    }

    void inflictFaults(Duration duration) {
        nemesis.rage(duration);
        timeline.note("Every fault is healed");
    }

    /** Leaves the bank at rest. */
    Result audit() {
        List<Violation> violations = new ArrayList<>(nemesis.failures());
        violations.addAll(stalls);
        EvidenceCollector collector = new EvidenceCollector(deployment, watch);
        Evidence evidence;
        try (RepeatingStep reports = unfinished.reportWhileWaitingFor(collector::awaited)) {
            if (depositing != null) {
                depositing.close();
            }
            deployment.order(BankApplication.REST);
            timeline.note("Waiting for phase two and the consumers");
            evidence = collector.collect(PATIENCE);
        }
        violations.addAll(BankAudit.of(evidence));
        nemesis.failures().stream().filter(crash -> !violations.contains(crash)).forEach(violations::add);
        Result result =
                new Result(evidence, nemesis.faults(), nemesis.stepKills(), clusterOperator.tally(), violations);
        report(result);
        return result;
    }

    private Set<Route> routesWithNoCommit(TenonProcess instance, Instant since) {
        Set<Route> missing = EnumSet.allOf(Route.class);
        for (Journal.Line line : deployment.journal(instance)) {
            if (line.event() == Event.COMMITTED && line.time().isAfter(since)) {
                missing.remove(Transfer.of(deployment.seed, line.transfer()).route());
            }
        }
        return missing;
    }

    private void reportDecidingCommits(Result result) {
        List<Transfer> held = result.decidedLocally(false);
        List<Transfer> spanning = result.decidedLocally(true);
        timeline.note(
                "Decided by a local commit: %d held, %d spanning. Of these, %d held both databases, and %d sent to a lane"
                        .formatted(
                                held.size(),
                                spanning.size(),
                                result.count(Event.OTHERS_COMMITTED),
                                Stream.concat(held.stream(), spanning.stream())
                                        .filter(transfer ->
                                                transfer.feeds().stream().anyMatch(transfer::isOrderedOn))
                                        .count()));
        Set<Long> committed =
                result.evidence().entries().stream().map(AccountEntry::transfer).collect(Collectors.toSet());
        for (CommitStep step : CommitStep.values()) {
            List<StepKills.Kill> kills = result.stepKills().stream()
                    .filter(kill -> kill.step() == step)
                    .toList();
            String victims = Stream.of(StepKills.Victim.values())
                    .map(victim -> kills.stream()
                                    .filter(kill -> kill.victim() == victim)
                                    .count() + " " + victim)
                    .collect(Collectors.joining(", "));
            timeline.note("Kills after %s: %s. Transfers that committed all the same: %d"
                    .formatted(
                            step,
                            victims,
                            kills.stream()
                                    .filter(kill -> committed.contains(kill.transfer()))
                                    .count()));
        }
    }

    private void report(Result result) {
        Evidence evidence = result.evidence();
        long committed = result.count(Event.COMMITTED);
        long rolledBack = result.count(Event.ROLLED_BACK);
        long unknown = result.count(Event.OUTCOME_UNKNOWN);
        timeline.note("The bank saw %d commits, %d rollbacks and %d unknown outcomes, and was killed in %d transfers"
                .formatted(
                        committed, rolledBack, unknown, result.count(Event.BEGUN) - committed - rolledBack - unknown));
        reportDecidingCommits(result);
        evidence.deliveries()
                .forEach((feed, copies) -> timeline.note("%s has %d messages, of which %d are repeats"
                        .formatted(
                                feed,
                                copies.size(),
                                copies.size() - Set.copyOf(copies).size())));
        timeline.note("Locking reads returned %d writes. %d deposits from outside parked %d branches"
                .formatted(
                        result.count(Event.READ),
                        evidence.deposits().values().stream()
                                .mapToLong(sum -> sum / Depositor.AMOUNT)
                                .sum(),
                        parkedBranches()));
        timeline.note("Plain reads returned %d writes. %d transfers lost a read conflict"
                .formatted(
                        result.count(Event.SAW),
                        evidence.journal().stream()
                                .filter(line -> line.detail().contains("it may have read"))
                                .count()));
        ClusterOperator.Tally tally = result.tally();
        timeline.note("Coordinators: %d wiped, %d added, %d removed, %d handed the lead; %d leaders gave %d decisions"
                .formatted(
                        tally.wipes(),
                        tally.additions(),
                        tally.removals(),
                        tally.handovers(),
                        evidence.cluster().leaders().size(),
                        evidence.cluster().readings().size()));
        Map<Invariant, Long> counts =
                result.violations().stream().collect(groupingBy(Violation::rule, TreeMap::new, counting()));
        counts.forEach((rule, count) -> {
            timeline.note(rule + " is violated " + count + " times");
            result.violations().stream()
                    .filter(violation -> violation.rule() == rule)
                    .limit(SHOWN_PER_RULE)
                    .forEach(violation -> timeline.note("  " + violation.detail()));
        });
    }
}
