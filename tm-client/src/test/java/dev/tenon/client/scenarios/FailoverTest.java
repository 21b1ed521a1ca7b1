package dev.tenon.client.scenarios;

import static dev.tenon.client.Status.Decision.COMMITTED;
import static dev.tenon.client.scenarios.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.Tenon;
import dev.tenon.client.Xid;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import dev.tenon.testkit.ChildProcess;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Each test leaves the three processes running for the next. */
class FailoverTest {
    @AutoClose
    static final ProcessCluster cluster = ProcessCluster.ofThree("--limit", "max-log-entries=200");

    final int leader = cluster.leader();
    final int follower = (leader + 1) % 3;

    /** It knows one follower only, and learns the rest. */
    @AutoClose
    final Tenon tenon = CoordinatorLauncher.patientClient(cluster.addresses.get(follower));

    final RecordingResourceManager notes = new RecordingResourceManager(tenon);

    @AfterEach
    void awaitEveryNode() {
        cluster.awaitReady();
    }

    @Test
    void openTransactionsAndCommitsInFlightRideThroughAKillOfTheLeader() throws Exception {
        try (BackgroundCommits traffic = new BackgroundCommits(tenon)) {
            GlobalTransaction open = tenon.begin();
            notes.write("before");
            traffic.awaitMore(5);

            cluster.nodes.get(leader).kill();

            notes.write("after");
            open.commit();
            eventually().untilAsserted(() -> assertThat(notes.committed).contains("before", "after"));
            traffic.assertThatNoneFailedOrWasLost();
        } finally {
            cluster.nodes.get(leader).restart();
        }
    }

    @Test
    void aLeaderThatWakesAfterItWasReplacedAnswersNothing() throws Exception {
        try (RawClient loyal = new RawClient(cluster.addresses.get(leader))) {
            assertThat(loyal.greet().hasWelcome()).isTrue();
            GlobalTransaction transaction = tenon.begin();
            ByteString xid = RawXid.parse(transaction.xid().toString()).toByteString();
            cluster.nodes.get(leader).pause();
            try {
                notes.write("row");
                transaction.commit();
                loyal.send(Wire.Request.newBuilder().setId(1).setXid(xid).setQuery(Wire.Query.getDefaultInstance()));
                loyal.send(
                        Wire.Request.newBuilder().setId(2).setXid(xid).setRollback(Wire.Rollback.getDefaultInstance()));
            } finally {
                cluster.nodes.get(leader).resume();
            }

            assertThat(loyal.readToEnd()).isEmpty();
            assertThat(tenon.status(transaction.xid()).decision()).isEqualTo(COMMITTED);
        }
    }

    @Test
    @Tag("slow")
    void aWipedNodeThatSaysItIsReadyHelpsToReplaceTheLeader() throws Exception {
        Xid before = commitUntilTheLogIsTrimmed();
        cluster.wipe(follower);
        cluster.awaitReady();

        ChildProcess lost = cluster.nodes.get(cluster.leader());
        lost.kill();
        try {
            assertThat(tenon.status(before).decision()).isEqualTo(COMMITTED);
        } finally {
            lost.restart();
        }
    }

    /** So that a wiped node needs a snapshot. */
    private Xid commitUntilTheLogIsTrimmed() {
        notes.broken = true;
        Xid first = CoordinatorLauncher.commit(tenon, notes, "first");
        for (int i = 0; i < 25; i++) {
            CoordinatorLauncher.commit(tenon, notes, "x".repeat(800_000));
        }
        eventually().ignoreExceptions().until(() -> {
            CoordinatorLauncher.commit(tenon, notes, "filler");
            return CoordinatorLauncher.files(cluster.data(leader), "log_0-").isEmpty();
        });
        return first;
    }

    @Test
    @Tag("slow")
    void aRollingRestartFailsNoTransaction() throws Exception {
        try (BackgroundCommits traffic = new BackgroundCommits(tenon)) {
            for (ChildProcess node : cluster.nodes) {
                traffic.awaitMore(5);
                assertThat(node.terminate()).isZero();
                node.restart();
                node.awaitLine(CoordinatorLauncher.READY);
            }
            traffic.assertThatNoneFailedOrWasLost();
        }
    }
}
