package dev.tenon.server.internal.raft;

import dev.tenon.proto.internal.Address;
import dev.tenon.server.internal.store.DataDirectory;
import java.io.IOException;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Collectors;
import org.apache.ratis.protocol.RaftGroup;
import org.apache.ratis.protocol.RaftGroupId;
import org.apache.ratis.protocol.RaftPeer;
import org.apache.ratis.protocol.RaftPeerId;
import org.jspecify.annotations.Nullable;

/**
 * Which member of which cluster a node is. The group's id is random, so nodes of two clusters never mistake each other.
 *
 * <p>A member id belongs to one data directory, because Raft takes a member's word for what it has stored and how it has
 * voted. A founder's id is its address. A node that comes later, wiped or new, adds random digits to that.
 *
 * @param group with the members that the node started from; the log's own record of them takes over
 */
record RaftIdentity(RaftPeerId id, RaftGroup group) {
    /** The id of a node that began alone, and had no address. */
    static final RaftPeerId FIRST = RaftPeerId.valueOf("first");

    static RaftIdentity alone() {
        RaftPeer self = RaftPeer.newBuilder().setId(FIRST).build();
        return new RaftIdentity(FIRST, RaftGroup.valueOf(RaftGroupId.randomId(), self));
    }

    /** An identity that counts only once the cluster has voted it in. */
    static RaftIdentity newcomer(Address address, RaftGroup group) {
        String digits = HexFormat.of().toHexDigits(new SecureRandom().nextLong());
        return new RaftIdentity(RaftPeerId.valueOf(idAt(address) + "-" + digits), group);
    }

    static @Nullable RaftIdentity read(DataDirectory directory) {
        String id = directory.get("member");
        String group = directory.get("group");
        String peers = directory.get("peers");
        if (id == null || group == null || peers == null) {
            return null;
        }
        List<RaftPeer> members = Arrays.stream(peers.split(",", -1))
                .filter(peer -> !peer.isEmpty())
                .map(peer -> peer.split("@", -1))
                .map(parts -> RaftPeer.newBuilder()
                        .setId(parts[0])
                        .setAddress(parts[1].isEmpty() ? null : parts[1])
                        .build())
                .toList();
        return new RaftIdentity(
                RaftPeerId.valueOf(id), RaftGroup.valueOf(RaftGroupId.valueOf(UUID.fromString(group)), members));
    }

    void write(DataDirectory directory) throws IOException {
        String peers = group.getPeers().stream()
                .map(peer -> peer.getId() + "@" + (peer.getAddress() == null ? "" : peer.getAddress()))
                .collect(Collectors.joining(","));
        directory.record(Map.of(
                "member", id.toString(), "group", group.getGroupId().getUuid().toString(), "peers", peers));
    }

    /** False for a newcomer. Given a group without it, Ratis would take it for one that was removed and shut it down. */
    boolean isInGroup() {
        return group.getPeer(id) != null;
    }

    boolean isAt(Address address) {
        return id.toString().replaceFirst("-\\p{XDigit}{16}$", "").equals(idAt(address));
    }

    /** Where Ratis keeps this group's log and snapshots. */
    Path groupDirectory(DataDirectory directory) {
        return directory.raft().resolve(group.getGroupId().getUuid().toString());
    }

    static RaftPeer peerAt(Address address) {
        return peerAt(RaftPeerId.valueOf(idAt(address)), address);
    }

    /** Ratis puts the id in a JMX name, which cannot hold a colon. */
    private static String idAt(Address address) {
        return address.toString().replace(':', '_');
    }

    static RaftPeer peerAt(RaftPeerId id, Address address) {
        return RaftPeer.newBuilder()
                .setId(id)
                .setAddress(new Address(address.host(), address.port() + 1).toString())
                .build();
    }

    /** Where clients reach the peer; {@code fallback} for a node that has only ever been alone. */
    static Address addressOf(RaftPeer peer, Address fallback) {
        if (peer.getAddress() == null || peer.getAddress().isEmpty()) {
            return fallback;
        }
        Address peerPort = Address.parse(peer.getAddress());
        return new Address(peerPort.host(), peerPort.port() - 1);
    }
}
