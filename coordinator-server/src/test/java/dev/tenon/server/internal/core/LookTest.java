package dev.tenon.server.internal.core;

import static dev.tenon.server.internal.core.Requests.branch;
import static dev.tenon.server.internal.core.Requests.commit;
import static dev.tenon.server.internal.core.Requests.held;
import static dev.tenon.server.internal.core.Requests.looked;
import static dev.tenon.server.internal.core.Requests.message;
import static dev.tenon.server.internal.core.Requests.notice;
import static dev.tenon.server.internal.core.Requests.overrule;
import static dev.tenon.server.internal.core.Requests.query;
import static dev.tenon.server.internal.core.Requests.rollback;
import static dev.tenon.server.internal.core.Requests.serve;
import static dev.tenon.server.internal.core.Requests.spanning;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.proto.internal.Log;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import dev.tenon.server.internal.core.CoreDriver.RecordingCaller;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What decides a delegated transaction, and when the leader has a client look for its marker. */
class LookTest extends CoreDriver {
    private static final long MARKER = 777;

    private final RawXid xid = begin();
    private final RecordingCaller database = send(serve("db"));

    @Test
    void theNoticeCommitsAndTheMarkerIsThenDeleted() {
        assertThat(send(spanning(xid, MARKER)).response.getDelegated()).isTrue();
        assertThat(database.leases).isEmpty();

        send(notice(xid, MARKER));

        Wire.Lease deletion = finish(database);
        assertThat(deletion.getCommit()).isTrue();
        assertThat(deletion.getItems(0).getBranchId()).isEqualTo(MARKER);
        assertThat(status(xid).getDecision()).isEqualTo(Wire.Decision.COMMITTED);
        assertThat(status(xid).getPhaseTwo()).isEqualTo(Wire.PhaseTwo.DONE);
        pass(TIMEOUT);
        assertThat(database.leases).isEmpty();
    }

    @Test
    void aLookThatFindsNothingRollsBackAndLeavesNoMarkerToDelete() {
        send(spanning(xid, MARKER));
        pass(999);
        assertThat(database.leases).isEmpty();
        pass(1);
        Wire.Lease look = database.leases.remove();
        assertThat(look.getLook()).isTrue();

        report(looked(look, false));

        assertThat(status(xid).getCause()).isEqualTo(Wire.Cause.MARKER_MISSING);
        assertThat(status(xid).getPhaseTwo()).isEqualTo(Wire.PhaseTwo.DONE);
        assertThat(database.leases).isEmpty();
    }

    @Test
    void neitherATimeoutNorAnyonesRollbackDecides() {
        send(spanning(xid, MARKER));
        failOver(ServerLimits.DEFAULTS);

        pass(10 * TIMEOUT);
        for (Wire.Cause cause : List.of(Wire.Cause.REQUESTED, Wire.Cause.PARTICIPANT_FAILED, Wire.Cause.OPERATOR)) {
            Wire.Request.Builder request = rollback(xid, 0);
            request.getRollbackBuilder().setCause(cause);
            Log.Command.Builder command = overrule(xid, false).setRequest(request);
            assertThat(send(command).decision()).isEqualTo(Wire.Decision.UNDECIDED);
        }

        assertThat(replicas.leader.state().auditTrail().latest(xid, Long.MAX_VALUE, 5))
                .isEmpty();
        report(looked(send(serve("db")).leases.remove(), true));
        assertThat(status(xid).getDecision()).isEqualTo(Wire.Decision.COMMITTED);
    }

    @Test
    void aClusterThatIsRestoredFromABackupLooksToo() {
        send(spanning(xid, MARKER));
        replicas.leader.leaveCluster();
        CoordinatorCore restored = new CoordinatorCore(replicas.storage);
        Leadership successor = new Leadership(restored, 0);
        RecordingCaller client = new RecordingCaller();
        Log.Command lead = Log.Command.newBuilder()
                .setLead(Log.Lead.newBuilder().setClusterId(99).setRules(ServerLimits.DEFAULTS.rules()))
                .build();
        Submission offer = Submission.of(client, serve("db").build());
        now += 100 * TIMEOUT;

        restored.apply(Log.Entry.newBuilder().setNow(now).addCommands(lead).build());
        successor.applied(
                List.of(offer),
                restored.apply(
                        Log.Entry.newBuilder().addCommands(offer.command()).build()),
                now);
        successor.tick(now);
        Wire.Request.Builder found = Wire.Request.newBuilder().setReport(looked(client.leases.remove(), true));
        restored.apply(Log.Entry.newBuilder()
                .addCommands(Log.Command.newBuilder().setRequest(found))
                .build());

        assertThat(restored.state().verdict(xid).getDecision()).isEqualTo(Wire.Decision.COMMITTED);
    }

