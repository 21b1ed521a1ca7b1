package dev.tenon.server.internal.core;

import com.google.protobuf.ByteString;
import dev.tenon.proto.internal.Wire;
import java.util.List;

/** Writes leased branches for the wire. A batch that is too large for a frame leaves its payloads to be fetched. */
final class LeaseFrames {
    static final int MAX_LEASE_BYTES = 7 << 20;
    private static final int FETCH_BYTES = 2 << 20;

    private LeaseFrames() {}

    /** An operator's resolutions are not counted, as they were not when the branches were admitted. */
    static boolean exceedsFrame(List<LiveBranch> batch) {
        long bytes = batch.stream()
                .map(LiveBranch::stored)
                .mapToLong(stored -> LiveBranch.leasedBytes(stored.getPayloadSize(), stored.getLane()))
                .sum();
        return bytes > MAX_LEASE_BYTES;
    }

    /** @param batch the number of the sealed batch that the branches are, or zero */
    static Wire.Lease lease(long id, ServingClients.Slot slot, List<LiveBranch> branches, long batch) {
        boolean payloadsLeftOut = batch != 0 && exceedsFrame(branches);
        Wire.Lease.Builder lease = Wire.Lease.newBuilder()
                .setId(id)
                .setResource(branches.get(0).resource().name())
                .setCommit(slot != ServingClients.Slot.ROLLBACK)
                .setRetry(slot == ServingClients.Slot.RETRY)
                .setPayloadsLeftOut(payloadsLeftOut)
                .setBatch(batch);
        for (LiveBranch branch : branches) {
            Wire.Lease.Item.Builder item = lease.addItemsBuilder()
                    .setXid(branch.transaction().xid().toByteString())
                    .setBranchId(branch.stored().getId())
                    .setPayload(payloadsLeftOut ? ByteString.EMPTY : branch.payload())
                    .setLane(branch.lane())
                    .setRevision(branch.stored().getRevision());
            if (branch.stored().hasResolution()) {
                item.setResolution(branch.stored().getResolution());
            }
        }
        return lease.build();
    }

    static Wire.Lease look(long id, LiveBranch marker) {
        return Wire.Lease.newBuilder()
                .setId(id)
                .setResource(marker.resource().name())
                .setLook(true)
                .addItems(Wire.Lease.Item.newBuilder()
                        .setXid(marker.transaction().xid().toByteString())
                        .setBranchId(marker.stored().getId()))
                .build();
    }

    /** The first branch's payload, and as many of the next as one answer takes. */
    static Wire.Response payloads(List<LiveBranch> branches) {
        Wire.Response.Builder response = Wire.Response.newBuilder();
        long bytes = 0;
        for (LiveBranch branch : branches) {
            bytes += branch.leasedBytes();
            if (bytes > FETCH_BYTES && response.getPayloadsCount() > 0) {
                break;
            }
            response.addPayloads(branch.payload());
        }
        return response.build();
    }
}
