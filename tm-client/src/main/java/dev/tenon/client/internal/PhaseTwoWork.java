package dev.tenon.client.internal;

import com.google.protobuf.ByteString;
import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Phase-two work for one resource, in the order to do it.
 *
 * <p>A commit holds branches of many transactions. When an item is not done, leave the later ones of its lane
 * unmarked. A rollback holds one transaction's branches, newest first: stop at the first that is not done.
 */
public final class PhaseTwoWork {
    /** The room for parkings in one report. */
    private static final int PARKING_BYTES = Formats.MAX_PAYLOAD_BYTES + (256 << 10);

    private static final int MAX_DELAY_REASONS = 1024;
    private static final int MAX_DELAY_CHARS = 250;

    private final Wire.Lease lease;
    private final List<Item> items;
    private volatile boolean settled;
    private volatile String trouble = "";
    private volatile @Nullable Boolean markerFound;

    PhaseTwoWork(Wire.Lease lease) {
        this.lease = lease;
        items = lease.getItemsList().stream().map(Item::new).toList();
    }

    public boolean isCommit() {
        return lease.getCommit();
    }

    public List<Item> items() {
        return items;
    }

    /** Whether these branches were {@link Item#delay delayed}. Such work holds up no other, so it may try slowly. */
    public boolean isRetry() {
        return lease.getRetry();
    }

    /** The number of this batch of sequenced branches, from 1; zero for other work. */
    public long batch() {
        return lease.getBatch();
    }

    /**
     * Declares that this sequenced batch can never be published again. Only then do its marks count, and its unmarked
     * items go into a later batch. Until then the same items come back under the same number, in the same order.
     */
    public void settle() {
        settled = true;
    }

    /** Tells operators why items are left unmarked. An exception from {@code finish} does the same. */
    public void explain(String trouble) {
        this.trouble = Formats.clip(trouble);
    }

    /** Whether its one item is a marker to look for. A resource manager is never given such work. */
    boolean isLook() {
        return lease.getLook();
    }

    void found(boolean marker) {
        markerFound = marker;
    }

    Wire.Report report() {
        Wire.Report.Builder report = Wire.Report.newBuilder()
                .setLeaseId(lease.getId())
                .setResource(lease.getResource())
                .setSettledBatch(settled ? lease.getBatch() : 0)
                .setTrouble(trouble);
        Boolean found = markerFound;
        if (found != null) {
            Wire.Lease.Item marker = lease.getItems(0);
            report.addLooksBuilder()
                    .setFound(found)
                    .getMarkerBuilder()
                    .setXid(marker.getXid())
                    .setId(marker.getBranchId());
        }
        int room = PARKING_BYTES;
        for (Item item : items) {
            Wire.Report.Item mark = item.mark;
            if (mark != null) {
                Wire.Report.Item fitted = fit(mark, room);
                room -= fitted.getParking().getSerializedSize();
                report.addItems(fitted);
            } else if (item.delay != null) {
                // Many delays share few reasons, and a report must fit in a frame.
                report.addDelaysBuilder()
                        .setReason(report.getDelaysCount() <= MAX_DELAY_REASONS ? item.delay : "")
                        .getBranchBuilder()
                        .setXid(item.leased.getXid())
                        .setId(item.branchId());
            }
        }
        return report.build();
    }

    /** A mark is never left out, as its item would be offered again. What is shed here is only for display. */
    private static Wire.Report.Item fit(Wire.Report.Item mark, int room) {
        Wire.Parking parking = mark.getParking();
        if (!mark.hasParking() || parking.getSerializedSize() <= room) {
            return mark;
        }
        Wire.Parking brief =
                Wire.Parking.newBuilder().setReason(parking.getReason()).build();
        return mark.toBuilder()
                .setParking(brief.getSerializedSize() <= room ? brief : Wire.Parking.getDefaultInstance())
                .build();
    }

    /** One branch. */
    public static final class Item {
        private final Wire.Lease.Item leased;
        private volatile Wire.Report.@Nullable Item mark;
        private volatile @Nullable String delay;

        private Item(Wire.Lease.Item leased) {
            this.leased = leased;
        }

        public RawXid xid() {
            return RawXid.from(leased.getXid());
        }

        public long branchId() {
            return leased.getBranchId();
        }

        public ByteString payload() {
            return leased.getPayload();
        }

        /** Empty for a branch that is in no lane. */
        public String lane() {
            return leased.getLane();
        }

        /** What an operator chose after the branch parked; {@code RETRY} for one that never did. */
        public Wire.Resolution resolution() {
            return leased.getResolution();
        }

        public void done() {
            mark = newMark().build();
        }

        /** Leaves the branch, with its locks and payload, to an operator. Past 6 MB a report keeps only reasons. */
        public void park(Wire.Parking parking) {
            Wire.Parking.Builder kept = parking.toBuilder().setReason(Formats.clip(parking.getReason()));
            mark = newMark().setParking(kept).build();
        }

        /**
         * Sets a committed branch aside for a back-off, during which it holds back its own lane and nothing else.
         *
         * @param reason for operators; it names what is stuck
         */
        public void delay(String reason) {
            delay = Formats.clip(reason, MAX_DELAY_CHARS);
        }

        /** Whether it has been marked as done. */
        public boolean isDone() {
            Wire.Report.Item marked = mark;
            return marked != null && !marked.hasParking();
        }

        private Wire.Report.Item.Builder newMark() {
            return Wire.Report.Item.newBuilder()
                    .setXid(leased.getXid())
                    .setBranchId(leased.getBranchId())
                    .setRevision(leased.getRevision());
        }
    }
}
