package dev.tenon.server.internal.raft;

import dev.tenon.proto.internal.Address;
import dev.tenon.server.internal.config.ServerSettings;
import dev.tenon.server.internal.config.StartupException;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.apache.ratis.conf.RaftProperties;
import org.apache.ratis.protocol.RaftGroup;
import org.apache.ratis.protocol.RaftGroupId;
import org.apache.ratis.protocol.RaftPeer;
import org.apache.ratis.server.RaftServer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Finds the identity of a node whose data directory is empty. It takes a founding member's id only while every peer shows
 * that no election has been held, so that an earlier node with that id cannot have voted. Otherwise it waits for a cluster
 * that has a leader, and joins it under a new id.
 */
final class ClusterBootstrap {
    private static final Logger LOG = LoggerFactory.getLogger(ClusterBootstrap.class);
    private static final long RETRY_MILLIS = 200;
    private static final int ROUNDS_PER_NOTICE = 50;

    private final ServerSettings settings;
    private final RaftProperties properties;
    private final RaftPeer self;

    ClusterBootstrap(ServerSettings settings, Path raftDirectory) {
        if (settings.peers().size() == 1) {
            throw new StartupException("The data directory is empty and --peers names no other node. To rejoin a"
                    + " cluster, list all its members. To start a new single node, leave --peers out.");
        }
        this.settings = settings;
        properties = RaftTuning.properties(settings, raftDirectory);
        self = RaftIdentity.peerAt(settings.advertise());
    }

    RaftIdentity findIdentity() throws IOException, InterruptedException {
        // A server with no group is how this node tells the others that it has none.
        try (RaftServer empty = RaftServer.newBuilder()
                .setServerId(self.getId())
                .setProperties(properties)
                .setParameters(RaftTuning.parameters(settings))
                .setStateMachineRegistry(group -> {
                    throw new IllegalStateException("This node finds its own cluster.");
                })
                .build()) {
            empty.start();
            for (int round = 1; ; round++) {
                List<String> obstacles = new ArrayList<>();
                RaftIdentity identity = askPeers(obstacles);
                if (identity != null) {
                    return identity;
                }
                if (round % ROUNDS_PER_NOTICE == 0) {
                    LOG.warn("Waiting to form a cluster: all of --peers must be up the first time. {}", obstacles);
                }
                Thread.sleep(RETRY_MILLIS);
            }
        }
    }

    private @Nullable RaftIdentity askPeers(List<String> obstacles) {
        List<Address> peers = settings.peers().stream()
                .sorted(Comparator.comparing(Address::toString))
                .toList();
        RaftGroup newGroup = null;
        for (Address peer : peers) {
            try {
                PeerProbe.Answer answer = peer.equals(settings.advertise()) ? null : PeerProbe.ask(peer, settings);
                if (answer == null) {
                    continue;
                }
                if (answer.leader() != null) {
                    return RaftIdentity.newcomer(settings.advertise(), answer.group());
                } else if (answer.hasLog()) {
                    obstacles.add(peer + " has a cluster's data but no leader. Start the other members; if most have"
                            + " lost their data, see 'Restoring' in docs/cluster.md.");
                } else if (answer.campaigning()) {
                    obstacles.add(peer + " is asking for votes.");
                } else if (newGroup == null) {
                    newGroup = answer.group();
                }
            } catch (IOException | RuntimeException e) {
                obstacles.add(peer + ": " + e.getMessage());
            }
        }
        if (!obstacles.isEmpty()) {
            return null;
        }
        if (newGroup != null) {
            return newGroup.getPeer(self.getId()) != null
                    ? new RaftIdentity(self.getId(), newGroup)
                    : RaftIdentity.newcomer(settings.advertise(), newGroup);
        }
        if (!peers.get(0).equals(settings.advertise())) {
            return null;
        }
        List<RaftPeer> founders = peers.stream().map(RaftIdentity::peerAt).toList();
        return new RaftIdentity(self.getId(), RaftGroup.valueOf(RaftGroupId.randomId(), founders));
    }
}
