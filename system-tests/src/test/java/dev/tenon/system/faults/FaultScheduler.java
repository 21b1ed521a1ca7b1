package dev.tenon.system.faults;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.function.Supplier;

/** Strikes the coordinators, the instances and the servers, each tier on its own schedule so that faults overlap. */
final class FaultScheduler {
    private static final int MAX_FAULT_MILLIS = 6_000;
    private static final int MAX_CALM_MILLIS = 6_000;
    private static final int TRAFFIC_COMMITS = 30;
    private static final Duration TRAFFIC_PATIENCE = Duration.ofSeconds(20);

    /** @param decks drawn from in turn; empty once the tier has stalled */
    private record Tier(Queue<FaultRotation> decks, Supplier<List<TenonProcess>> members, Random random) {}

    private final Deployment deployment;
    private final Timeline timeline;
    private final StepKills stepKills;
    private final List<Tier> tiers;
    private final AtomicInteger faults = new AtomicInteger();
    private final List<Violation> failures = new CopyOnWriteArrayList<>();

    FaultScheduler(Deployment deployment, ClusterOperator operator, Timeline timeline) {
        this.deployment = deployment;
        this.timeline = timeline;
        stepKills = new StepKills(deployment, timeline);
        Random seeds = new Random(deployment.seed);
        tiers = List.of(
                coordinatorTier(operator, new Random(seeds.nextLong())),
                tier(stepKills.ofInstances(), Faults::ofInstances, deployment.instances, new Random(seeds.nextLong())),
                tier(stepKills.ofDatabases(), Faults::ofServers, List.of(), new Random(seeds.nextLong())));
    }

    /** Returns when the time is up and every fault is healed. */
    void rage(Duration duration) {
        Instant end = Instant.now().plus(duration);
        CompletableFuture.allOf(tiers.stream().map(tier -> strike(tier, end)).toArray(CompletableFuture<?>[]::new))
                .join();
    }

    List<StepKills.Kill> stepKills() {
        return stepKills.kills();
    }

    int faults() {
        return faults.get();
    }

    /** The processes that ended with no fault to end them, and the faults that would not heal, up to now. */
    List<Violation> failures() {
        reviveCrashed(deployment.members());
        return failures;
    }

    /** Taking turns gives even a short run its share of wipes and replacements. */
    private Tier coordinatorTier(ClusterOperator operator, Random random) {
        MemberFaults members = new MemberFaults(deployment.coordinators, operator, timeline, random);
        FaultRotation outages = new FaultRotation(new Faults(deployment, random).ofCoordinators(), random);
        FaultRotation wipes = new FaultRotation(members.wipes(), random);
        List<FaultRotation> decks =
                List.of(wipes, new FaultRotation(members.replacements(), random), outages, wipes, outages);
        return new Tier(new ArrayDeque<>(decks), deployment.coordinators::members, random);
    }

    /** Every other fault is a kill at a step of a commit. */
    private Tier tier(
            List<Supplier<Fault>> atSteps,
            Function<Faults, List<Supplier<Fault>>> kinds,
            List<TenonProcess> members,
            Random random) {
        FaultRotation deck = new FaultRotation(kinds.apply(new Faults(deployment, random)), random);
        return new Tier(new ArrayDeque<>(List.of(new FaultRotation(atSteps, random), deck)), () -> members, random);
    }

    private CompletableFuture<?> strike(Tier tier, Instant end) {
        Random random = tier.random();
        return Deployment.inBackground(() -> {
            int calm = random.nextInt(MAX_CALM_MILLIS / 2);
            while (!tier.decks().isEmpty() && pause(calm, end)) {
                FaultRotation deck = tier.decks().remove();
                tier.decks().add(deck);
                reviveCrashed(tier.members().get());
                try {
                    inflict(deck.draw(), random.nextInt(200, MAX_FAULT_MILLIS), end);
                } catch (StalledException e) {
                    // With a member still lost, another fault could go beyond what is promised.
                    timeline.note("Stalled: " + e.getMessage());
                    failures.add(new Violation(Invariant.SERVICE_RESUMES, e.getMessage()));
                    tier.decks().clear();
                }
                calm = random.nextInt(MAX_CALM_MILLIS);
                if (random.nextInt(4) > 0) {
                    awaitTraffic(end);
                }
            }
            reviveCrashed(tier.members().get());
            return end;
        });
    }

    /** A fault that finds nothing under way proves little, and on a slow machine one outage would run into the next. */
    private void awaitTraffic(Instant end) {
        long wanted = deployment.commits() + TRAFFIC_COMMITS;
        Instant giveUp = Instant.now().plus(TRAFFIC_PATIENCE);
        boolean timeLeft = true;
        while (timeLeft && deployment.commits() < wanted) {
            timeLeft = pause(100, end) && Instant.now().isBefore(giveUp);
        }
    }

    private void inflict(Fault fault, int millis, Instant end) {
        int number = faults.incrementAndGet();
        timeline.note("Fault " + number + ", after " + deployment.commits() + " commits: " + fault.description());
        fault.strike().run();
        pause(millis, end);
        fault.heal().run();
        timeline.note("Fault " + number + " is healed");
    }

    private void reviveCrashed(List<TenonProcess> members) {
        for (TenonProcess member : members) {
            if (!member.process().isAlive()) {
                String what = member.name() + " ended by itself with status "
                        + member.process().awaitExit();
                timeline.note(what);
                failures.add(new Violation(Invariant.NO_CRASH, what));
                member.restart();
            }
        }
    }

    /** Returns whether there is time left afterwards. */
    static boolean pause(long millis, Instant end) {
        Instant wanted = Instant.now().plusMillis(millis);
        Instant until = wanted.isBefore(end) ? wanted : end;
        while (Instant.now().isBefore(until)) {
            LockSupport.parkUntil(until.toEpochMilli() + 1);
        }
        return wanted.isBefore(end);
    }
}
