package dev.tenon.server.internal.core;

import com.google.protobuf.ByteString;
import dev.tenon.proto.internal.AuditProto;
import dev.tenon.proto.internal.Log;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import java.util.List;

/** Short ways to write requests. */
final class Requests {
    private Requests() {}

    static Wire.Resource resource(String name) {
        return Wire.Resource.newBuilder().setName(name).setIdentity("test").build();
    }

    static Wire.Branch branch(long id, String resource) {
        return Wire.Branch.newBuilder()
                .setId(id)
                .setResource(resource(resource))
                .build();
    }

    /** The resource "kafka" is sequenced. */
    static Wire.Branch message(long id, String resource, String lane, String body) {
        return branch(id, resource).toBuilder()
                .setLane(lane)
                .setMessage(true)
                .setSequenced(resource.equals("kafka"))
                .setPayload(ByteString.copyFromUtf8(body))
                .build();
    }

    static final int ID = 1;
    static final int OWNER = 2;
    static final int BALANCE = 3;

    static Wire.TableName table(String database, String name) {
        return Wire.TableName.newBuilder()
                .setDatabase(database)
                .setSchema("shop")
                .setTable(name)
                .build();
    }

    /** Rows of the columns {@link #ID}, {@link #OWNER} and {@link #BALANCE}. */
    static Wire.TableChanges changes(Wire.TableName table, Wire.TableChanges.Row... rows) {
        return Wire.TableChanges.newBuilder()
                .setTable(table)
                .addAllColumns(List.of(ID, OWNER, BALANCE))
                .addAllRows(List.of(rows))
                .build();
    }

    static Wire.TableChanges.Row row(List<Integer> before, List<Integer> after, Integer... changed) {
        return Wire.TableChanges.Row.newBuilder()
                .addAllBefore(before)
                .addAllAfter(after)
                .addAllChanged(List.of(changed))
                .build();
    }

    static Wire.TableChanges.Row deposit(int id) {
        return row(List.of(id, 50 + id, 100), List.of(id, 50 + id, 600), BALANCE);
    }

    static Wire.Read.Equality.Builder equal(int column, Integer... values) {
        return Wire.Read.Equality.newBuilder().setColumn(column).addAllValues(List.of(values));
    }

    /** Adds reads to an enlistment, a leave, a commit or a rollback. */
    static Wire.Request.Builder withReads(Wire.Request.Builder request, List<Wire.Read> reads) {
        switch (request.getOperationCase()) {
            case LEAVE -> request.getLeaveBuilder().getClosingBuilder().addAllReads(reads);
            case COMMIT -> request.getCommitBuilder().getClosingBuilder().addAllReads(reads);
            case ROLLBACK -> request.getRollbackBuilder().addAllReads(reads);
            default -> request.getEnlistBuilder().addAllReads(reads);
        }
        return request;
    }

    /** As an XA or TCC branch is. */
    static Wire.Branch hidden(long id, String resource) {
        return branch(id, resource).toBuilder().setHiddenUntilCommitted(true).build();
    }

    static Wire.Report.Delay delayed(Wire.Lease.Item item) {
        return Wire.Report.Delay.newBuilder()
                .setBranch(Wire.BranchName.newBuilder().setXid(item.getXid()).setId(item.getBranchId()))
                .setReason("no leader for " + item.getLane())
                .build();
    }

    static Wire.Claim claim(long id, String resource, Wire.Claim.Manner manner, Wire.LockMode mode, String... keys) {
        return Wire.Claim.newBuilder()
                .setId(id)
                .setResource(resource(resource))
                .setManner(manner)
                .setWait(1000)
                .addLocks(Wire.LockSet.newBuilder()
                        .setTable("account")
                        .setMode(mode)
                        .addAllKeys(List.of(keys)))
                .build();
    }

    static Wire.Request.Builder about(RawXid xid) {
        return Wire.Request.newBuilder().setXid(xid.toByteString());
    }

    static Wire.Request.Builder enlist(RawXid xid, long join, Wire.Claim claim, Wire.Branch... branches) {
        Wire.Enlist.Builder enlist = Wire.Enlist.newBuilder().setJoinId(join).addAllBranches(List.of(branches));
        return about(xid).setEnlist(claim == null ? enlist : enlist.setClaim(claim));
    }

