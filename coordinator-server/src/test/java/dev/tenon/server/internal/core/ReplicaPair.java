package dev.tenon.server.internal.core;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.proto.internal.Log;
import java.util.List;

/** A leader's core, and a follower's that may restart from its storage. Checks that the two never differ. */
final class ReplicaPair {
    static final long CLUSTER = 7;

    final MemoryStorage storage = new MemoryStorage();
    private final MemoryStorage followerStorage = new MemoryStorage();
    CoordinatorCore leader = new CoordinatorCore(storage);
    private CoordinatorCore follower = new CoordinatorCore(followerStorage);
    boolean lowDisk;

    List<CoreEvent> apply(long now, List<Log.Command> commands) {
        Log.Entry entry = Log.Entry.newBuilder()
                .setVersion(EntryVersion.of(commands))
                .setNow(now)
                .setWallClock(now)
                .setLowDisk(lowDisk)
                .addAllCommands(commands)
                .build();
        List<CoreEvent> events = leader.apply(entry);
        // So the leader stores each change as it is made, and the follower whole transactions when it restarts.
        leader.storeAll();
        assertThat(follower.apply(entry)).as("the follower's events").isEqualTo(events);
        assertThat(follower.census()).as("the follower's census").isEqualTo(leader.census());
        assertThat(follower.state().heapBytes())
                .as("the heap that the follower has counted")
                .isEqualTo(leader.state().heapBytes());
        return events;
    }

    void lead(long now, ServerLimits limits) {
        Log.Lead.Builder lead = Log.Lead.newBuilder().setClusterId(CLUSTER).setRules(limits.rules());
        apply(now, List.of(Log.Command.newBuilder().setLead(lead).build()));
    }

    void restartFollower() {
        follower.storeAll();
        assertThat(followerStorage.map.equals(storage.map))
                .as("the follower's storage equals the leader's")
                .isTrue();
        follower = new CoordinatorCore(followerStorage);
    }

    void restartLeader() {
        leader = new CoordinatorCore(storage);
    }
}
