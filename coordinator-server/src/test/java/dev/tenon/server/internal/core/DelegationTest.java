package dev.tenon.server.internal.core;

import static dev.tenon.server.internal.core.Requests.ID;
import static dev.tenon.server.internal.core.Requests.about;
import static dev.tenon.server.internal.core.Requests.branch;
import static dev.tenon.server.internal.core.Requests.changes;
import static dev.tenon.server.internal.core.Requests.claim;
import static dev.tenon.server.internal.core.Requests.commit;
import static dev.tenon.server.internal.core.Requests.deposit;
import static dev.tenon.server.internal.core.Requests.enlist;
import static dev.tenon.server.internal.core.Requests.equal;
import static dev.tenon.server.internal.core.Requests.held;
import static dev.tenon.server.internal.core.Requests.leave;
import static dev.tenon.server.internal.core.Requests.looked;
import static dev.tenon.server.internal.core.Requests.message;
import static dev.tenon.server.internal.core.Requests.notice;
import static dev.tenon.server.internal.core.Requests.overrule;
import static dev.tenon.server.internal.core.Requests.release;
import static dev.tenon.server.internal.core.Requests.rollback;
import static dev.tenon.server.internal.core.Requests.serve;
import static dev.tenon.server.internal.core.Requests.spanning;
import static dev.tenon.server.internal.core.Requests.table;
import static dev.tenon.server.internal.core.Requests.withReads;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.proto.internal.Log;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import dev.tenon.proto.internal.Wire.Cause;
import dev.tenon.proto.internal.Wire.Claim.Manner;
import dev.tenon.proto.internal.Wire.Decision;
import dev.tenon.proto.internal.Wire.LockMode;
import dev.tenon.server.internal.core.CoreDriver.RecordingCaller;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A commit with a decider, up to the delegation: what it waits for, when it is refused, and its repeats. */
class DelegationTest extends CoreDriver {
    private static final long MARKER = 777;
    private static final Wire.TableName TABLE = table("db", "account");

    private final RawXid xid = begin();
    private final RawXid other = begin();

    @Test
    void theClosingsLocksStayUntilTheDecisionAndTheDecidersOwnGo() {
        lock(xid, Manner.RESERVE, LockMode.EXCLUSIVE, "reserved");

        assertThat(send(transfer()).result()).isEqualTo("delegated");

        assertThat(write(other, "own", "reserved").result()).isEqualTo("ok");
        assertThat(write(other, "far", Manner.NO_WAIT, "row").result()).isEqualTo("LOCK_BUSY");
        send(notice(xid, MARKER));
        assertThat(write(other, "far", Manner.NO_WAIT, "row").result()).isEqualTo("ok");
    }

    @Test
    void itWaitsForEachLockInTurnAndRegistersNothingMeanwhile() {
        RawXid third = begin();
        write(other, "far", Manner.NO_WAIT, "row");
        write(third, "own");

        RecordingCaller commit = send(transfer());
        send(commit(other));
        assertThat(commit.result()).isEqualTo("waiting");
        assertThat(live().branches()).isEmpty();
        send(commit(third));

        assertThat(commit.result()).isEqualTo("delegated");
        assertThat(live().branches()).hasSize(2);
        assertThat(write(begin(), "own").result()).isEqualTo("ok");
    }

    @Test
    void itsReadsAreNotValidatedAgainAfterAWaitForALock() {
        write(other, "own");
        Wire.Request.Builder request = withReads(transfer(), List.of(read(1).build()));
        RecordingCaller commit = send(request);
        writeVisibly(begin(), 1);
        RecordingCaller repeat = send(request);

        send(commit(other));

        assertThat(List.of(commit.result(), repeat.result())).containsOnly("delegated");
    }

