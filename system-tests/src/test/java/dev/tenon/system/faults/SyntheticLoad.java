package dev.tenon.system.faults;

import com.google.protobuf.ByteString;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;

/**
 * Transactions with no database behind them, so that the coordinator sees far more of them. Each is named and has two
 * branches with a row lock each; its commit adds a message.
 */
final class SyntheticLoad {
    private static final int COLUMNS = 10;
    private static final int MESSAGE_BYTES = 300;
    private static final Wire.Resource RESOURCE = Wire.Resource.newBuilder()
            .setName("synthetic")
            .setIdentity("synthetic")
            .build();

    /** The transactions that were accepted, and why the last of the others was not; empty if there is none. */
    record Begun(List<RawXid> xids, String refusal) {}

    private SyntheticLoad() {}

    static List<RawXid> begin(WireClient client, int count, Duration timeout) throws IOException {
        Begun begun = offer(client, count, timeout);
        if (!begun.refusal().isEmpty()) {
            throw new IllegalStateException("The coordinator refused: " + begun.refusal());
        }
        return begun.xids();
    }

    /** Only a transaction's first branch may be refused. */
    static Begun offer(WireClient client, int count, Duration timeout) throws IOException {
        List<RawXid> offered =
                Stream.generate(() -> client.newXid(timeout)).limit(count).toList();
        List<Wire.Response> responses = client.call(
                offered.stream().map(xid -> enlist(xid, 1, "account")).toList());
        List<RawXid> accepted = new ArrayList<>();
        String refusal = "";
        for (int i = 0; i < count; i++) {
            if (responses.get(i).hasFailure()) {
                refusal = responses.get(i).getFailure().getMessage();
            } else {
                accepted.add(offered.get(i));
            }
        }
        requireSuccess(client.call(
                accepted.stream().map(xid -> enlist(xid, 2, "stock")).toList()));
        return new Begun(accepted, refusal);
    }

    /** Returns how many committed. */
    static long commit(WireClient client, List<RawXid> xids) throws IOException {
        List<Wire.Request.Builder> requests = new ArrayList<>();
        for (RawXid xid : xids) {
            byte[] message = new byte[MESSAGE_BYTES];
            ThreadLocalRandom.current().nextBytes(message);
            Wire.Closing.Builder closing =
                    Wire.Closing.newBuilder().addBranches(branch(3).setPayload(ByteString.copyFrom(message)));
            requests.add(about(xid).setCommit(Wire.Commit.newBuilder().setClosing(closing)));
        }
        return client.call(requests).stream()
                .filter(response -> response.getVerdict().getDecision() == Wire.Decision.COMMITTED)
                .count();
    }

    static void serve(WireClient client) throws IOException {
        Wire.Serve.Builder serve =
                Wire.Serve.newBuilder().setResource(RESOURCE).setCommitSlots(4).setRollbackSlots(64);
        requireSuccess(client.call(List.of(Wire.Request.newBuilder().setServe(serve))));
    }

    /** Reports the work that has been leased to this client as done, until no more has come. */
    static void finish(WireClient client) throws IOException {
        for (Wire.Lease lease; (lease = client.pollLease()) != null; ) {
            Wire.Report.Builder report =
                    Wire.Report.newBuilder().setLeaseId(lease.getId()).setResource(lease.getResource());
            for (Wire.Lease.Item item : lease.getItemsList()) {
                report.addItemsBuilder().setXid(item.getXid()).setBranchId(item.getBranchId());
            }
            requireSuccess(client.call(List.of(Wire.Request.newBuilder().setReport(report))));
        }
    }

    private static Wire.Request.Builder enlist(RawXid xid, long id, String table) {
        Wire.LockSet.Builder row = Wire.LockSet.newBuilder()
                .setTable(table)
                .setMode(Wire.LockMode.EXCLUSIVE)
                .addKeys(Long.toString(xid.low()));
        Wire.Claim.Builder claim =
                Wire.Claim.newBuilder().setId(id).setResource(RESOURCE).addLocks(row);
        List<Integer> hashes = ThreadLocalRandom.current().ints(COLUMNS).boxed().toList();
        Wire.TableChanges.Builder changes = Wire.TableChanges.newBuilder().addAllColumns(hashes);
        changes.getTableBuilder()
                .setDatabase(RESOURCE.getIdentity())
                .setSchema("shop")
                .setTable(table);
        changes.addRowsBuilder().addAllBefore(hashes).addAllAfter(hashes).addChanged(hashes.get(0));
        return about(xid)
                .setEnlist(Wire.Enlist.newBuilder()
                        .setClaim(claim)
                        .addBranches(branch(id).addChanges(changes)));
    }

    private static Wire.Request.Builder about(RawXid xid) {
        return Wire.Request.newBuilder()
                .setXid(xid.toByteString())
                .setLabel(Wire.Label.newBuilder().setName("place-order").setBusinessKey(Long.toString(xid.high())));
    }

    private static Wire.Branch.Builder branch(long id) {
        return Wire.Branch.newBuilder().setId(id).setResource(RESOURCE);
    }

    private static void requireSuccess(List<Wire.Response> responses) {
        for (Wire.Response response : responses) {
            if (response.hasFailure()) {
                throw new IllegalStateException("The coordinator refused: " + response.getFailure());
            }
        }
    }
}
