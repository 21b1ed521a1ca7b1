package dev.tenon.client.scenarios;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.Status;
import dev.tenon.client.Tenon;
import dev.tenon.testkit.ChildProcess;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Times the gap from kill -9 of the leader to the next commit. scripts/measure-failover runs it. */
class FailoverMeasurement {
    private static final int KILLS = 10;

    @Test
    void killTheLeaderAgainAndAgain() {
        List<Long> gaps = new ArrayList<>();
        try (ProcessCluster cluster = ProcessCluster.ofThree()) {
            cluster.leader();
            try (Tenon tenon = CoordinatorLauncher.patientClient(String.join(",", cluster.addresses))) {
                RecordingResourceManager notes = new RecordingResourceManager(tenon);
                for (int kill = 0; kill < KILLS; kill++) {
                    // Enough for the node that was last killed to have caught up.
                    for (int i = 0; i < 500; i++) {
                        CoordinatorLauncher.commit(tenon, notes, "between");
                    }
                    GlobalTransaction open = tenon.begin();
                    notes.write("row");
                    ChildProcess leader = cluster.nodes.get(cluster.leader());

                    long start = System.nanoTime();
                    leader.kill();
                    open.commit();
                    gaps.add(Duration.ofNanos(System.nanoTime() - start).toMillis());

                    assertThat(tenon.status(open.xid()).decision()).isEqualTo(Status.Decision.COMMITTED);
                    leader.restart();
                    leader.awaitLine(CoordinatorLauncher.READY);
                }
            }
        }
        System.out.println(
                "ms from the kill to the commit: " + gaps.stream().sorted().toList());
    }
}