    @ParameterizedTest
    @ValueSource(strings = {"LOCK_TIMEOUT", "HOLDER_ROLLING_BACK", "NOT_READY"})
    void afterARefusalALateCopyDoesNothingAndAnOrdinaryCommitSucceeds(String refusal) {

        RecordingCaller database = send(serve("db"));
        Wire.Branch message = message(id(), "mq", "lane", "once");
        Wire.Request.Builder request = withReads(transfer(), List.of(read(1).build()));
        request.getCommitBuilder().getClosingBuilder().addBranches(message);
        if (refusal.equals("NOT_READY")) {
            send(enlist(xid, 7, null, branch(id(), "joined")));
        } else {
            write(other, "own");
        }
        RecordingCaller commit = send(request);
        pass(refusal.equals("LOCK_TIMEOUT") ? 1000 : 0);
        send(rollback(other, 0));
        assertThat(commit.result()).isEqualTo(refusal);
        assertThat(live().isCommitting()).isFalse();
        assertThat(live().branches())
                .allMatch(branch -> branch.resource().name().equals("joined"));

        // Nothing is in its way now.
        send(refusal.equals("NOT_READY") ? leave(xid, 7) : release(xid, 101L, 102L));
        if (!database.leases.isEmpty()) {
            finish(database);
        }
        writeVisibly(begin(), 1);
        failOver(ServerLimits.DEFAULTS);
        assertThat(send(request).result()).isEqualTo("NOT_READY");
        assertThat(live().claims()).isEmpty();

        assertThat(write(xid, "own").result()).isEqualTo("ok");
        assertThat(send(commit(xid, message)).decision()).isEqualTo(Decision.COMMITTED);

        assertThat(bodies(send(serve("mq")).leases.remove())).containsExactly("once");
    }

    @Test
    void aReleaseEndsTheAttemptEvenIfTheLocksHaveBeenGranted() {
        write(other, "own");
        Wire.Request.Builder request = transfer();
        disconnect(send(request));
        send(commit(other));

        send(release(xid, 101L, 102L));

        assertThat(send(request).result()).isEqualTo("NOT_READY");
    }

    @Test
    void oneThatMayBeRefusedDoesNotWaitForAWriter() {
        writeVisibly(other, 1);

        assertThat(send(withReads(transfer(), List.of(read(1).build()))).result())
                .isEqualTo("NOT_READY");

        RecordingCaller ordinary = send(commit(xid));
        send(rollback(other, 0));
        assertThat(ordinary.response.getVerdict().getCause()).isEqualTo(Cause.READ_CONFLICT);
    }

    @Test
    void aSpanningOneWaitsForJoinsAndWritersAndSurvivesAFailover() {
        writeVisibly(other, 1);
        send(enlist(xid, 7, null, branch(id(), "joined")));
        Wire.Request.Builder request = withReads(spanning(xid, MARKER), List.of(read(1).build()));
        send(request);
        failOver(ServerLimits.DEFAULTS);
        RecordingCaller repeat = send(request);
        RecordingCaller stranger = send(commit(xid));

        send(leave(xid, 7));
        assertThat(repeat.result()).isEqualTo("waiting");
        send(commit(other));

        assertThat(repeat.result()).isEqualTo("delegated");
        assertThat(stranger.result()).isEqualTo("waiting");
        pass(Leadership.DECISION_WAIT);
        assertThat(stranger.result()).isEqualTo("ok");
        assertThat(stranger.decision()).isEqualTo(Decision.UNDECIDED);
    }

    @Test
    void whileItWaitsItCanTimeOutAndNoNoticeCounts() {
        RecordingCaller database = send(serve("db"));
        send(enlist(xid, 7, null, branch(id(), "joined")));
        RecordingCaller commit = send(spanning(xid, MARKER));

        send(notice(xid, MARKER));
        pass(500);

        assertThat(commit.result()).isEqualTo("ok");
        assertThat(commit.response.getVerdict().getCause()).isEqualTo(Cause.JOIN_LEFT_OPEN);
        assertThat(database.leases).isEmpty();
    }

