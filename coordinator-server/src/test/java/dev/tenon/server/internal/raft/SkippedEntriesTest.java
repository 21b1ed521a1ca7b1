package dev.tenon.server.internal.raft;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tenon.proto.internal.Address;
import dev.tenon.proto.internal.Log;
import dev.tenon.server.internal.config.ServerSettings;
import dev.tenon.server.internal.core.ServerLimits;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.proto.RaftProtos.RaftPeerRole;
import org.apache.ratis.protocol.RaftGroup;
import org.apache.ratis.protocol.RaftGroupId;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.statemachine.TransactionContext;
import org.apache.ratis.thirdparty.com.google.protobuf.ByteString;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** If a snapshot arrives while Ratis is having the one before it loaded, Ratis goes on behind it and asks for no load. */
class SkippedEntriesTest {
    private static final long CLUSTER_ID = 77;

    private final List<RaftServer> servers = new ArrayList<>();
    private final List<Throwable> failures = new ArrayList<>();

    @TempDir
    Path directory;

    @AfterEach
    void stop() throws IOException {
        for (RaftServer server : servers) {
            server.close();
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aSnapshotThatWasNotLoadedIsLoadedBeforeTheNextEntry(boolean membersChangeFirst) throws Exception {
        CoreStateMachine leader = replica("leader");
        Log.Command.Builder lead = Log.Command.newBuilder();
        lead.getLeadBuilder().setClusterId(CLUSTER_ID).setRules(ServerLimits.DEFAULTS.rules());
        apply(leader, 0, entry().addCommands(lead));
        apply(leader, 1, entry());
        leader.takeSnapshot();
        Path snapshot = leader.getLatestSnapshot().getFiles().get(0).getPath().getParent();

        CoreStateMachine follower = replica("follower");
        follower.pause();
        Path received = follower.getStateMachineStorage().getSnapshotDir().toPath();
        Files.move(snapshot, Files.createDirectories(received).resolve(snapshot.getFileName()));
        long next = follower.getLatestSnapshot().getIndex() + 1;
        if (membersChangeFirst) {
            follower.notifyTermIndexUpdated(1, next++);
        }
        apply(follower, next, entry());

        long clusterId = follower.withCore(core -> core.state().clusterId());
        assertThat(clusterId).isEqualTo(CLUSTER_ID);
        assertThat(failures).isEmpty();
    }

    @Test
    void anyOtherGapStopsTheNode() throws Exception {
        CoreStateMachine follower = replica("follower");
        assertThatThrownBy(() -> apply(follower, 5, entry())).rootCause().hasMessageContaining("does not follow");
        assertThat(failures).hasSize(1);
    }

    private static Log.Entry.Builder entry() {
        return Log.Entry.newBuilder().setVersion(1).setNow(1_000);
    }

    private static void apply(CoreStateMachine replica, long index, Log.Entry.Builder entry) throws Exception {
        LogEntryProto.Builder logged = LogEntryProto.newBuilder().setTerm(1).setIndex(index);
        logged.getStateMachineLogEntryBuilder()
                .setLogData(ByteString.copyFrom(entry.build().toByteArray()));
        replica.applyTransaction(TransactionContext.newBuilder()
                        .setStateMachine(replica)
                        .setServerRole(RaftPeerRole.FOLLOWER)
                        .setLogEntry(logged.build())
                        .build())
                .get();
    }

    /** Its server is in no cluster, so only the test gives it entries. */
    private CoreStateMachine replica(String name) throws IOException {
        Path home = Files.createDirectory(directory.resolve(name));
        CoreStateMachine replica = new CoreStateMachine(home.resolve("state"), 64, () -> {}, failures::add);
        ServerSettings settings = ServerSettings.single(home, Address.parse("127.0.0.1:7420"), ServerLimits.DEFAULTS);
        RaftServer server = RaftServer.newBuilder()
                .setServerId(RaftPeerId.valueOf(name))
                .setGroup(RaftGroup.valueOf(RaftGroupId.randomId()))
                .setProperties(RaftTuning.properties(settings, home.resolve("raft")))
                .setStateMachine(replica)
                .build();
        servers.add(server);
        server.start();
        return replica;
    }
}
