package dev.tenon.server.internal.raft;

import dev.tenon.proto.internal.Address;
import dev.tenon.server.internal.config.ServerSettings;
import java.io.IOException;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.apache.ratis.client.RaftClient;
import org.apache.ratis.protocol.RaftPeer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Has a node with a new id take the place of the member that had its address. That is an ordinary change of members: the
 * leader first brings the node up to date, and the change needs a majority of the old members. Until then the node has no
 * vote and counts for nothing.
 */
final class MemberReplacement {
    private static final Logger LOG = LoggerFactory.getLogger(MemberReplacement.class);
    private static final Duration RETRY = Duration.ofMillis(300);
    private static final Duration BETWEEN_NOTICES = Duration.ofSeconds(10);

    private final ServerSettings settings;
    private final RaftIdentity identity;
    private long nextTry = System.nanoTime();
    private long nextNotice = nextTry + BETWEEN_NOTICES.toNanos();

    MemberReplacement(ServerSettings settings, RaftIdentity identity) {
        this.settings = settings;
        this.identity = identity;
    }

    /** Call it until the node is a member. It may take seconds, and the leader carries on with a change meanwhile. */
    void tryIfDue() {
        if (System.nanoTime() - nextTry < 0) {
            return;
        }
        String obstacle = askLeader();
        long now = System.nanoTime();
        nextTry = now + RETRY.toNanos();
        if (obstacle != null && now - nextNotice >= 0) {
            nextNotice = now + BETWEEN_NOTICES.toNanos();
            LOG.warn("This node is not a member yet: {}", obstacle);
        }
    }

    private @Nullable String askLeader() {
        PeerProbe.Answer cluster = findLedCluster();
        RaftPeer leader = cluster == null ? null : cluster.leader();
        if (cluster == null || leader == null) {
            return "the cluster has no leader. It needs a majority of the members that still have their data.";
        }
        RaftPeer self = RaftIdentity.peerAt(identity.id(), settings.advertise());
        List<RaftPeer> members = List.copyOf(cluster.group().getPeers());
        if (members.contains(self)) {
            return "it is catching up.";
        }
        if (members.stream().noneMatch(member -> self.getAddress().equals(member.getAddress()))) {
            return "no member has its address. To join, run 'cluster add " + settings.advertise() + "'.";
        }
        List<RaftPeer> next = members.stream()
                .map(member -> self.getAddress().equals(member.getAddress()) ? self : member)
                .distinct()
                .toList();
        try (RaftClient client = PeerProbe.connect(identity.group().getGroupId(), leader, settings)) {
            client.admin().setConfiguration(Membership.replacing(members, next));
            return null;
        } catch (IOException | RuntimeException e) {
            LOG.debug("The leader has not made the change.", e);
            return "it is catching up, or the leader is making another change of members.";
        }
    }

    private PeerProbe.@Nullable Answer findLedCluster() {
        Set<Address> peers = new LinkedHashSet<>(settings.peers());
        identity.group().getPeers().forEach(peer -> peers.add(RaftIdentity.addressOf(peer, settings.advertise())));
        peers.remove(settings.advertise());
        for (Address peer : peers) {
            try {
                PeerProbe.Answer answer = PeerProbe.ask(peer, settings);
                // Only the leader's own list of members is sure to be current.
                if (answer != null
                        && answer.group().getGroupId().equals(identity.group().getGroupId())
                        && answer.leader() != null
                        && (answer.leader().getId().equals(answer.id())
                                || !peers.contains(RaftIdentity.addressOf(answer.leader(), peer)))) {
                    return answer;
                }
            } catch (IOException | RuntimeException e) {
                LOG.debug("{} does not answer.", peer, e);
            }
        }
        return null;
    }
}
