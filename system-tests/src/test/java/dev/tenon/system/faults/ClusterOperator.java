package dev.tenon.system.faults;

import dev.tenon.server.internal.admin.view.ClusterView;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Changes the members through the admin API, and counts what has really happened. It repeats an action that fails, and
 * throws {@link StalledException} if it keeps failing.
 */
final class ClusterOperator {
    private static final Duration PATIENCE = Duration.ofMinutes(3);
    private static final int RETRY_MILLIS = 300;

    /** @param wipes the nodes that lost their data and became ready again */
    record Tally(int wipes, int additions, int removals, int handovers) {
        int membershipChanges() {
            return additions + removals;
        }
    }

    @FunctionalInterface
    private interface Action {
        void attempt() throws IOException;
    }

    private final CoordinatorCluster coordinators;
    private final Timeline timeline;
    private final AtomicInteger wipes = new AtomicInteger();
    private final AtomicInteger additions = new AtomicInteger();
    private final AtomicInteger removals = new AtomicInteger();
    private final AtomicInteger handovers = new AtomicInteger();

    ClusterOperator(CoordinatorCluster coordinators, Timeline timeline) {
        this.coordinators = coordinators;
        this.timeline = timeline;
    }

    Tally tally() {
        return new Tally(wipes.get(), additions.get(), removals.get(), handovers.get());
    }

    /** Until this returns the node counts as lost, so no other may lose its data. */
    void awaitRecovery(TenonProcess wiped) {
        awaitReady(wiped);
        wipes.incrementAndGet();
        timeline.note(wiped.name() + " is ready again");
    }

    void add(TenonProcess newcomer) {
        persist("add " + newcomer.name(), () -> {
            order("add", newcomer);
            coordinators.placeOf(newcomer).admin().requireReady();
        });
        additions.incrementAndGet();
        timeline.note(newcomer.name() + " is added");
    }

    void remove(TenonProcess leaver) {
        persist("remove " + leaver.name(), () -> {
            if (!isRemoved(leaver)) {
                order("remove", leaver);
            }
        });
        removals.incrementAndGet();
        timeline.note(leaver.name() + " is removed");
    }

    void handOver(TenonProcess successor) {
        if (coordinators.leader().filter(successor::equals).isEmpty()) {
            persist("hand the lead to " + successor.name(), () -> order("transfer", successor));
            handovers.incrementAndGet();
            timeline.note(successor.name() + " is handed the lead");
        }
    }

    void awaitReady(TenonProcess member) {
        persist("make " + member.name() + " ready", () -> {
            if (!member.process().isAlive()) {
                throw new StalledException(member.name() + " has ended instead of becoming ready");
            }
            coordinators.placeOf(member).admin().requireReady();
        });
    }

    private void order(String action, TenonProcess member) throws IOException {
        String address = coordinators.placeOf(member).address();
        coordinators.leaderAdmin().post("/cluster/" + action, Map.of("address", address));
    }

    /** An attempt may have succeeded with its answer lost. The members that a leader lists stand once it has served. */
    private boolean isRemoved(TenonProcess leaver) throws IOException {
        TenonProcess leader = coordinators.leader().orElseThrow(() -> new IOException("nobody leads"));
        return coordinators.placeOf(leader).serve(List.of()).view().members().stream()
                .map(ClusterView.Member::address)
                .noneMatch(coordinators.placeOf(leaver).address()::equals);
    }

    private static void persist(String goal, Action action) {
        Instant giveUp = Instant.now().plus(PATIENCE);
        while (true) {
            try {
                action.attempt();
                return;
            } catch (IOException e) {
                if (!FaultScheduler.pause(RETRY_MILLIS, giveUp)) {
                    throw new StalledException(
                            "the cluster did not " + goal + " in " + PATIENCE.toSeconds() + " s; last: " + e);
                }
            }
        }
    }
}
