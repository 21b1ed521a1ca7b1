package dev.tenon.server.internal.core;

import static dev.tenon.proto.internal.Wire.Decision.COMMITTED;
import static dev.tenon.proto.internal.Wire.Decision.ROLLED_BACK;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tenon.proto.internal.Log;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Runs the core with applications and resources under loss, duplication, reordering, restarts and clock jumps, then
 * heals everything and checks the promises. {@code -Dtenon.seeds=N} runs more seeds, and {@code -Dtenon.seed=S} one.
 */
class SimulationTest {
    private int committed;
    private int rolledBack;
    private int failovers;
    private int parkings;
    private int delays;
    private int committedOnUndecided;
    private int readConflicts;
    private int delegated;
    private int refused;
    private int foundMarkers;
    private int missingMarkers;
    private final Set<SimulatedDecidingCommit.Step> crashes = EnumSet.noneOf(SimulatedDecidingCommit.Step.class);
    private SimulatedWorld.Rule dropped;

    @Test
    void thePromisesHold() {
        Long only = Long.getLong("tenon.seed");
        long first = only == null ? 1 : only;
        long count = only == null ? Long.getLong("tenon.seeds", 60) : 1;
        for (long seed = first; seed < first + count; seed++) {
            try {
                run(seed).audit();
            } catch (RuntimeException | AssertionError e) {
                throw new AssertionError("The simulation failed. Repeat it with -Dtenon.seed=" + seed, e);
            }
        }
        System.out.printf(
                "%d seeds: %d committed, %d rolled back, %d failovers, %d parkings, %d delays, %d read conflicts, %d committed reads of undecided writes%n",
                count, committed, rolledBack, failovers, parkings, delays, readConflicts, committedOnUndecided);
        assertThat(List.of(committed, rolledBack, failovers, parkings, delays, readConflicts, committedOnUndecided))
                .doesNotContain(0);
        System.out.printf(
                "%d delegated, %d refused, %d looks found their marker, %d markers missing%n",
                delegated, refused, foundMarkers, missingMarkers);
        assertThat(List.of(delegated, refused, foundMarkers, missingMarkers)).doesNotContain(0);
        if (only == null) {
            assertThat(crashes).containsExactly(SimulatedDecidingCommit.Step.values());
        }
    }

    @Test
    void theAuditNoticesALostMessageALostWriteAndAWrongOrder() {
        SimulatedWorld lostMessage = run(1);
        lostMessage.delivered.removeIf(lostMessage.delivered.get(0)::equals);
        assertThatThrownBy(lostMessage::audit).hasMessageContaining("P3: delivery");

        SimulatedWorld lostWrite = run(1);
        lostWrite.rows.get(0).writes.clear();
        assertThatThrownBy(lostWrite::audit).hasMessageContaining("P2, P6");

        SimulatedWorld wrongOrder = run(1);
        Collections.reverse(wrongOrder.delivered);
        assertThatThrownBy(wrongOrder::audit).hasMessageContaining("P3: order");
    }

    @ParameterizedTest
    @CsvSource({
        "READS_ARE_REPORTED, P8",
        "DECIDER_RESPECTS_LOCKS, P5",
        "DECIDER_COMMITS_LAST, all or nothing",
        "LOOK_WAITS, the marker's fate"
    })
    void theAuditNoticesAClientThatDropsARule(SimulatedWorld.Rule rule, String broken) {
        dropped = rule;
        assertThatThrownBy(() ->
                        LongStream.rangeClosed(1, 20).forEach(seed -> run(seed).audit()))
                .hasMessageContaining(broken);
    }

    private SimulatedWorld run(long seed) {
        SimulatedCluster cluster = new SimulatedCluster(seed);
        SimulatedWorld world = new SimulatedWorld(cluster);
        world.dropped = dropped;
        SimulatedResources resources = new SimulatedResources(cluster, world);
        List<SimulatedApplication> applications = IntStream.range(0, 3)
                .mapToObj(i -> new SimulatedApplication(cluster, world, resources))
                .toList();
        Random random = cluster.random;
        for (int round = 0; round < 200; round++) {
            applications.get(random.nextInt(3)).transact(applications.get(random.nextInt(3)));
            if (cluster.fault(40)) {
                applications.get(random.nextInt(3)).kill();
            }
            SimulatedWorld.Row row = world.rows.get(random.nextInt(world.rows.size()));
            if (cluster.fault(8) && row.uncommitted == null) {
                world.apply(new SimulatedWorld.Write(null, random.nextLong(), row));
            }
            resolveParked(cluster, applications.get(0));
            cluster.runFor(random.nextInt(100));
        }
        cluster.faulty = false;
        for (int round = 0; round < 200; round++) {
            resolveParked(cluster, applications.get(0));
            cluster.runFor(100);
        }
        cluster.replicas.apply(cluster.now(), List.of());
        world.begun.forEach(xid -> {
            committed += world.decision(xid) == COMMITTED ? 1 : 0;
            rolledBack += world.decision(xid) == ROLLED_BACK ? 1 : 0;
            readConflicts += cluster.replicas.leader.state().verdict(xid).hasConflict() ? 1 : 0;
            missingMarkers +=
                    cluster.replicas.leader.state().verdict(xid).getCause() == Wire.Cause.MARKER_MISSING ? 1 : 0;
        });
        world.seen.forEach(read -> committedOnUndecided += world.decision(read.reader()) == COMMITTED ? 1 : 0);
        world.markers.values().forEach(marker -> refused += marker.refused ? 1 : 0);
        delegated += cluster.delegated.size();
        foundMarkers += resources.foundMarkers;
        crashes.addAll(world.crashes);
        failovers += cluster.failovers;
        parkings += resources.parkings;
        delays += resources.delays;
        return world;
    }

    /** An operator keeps the current data of a parked undo, retries a parked message, and parks some that are stuck. */
    private static void resolveParked(SimulatedCluster cluster, SimulatedApplication console) {
        CoordinatorCore core = cluster.replicas.leader;
        for (RawXid xid : core.state().transactions().stream()
                .map(LiveTransaction::xid)
                .sorted()
                .toList()) {
            for (LiveBranch branch : core.state().requireTransaction(xid).branches()) {
                if (!branch.stored().getParked() && !(branch.isDelayed() && cluster.fault(3))) {
                    continue;
                }
                Wire.Resolution.Action action =
                        SimulatedWorld.DATABASES.contains(branch.resource().name())
                                ? Wire.Resolution.Action.KEEP_CURRENT
                                : branch.isDelayed() ? Wire.Resolution.Action.PARK : Wire.Resolution.Action.RETRY;
                console.operate(Log.Command.newBuilder()
                        .setResolve(Log.Resolve.newBuilder()
                                .setXid(xid.toByteString())
                                .setBranchId(branch.stored().getId())
                                .setRevision(branch.stored().getRevision())
                                .setResolution(Wire.Resolution.newBuilder().setAction(action)))
                        .build());
            }
        }
    }
}
