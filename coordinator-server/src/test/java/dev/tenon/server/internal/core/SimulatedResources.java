package dev.tenon.server.internal.core;

import static dev.tenon.proto.internal.Wire.Decision.COMMITTED;
import static dev.tenon.proto.internal.Wire.Decision.ROLLED_BACK;
import static dev.tenon.server.internal.core.Requests.commit;
import static dev.tenon.server.internal.core.Requests.done;
import static dev.tenon.server.internal.core.Requests.parked;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import dev.tenon.server.internal.core.SimulatedWorld.Write;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Phase two as the real resource managers do it, on the simulated databases and brokers. */
final class SimulatedResources {
    private final SimulatedCluster cluster;
    private final SimulatedWorld world;

    /** What the marker's metadata says of the last batch. */
    private Wire.Report lastBatch = Wire.Report.getDefaultInstance();

    int parkings;
    int delays;
    int foundMarkers;

    SimulatedResources(SimulatedCluster cluster, SimulatedWorld world) {
        this.cluster = cluster;
        this.world = world;
    }

    Wire.Report.Builder finish(Wire.Lease lease) {
        if (lease.getLook()) {
            return look(lease);
        }
        Wire.Report.Builder report = Requests.report(lease);
        lease.getItemsList().forEach(item -> {
            if (!lease.getCommit() || SimulatedWorld.DATABASES.contains(lease.getResource())) {
                world.hear(RawXid.from(item.getXid()), lease.getCommit() ? COMMITTED : ROLLED_BACK);
            }
        });
        if (cluster.fault(15)) {
            return report.setSettledBatch(0);
        }
        if (lease.getBatch() != 0) {
            assertThat(lease.getBatch()).as("a gap in the batches").isLessThanOrEqualTo(world.kafkaMarker + 1);
            if (lease.getBatch() > world.kafkaMarker) {
                world.kafkaMarker++;
                lastBatch = publish(lease);
            }
            return lease.getBatch() == world.kafkaMarker ? report.mergeFrom(lastBatch) : report;
        }
        if (!SimulatedWorld.DATABASES.contains(lease.getResource())) {
            return report.mergeFrom(publish(lease));
        }
        for (Wire.Lease.Item item : lease.getItemsList()) {
            Wire.Report.Item.Builder mark = finishBranch(item, lease.getCommit());
            if (mark != null) {
                report.addItems(mark);
            }
            if (mark == null || mark.hasParking()) {
                break;
            }
        }
        return report;
    }

    private Wire.Report.Builder look(Wire.Lease lease) {
        SimulatedWorld.Marker marker = world.markers.get(lease.getItems(0).getBranchId());
        if (cluster.fault(5) || (marker.open && world.keeps(SimulatedWorld.Rule.LOOK_WAITS))) {
            return Requests.report(lease).setTrouble("The database is down, or the wait for its lock ran out.");
        }
        boolean found = marker.committed && !marker.deleted;
        foundMarkers += found ? 1 : 0;
        return Requests.looked(lease, found);
    }

    private Wire.Report publish(Wire.Lease lease) {
        Wire.Report.Builder marks = Wire.Report.newBuilder();
        Set<String> heldBack = new HashSet<>();
        for (Wire.Lease.Item item : lease.getItemsList()) {
            if (!item.getLane().isEmpty() && heldBack.contains(item.getLane())) {
                continue;
            }
            if (!lease.getCommit()) {
                marks.addItems(done(item));
            } else if (item.getResolution().getAction() == Wire.Resolution.Action.PARK) {
                heldBack.add(item.getLane());
                marks.addItems(parked(item));
            } else if (cluster.fault(8)) {
                heldBack.add(item.getLane());
                int outcome = cluster.random.nextInt(5);
                if (outcome == 0) {
                    parkings++;
                    marks.addItems(parked(item));
                } else if (outcome > 1) {
                    delays++;
                    marks.addDelays(Requests.delayed(item));
                }
            } else {
                world.deliver(item.getPayload().toStringUtf8());
                marks.addItems(done(item));
            }
        }
        return marks.build();
    }

    /** Null stands for a wait on a lock in the database. */
    private Wire.Report.Item.Builder finishBranch(Wire.Lease.Item item, boolean commit) {
        SimulatedWorld.Marker marker = world.markers.get(item.getBranchId());
        if (marker != null) {
            assertThat(commit && marker.committed)
                    .as("only a committed marker has phase two")
                    .isTrue();
            marker.deleted = true;
            return done(item);
        }
        boolean stillOpen = world.rows.stream()
                .anyMatch(row -> row.uncommitted != null && row.uncommitted.id() == item.getBranchId());
        Write write = world.undoRecords.get(item.getBranchId());
        if (stillOpen || (write != null && !commit && write.row().uncommitted != null)) {
            return null;
        }
        if (write != null && !commit) {
            List<Write> writes = write.row().writes;
            if (item.getResolution().getAction() == Wire.Resolution.Action.KEEP_CURRENT) {
                world.keptByOperator.add(write);
            } else if (writes.get(writes.size() - 1).equals(write)) {
                writes.remove(write);
            } else {
                assertThat(writes.subList(writes.indexOf(write), writes.size()))
                        .as("P6: only an outsider makes an undo park")
                        .anyMatch(later -> later.xid() == null);
                parkings++;
                return parked(item);
            }
        }
        world.undoRecords.remove(item.getBranchId());
        return done(item);
    }
}
