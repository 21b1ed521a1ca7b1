package dev.tenon.server.internal.raft;

import dev.tenon.proto.internal.Log;
import dev.tenon.server.internal.core.ServerLimits.Limit;
import java.io.IOException;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.apache.ratis.client.RaftClient;
import org.apache.ratis.protocol.Message;
import org.apache.ratis.protocol.RaftClientReply;
import org.apache.ratis.protocol.RaftPeer;
import org.apache.ratis.thirdparty.com.google.protobuf.ByteString;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Each member's {@code max-state-mb}, for one term. The leader keeps asking the others, and logs what it learns, so a
 * member that is down still counts with what it said last. Members go by address, which outlasts a wiped disk.
 */
final class MemberLimits implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(MemberLimits.class);
    private static final long POLL_MILLIS = 1000;
    private static final long FIRST_ANSWER_MILLIS = 1500;

    private final RaftMember member;
    private final Map<String, Integer> reported = new ConcurrentHashMap<>();

    /** What stops each thread that asks. Every other member has its own, so that one that hangs delays no news of the rest. */
    private final Map<RaftPeer, CountDownLatch> pollers = new HashMap<>();

    MemberLimits(RaftMember member, List<Log.MemberLimit> logged) {
        this.member = member;
        logged.forEach(limit -> reported.put(limit.getAddress(), limit.getMaxStateMb()));
    }

    /** What a node answers when it is asked. */
    static Message answer(int stateMegabytes) {
        return Message.valueOf(ByteString.copyFrom(limit("", stateMegabytes).toByteArray()));
    }

    /** The member with the least room. One that has never said counts as no smaller than the rest. */
    static Log.MemberLimit smallest(List<Log.MemberLimit> limits) {
        return limits.stream()
                .filter(limit -> limit.getMaxStateMb() > 0)
                .min(Comparator.comparingInt(Log.MemberLimit::getMaxStateMb))
                .orElseThrow();
    }

    /** Like {@link #current}, but first waits a moment for members that no leader has asked yet. */
    List<Log.MemberLimit> awaitFirstAnswers() throws InterruptedException {
        long giveUp = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(FIRST_ANSWER_MILLIS);
        followMembership();
        synchronized (this) {
            while (!pollers.keySet().stream().allMatch(peer -> reported.containsKey(address(peer)))
                    && giveUp - System.nanoTime() > 0) {
                TimeUnit.NANOSECONDS.timedWait(this, giveUp - System.nanoTime());
            }
        }
        return current();
    }

    /** The limits of today's members, by address. */
    List<Log.MemberLimit> current() {
        followMembership();
        Map<String, Integer> limits = new TreeMap<>();
        pollers.keySet().forEach(peer -> limits.put(address(peer), reported.getOrDefault(address(peer), 0)));
        limits.put(
                member.settings.advertise().toString(), member.settings.limits().get(Limit.MAX_STATE_MB));
        return limits.entrySet().stream()
                .map(entry -> limit(entry.getKey(), entry.getValue()))
                .toList();
    }

    @Override
    public void close() {
        pollers.values().forEach(CountDownLatch::countDown);
    }

    private void followMembership() {
        List<RaftPeer> others = member.division.getRaftConf().getAllPeers().stream()
                .filter(peer -> !peer.getId().equals(member.id()))
                .toList();
        pollers.forEach((peer, stop) -> {
            if (!others.contains(peer)) {
                stop.countDown();
            }
        });
        pollers.keySet().retainAll(others);
        for (RaftPeer peer : others) {
            pollers.computeIfAbsent(peer, unused -> {
                CountDownLatch stop = new CountDownLatch(1);
                Thread poller = new Thread(() -> poll(peer, stop), "tenon-member-limit");
                poller.setDaemon(true);
                poller.start();
                return stop;
            });
        }
    }

    private void poll(RaftPeer peer, CountDownLatch stop) {
        try {
            do {
                // A new client after each failure, as an old one backs off for minutes before it connects again.
                try (RaftClient client = PeerProbe.connect(member.groupId(), peer, member.settings)) {
                    do {
                        recordAnswer(peer, ask(client, peer));
                    } while (!stop.await(POLL_MILLIS, TimeUnit.MILLISECONDS));
                } catch (IOException | RuntimeException e) {
                    LOG.debug("Could not ask {} for its limit.", peer, e);
                    recordAnswer(peer, 0);
                }
            } while (!stop.await(POLL_MILLIS, TimeUnit.MILLISECONDS));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private synchronized void recordAnswer(RaftPeer peer, int stateMegabytes) {
        reported.merge(address(peer), stateMegabytes, (before, now) -> now == 0 ? before : now);
        notifyAll();
    }

    /** Zero from a member of the first release, whose answer is empty. */
    private static int ask(RaftClient client, RaftPeer peer) throws IOException {
        RaftClientReply reply = client.io().sendStaleRead(Message.EMPTY, -1, peer.getId());
        ByteString content =
                Objects.requireNonNullElse(reply.getMessage(), Message.EMPTY).getContent();
        return Log.MemberLimit.parseFrom(content.asReadOnlyByteBuffer()).getMaxStateMb();
    }

    private String address(RaftPeer peer) {
        return member.addressOf(peer).toString();
    }

    private static Log.MemberLimit limit(String address, int stateMegabytes) {
        return Log.MemberLimit.newBuilder()
                .setAddress(address)
                .setMaxStateMb(stateMegabytes)
                .build();
    }
}
