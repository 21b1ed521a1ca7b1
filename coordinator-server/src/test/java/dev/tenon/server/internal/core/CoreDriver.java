package dev.tenon.server.internal.core;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.proto.internal.Log;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/** Drives a core one command at a time. The follower restarts before every entry, so each step also tests recovery. */
class CoreDriver {
    static final long TIMEOUT = 10_000;

    final ReplicaPair replicas = new ReplicaPair();
    long now = 1_000_000_000;
    Leadership leadership;

    /** Those of the last entry. */
    List<CoreEvent> events = List.of();

    private long lastId;

    CoreDriver() {
        failOver(ServerLimits.DEFAULTS);
    }

    /** A request's sender, and a resource's server. */
    static final class RecordingCaller implements Caller {
        final Deque<Wire.Lease> leases = new ArrayDeque<>();
        final List<Wire.UndoNotice> notices = new ArrayList<>();
        Wire.Response response;
        boolean present = true;

        @Override
        public void respond(Submission submission, Wire.Response response) {
            assertThat(this.response).as("an earlier response").isNull();
            this.response = response;
        }

        @Override
        public void lease(Wire.Lease lease) {
            leases.add(lease);
        }

        @Override
        public void tellOfUndo(Wire.UndoNotice notice) {
            notices.add(notice);
        }

        @Override
        public boolean isPresent() {
            return present;
        }

        @Override
        public void dismiss() {
            present = false;
        }

        /** "waiting", "delegated", "ok", or the failure's code. */
        String result() {
            if (response == null) {
                return "waiting";
            }
            return response.hasFailure()
                    ? response.getFailure().getCode().name()
                    : response.getDelegated() ? "delegated" : "ok";
        }

        String message() {
            return response.getFailure().getMessage();
        }

        Wire.Decision decision() {
            return response.getVerdict().getDecision();
        }
    }

    final void failOver(ServerLimits limits) {
        replicas.restartLeader();
        replicas.lead(now, limits);
        leadership = new Leadership(replicas.leader, id() << 32);
    }

    long id() {
        return ++lastId;
    }

    RawXid begin() {
        return new RawXid(now + TIMEOUT, ReplicaPair.CLUSTER, id(), 0);
    }

    RecordingCaller send(Wire.Request.Builder request) {
        return send(Log.Command.newBuilder().setRequest(request));
    }

    RecordingCaller send(Log.Command.Builder command) {
        RecordingCaller call = new RecordingCaller();
        append(List.of(new Submission(call, command.build())));
        return call;
    }

    /** Another request on the same connection. */
    Wire.Response sendAs(RecordingCaller caller, Wire.Request.Builder request) {
        caller.response = null;
        append(List.of(new Submission(
                caller, Log.Command.newBuilder().setRequest(request).build())));
        return caller.response;
    }

    void pass(long millis) {
        now += millis;
        append(List.of());
    }

    void disconnect(RecordingCaller caller) {
        caller.dismiss();
        leadership.callerGone(caller, now);
        leadership.tick(now);
    }

    /** A local commit on resource "db" that does not wait. */
    RecordingCaller write(RawXid xid, String... keys) {
        return write(xid, "db", Wire.Claim.Manner.NO_WAIT, keys);
    }

    RecordingCaller write(RawXid xid, String resource, Wire.Claim.Manner manner, String... keys) {
        Wire.Claim claim = Requests.claim(id(), resource, manner, Wire.LockMode.EXCLUSIVE, keys);
        return send(Requests.enlist(xid, 0, claim, Requests.branch(id(), resource)));
    }

    RecordingCaller lock(RawXid xid, Wire.Claim.Manner manner, Wire.LockMode mode, String... keys) {
        return send(Requests.enlist(xid, 0, Requests.claim(id(), "db", manner, mode, keys)));
    }

    Wire.Verdict status(RawXid xid) {
        return send(Requests.query(xid)).response.getVerdict();
    }

    void report(Wire.Report.Builder report) {
        send(Wire.Request.newBuilder().setReport(report));
    }

    /** Reports the server's next lease as done, and returns it. */
    Wire.Lease finish(RecordingCaller server) {
        Wire.Lease lease = server.leases.remove();
        Wire.Report.Builder report = Requests.report(lease);
        lease.getItemsList().forEach(item -> report.addItems(Requests.done(item)));
        report(report);
        return lease;
    }

    RecordingCaller resolve(RawXid xid, long branchId, int revision, Wire.Resolution.Action action) {
        return send(Log.Command.newBuilder()
                .setResolve(Log.Resolve.newBuilder()
                        .setXid(xid.toByteString())
                        .setBranchId(branchId)
                        .setRevision(revision)
                        .setResolution(Wire.Resolution.newBuilder().setAction(action))));
    }

    static List<String> bodies(Wire.Lease lease) {
        return lease.getItemsList().stream()
                .map(item -> item.getPayload().toStringUtf8())
                .toList();
    }

    private void append(List<Submission> submissions) {
        replicas.restartFollower();
        events = replicas.apply(
                now, submissions.stream().map(Submission::command).toList());
        List<Submission> again = leadership.applied(submissions, events, now);
        leadership.tick(now);
        if (!again.isEmpty()) {
            append(again);
        }
    }
}
