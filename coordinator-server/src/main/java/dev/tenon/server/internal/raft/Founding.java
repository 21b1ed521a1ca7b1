package dev.tenon.server.internal.raft;

import dev.tenon.proto.internal.Address;
import dev.tenon.server.internal.config.ServerSettings;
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
 * Finds the seat of a node whose data directory is empty. If any peer is in a cluster, the node takes that cluster. A
 * new one is founded only when every peer has said that it has none, so that wiped nodes never start an empty cluster
 * beside a member that is merely out of reach.
 */
final class Founding {
    private static final Logger LOG = LoggerFactory.getLogger(Founding.class);
    private static final long RETRY_MILLIS = 200;
    private static final int ROUNDS_PER_NOTICE = 50;

    private final ServerSettings settings;
    private final RaftProperties properties;
    private final RaftPeer self;

    Founding(ServerSettings settings, Path raftDirectory) {
        this.settings = settings;
        properties = RaftTuning.properties(settings, raftDirectory);
        self = Seat.peerAt(settings.advertise());
    }

    Seat findSeat() throws IOException, InterruptedException {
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
                List<String> silent = new ArrayList<>();
                Seat seat = askPeers(silent);
                if (seat != null) {
                    return seat;
                }
                if (round % ROUNDS_PER_NOTICE == 0) {
                    LOG.warn("Waiting to form a cluster: all of --peers must be up the first time. {}", silent);
                }
                Thread.sleep(RETRY_MILLIS);
            }
        }
    }

    private @Nullable Seat askPeers(List<String> silent) {
        List<Address> peers = settings.peers().stream()
                .sorted(Comparator.comparing(Address::toString))
                .toList();
        for (Address peer : peers) {
            try {
                RaftGroup group = peer.equals(settings.advertise()) ? null : PeerProbe.groupOf(peer, settings);
                if (group != null) {
                    return seatIn(group, peer);
                }
            } catch (IOException | RuntimeException e) {
                silent.add(peer + ": " + e.getMessage());
            }
        }
        if (!silent.isEmpty() || !peers.get(0).equals(settings.advertise())) {
            return null;
        }
        return new Seat(
                self.getId(),
                RaftGroup.valueOf(
                        RaftGroupId.randomId(), peers.stream().map(Seat::peerAt).toList()));
    }

    private Seat seatIn(RaftGroup group, Address informant) {
        for (RaftPeer member : group.getPeers()) {
            if (self.getAddress().equals(member.getAddress())) {
                return new Seat(member.getId(), group);
            }
        }
        LOG.warn(
                "{} is in a cluster that this node is not a member of. To join it, run 'cluster add {}'.",
                informant,
                settings.advertise());
        return new Seat(self.getId(), group);
    }
}
