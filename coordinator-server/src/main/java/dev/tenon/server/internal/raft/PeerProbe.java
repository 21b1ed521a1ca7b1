package dev.tenon.server.internal.raft;

import dev.tenon.proto.internal.Address;
import dev.tenon.server.internal.config.ServerSettings;
import java.io.IOException;
import java.util.List;
import org.apache.ratis.client.RaftClient;
import org.apache.ratis.client.RaftClientConfigKeys;
import org.apache.ratis.client.api.GroupManagementApi;
import org.apache.ratis.conf.RaftProperties;
import org.apache.ratis.proto.RaftProtos;
import org.apache.ratis.protocol.GroupInfoReply;
import org.apache.ratis.protocol.RaftGroup;
import org.apache.ratis.protocol.RaftGroupId;
import org.apache.ratis.protocol.RaftPeer;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.retry.RetryPolicies;
import org.apache.ratis.util.TimeDuration;
import org.jspecify.annotations.Nullable;

/** Asks another node which member of which cluster it is. */
final class PeerProbe {
    private PeerProbe() {}

    /**
     * @param group every member has an address. During a change, it has the old members and the new.
     * @param leader the one that the node follows, or itself
     */
    record Answer(
            RaftPeerId id,
            RaftGroup group,
            boolean hasLog,
            boolean campaigning,
            @Nullable RaftPeer leader) {}

    /** Null if it has no cluster yet. */
    static @Nullable Answer ask(Address address, ServerSettings settings) throws IOException {
        RaftPeer peer = RaftIdentity.peerAt(address);
        try (RaftClient client = connect(RaftGroupId.randomId(), peer, settings)) {
            GroupManagementApi groups = client.getGroupManagementApi(peer.getId());
            List<RaftGroupId> ids = groups.list().getGroupIds();
            if (ids.isEmpty()) {
                return null;
            }
            GroupInfoReply info = groups.info(ids.get(0));
            RaftGroup group = RaftGroup.valueOf(
                    ids.get(0),
                    info.getGroup().getPeers().stream()
                            .map(member -> RaftIdentity.peerAt(member.getId(), RaftIdentity.addressOf(member, address)))
                            .toList());
            RaftProtos.LogInfoProto log = info.getLogInfoProto();
            RaftProtos.RoleInfoProto role = info.getRoleInfoProto();
            RaftProtos.RaftPeerProto leader = role.hasLeaderInfo()
                    ? role.getSelf()
                    : role.getFollowerInfo().getLeaderInfo().getId();
            return new Answer(
                    RaftPeerId.valueOf(role.getSelf().getId()),
                    group,
                    log.hasLastEntry() || log.hasLastSnapshot(),
                    role.getRole() == RaftProtos.RaftPeerRole.CANDIDATE,
                    leader.getId().isEmpty() ? null : group.getPeer(RaftPeerId.valueOf(leader.getId())));
        }
    }

    /** A client of that one node, which tries each call once. */
    static RaftClient connect(RaftGroupId group, RaftPeer peer, ServerSettings settings) {
        RaftProperties properties = new RaftProperties();
        RaftClientConfigKeys.Rpc.setRequestTimeout(properties, TimeDuration.ONE_SECOND.multiply(3));
        return RaftClient.newBuilder()
                .setRaftGroup(RaftGroup.valueOf(group, peer))
                .setLeaderId(peer.getId())
                .setProperties(properties)
                .setParameters(RaftTuning.parameters(settings))
                .setRetryPolicy(RetryPolicies.noRetry())
                .build();
    }
}
