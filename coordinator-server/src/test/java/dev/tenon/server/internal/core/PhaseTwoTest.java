package dev.tenon.server.internal.core;

import static dev.tenon.proto.internal.Wire.Decision.ROLLED_BACK;
import static dev.tenon.server.internal.core.Requests.branch;
import static dev.tenon.server.internal.core.Requests.commit;
import static dev.tenon.server.internal.core.Requests.done;
import static dev.tenon.server.internal.core.Requests.enlist;
import static dev.tenon.server.internal.core.Requests.message;
import static dev.tenon.server.internal.core.Requests.parked;
import static dev.tenon.server.internal.core.Requests.rollback;
import static dev.tenon.server.internal.core.Requests.serve;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.proto.internal.Log;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import dev.tenon.server.internal.admin.inspect.StateInspector;
import java.time.Instant;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class PhaseTwoTest extends CoreDriver {
    @Test
    void commitsOfManyTransactionsShareALeaseAndLeaveOnlyOutcomes() {
        for (int i = 0; i < 3; i++) {
            send(commit(begin(), message(id(), "mq", "", "m" + i)));
        }

        assertThat(bodies(finish(send(serve("mq"))))).containsExactly("m0", "m1", "m2");
        assertThat(replicas.leader.census()).isEqualTo(Wire.Census.getDefaultInstance());
        assertThat(replicas.storage.count("TPK")).isZero();
    }

    @Test
    void commitsWaitOutTheIntervalThatTheirServerAskedForButRollbacksDoNot() {
        Wire.Request.Builder offer = serve("db");
        offer.getServeBuilder().setCommitInterval(20);
        RecordingCaller database = send(offer);
        send(commit(begin(), branch(1, "db")));
        assertThat(finish(database).getItemsCount()).isEqualTo(1);

        send(commit(begin(), branch(2, "db")));
        send(commit(begin(), branch(3, "db")));
        RawXid undone = begin();
        write(undone, "1");
        send(rollback(undone, 0));
        assertThat(finish(database).getCommit()).isFalse();
        assertThat(leadership.nextTimer()).isEqualTo(now + 20);
        pass(19);
        assertThat(database.leases).isEmpty();

        pass(1);
        assertThat(finish(database).getItemsList())
                .extracting(Wire.Lease.Item::getBranchId)
                .containsExactly(2L, 3L);
        assertThat(leadership.nextTimer()).isEqualTo(Long.MAX_VALUE);
    }

    @Test
    void aRollbackRunsNewestFirstAlsoAfterARestart() {
        RawXid xid = begin();
        for (long id : new long[] {30, 10, 20}) {
            send(enlist(xid, 0, null, branch(id, "db")));
        }
        failOver(ServerLimits.DEFAULTS);
        RecordingCaller database = send(serve("db"));
        RecordingCaller rollback = send(rollback(xid, 1000));
        assertThat(rollback.result()).isEqualTo("waiting");

        assertThat(finish(database).getItemsList())
                .extracting(Wire.Lease.Item::getBranchId)
                .containsExactly(20L, 10L, 30L);
        assertThat(rollback.response.getVerdict().getPhaseTwo()).isEqualTo(Wire.PhaseTwo.DONE);
    }

    @Test
    void aSagaIsCompensatedNewestFirstAcrossResourcesAndHoldsUpNoOtherBranch() {
        RawXid xid = begin();
        send(enlist(xid, 0, null, branch(1, "db"), sagaStep(2, "a"), sagaStep(3, "b"), sagaStep(4, "a")));
        send(enlist(xid, 0, null, sagaStep(5, "b")));
        send(rollback(xid, 0));
        failOver(ServerLimits.DEFAULTS);
        RecordingCaller a = send(serve("a"));
        RecordingCaller b = send(serve("b"));
        assertThat(finish(send(serve("db"))).getItemsCount()).isEqualTo(1);

        report(Requests.report(b.leases.element())
                .addItems(parked(b.leases.remove().getItems(0))));
        assertThat(a.leases).isEmpty();
        resolve(xid, 5, 0, Wire.Resolution.Action.RETRY);
        for (long id = 5; id >= 2; id--) {
            assertThat((id % 2 == 0 ? b : a).leases).isEmpty();
            assertThat(finish(id % 2 == 0 ? a : b).getItemsList())
                    .extracting(Wire.Lease.Item::getBranchId)
                    .containsExactly(id);
        }
        assertThat(status(xid).getPhaseTwo()).isEqualTo(Wire.PhaseTwo.DONE);
    }

    private static Wire.Branch sagaStep(long id, String resource) {
        return branch(id, resource).toBuilder().setCompensating(true).build();
    }

    @Test
    void aRollbackStopsWaitingAtItsLimit() {
        RawXid xid = begin();
        write(xid, "1");
        RecordingCaller rollback = send(rollback(xid, 1000));

        pass(1000);
        assertThat(rollback.decision()).isEqualTo(ROLLED_BACK);
        assertThat(rollback.response.getVerdict().getPhaseTwo()).isEqualTo(Wire.PhaseTwo.PENDING);
    }

    @Test
    void failedWorkBacksOffAndGoesToAnotherInstance() {
        RecordingCaller one = send(serve("mq"));
        send(commit(begin(), message(id(), "mq", "", "m")));
        RecordingCaller other = send(serve("mq"));
        assertThat(other.leases).isEmpty();

        report(Requests.report(one.leases.remove()));
        assertThat(other.leases).isEmpty();
        pass(20);
        report(Requests.report(other.leases.remove()));
        pass(39);
        assertThat(one.leases).isEmpty();
        pass(1);
        assertThat(bodies(finish(one))).containsExactly("m");
    }

    @Test
    void theWorkOfAClientThatIsGoneOrStuckMovesOn() {
        RecordingCaller gone = send(serve("mq"));
        send(commit(begin(), message(id(), "mq", "", "m")));
        RecordingCaller stuck = send(serve("mq"));
        disconnect(gone);
        pass(20);
        assertThat(stuck.leases).hasSize(1);

        RecordingCaller last = send(serve("mq"));
        pass(300_000);
        pass(40);
        assertThat(bodies(finish(last))).containsExactly("m");
    }

    @Test
    void aLaneFollowsTheDecisionsAndWaitsForWhatIsAhead() {
        RawXid sentFirst = begin();
        send(enlist(sentFirst, 0, null, message(id(), "mq", "q", "decided second")));
        RecordingCaller producer = send(serve("mq"));
        send(commit(begin(), message(id(), "mq", "q", "decided first")));
        send(commit(sentFirst));

        assertThat(producer.leases).hasSize(1);
        assertThat(bodies(finish(producer))).containsExactly("decided first");
        assertThat(bodies(finish(producer))).containsExactly("decided second");
    }

    @Test
    void aParkedMessageHoldsBackOnlyItsOwnLaneUntilItIsResolved() {
        RecordingCaller producer = send(serve("mq"));
        RawXid poisoned = begin();
        send(commit(poisoned, message(1, "mq", "q", "poison")));
        Wire.Lease lease = producer.leases.remove();
        Wire.Report.Builder parking = Requests.report(lease).addItems(parked(lease.getItems(0)));
        report(parking);
        send(commit(begin(), message(id(), "mq", "q", "behind"), message(id(), "mq", "r", "beside")));

        assertThat(bodies(finish(producer))).containsExactly("beside");
        assertThat(producer.leases).isEmpty();
        assertThat(status(poisoned).getPhaseTwo()).isEqualTo(Wire.PhaseTwo.PARKED);

        assertThat(resolve(poisoned, 1, 0, Wire.Resolution.Action.DISCARD).result())
                .isEqualTo("ok");
        report(parking);
        assertThat(status(poisoned).getPhaseTwo()).as("after a late report").isEqualTo(Wire.PhaseTwo.PENDING);
        Wire.Lease resolved = finish(producer);
        assertThat(bodies(resolved)).containsExactly("poison", "behind");
        assertThat(resolved.getItems(0).getResolution().getAction()).isEqualTo(Wire.Resolution.Action.DISCARD);
    }

    @Test
    void aParkedUndoKeepsItsLocksAndStopsOlderBranches() {
        RecordingCaller database = send(serve("db"));
        RawXid xid = begin();
        write(xid, "1");
        write(xid, "2");
        RecordingCaller rollback = send(rollback(xid, 1000));
        Wire.Lease lease = database.leases.remove();
        report(Requests.report(lease).addItems(parked(lease.getItems(0))));
        assertThat(rollback.response.getVerdict().getPhaseTwo()).isEqualTo(Wire.PhaseTwo.PARKED);

        pass(60_000);
        assertThat(database.leases).isEmpty();
        assertThat(write(begin(), "1").result()).isEqualTo("LOCK_BUSY");
        assertThat(new StateInspector(replicas.leader.state(), null, Instant.EPOCH)
                        .transaction(xid)
                        .branches())
                .filteredOn(branch -> branch.parking() != null)
                .singleElement()
                .matches(parked -> parked.parking().reason().equals("stuck"));
    }

    @Test
    void aSealedBatchComesBackUnchangedUntilItIsSettled() {
        send(commit(begin(), message(id(), "kafka", "p0", "a"), message(id(), "kafka", "p1", "b")));
        send(commit(begin(), message(id(), "kafka", "p0", "c")));
        Wire.Lease offered = send(serve("kafka")).leases.remove();
        report(Requests.report(offered).setSettledBatch(0).addItems(done(offered.getItems(0))));
        failOver(ServerLimits.DEFAULTS);

        RecordingCaller publisher = send(serve("kafka"));
        Wire.Lease again = publisher.leases.remove();
        assertThat(again.getBatch()).isOne();
        assertThat(again.getItemsList()).isEqualTo(offered.getItemsList());
        Wire.Report.Builder settling = Requests.report(again).addItems(done(again.getItems(0)));
        report(settling);
        report(settling.addItems(done(again.getItems(1))));

        Wire.Lease next = finish(publisher);
        assertThat(next.getBatch()).isEqualTo(2);
        assertThat(bodies(next)).containsExactly("b", "c");
    }

    @Test
    void aWithdrawnMessageIsCancelledWhileTheRestCommits() {
        RawXid xid = begin();
        send(enlist(xid, 0, null, message(1, "mq", "", "withdrawn"), message(2, "kafka", "p", "withdrawn")));
        Wire.Request.Builder commit = commit(xid, message(3, "mq", "", "kept"));
        commit.getCommitBuilder().getClosingBuilder().addWithdrawn(1).addWithdrawn(2);
        send(commit);

        RecordingCaller producer = send(serve("mq"));
        assertThat(producer.leases.stream().map(lease -> lease.getCommit() + " " + bodies(lease)))
                .containsExactlyInAnyOrder("false [withdrawn]", "true [kept]");
        assertThat(send(serve("kafka")).leases).isEmpty();
    }

    @Test
    void aLargeTransactionIsLeasedInFramesOfBoundedSize() {
        String body = "x".repeat(700_000);
        send(commit(begin(), message(id(), "mq", "q", body), message(id(), "mq", "q", body)));
        RecordingCaller producer = send(serve("mq"));

        assertThat(finish(producer).getItemsCount()).isOne();
        assertThat(finish(producer).getItemsCount()).isOne();
    }

    @Test
    void aDrainIsAnsweredWhenEarlierWorkIsDoneThoughMoreHasCome() {
        RecordingCaller producer = send(serve("mq"));
        send(commit(begin(), message(id(), "mq", "", "before")));
        RecordingCaller drain = send(Wire.Request.newBuilder()
                .setDrain(Wire.Drain.newBuilder().setResource("mq").setWait(5000)));
        send(commit(begin(), message(id(), "mq", "", "after")));
        assertThat(drain.result()).isEqualTo("waiting");

        finish(producer);
        assertThat(drain.result()).isEqualTo("ok");
    }

    @Test
    void onlyTheResourceThatLagsIsSlowed() {
        replicas.apply(
                now,
                IntStream.range(0, 2500)
                        .mapToObj(i -> Log.Command.newBuilder()
                                .setRequest(commit(begin(), branch(id(), "offline")))
                                .build())
                        .toList());

        RecordingCaller call = send(commit(begin(), branch(id(), "offline"), branch(id(), "db")));
        assertThat(call.response.getPausesMap()).containsOnlyKeys("offline");
    }
}
