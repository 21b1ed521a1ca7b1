package dev.tenon.client.scenarios;

import static dev.tenon.client.Status.Decision.COMMITTED;
import static dev.tenon.client.scenarios.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.client.Tenon;
import dev.tenon.client.Xid;
import dev.tenon.testkit.ChildProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** One disk of three is lost, and the other members fail at the worst moments. */
@Tag("slow")
class LostDiskTest {
    /** Several election timeouts. */
    private static final Duration ELECTIONS = Duration.ofSeconds(5);

    enum IntactNode {
        STAYS_UP,
        DIES_BEFORE_THE_WIPED_NODE_HAS_AN_ENTRY,
        DIES_DURING_THE_CATCH_UP,
        DIES_ONCE_THE_OTHERS_ARE_READY
    }

    @AutoClose
    ProcessCluster cluster;

    @ParameterizedTest
    @EnumSource
    void commitsThatOnlyOneDiskStillHoldsStand(IntactNode fate) throws Exception {
        cluster = ProcessCluster.ofThree();
        int intact = cluster.leader();
        int wiped = (intact + 1) % 3;
        int lagging = (intact + 2) % 3;
        node(lagging).kill();
        List<Xid> acknowledged = commitFiftyMegabytes(cluster.addresses.get(intact));

        cluster.wipe(wiped);
        node(wiped).awaitLine(CoordinatorLauncher.READY);
        node(lagging).restart();

        switch (fate) {
            case STAYS_UP -> {}
            case DIES_BEFORE_THE_WIPED_NODE_HAS_AN_ENTRY -> {
                awaitOnDisk(() -> Files.readString(cluster.data(wiped).resolve("node.properties"))
                        .contains("group="));
                node(intact).kill();
                node(lagging).restart();
                node(lagging).awaitLine(CoordinatorLauncher.READY);
            }
            case DIES_DURING_THE_CATCH_UP -> {
                awaitOnDisk(() -> hasLog(wiped));
                node(intact).kill();
            }
            case DIES_ONCE_THE_OTHERS_ARE_READY -> {
                cluster.awaitReady();
                node(intact).kill();
                assertCommitted(acknowledged, cluster.leader(intact));
            }
        }
        if (!node(intact).isAlive()) {
            assertThatWhoeverLeadsKnows(acknowledged, wiped, lagging);
            node(intact).restart();
        }

        cluster.awaitReady();
        assertCommitted(acknowledged, cluster.leader());
        // The wiped node is a full member again: the cluster goes on without the only disk that had the commits.
        node(intact).kill();
        assertCommitted(acknowledged, cluster.leader(intact));
    }

    @Test
    void aFounderDoesNotLeadAloneWhileItReplaysItsSingleNodeLog() throws Exception {
        cluster = ProcessCluster.ofOne();
        List<Xid> acknowledged = commitFiftyMegabytes(cluster.addresses.get(0));
        cluster.growToThree();

        cluster.wipe(0);
        int leader = cluster.leader(0);
        awaitOnDisk(() -> hasLog(0));
        node(leader).kill();

        assertThatWhoeverLeadsKnows(acknowledged, 0, 3 - leader);
        node(leader).restart();
        cluster.awaitReady();
        assertThat(cluster.addresses.stream().filter(RawClient::isWelcomeAt)).hasSize(1);
        assertCommitted(acknowledged, cluster.leader());
    }

    /** The cluster may wait, but no node may answer from a log that lacks a commit. */
    private void assertThatWhoeverLeadsKnows(List<Xid> acknowledged, int... nodes) {
        long end = System.nanoTime() + ELECTIONS.toNanos();
        eventually().until(() -> {
            for (int node : nodes) {
                if (RawClient.isWelcomeAt(cluster.addresses.get(node))) {
                    assertCommitted(acknowledged, node);
                    return true;
                }
            }
            return System.nanoTime() - end > 0;
        });
    }

    private void assertCommitted(List<Xid> xids, int node) {
        try (Tenon tenon = CoordinatorLauncher.patientClient(cluster.addresses.get(node))) {
            assertThat(xids.stream().map(xid -> tenon.status(xid).decision())).containsOnly(COMMITTED);
        }
    }

    /** Too little for a snapshot, and enough that replaying it takes a while. */
    private static List<Xid> commitFiftyMegabytes(String address) {
        try (Tenon tenon = CoordinatorLauncher.patientClient(address)) {
            RecordingResourceManager notes = new RecordingResourceManager(tenon);
            return IntStream.range(0, 50)
                    .mapToObj(i -> CoordinatorLauncher.commit(tenon, notes, "x".repeat(1_000_000)))
                    .toList();
        }
    }

    private boolean hasLog(int node) throws IOException {
        return !CoordinatorLauncher.files(cluster.data(node), "log_").isEmpty();
    }

    private static void awaitOnDisk(Callable<Boolean> condition) {
        eventually().pollInterval(Duration.ofMillis(2)).ignoreExceptions().until(condition);
    }

    private ChildProcess node(int index) {
        return cluster.nodes.get(index);
    }
}
