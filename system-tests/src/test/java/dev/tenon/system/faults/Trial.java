package dev.tenon.system.faults;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;

import dev.tenon.system.faults.bank.Application;
import dev.tenon.system.faults.bank.Journal;
import dev.tenon.system.faults.bank.Journal.Event;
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

/** The steps of a run on one deployment: faults, then proof that service resumes, then the audit. */
final class Trial {
    private static final Duration PATIENCE = Duration.ofMinutes(2);
    private static final int SHOWN_PER_RULE = 5;

    record Result(Evidence evidence, int faults, List<Violation> violations) {
        long count(Event event) {
            return evidence.journal().stream()
                    .filter(line -> line.event() == event)
                    .count();
        }

        String summary() {
            return count(Event.BEGUN) + " transactions, " + faults + " faults, " + violations.size() + " violations";
        }
    }

    private final Deployment deployment;
    private final Timeline timeline;
    private final Nemesis nemesis;
    private final List<Violation> stalls = new ArrayList<>();

    Trial(Deployment deployment) {
        this.deployment = deployment;
        timeline = new Timeline(deployment.directory);
        nemesis = new Nemesis(deployment, timeline);
        timeline.note("Seed " + deployment.seed + ". Journals and logs are in " + deployment.directory);
    }

    /** Waits until each instance has committed a new transfer by every route. A stalled system breaks no other rule. */
    void awaitService() {
        Instant start = Instant.now();
        for (Member instance : deployment.instances) {
            Set<Route> missing;
            do {
                missing = routesWithNoCommit(instance, start);
            } while (!missing.isEmpty() && instance.process().isAlive() && Nemesis.pause(300, start.plus(PATIENCE)));
            if (!missing.isEmpty()) {
                stalls.add(new Violation(Rule.SERVICE_RESUMES, instance.name() + " commits nothing by " + missing));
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
        List<Violation> violations = new ArrayList<>(nemesis.crashes());
        violations.addAll(stalls);
        deployment.order(Application.REST);
        timeline.note("Waiting for phase two and the consumers");
        Evidence evidence = new Inspector(deployment).collect(PATIENCE);
        violations.addAll(Audit.of(evidence));
        nemesis.crashes().stream().filter(crash -> !violations.contains(crash)).forEach(violations::add);
        Result result = new Result(evidence, nemesis.faults(), violations);
        report(result);
        return result;
    }

    private Set<Route> routesWithNoCommit(Member instance, Instant since) {
        Set<Route> missing = EnumSet.allOf(Route.class);
        for (Journal.Line line : deployment.journal(instance)) {
            if (line.event() == Event.COMMITTED && line.time().isAfter(since)) {
                missing.remove(Transfer.of(deployment.seed, line.transfer()).route());
            }
        }
        return missing;
    }

    private void report(Result result) {
        Evidence evidence = result.evidence();
        long committed = result.count(Event.COMMITTED);
        long rolledBack = result.count(Event.ROLLED_BACK);
        long unknown = result.count(Event.OUTCOME_UNKNOWN);
        timeline.note("The bank saw %d commits, %d rollbacks and %d unknown outcomes, and was killed in %d transfers"
                .formatted(
                        committed, rolledBack, unknown, result.count(Event.BEGUN) - committed - rolledBack - unknown));
        timeline.note("Kafka has %d records. RocketMQ has %d messages, of which %d are repeats"
                .formatted(
                        evidence.kafka().size(),
                        evidence.rocketMq().size(),
                        evidence.rocketMq().size()
                                - Set.copyOf(evidence.rocketMq()).size()));
        Map<Rule, Long> counts =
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
