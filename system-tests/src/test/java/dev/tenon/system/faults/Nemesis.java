package dev.tenon.system.faults;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Strikes the coordinators, the instances and the servers, each tier on its own schedule so that faults overlap. A tier
 * goes through all of its faults, in an order that the seed decides, before it repeats one.
 */
final class Nemesis {
    private static final int MAX_FAULT_MILLIS = 6_000;
    private static final int MAX_CALM_MILLIS = 6_000;
    private static final int TRAFFIC_COMMITS = 30;
    private static final Duration TRAFFIC_PATIENCE = Duration.ofSeconds(20);

    private final Deployment deployment;
    private final Timeline timeline;
    private final AtomicInteger faults = new AtomicInteger();
    private final List<Violation> crashes = new CopyOnWriteArrayList<>();

    Nemesis(Deployment deployment, Timeline timeline) {
        this.deployment = deployment;
        this.timeline = timeline;
    }

    /** Returns when the time is up and every fault is healed. */
    void rage(Duration duration) {
        Instant end = Instant.now().plus(duration);
        Random seeds = new Random(deployment.seed);
        CompletableFuture.allOf(
                        strike(Faults::ofCoordinators, deployment.coordinators.members(), seeds.nextLong(), end),
                        strike(Faults::ofInstances, deployment.instances, seeds.nextLong(), end),
                        strike(Faults::ofServers, List.of(), seeds.nextLong(), end))
                .join();
    }

    int faults() {
        return faults.get();
    }

    /** The processes that ended with no fault to end them, up to now. */
    List<Violation> crashes() {
        reviveCrashed(deployment.members());
        return crashes;
    }

    private CompletableFuture<?> strike(
            Function<Faults, List<Supplier<Fault>>> tier, List<Member> members, long seed, Instant end) {
        Random random = new Random(seed);
        List<Supplier<Fault>> all = tier.apply(new Faults(deployment, random));
        return Deployment.inBackground(() -> {
            List<Supplier<Fault>> deck = new ArrayList<>();
            int calm = random.nextInt(MAX_CALM_MILLIS / 2);
            while (pause(calm, end)) {
                if (deck.isEmpty()) {
                    deck.addAll(all);
                    Collections.shuffle(deck, random);
                }
                reviveCrashed(members);
                inflict(deck.remove(0).get(), random.nextInt(200, MAX_FAULT_MILLIS), end);
                calm = random.nextInt(MAX_CALM_MILLIS);
                if (random.nextInt(4) > 0) {
                    awaitTraffic(end);
                }
            }
            reviveCrashed(members);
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

    private void reviveCrashed(List<Member> members) {
        for (Member member : members) {
            if (!member.process().isAlive()) {
                String what = member.name() + " ended by itself with status "
                        + member.process().awaitExit();
                timeline.note(what);
                crashes.add(new Violation(Rule.NO_CRASH, what));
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