    static Wire.Request.Builder leave(RawXid xid, long join, Wire.Branch... branches) {
        return about(xid)
                .setLeave(Wire.Leave.newBuilder()
                        .setJoinId(join)
                        .setClosing(Wire.Closing.newBuilder().addAllBranches(List.of(branches))));
    }

    static Wire.Request.Builder commit(RawXid xid, Wire.Branch... branches) {
        return about(xid)
                .setCommit(Wire.Commit.newBuilder()
                        .setJoinWait(500)
                        .setClosing(Wire.Closing.newBuilder().addAllBranches(List.of(branches))));
    }

    /** The decider is on "db". As a spanning one, it may wait. */
    static Wire.Request.Builder spanning(RawXid xid, long marker, Wire.Branch... branches) {
        Wire.Request.Builder request = commit(xid, branches);
        request.getCommitBuilder()
                .getDeciderBuilder()
                .setResource(resource("db"))
                .setMarker(marker);
        return request;
    }

    /** The decider is on "db". As a held one, it may be refused. */
    static Wire.Request.Builder held(
            RawXid xid, long marker, Wire.Claim ownRows, List<Wire.Claim> claims, Wire.Branch... branches) {
        Wire.Request.Builder request = spanning(xid, marker, branches);
        Wire.Decider.Builder decider = request.getCommitBuilder()
                .getDeciderBuilder()
                .setMayRefuse(true)
                .addAllClaims(claims);
        if (ownRows != null) {
            decider.setOwnRows(ownRows);
        }
        return request;
    }

    static Wire.Request.Builder notice(RawXid xid, long marker) {
        return about(xid).setMarkerCommitted(Wire.MarkerCommitted.newBuilder().setMarker(marker));
    }

    static Wire.Request.Builder release(RawXid xid, Long... claimIds) {
        return about(xid).setRelease(Wire.Release.newBuilder().addAllClaimIds(List.of(claimIds)));
    }

    static Wire.Report.Builder looked(Wire.Lease lease, boolean found) {
        Wire.Lease.Item item = lease.getItems(0);
        return report(lease)
                .addLooks(Wire.Report.Look.newBuilder()
                        .setMarker(Wire.BranchName.newBuilder()
                                .setXid(item.getXid())
                                .setId(item.getBranchId()))
                        .setFound(found));
    }

    static Log.Command.Builder overrule(RawXid xid, boolean commit) {
        return Log.Command.newBuilder()
                .setOverrule(Log.Overrule.newBuilder()
                        .setXid(xid.toByteString())
                        .setCommit(commit)
                        .setReason("its database is gone."))
                .setAudit(AuditProto.Action.newBuilder().setName("overrule").setXid(xid.toByteString()));
    }

    static Wire.Request.Builder rollback(RawXid xid, long wait) {
        return about(xid).setRollback(Wire.Rollback.newBuilder().setWait(wait));
    }

    static Wire.Request.Builder query(RawXid xid) {
        return about(xid).setQuery(Wire.Query.getDefaultInstance());
    }

    static Wire.Request.Builder serve(String resource) {
        return Wire.Request.newBuilder()
                .setServe(Wire.Serve.newBuilder()
                        .setResource(resource(resource))
                        .setLooksForMarkers(true)
                        .setCommitSlots(2)
                        .setRollbackSlots(2));
    }

    static Wire.Report.Builder report(Wire.Lease lease) {
        return Wire.Report.newBuilder()
                .setLeaseId(lease.getId())
                .setResource(lease.getResource())
                .setSettledBatch(lease.getBatch());
    }

    static Wire.Report.Item.Builder done(Wire.Lease.Item item) {
        return Wire.Report.Item.newBuilder()
                .setXid(item.getXid())
                .setBranchId(item.getBranchId())
                .setRevision(item.getRevision());
    }

    static Wire.Report.Item.Builder parked(Wire.Lease.Item item) {
        return done(item).setParking(Wire.Parking.newBuilder().setReason("stuck"));
    }
}
