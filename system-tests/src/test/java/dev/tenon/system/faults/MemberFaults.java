package dev.tenon.system.faults;

import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/**
 * The faults in which a coordinator loses its data, or is replaced. Each ends with three members that are all ready, so
 * the data of at most one is ever missing.
 */
final class MemberFaults {
    private static final Duration JOIN_PATIENCE = Duration.ofSeconds(30);
    private static final int POLL_MILLIS = 50;
    private static final int ADDING_MILLIS = 3_000;
    private static final int REMOVING_MILLIS = 200;

    private enum Role {
        LEADER,
        FOLLOWER
    }

    /** What befalls another member meanwhile. */
    private enum Blow {
        NONE,
        KILL,
        PAUSE;

        /** Its healing does not wait for the start, which may need the members that are still to be started. */
        Fault at(TenonProcess member) {
            return switch (this) {
                case NONE -> new Fault("nothing else fails", () -> {}, () -> {});
                case KILL -> new Fault("kill -9 " + member.name(), member.process()::kill, member.process()::restart);
                case PAUSE -> Fault.pause(member);
            };
        }
    }

    private enum Moment {
        AS_IT_STARTS,
        AS_IT_CATCHES_UP,
        ONCE_IT_IS_READY
    }

    private final CoordinatorCluster coordinators;
    private final ClusterOperator operator;
    private final Timeline timeline;
    private final Random random;

    MemberFaults(CoordinatorCluster coordinators, ClusterOperator operator, Timeline timeline, Random random) {
        this.coordinators = coordinators;
        this.operator = operator;
        this.timeline = timeline;
        this.random = random;
    }

    List<Supplier<Fault>> wipes() {
        return List.of(
                () -> wipe(Role.LEADER, /* lagging= */ false, Blow.NONE),
                () -> wipe(Role.LEADER, /* lagging= */ true, Blow.KILL),
                () -> wipe(Role.FOLLOWER, /* lagging= */ false, Blow.KILL),
                () -> wipe(Role.FOLLOWER, /* lagging= */ true, Blow.NONE),
                () -> wipe(Role.FOLLOWER, /* lagging= */ true, Blow.KILL),
                () -> wipe(Role.FOLLOWER, /* lagging= */ true, Blow.PAUSE));
    }

    List<Supplier<Fault>> replacements() {
        return List.of(
                () -> addThenRemove(Role.LEADER, /* handOver= */ false),
                () -> addThenRemove(Role.FOLLOWER, /* handOver= */ true),
                () -> removeThenAdd(Role.LEADER),
                () -> removeThenAdd(Role.FOLLOWER));
    }

    /**
     * If one member lags, the latest commits are then on a single disk, the third member's. That is the one to strike.
     */
    private Fault wipe(Role role, boolean lagging, Blow blow) {
        TenonProcess leader = leaderOrAny();
        TenonProcess victim = role == Role.LEADER ? leader : pick(coordinators.membersExcept(leader));
        TenonProcess laggard = pick(coordinators.membersExcept(leader, victim));
        Fault lag = (lagging ? Blow.KILL : Blow.NONE).at(laggard);
        Fault meanwhile = blow.at(coordinators.membersExcept(victim, laggard).get(0));
        Moment moment = pick(List.of(
                Moment.AS_IT_STARTS, Moment.AS_IT_CATCHES_UP, Moment.AS_IT_CATCHES_UP, Moment.ONCE_IT_IS_READY));
        int lagMillis = lagging ? random.nextInt(2_000, 5_000) : 0;
        int delayMillis = random.nextInt(300);
        return new Fault(
                "wipe " + victim.name() + (lagging ? " while " + laggard.name() + " lags" : "")
                        + (blow == Blow.NONE ? "" : ", and " + meanwhile.description() + " " + words(moment)) + " ("
                        + leader.name() + " leads)",
                () -> {
                    lag.strike().run();
                    sleep(lagMillis);
                    coordinators.wipe(victim);
                    victim.process().restart();
                    lag.heal().run();
                    if (blow != Blow.NONE) {
                        await(moment, victim);
                        sleep(delayMillis);
                        strike(meanwhile);
                    }
                },
                () -> {
                    meanwhile.heal().run();
                    operator.awaitRecovery(victim);
                    coordinators.members().forEach(operator::awaitReady);
                });
    }

