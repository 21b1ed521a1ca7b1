package dev.tenon.server.internal.core;

import static dev.tenon.proto.internal.Wire.Claim.Manner.HOLDING_ROWS;
import static dev.tenon.proto.internal.Wire.Claim.Manner.NO_WAIT;
import static dev.tenon.proto.internal.Wire.Claim.Manner.QUEUE;
import static dev.tenon.proto.internal.Wire.Claim.Manner.RESERVE;
import static dev.tenon.proto.internal.Wire.LockMode.CHECK;
import static dev.tenon.proto.internal.Wire.LockMode.EXCLUSIVE;
import static dev.tenon.server.internal.core.Requests.branch;
import static dev.tenon.server.internal.core.Requests.claim;
import static dev.tenon.server.internal.core.Requests.commit;
import static dev.tenon.server.internal.core.Requests.enlist;
import static dev.tenon.server.internal.core.Requests.message;
import static dev.tenon.server.internal.core.Requests.rollback;
import static dev.tenon.server.internal.core.Requests.serve;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import java.util.List;
import org.junit.jupiter.api.Test;

/** No time passes in these tests, so every wait that ends has been ended by the leader. */
class ParkedHolderWaitsTest extends CoreDriver {
    private final RawXid holder = begin();
    private final RecordingCaller database = send(serve("db"));

    @Test
    void everyMannerOfAskingForAParkedRowFailsAndNamesIt() {
        park(rollingBack());

        assertNamesHolder(lock(begin(), RESERVE, EXCLUSIVE, "free", "42"), "LOCK_TIMEOUT");
        assertNamesHolder(lock(begin(), QUEUE, CHECK, "42"), "LOCK_TIMEOUT");
        assertNamesHolder(write(begin(), "db", HOLDING_ROWS, "42"), "HOLDER_ROLLING_BACK");
        assertNamesHolder(write(begin(), "db", NO_WAIT, "42"), "LOCK_BUSY");
        assertOnlyHolderIsLeft();
    }

    @Test
    void theQueueFailsWhenItsHolderParksAndThoseBehindItForOtherRowsGoOn() {
        Wire.Lease undo = rollingBack();
        RecordingCaller first = lock(begin(), RESERVE, EXCLUSIVE, "42", "7");
        RecordingCaller second = lock(begin(), RESERVE, EXCLUSIVE, "42");
        RecordingCaller behind = lock(begin(), RESERVE, EXCLUSIVE, "7");
        assertThat(List.of(first.result(), second.result(), behind.result())).containsOnly("waiting");

        park(undo);

        assertNamesHolder(first, "LOCK_TIMEOUT");
        assertNamesHolder(second, "LOCK_TIMEOUT");
        assertThat(behind.result()).isEqualTo("ok");
        assertThat(replicas.leader.census().getLockWaits()).isZero();
    }

    @Test
    void aNewLeaderEndsTheWaitsThatItInheritsWhetherOrNotTheyAreRepeated() {
        Wire.Lease undo = rollingBack();
        Wire.Request.Builder repeated = enlist(begin(), 0, claim(id(), "db", RESERVE, EXCLUSIVE, "42"));
        send(repeated);
        lock(begin(), RESERVE, EXCLUSIVE, "42");
        List<Submission> lostWithTheLeader = logOnly(request(parking(undo)));
        assertThat(lostWithTheLeader).hasSize(2);

        failOver(ServerLimits.DEFAULTS);

        assertNamesHolder(send(repeated), "LOCK_TIMEOUT");
        assertOnlyHolderIsLeft();
    }

    @Test
    void aGrantThatOvertakesTheReleaseIsNeverPassedOn() {
        Wire.Lease undo = rollingBack();
        Wire.Request.Builder write = enlist(begin(), 0, claim(id(), "db", QUEUE, EXCLUSIVE, "42"), branch(id(), "db"));
        RecordingCaller waiter = send(write);
        List<Submission> release = logOnly(request(parking(undo)));

        report(Requests.report(undo).addItems(Requests.done(undo.getItems(0))));
        RecordingCaller repeat = send(write);
        assertThat(logOnly(release.get(0))).isEmpty();

        assertNamesHolder(waiter, "LOCK_TIMEOUT");
        assertNamesHolder(repeat, "LOCK_TIMEOUT");
        assertThat(replicas.leader.census().getLocks()).isZero();
        assertThat(send(write).result()).isEqualTo("ok");
    }

    @Test
    void aWaitGoesOnWhileTheHolderIsParkedOnlyElsewhereOrHasBeenResolved() {
        RecordingCaller other = send(serve("other"));
        write(holder, "other", NO_WAIT, "42");
        Wire.Lease undo = rollingBack();
        park(other.leases.remove());
        RecordingCaller early = lock(begin(), RESERVE, EXCLUSIVE, "42");
        assertThat(early.result()).isEqualTo("waiting");

        park(undo);
        resolve(holder, undo.getItems(0).getBranchId(), 0, Wire.Resolution.Action.KEEP_CURRENT);
        RecordingCaller late = lock(begin(), RESERVE, EXCLUSIVE, "42");
        assertThat(late.result()).isEqualTo("waiting");
        finish(database);

        assertThat(late.result()).isEqualTo("ok");
    }

    @Test
    void aLockKeptForALaneIsHopelessOnlyIfThatLaneIsParked() {
        send(enlist(holder, 0, keptFor("stuck", "42")));
        send(enlist(holder, 0, keptFor("slow", "7")));
        send(commit(holder, message(id(), "db", "stuck", "a"), message(id(), "db", "slow", "b")));

        park(database.leases.remove());

        assertNamesHolder(lock(begin(), QUEUE, EXCLUSIVE, "42"), "LOCK_TIMEOUT");
        assertThat(lock(begin(), QUEUE, EXCLUSIVE, "7").result()).isEqualTo("waiting");
    }

    private Wire.Claim keptFor(String lane, String key) {
        return claim(id(), "db", QUEUE, EXCLUSIVE, key).toBuilder()
                .setKeepForLane(lane)
                .build();
    }

    private Wire.Lease rollingBack() {
        write(holder, "42");
        send(rollback(holder, 0));
        return database.leases.remove();
    }

    private void park(Wire.Lease lease) {
        report(parking(lease));
    }

    private static Wire.Report.Builder parking(Wire.Lease lease) {
        return Requests.report(lease).addItems(Requests.parked(lease.getItems(0)));
    }

    private static Submission request(Wire.Report.Builder report) {
        return Submission.of(
                new RecordingCaller(),
                Wire.Request.newBuilder().setReport(report).build());
    }

    /** Returns what the leader would log next. */
    private List<Submission> logOnly(Submission submission) {
        return leadership.applied(List.of(submission), replicas.apply(now, List.of(submission.command())), now);
    }

    private void assertNamesHolder(RecordingCaller call, String code) {
        assertThat(call.result()).isEqualTo(code);
        assertThat(call.message()).contains("key 42 of account", holder.toString(), "parked until an operator");
    }

    private void assertOnlyHolderIsLeft() {
        assertThat(replicas.leader.census())
                .extracting(Wire.Census::getLiveTransactions, Wire.Census::getLocks, Wire.Census::getLockWaits)
                .containsExactly(1L, 1L, 0L);
    }
}