    @Test
    void aRollbackHasTheMarkerLookedForAtOnceAndWaitsForTheUndo() {
        RecordingCaller far = send(serve("far"));
        send(held(xid, MARKER, null, List.of(), branch(id(), "far")));

        RecordingCaller hasty = send(rollback(xid, 100));
        RecordingCaller patient = send(rollback(xid, 500));
        assertThat(database.leases).hasSize(1);
        pass(100);
        assertThat(hasty.decision()).isEqualTo(Wire.Decision.UNDECIDED);
        report(looked(database.leases.remove(), false));
        assertThat(patient.result()).isEqualTo("waiting");
        assertThat(finish(far).getCommit()).isFalse();

        assertThat(patient.decision()).isEqualTo(Wire.Decision.ROLLED_BACK);
        assertThat(patient.response.getVerdict().getPhaseTwo()).isEqualTo(Wire.PhaseTwo.DONE);
    }

    @Test
    void theEndOfTheConnectionThatLastAskedStartsALook() {
        RecordingCaller first = send(spanning(xid, MARKER));
        RecordingCaller second = send(spanning(xid, MARKER));

        disconnect(first);
        assertThat(database.leases).isEmpty();
        disconnect(second);

        assertThat(database.leases).singleElement().matches(Wire.Lease::getLook);
    }

    @Test
    void aNewLeaderLooksASecondAfterTheDelegationAndOnlyThroughAClientThatCan() {
        send(spanning(xid, MARKER));
        pass(400);
        failOver(ServerLimits.DEFAULTS);
        Wire.Request.Builder older = serve("db");
        older.getServeBuilder().setLooksForMarkers(false);
        RecordingCaller unable = send(older);
        RecordingCaller able = send(serve("db"));

        assertThat(leadership.nextTimer()).isEqualTo(now + 600);
        pass(600);
        disconnect(able);
        pass(5000);

        assertThat(able.leases).hasSize(1);
        assertThat(unable.leases).isEmpty();
    }

    @Test
    void aLookThatFailsBacksOffGoesToAnotherClientAndLeavesItsTrouble() {
        send(spanning(xid, MARKER));
        pass(1000);
        RecordingCaller second = send(serve("db"));
        LiveTransaction transaction = replicas.leader.state().requireTransaction(xid);

        report(Requests.report(database.leases.remove()).setTrouble("Connection refused"));
        assertThat(transaction.lookTrouble()).isEqualTo("Connection refused");
        pass(19);
        assertThat(second.leases).isEmpty();
        pass(1);
        Wire.Lease stuck = second.leases.remove();
        pass(LookDispatcher.LEASE_MILLIS);
        pass(40);
        assertThat(database.leases).hasSize(1);
        report(looked(stuck, true));

        assertThat(status(xid).getDecision()).isEqualTo(Wire.Decision.COMMITTED);
        assertThat(transaction.lookTrouble()).isEmpty();
    }

    @Test
    void looksAndOtherWorkHaveSlotsOfTheirOwn() {
        for (int i = 0; i < 3; i++) {
            send(spanning(begin(), MARKER));
        }
        pass(1000);
        assertThat(database.leases).hasSize(2).allMatch(Wire.Lease::getLook);
        Wire.Lease look = database.leases.remove();
        database.leases.clear();

        for (int i = 0; i < 2; i++) {
            RawXid undone = begin();
            write(undone, "row " + i);
            send(rollback(undone, 0));
            send(commit(begin(), branch(id(), "db")));
        }
        assertThat(database.leases).hasSize(4).noneMatch(Wire.Lease::getLook);
        report(looked(look, false));

        assertThat(database.leases).hasSize(5).last().matches(Wire.Lease::getLook);
    }