    private Fault addThenRemove(Role role, boolean handOver) {
        AtomicReference<TenonProcess> newcomer = new AtomicReference<>();
        return new Fault(
                "add a coordinator, " + (handOver ? "hand it the lead, " : "") + "then remove a " + words(role),
                () -> {
                    newcomer.set(add());
                    if (handOver) {
                        operator.handOver(newcomer.get());
                    }
                },
                () -> remove(choose(role, newcomer.get())));
    }

    private Fault removeThenAdd(Role role) {
        return new Fault("remove a " + words(role) + ", then add a coordinator", () -> remove(choose(role)), this::add);
    }

    private TenonProcess add() {
        TenonProcess newcomer = coordinators.startNewcomer();
        newcomer.awaitReady();
        disturb(() -> operator.add(newcomer), ADDING_MILLIS, pick(List.of(Blow.NONE, Blow.KILL, Blow.PAUSE)));
        coordinators.members().forEach(operator::awaitReady);
        return newcomer;
    }

    /** No pause here, as a node that is removed may have ended by itself. */
    private void remove(TenonProcess leaver) {
        disturb(() -> operator.remove(leaver), REMOVING_MILLIS, pick(List.of(Blow.NONE, Blow.NONE, Blow.KILL)));
        coordinators.discard(leaver);
        coordinators.members().forEach(operator::awaitReady);
    }

    /** Strikes the leader while a change is likely to be under way. */
    private void disturb(Runnable change, int usualMillis, Blow blow) {
        Fault meanwhile = blow.at(leaderOrAny());
        int delayMillis = random.nextInt(usualMillis);
        int lengthMillis = random.nextInt(200, 3_000);
        CompletableFuture<?> disturbance = Deployment.inBackground(() -> {
            if (blow != Blow.NONE) {
                sleep(delayMillis);
                strike(meanwhile);
                sleep(lengthMillis);
                meanwhile.heal().run();
            }
            return meanwhile;
        });
        try {
            change.run();
        } finally {
            disturbance.join();
        }
    }

    private void strike(Fault meanwhile) {
        timeline.note("Meanwhile: " + meanwhile.description());
        meanwhile.strike().run();
    }

    /** Goes on without the moment if it is long in coming: the fault is then merely another one. */
    private void await(Moment moment, TenonProcess emptied) {
        AdminApi admin = coordinators.placeOf(emptied).admin();
        BooleanSupplier hasCome = () -> {
            try {
                if (moment == Moment.ONCE_IT_IS_READY) {
                    admin.requireReady();
                }
                // An empty node learns of a term from the leader's first message.
                return moment != Moment.AS_IT_CATCHES_UP || admin.cluster().term() > 0;
            } catch (IOException notYet) {
                return false;
            }
        };
        Instant giveUp = Instant.now().plus(JOIN_PATIENCE);
        boolean timeLeft = true;
        while (timeLeft && !hasCome.getAsBoolean()) {
            timeLeft = FaultScheduler.pause(POLL_MILLIS, giveUp);
        }
    }

    private TenonProcess choose(Role role, TenonProcess... spared) {
        TenonProcess leader = leaderOrAny();
        List<TenonProcess> candidates = coordinators.membersExcept(spared);
        return role == Role.LEADER && candidates.contains(leader)
                ? leader
                : pick(candidates.stream().filter(one -> !one.equals(leader)).toList());
    }

    private TenonProcess leaderOrAny() {
        TenonProcess any = pick(coordinators.members());
        return coordinators.leader().orElse(any);
    }

    private <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    private static void sleep(int millis) {
        FaultScheduler.pause(millis, Instant.MAX);
    }

    private static String words(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT).replace('_', ' ');
    }
}