    @Test
    void writtenRowsAreValidatedEvenUnderDirtyReads() {
        writeVisibly(other, 1);
        RawXid onlyReads = begin();
        for (RawXid dirty : List.of(xid, onlyReads)) {
            send(about(dirty).setEnlist(Wire.Enlist.newBuilder().setDirtyReads(true)));
        }

        assertThat(send(withReads(spanning(onlyReads, MARKER), List.of(read(1).build())))
                        .result())
                .isEqualTo("delegated");
        RecordingCaller commit = send(withReads(
                spanning(xid, MARKER), List.of(read(1).setWritten(true).build())));
        send(rollback(other, 0));

        assertThat(commit.response.getVerdict().getCause()).isEqualTo(Cause.READ_CONFLICT);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aReaderOfTheClosingsChangesFollowsTheMarker(boolean found) {
        RecordingCaller database = send(serve("db"));
        send(held(xid, MARKER, null, List.of(), changing(1)));
        RecordingCaller reader = send(withReads(commit(other), List.of(read(1).build())));
        assertThat(reader.result()).isEqualTo("waiting");

        send(rollback(xid, 0));
        report(looked(database.leases.remove(), found));

        assertThat(reader.decision()).isEqualTo(found ? Decision.COMMITTED : Decision.ROLLED_BACK);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aCycleOfCommitsThroughADeciderRollsBackAtOnce(boolean deciderFirst) {
        writeVisibly(xid, 1);
        writeVisibly(other, 2);
        Wire.Request.Builder deciding = withReads(spanning(xid, MARKER), List.of(read(2).build()));
        Wire.Request.Builder ordinary = withReads(commit(other), List.of(read(1).build()));

        List<RecordingCaller> calls =
                List.of(send(deciderFirst ? deciding : ordinary), send(deciderFirst ? ordinary : deciding));

        assertThat(calls).allMatch(call -> call.response.getVerdict().getCause() == Cause.READ_CONFLICT);
        assertThat(status(xid).getReason()).contains(other.toString(), "neither could commit first");
    }

    @Test
    void aCycleThatOnlyReadsFromADeciderCommitsAfterItsNotice() {
        RawXid first = begin();
        RawXid second = begin();
        List<RawXid> writers = List.of(other, xid, first, second);
        for (int row = 0; row < writers.size(); row++) {
            writeVisibly(writers.get(row), row + 1);
        }
        RecordingCaller deciding = send(withReads(spanning(xid, MARKER), List.of(read(1).build())));
        send(withReads(commit(first), List.of(read(2).build(), read(4).build())));
        RecordingCaller last = send(withReads(commit(second), List.of(read(3).build())));

        send(commit(other));
        assertThat(deciding.result()).isEqualTo("delegated");
        assertThat(last.result()).isEqualTo("waiting");
        send(notice(xid, MARKER));

        assertThat(last.decision()).isEqualTo(Decision.COMMITTED);
    }

    @Test
    void aDelegatedTransactionTakesNoMoreWorkAndKeepsItsLocks() {
        send(enlist(xid, 7, null, branch(id(), "joined")));
        send(leave(xid, 7));
        write(other, "busy");
        RecordingCaller latecomer = write(xid, "db", Manner.QUEUE, "busy");
        Wire.Request.Builder request = transfer();
        send(request);

        assertThat(latecomer.result()).isEqualTo("ALREADY_DECIDED");
        assertThat(write(xid, "more").result()).isEqualTo("ALREADY_DECIDED");
        assertThat(send(leave(xid, 8)).result()).isEqualTo("ALREADY_DECIDED");
        assertThat(send(leave(xid, 7)).result()).isEqualTo("ok");
        assertThat(send(request).result()).isEqualTo("delegated");
        send(release(xid, 101L));
        assertThat(write(other, "far", Manner.NO_WAIT, "row").result()).isEqualTo("LOCK_BUSY");
        assertThat(live().branches()).hasSize(3);
    }

    @Test
    void onlyTheMarkerThatHoldsTheDecisionIsToldSo() {
        send(spanning(xid, MARKER));

        List<RecordingCaller> others = List.of(send(spanning(xid, MARKER + 1)), send(commit(xid)));
        send(notice(xid, MARKER + 1));
        assertThat(others).extracting(RecordingCaller::result).containsOnly("waiting");
        send(notice(xid, MARKER));

        assertThat(others).extracting(RecordingCaller::result).containsOnly("ok");
        assertThat(others).extracting(RecordingCaller::decision).containsOnly(Decision.COMMITTED);
        assertThat(send(spanning(xid, MARKER)).result()).isEqualTo("ok");
    }

    @Test
    void aDeciderInAnotherDatabaseOfTheSameNameRollsBack() {
        send(serve("db"));
        Wire.Request.Builder request = spanning(xid, MARKER);
        request.getCommitBuilder().getDeciderBuilder().getResourceBuilder().setIdentity("another");

        Wire.Verdict verdict = send(request).response.getVerdict();

        assertThat(verdict.getCause()).isEqualTo(Cause.BRANCH_REFUSED);
        assertThat(verdict.getReason()).contains("belongs to test");
    }

    @Test
    void aDecidersResourceCannotBeRetired() {
        send(spanning(xid, MARKER));

        assertThat(send(Wire.Request.newBuilder()
                                .setRetire(Wire.Retire.newBuilder().setResource("db")))
                        .result())
                .isEqualTo("RESOURCE_CONFLICT");
    }

    @Test
    void aMalformedDeciderIsRefusedWithNothingChanged() {
        Wire.Claim claim = claim(id(), "db", Manner.HOLDING_ROWS, LockMode.EXCLUSIVE, "own");
        Wire.Request.Builder locksButWaits = transfer();
        locksButWaits.getCommitBuilder().getDeciderBuilder().setMayRefuse(false);
        Wire.Request.Builder forgedCause = rollback(xid, 0);
        forgedCause.getRollbackBuilder().setCause(Cause.MARKER_MISSING);

        assertThat(List.of(
                        spanning(xid, 0),
                        spanning(xid, MARKER, branch(MARKER, "db")),
                        held(xid, MARKER, claim, List.of(claim)),
                        locksButWaits,
                        forgedCause))
                .allMatch(request -> send(request).result().equals("INVALID"));
        assertThat(replicas.leader.state().transactions()).isEmpty();
    }

    @Test
    void everyNewCommandNeedsTheSecondVersionOfTheLog() {
        Wire.Report.Builder look = Wire.Report.newBuilder().addLooks(Wire.Report.Look.getDefaultInstance());

        assertThat(List.of(
                        spanning(xid, MARKER),
                        notice(xid, MARKER),
                        Wire.Request.newBuilder().setReport(look)))
                .allMatch(request -> EntryVersion.of(List.of(
                                Log.Command.newBuilder().setRequest(request).build()))
                        == 2);
        assertThat(EntryVersion.of(List.of(overrule(xid, true).build()))).isEqualTo(2);
    }

    /** Its decider has written "own", and its other local transaction "row" in the resource "far". */
    private Wire.Request.Builder transfer() {
        return held(
                xid,
                MARKER,
                claim(102, "db", Manner.HOLDING_ROWS, LockMode.EXCLUSIVE, "own"),
                List.of(claim(101, "far", Manner.HOLDING_ROWS, LockMode.EXCLUSIVE, "row")),
                branch(id(), "far"));
    }

    private LiveTransaction live() {
        return replicas.leader.state().requireTransaction(xid);
    }

    private Wire.Branch changing(int row) {
        return branch(id(), "far").toBuilder()
                .addChanges(changes(TABLE, deposit(row)))
                .build();
    }

    private void writeVisibly(RawXid writer, int row) {
        send(enlist(writer, 0, null, changing(row)));
    }

    private static Wire.Read.Builder read(int row) {
        return Wire.Read.newBuilder().setTable(TABLE).addEqualities(equal(ID, row));
    }
}