    @Test
    void aLookInAnotherResourceOrAfterTheDecisionChangesNothing() {
        send(spanning(xid, MARKER));
        pass(1000);
        Wire.Lease look = database.leases.remove();

        report(looked(look, false).setResource("far").clearLeaseId());
        send(notice(xid, MARKER));
        finish(database);
        report(looked(look, false));

        assertThat(events).noneMatch(CoreEvent.Contradicted.class::isInstance);
        assertThat(status(xid).getDecision()).isEqualTo(Wire.Decision.COMMITTED);
    }

    @Test
    void aNoticeMayWaitForTheNextEntryUnlessAMessageOrARequestWaitsForIt() {
        RawXid sender = begin();
        send(held(xid, MARKER, null, List.of(), branch(id(), "far")));
        send(spanning(sender, MARKER, message(id(), "mq", "", "urgent")));
        Submission quiet = Submission.of(database, notice(xid, MARKER).build());

        assertThat(leadership.canWait(List.of(quiet))).isTrue();
        assertThat(leadership.canWait(List.of(
                        quiet, Submission.of(database, notice(sender, MARKER).build()))))
                .isFalse();
        assertThat(leadership.canWait(List.of(
                        Submission.of(database, notice(xid, MARKER).clearXid().build()))))
                .isFalse();
        send(query(xid));
        assertThat(leadership.canWait(List.of(quiet))).isFalse();
    }

    @Test
    void aQueryWaitsBrieflyForTheDecision() {
        send(spanning(xid, MARKER));
        RecordingCaller early = send(query(xid));
        pass(Leadership.DECISION_WAIT - 1);
        RecordingCaller late = send(query(xid));

        pass(1);
        send(notice(xid, MARKER));

        assertThat(early.decision()).isEqualTo(Wire.Decision.UNDECIDED);
        assertThat(late.decision()).isEqualTo(Wire.Decision.COMMITTED);
        assertThat(leadership.heapBytes()).isLessThan(500);
    }

    @Test
    void aDrainWaitsForTheNoticeAndTheWorkButNotForADatabaseThatIsOut() {
        RecordingCaller broker = send(serve("mq"));
        send(spanning(xid, MARKER, message(id(), "mq", "", "first")));
        Wire.Request.Builder drain = Wire.Request.newBuilder()
                .setDrain(Wire.Drain.newBuilder().setResource("mq").setWait(5000));
        RecordingCaller first = send(drain);
        send(spanning(begin(), MARKER, message(id(), "mq", "", "second")));
        RecordingCaller second = send(drain);

        send(notice(xid, MARKER));
        finish(database);
        assertThat(first.result()).isEqualTo("waiting");
        finish(broker);
        assertThat(first.result()).isEqualTo("ok");
        pass(1000);
        assertThat(second.result()).isEqualTo("waiting");
        report(Requests.report(database.leases.remove()));

        assertThat(second.result()).isEqualTo("ok");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void anOverruleDecidesIsAuditedAndIsContradictedLoudly(boolean commit) {
        RecordingCaller far = send(serve("far"));
        assertThat(send(overrule(xid, commit)).result()).isEqualTo("NOT_FOUND");
        send(held(xid, MARKER, null, List.of(), branch(id(), "far")));
        pass(1000);
        Wire.Lease look = database.leases.remove();
        assertThat(send(overrule(xid, commit).clearAudit()).result()).isEqualTo("INVALID");

        assertThat(send(overrule(xid, commit)).result()).isEqualTo("ok");

        assertThat(send(overrule(xid, !commit)).result()).isEqualTo("NOT_FOUND");
        assertThat(finish(far).getCommit()).isEqualTo(commit);
        assertThat(status(xid).getPhaseTwo()).isEqualTo(Wire.PhaseTwo.DONE);
        assertThat(replicas.leader.state().auditTrail().latest(xid, Long.MAX_VALUE, 5))
                .hasSize(1);
        report(looked(look, commit));
        assertThat(events).noneMatch(CoreEvent.Contradicted.class::isInstance);
        report(looked(look, !commit));
        assertThat(events).anyMatch(CoreEvent.Contradicted.class::isInstance);
        send(notice(xid, MARKER));
        assertThat(events.stream().anyMatch(CoreEvent.Contradicted.class::isInstance))
                .isEqualTo(!commit);
        assertThat(status(xid).getDecision()).isEqualTo(commit ? Wire.Decision.COMMITTED : Wire.Decision.ROLLED_BACK);
    }
}
