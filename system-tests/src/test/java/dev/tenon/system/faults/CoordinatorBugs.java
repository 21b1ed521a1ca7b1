package dev.tenon.system.faults;

import static org.awaitility.Awaitility.await;

import dev.tenon.testkit.Scratch;
import java.time.Duration;
import java.util.List;

/** Has sound coordinators act as broken ones would, by meddling with their data and settings. */
record CoordinatorBugs(Deployment deployment, ClusterOperator operator, ClusterWatch watch) {
    private static final Duration PATIENCE = Duration.ofMinutes(2);
    private static final int LOST_COMMITS = 30;

    /** Starts a node with no data and no peers, and leaves it running until it has been asked for decisions. */
    void serveSecondCluster() {
        await().atMost(PATIENCE).until(() -> !watch.history().leaders().isEmpty());
        TenonProcess loner = deployment.coordinators.startSpareAlone();
        await().atMost(PATIENCE)
                .until(() -> watch.history().leaders().stream()
                        .anyMatch(leader -> !leader.clusterId().equals(firstClusterId())));
        deployment.coordinators.discard(loner);
    }

    /** Puts every data directory back as it was some commits ago. */
    void loseEndOfLog() {
        CoordinatorCluster coordinators = deployment.coordinators;
        List<TenonProcess> members = coordinators.members();
        try (Scratch copies = new Scratch("old-data")) {
            members.forEach(member -> member.process().pause());
            members.forEach(
                    member -> FileTrees.copy(coordinators.dataOf(member.name()), copies.resolve(member.name())));
            members.forEach(member -> member.process().resume());
            long wanted = deployment.commits() + LOST_COMMITS;
            await().atMost(PATIENCE).until(() -> deployment.commits() >= wanted);
            watch.look();
            members.forEach(coordinators::wipe);
            members.forEach(
                    member -> FileTrees.copy(copies.resolve(member.name()), coordinators.dataOf(member.name())));
        }
        restartAll();
    }

    /** Shortens the outcome retention, behind the audit's back. */
    void expireEarly() {
        deployment.coordinators.configure("outcome-retention = 1s");
        restartAll();
    }

    private String firstClusterId() {
        return watch.history().leaders().get(0).clusterId();
    }

    private void restartAll() {
        List<TenonProcess> members = deployment.coordinators.members();
        members.forEach(member -> member.process().restart());
        members.forEach(operator::awaitReady);
    }
}
